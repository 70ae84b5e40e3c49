"""Wire formats, providers and routing."""
