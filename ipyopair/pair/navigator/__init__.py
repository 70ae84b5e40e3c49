"""The checks in a live session, and the comments of navigator mode."""
