"""`ipyopair demo`: a small project to try the pair on."""
