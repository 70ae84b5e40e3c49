"""Cells and their outputs as text for a model: redacted, trimmed, and with no base64."""

import html
import json
import re
from collections.abc import Iterable, Sequence

from ipyopair.core.cells import Cell
from ipyopair.core.messages import Image, Json, Text, join_texts
from ipyopair.core.secrets import learn_text, redact
from ipyopair.core.text import fenced, head_and_tail, strip_ansi
from ipyopair.notebook.read import joined

_PICTURES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_LARGEST_PICTURE = 5_000_000  # characters of base64; providers refuse more
_STAND_IN = re.compile(r"<(?:IPython\.|Figure |pandas\.io\.formats\.style\.)[^\n]*>")
_EMBEDDED = re.compile(r";base64,[A-Za-z0-9+/=]{40,}")
_FRAME = re.compile(r" *(?:Cell In ?\[|Input In \[|File |<ipython-input-|\S+ in \S+\()")
_FAILING_LINE = re.compile(r"-*> *\d+ ")
_LIBRARY = re.compile(r"(?:site|dist)-packages|[/\\][Ll]ib[/\\]|\.pyx\b|\.pxi\b")


def without_base64(text: str) -> str:
    return _EMBEDDED.sub(";…", text) if ";base64," in text else text


def bundle(output: Json) -> Json:
    """An output's data, by media type."""
    data = output.get("data")
    return data if isinstance(data, dict) else {}


def output_kind(output: Json) -> str:
    """One of "error", "stdout", "stderr", "picture" and "result"."""
    if output.get("output_type") == "error":
        return "error"
    if output.get("output_type") == "stream":
        return "stderr" if output.get("name") == "stderr" else "stdout"
    return "picture" if any(media.startswith("image/") for media in bundle(output)) else "result"


def error_line(output: Json) -> str:
    return f"{joined(output.get('ename'))}: {strip_ansi(joined(output.get('evalue')))}"


def output_text(output: Json) -> str:
    """All that one output says, as plain text. It is not yet redacted."""
    match output_kind(output):
        case "error":
            return _traceback(output)
        case "stdout" | "stderr":
            return _as_last_drawn(strip_ansi(joined(output.get("text"))))
        case "picture":
            return "[a picture]"
    return without_base64(strip_ansi(_result(bundle(output))))


