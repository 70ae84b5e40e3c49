"""The embedded model."""

WEAK_MODEL = "local/HuggingFaceTB/SmolLM2-135M-Instruct"


def offered_models() -> list[str]:
    return []
