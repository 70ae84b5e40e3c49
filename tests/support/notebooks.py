"""Small notebooks, saved the way Jupyter saves them."""

import json


def code(source, *outputs, id=None, count=None):
    cell = {"cell_type": "code", "execution_count": count, "id": id, "metadata": {}}
    return cell | {"outputs": list(outputs), "source": source.splitlines(keepends=True)}


def markdown(source, id=None):
    return {"cell_type": "markdown", "id": id, "metadata": {}, "source": source.splitlines(True)}


def printed(text, name="stdout"):
    return {"output_type": "stream", "name": name, "text": text.splitlines(keepends=True)}


def shown(data):
    return {"output_type": "display_data", "metadata": {}, "data": data}


def picture(letter="A", size=400):
    return shown({"image/png": letter * size, "text/plain": ["<Figure size 640x480>"]})


def raised(name, message, *traceback):
    return {"output_type": "error", "ename": name, "evalue": message, "traceback": list(traceback)}


def saved(*cells):
    """The file's bytes. Cells may be plain sources; unless they have ids, the format is 4.4."""
    listed = [code(cell) if isinstance(cell, str) else cell for cell in cells]
    listed = [{k: v for k, v in cell.items() if k != "id" or v} for cell in listed]
    minor = 5 if any("id" in cell for cell in listed) else 4
    document = {"cells": listed, "metadata": {}, "nbformat": 4, "nbformat_minor": minor}
    return (json.dumps(document, indent=1, ensure_ascii=False) + "\n").encode()
