"""Untrusted text as Markdown that shows itself and does nothing else.

Notebooks do not sanitise Markdown output, and each front end parses it in its own way. So a
model's Markdown is never passed on: `parser` reads it, and `rewrite` writes it again in a small
dialect on which all of them agree.
"""
