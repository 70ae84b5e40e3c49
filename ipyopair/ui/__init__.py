"""Events shown as Markdown, widgets or terminal text."""
