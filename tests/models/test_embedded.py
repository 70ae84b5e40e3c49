"""The real embedded model."""

import os
import shutil

import psutil
import pytest

from ipyopair.core.errors import ModelError
from ipyopair.core.events import Notice, StatusRow
from ipyopair.core.messages import Message, ToolCall
from ipyopair.models.local import WEAK_MODEL
from tests.support.kernel import wait_until
from tests.support.models import lab, result
from tests.support.weak_model import weak_model_folder

pytest.importorskip("mistralrs")


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_it_answers_is_interrupted_and_dies_with_the_kernel(configure, start_kernel):
    weak_model_folder()
    configure(model=WEAK_MODEL)
    kernel = start_kernel()
    process = psutil.Process(kernel.manager.provisioner.pid)

    answered = kernel.say("What is the capital of France?", stdin=False).check()
    assert "Paris" in answered.text and answered.text.count("tiny model") == 1
    [first] = process.children()

    stopped = kernel.say("Tell a long story.", interrupt_when=lambda r: len(r.text.split()) > 12)
    assert not stopped.ok
    wait_until(lambda: has_ended(first))

    assert "Compacted" in kernel.run("/compact").check().text
    [second] = process.children()
    process.kill()
    wait_until(lambda: has_ended(second))


def test_a_folder_with_a_tool_template(tmp_path, chat_with):
    for file in weak_model_folder().iterdir():
        place = os.symlink if file.suffix == ".safetensors" else shutil.copy
        place(file.resolve(), tmp_path / file.name)
    settings = tmp_path / "tokenizer_config.json"
    listing = "{% if tools %}Tools: {{ tools | length }}{% endif %}{% for message"
    settings.write_text(settings.read_text().replace("{% for message", listing))
    chat = chat_with(model=f"local/{tmp_path}", providers={"local": {"max_output": 3}})
    made = ToolCall("c1", "look", '{"at": "df"}')
    reply = chat.send("Look", Message("assistant", (made,)), result(made, "Seen"))
    assert reply.message.text and reply.usage.input > 30
    assert chat.router.describe("driver").calls_tools and not chat.said(Notice)


def test_a_folder_with_no_model(tmp_path, chat_with):
    chat = chat_with(model=f"local/{tmp_path}")
    with pytest.raises(ModelError, match=r"needs config\.json"):
        chat.send("Hello")
    assert chat.screen.of(StatusRow)[-1].state == "failed"
    with pytest.raises(ModelError, match="no such folder"):
        chat.send(model=f"local/{tmp_path}/absent")


def test_a_provider_of_your_own_may_be_called_local(server, chat_with):
    chat = chat_with(model="local/m1", providers={"local": lab(server)})
    assert chat.send("Hello").message.text == "ok"


@pytest.mark.long
def test_a_download_shows_its_progress(tmp_path, chat_with, monkeypatch):
    weak_model_folder()
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    chat = chat_with(model=WEAK_MODEL)
    chat.router.route("driver", chat.screen)
    rows = chat.said(StatusRow)
    assert any("Downloading" in row and "of 272 MB" in row for row in rows)
    assert rows[-1].startswith("Loaded") and not chat.screen.asked
