"""Notebooks as cells: reading, diffing, dataflow and checks."""
