"""The live kernel: variables, cells and running code."""
