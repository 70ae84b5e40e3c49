"""Users' own agents, hosting and workspace commands."""
