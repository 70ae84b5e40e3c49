"""The notebook pair: modes, built-in tools and commands, reviews, undo and replay."""
