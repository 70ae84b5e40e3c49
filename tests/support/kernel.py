"""A real ipykernel, driven as a plain front end drives it."""

import os
import time
from dataclasses import dataclass, field

import zmq
from jupyter_client import KernelManager

from ipyopair.core.text import strip_ansi


def wait_until(condition, timeout=60):
    """Poll until the condition gives something true, and return that."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value


@dataclass
class Result:
    """What one cell did. `outputs` is what a notebook would save, display updates applied."""

    reply: dict = field(default_factory=dict)
    outputs: list = field(default_factory=list)
    messages: list = field(default_factory=list)
    prompts: list = field(default_factory=list)

    @property
    def ok(self):
        return self.reply["status"] == "ok"

    @property
    def error(self):
        """The traceback that the user sees."""
        return strip_ansi("\n".join(line for o in self.outputs for line in o.get("traceback", [])))

    def _joined(self, mime):
        shown = (o.get("text") or o.get("data", {}).get(mime, "") for o in self.outputs)
        return "\n".join(filter(None, shown))

    @property
    def text(self):
        """Streams and the plain-text form of each display."""
        return strip_ansi(self._joined("text/plain"))

    @property
    def markdown(self):
        """Streams and the Markdown form of each display."""
        return self._joined("text/markdown")

    def check(self):
        assert self.ok, self.error
        return self

    def add(self, message):
        self.messages.append(message)
        kind, content = message["msg_type"], message["content"]
        if kind in ("stream", "display_data", "execute_result", "error"):
            self.outputs.append({"output_type": kind, **content})
        elif kind == "update_display_data":
            for output in self.outputs:
                if output.get("transient") == content["transient"]:
                    output["data"] = content["data"]


class Kernel:
    def __init__(self, cwd, env=None):
        self.manager = KernelManager(kernel_name="python3")
        self.manager.start_kernel(cwd=str(cwd), env={**os.environ, **(env or {})})
        self.client = self.manager.client()
        self.client.start_channels()
        self.client.wait_for_ready(timeout=120)

    def stop(self):
        self.client.stop_channels()
        if self.manager.has_kernel:
            self.manager.shutdown_kernel(now=True)

    def run(self, code, answers=(), *, cell_id=None, stdin=True, interrupt_when=None, timeout=120):
        """Run a cell.

        Each `input()` takes the next of `answers`: a string, `KeyboardInterrupt`, or a function
        that returns a string. The kernel is interrupted once `interrupt_when(result)` is true.
        """
        content = {"code": code, "silent": False, "store_history": True, "user_expressions": {}}
        content |= {"allow_stdin": stdin, "stop_on_error": False}
        metadata = {"cellId": cell_id} if cell_id else {}
        request = self.client.session.msg("execute_request", content, metadata=metadata)
        self.client.shell_channel.send(request)

        channels = (self.client.iopub_channel, self.client.stdin_channel, self.client.shell_channel)
        sockets = [channel.socket for channel in channels]
        result, answers, idle = Result(), list(answers), False
        deadline = time.monotonic() + timeout
        while not (idle and result.reply):
            assert time.monotonic() < deadline, f"the cell did not finish: {result.text}"
            if interrupt_when and interrupt_when(result):
                self.manager.interrupt_kernel()
                interrupt_when = None
            for socket in zmq.select(sockets, [], [], 0.02)[0]:
                message = channels[sockets.index(socket)].get_msg(timeout=5)
                if message["parent_header"].get("msg_id") != request["header"]["msg_id"]:
                    continue
                if message["msg_type"] == "execute_reply":
                    result.reply = message["content"]
                elif message["msg_type"] == "input_request":
                    result.prompts.append(message["content"]["prompt"])
                    assert answers, f"unexpected prompt {result.prompts[-1]!r} after {result.text}"
                    self._answer(answers.pop(0))
                else:
                    idle = idle or message["content"].get("execution_state") == "idle"
                    result.add(message)
        return result

    def _answer(self, answer):
        if answer is KeyboardInterrupt:
            self.manager.interrupt_kernel()
        else:
            self.client.input(answer() if callable(answer) else answer)

    def say(self, text, answers=(), **options):
        """Run an `%%agent` cell."""
        return self.run(f"%%agent\n{text}", answers, **options)

    def value(self, expression):
        """The `repr` of an expression, got without running a cell."""
        reply = self.client.execute("", silent=True, user_expressions={"v": expression}, reply=True)
        found = reply["content"]["user_expressions"]["v"]
        assert found["status"] == "ok", found
        return found["data"]["text/plain"]

    def complete(self, code):
        """What Tab at the end of the code would turn it into."""
        content = self.client.complete(code, reply=True, timeout=60)["content"]
        return [code[: content["cursor_start"]] + match for match in content["matches"]]
