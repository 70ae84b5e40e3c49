"""A real Ollama server with a real, tiny model."""

import json
import os
import shutil
import subprocess

import pytest

from ipyopair.core.errors import Failure, ModelError
from ipyopair.core.events import Notice
from ipyopair.core.messages import Image, Message, ToolCall, ToolSpec
from tests.support.kernel import wait_until
from tests.support.models import APIS, closed_port, result, user
from tests.support.needs import program
from tests.support.weak_model import weak_model_folder

OLLAMA = program("ollama")
WEATHER = ToolSpec(
    "get_weather", "The weather.", {"type": "object", "properties": {"city": {"type": "string"}}}
)
PLAIN = "FROM ./weights\nPARAMETER num_predict 12\nPARAMETER top_k 1\n"
WITH_TOOLS = '''FROM plain
PARAMETER num_predict 40
TEMPLATE """{{ if .Tools }}<|im_start|>system
Tools: {{ range .Tools }}{{ .Function.Name }} {{ end }}<|im_end|>
{{ end }}{{ range .Messages }}<|im_start|>{{ if eq .Role "tool" }}user{{ else }}{{ .Role }}{{ end }}
{{ .Content }}{{ if .ToolCalls }}{{ range .ToolCalls -}}
{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}
{{- end }}{{ end }}<|im_end|>
{{ end }}<|im_start|>assistant
"""
'''


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    folder, host = tmp_path_factory.mktemp("ollama"), closed_port()
    shutil.copytree(weak_model_folder(), folder / "weights")
    settings = {"OLLAMA_HOST": host, "OLLAMA_NO_CLOUD": "1", "OLLAMA_CONTEXT_LENGTH": "2048"}
    settings |= {"HOME": str(folder), "OLLAMA_MODELS": str(folder / "models")}
    options = {"cwd": folder, "env": os.environ | settings}
    options |= {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([OLLAMA, "serve"], **options) as serving:
        try:
            wait_until(lambda: subprocess.run([OLLAMA, "list"], **options).returncode == 0)
            for name, text in [("plain", PLAIN), ("able", WITH_TOOLS)]:
                (folder / "Modelfile").write_text(text + "PARAMETER num_thread 1\n")
                subprocess.run([OLLAMA, "create", name], check=True, **options)
            yield host
        finally:
            serving.terminate()
    shutil.rmtree(folder)


@pytest.fixture(autouse=True)
def ollama_host(address, no_ollama, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", address)


@pytest.mark.parametrize("api", APIS)
def test_a_tool_round_trip(api, chat_with):
    chat = chat_with(model="ollama/able", providers={"ollama": {"api": api}})
    chat.system, chat.tools = "", [WEATHER]
    for city in ("Rome", "Oslo"):  # a model this small calls tools only by example
        example = ToolCall(city, WEATHER.name, json.dumps({"city": city}))
        chat.messages += [user(f"Weather in {city}?"), Message("assistant", (example,))]
        chat.messages += [
            result(example, "rainy"),
            Message("assistant", user("It is rainy.").parts),
        ]
    [made] = chat.send("Weather in Paris?").message.calls
    assert (made.name, json.loads(made.arguments)) == ("get_weather", {"city": "Paris"})
    reply = chat.send(result(made, "sunny"))
    assert "sunny" in reply.message.text and reply.usage.input > 50


def test_it_is_found_and_measured(chat_with):
    chat = chat_with()
    assert chat.router.describe("driver").name == "ollama/able:latest"
    chat.router.select("driver", "plain")
    plot = Image("image/png", "cGxvdA==")
    chat.send(user(plot, "Hello"))
    info = chat.router.describe("driver")
    assert (info.window, info.calls_tools, info.takes_images) == (2048, False, False)
    assert "cannot call tools" in chat.said(Notice)[0]
    with pytest.raises(ModelError, match="OLLAMA_CONTEXT_LENGTH") as caught:
        chat.send("word " * 3000)
    assert caught.value.failure is Failure.WINDOW_FULL


def test_tools_that_would_fill_the_window_are_left_out(chat_with):
    chat = chat_with(model="ollama/able")
    chat.tools = [ToolSpec("long", "word " * 1500, {"type": "object"})]
    assert chat.send("Hello").message.text
    assert "too small for tools" in chat.said(Notice)[0]
    assert not chat.router.describe("driver").calls_tools


@pytest.mark.parametrize("api", APIS)
def test_as_any_other_server_its_refusal_of_tools_is_understood(api, address, chat_with):
    chat = chat_with(
        model="x/plain", providers={"x": {"api": api, "base_url": f"http://{address}/v1"}}
    )
    assert "Paris" in chat.send("What is the capital of France?").message.text
    assert not chat.router.describe("driver").calls_tools


def test_a_model_that_is_not_there(chat_with):
    with pytest.raises(ModelError, match="ollama pull absent"):
        chat_with(model="ollama/absent").send("Hello")
