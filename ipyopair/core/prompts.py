"""Prompts are Markdown files in a `prompts` folder beside the module that uses them."""

from functools import cache
from pathlib import Path


@cache
def prompt(module_file: str, name: str) -> str:
    return (Path(module_file).parent / "prompts" / f"{name}.md").read_text("utf-8").strip()
