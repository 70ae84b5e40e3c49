"""Pictures at a size that every provider accepts."""

import base64
import io
from contextlib import suppress
from dataclasses import replace
from typing import Any

lazy import PIL.Image

from ipyopair.core.messages import Image, Message, ToolResult

# Anthropic refuses more in a request with many pictures, and others scale down to about this.
_LONGEST_SIDE = 2000


def with_small_pictures(message: Message) -> Message:
    return replace(message, parts=tuple(map(_fitted, message.parts)))


def _fitted(part: Any) -> Any:
    if isinstance(part, ToolResult):
        return replace(part, content=tuple(map(_fitted, part.content)))
    return _shrunk(part) if isinstance(part, Image) else part


def _shrunk(image: Image) -> Image:
    # One that cannot be read goes as it is; a server's refusal is then answered by leaving it out.
    with suppress(Exception):
        data = io.BytesIO(base64.b64decode(image.data))
        with PIL.Image.open(data, formats=("PNG", "JPEG", "GIF", "WEBP")) as picture:
            if max(picture.size) > _LONGEST_SIDE:
                picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
                picture.save(smaller := io.BytesIO(), picture.format)
                return replace(image, data=base64.b64encode(smaller.getvalue()).decode())
    return image
