"""The weights of the smallest real model that tests run."""

import pytest

from ipyopair.models.local import WEAK_MODEL
from ipyopair.models.local.worker import bound_timeouts, find_folder


def weak_model_folder():
    hub = pytest.importorskip("huggingface_hub")
    name = WEAK_MODEL.removeprefix("local/")
    if not find_folder(name):
        bound_timeouts()
        try:
            hub.snapshot_download(name, allow_patterns=["*.json", "model.safetensors"])
        except Exception as error:
            pytest.skip(f"needs {name} from Hugging Face: {error}")
    return find_folder(name)
