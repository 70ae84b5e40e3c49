"""Reading and editing cells: in the open notebook, in a saved one, or only on offer."""
