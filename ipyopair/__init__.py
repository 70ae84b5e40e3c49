"""A pair programmer that lives inside the Jupyter kernel."""