def outputs_text(outputs: Iterable[Json], limit: int) -> Text:
    """A cell's outputs in about `limit` characters. An error is never crowded out."""
    listed = list(outputs)
    errors = [output for output in listed if output_kind(output) == "error"]
    others = [output for output in listed if output_kind(output) != "error"]
    if not listed:
        return Text("")
    printed = redact("".join(map(_piece, others))).strip("\n")
    failure = redact("\n".join(map(output_text, errors)))
    failure = _trim_failure(failure, max(limit - len(printed), limit * 3 // 4))
    printed = head_and_tail(printed, max(limit - len(failure), limit // 4))

    kinds = ", ".join(dict.fromkeys(map(output_kind, others)))
    safe = [f"[withheld: {kinds}]"] if kinds else []
    safe += [_trim_failure(redact(_error_without_values(error)), limit) for error in errors]
    return Text("\n".join(filter(None, (printed, failure))), "\n".join(safe))


def output_images(outputs: Iterable[Json]) -> list[Image]:
    images = []
    for data in map(bundle, outputs):
        media = next((media for media in _PICTURES if media in data), "")
        encoded = "".join(joined(data.get(media)).split())
        if 0 < len(encoded) <= _LARGEST_PICTURE:
            images.append(Image(media, encoded))
    return images


def learn_from(cells: Iterable[Cell]) -> None:
    """A credential that one cell gives away may stand bare in another, or in an output."""
    learn_text("\n".join(without_base64(cell.source) for cell in cells))


def cells_text(cells: Sequence[Cell], first_number: int = 1, outputs_limit: int = 1500) -> Text:
    """Each cell's number, id, kind, source and trimmed outputs."""
    parts = []
    for number, cell in enumerate(cells, first_number):
        about = f"{cell.kind}, id {cell.id}" if cell.id else cell.kind
        source = f"Cell {number} ({about})\n{fenced(redact(without_base64(cell.source)))}"
        outputs = outputs_text(cell.outputs, outputs_limit)
        safe = outputs.without_values and _with_outputs(source, outputs.without_values)
        parts.append(Text(_with_outputs(source, outputs.text), safe))
    return join_texts(parts, "\n\n")


def _with_outputs(source: str, outputs: str) -> str:
    return f"{source}\nOutput:\n{fenced(outputs)}" if outputs else source


def _piece(output: Json) -> str:
    """A stream may break off anywhere, even inside a secret, so its pieces join without a gap."""
    text = output_text(output)
    return text if output.get("output_type") == "stream" else text.rstrip("\n") + "\n"


def _as_last_drawn(text: str) -> str:
    """Of a line that was drawn over and over, such as a progress bar, only its last state."""
    if "\r" not in text:
        return text
    lines = (line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))
    return "\n".join(lines).replace("\b", "")


def _result(data: Json) -> str:
    plain = joined(data.get("text/plain"))
    if plain and not _STAND_IN.fullmatch(plain):
        return plain
    for media in ("text/markdown", "text/latex"):
        if media in data:
            return joined(data[media])
    if "application/json" in data:
        return json.dumps(data["application/json"], ensure_ascii=False, default=str)
    markup = re.sub(r"(?is)<(script|style)\b.*?(?:</\1>|\Z)", "", joined(data.get("text/html")))
    words = html.unescape(" ".join(re.sub(r"<[^<>]*>", " ", markup).split()))
    return words or plain or f"[{', '.join(data) or 'an output of unknown type'}]"


def _entries(error: Json) -> list[str]:
    entries = error.get("traceback")
    listed = entries if isinstance(entries, list) else []
    return [strip_ansi(str(entry)).strip("\n") for entry in listed]


def _traceback(error: Json) -> str:
    """The user's own frames whole, and of the frames in libraries only the last one's gist."""
    kept: list[str] = []
    in_library = False
    for entry in _entries(error):
        is_library = bool(_FRAME.match(entry) and _LIBRARY.search(entry.partition("\n")[0]))
        if is_library and in_library:
            kept[-1] = f"[… more frames in libraries …]\n{_frame_gist(entry)}"
        elif entry.strip("- "):
            kept.append(_frame_gist(entry) if is_library else entry)
        in_library = is_library
    text = "\n".join(kept)
    said = error_line(error)
    is_said = said.partition(": ")[2].strip()[:200] in text and joined(error.get("ename")) in text
    return text if is_said else f"{text}\n{said}".strip()


def _frame_gist(frame: str) -> str:
    """Where a frame is, and the line that failed."""
    where, *lines = frame.split("\n")
    return "\n".join([where, *filter(_FAILING_LINE.match, lines)])


def _error_without_values(error: Json) -> str:
    """The type and the failing lines of code. The message and the local variables may be data."""
    frames = [entry for entry in _entries(error)[:-1] if _FRAME.match(entry)]
    own = [frame for frame in frames if not _LIBRARY.search(frame.partition("\n")[0])]
    lines = [line for frame in own for line in frame.split("\n") if _FAILING_LINE.match(line)]
    return "\n".join([*lines, f"{joined(error.get('ename'))}: [message withheld]"])


def _trim_failure(text: str, limit: int) -> str:
    """Keep more of the end than of the start: that is where a traceback says what happened."""
    if len(text) <= limit:
        return text
    head, tail = text[: limit // 3], text[len(text) - limit * 2 // 3 :]
    return f"{head}\n[… {len(text) - len(head) - len(tail):,} characters left out …]\n{tail}"
