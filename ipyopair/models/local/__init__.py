"""The embedded model: mistralrs in a child process, with weights from Hugging Face or a folder."""

from importlib.util import find_spec

# Apache-licensed, trained to call tools, and quick to the point, as it does not think aloud.
DEFAULT_MODEL = "local/Qwen/Qwen3-4B-Instruct-2507"
WEAK_MODEL = "local/HuggingFaceTB/SmolLM2-135M-Instruct"


def is_installed() -> bool:
    return all(map(find_spec, ("mistralrs", "huggingface_hub")))


def offered_models() -> list[str]:
    return [DEFAULT_MODEL.removeprefix("local/")] if is_installed() else []
