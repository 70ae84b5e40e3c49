"""Kills, crowds and very long sessions."""

import operator
import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from ipyopair.sdk.session import Session
from ipyopair.store.transcript import list_slugs
from tests.support.kernel import wait_until
from tests.support.model_server import call, say
from tests.support.screen import FakeScreen

pytestmark = [pytest.mark.long, pytest.mark.timeout(1800)]

TALKER = """
import itertools, sys
from ipyopair.core.screens import Relay
from ipyopair.pair.pair import Pair
from ipyopair.sdk.config import load_settings
pair = Pair(load_settings())
for turn in itertools.count():
    pair.send(f"run {sys.argv[1]} turn {turn} " + "x" * 20_000 * (turn % 3), Relay())
    print(turn, flush=True)
"""


def with_a_tool_step(request):
    if request.history[-1]["role"] == "tool":
        return say(["A ", "streamed ", "answer."], delay=0.001)
    return call("memory_get", key="k")


def test_a_hundred_kills_lose_no_finished_turn(pair, server, project):
    server.default, dice = with_a_tool_step, random.Random(7)
    for run in range(100):
        command = [sys.executable, "-c", TALKER, str(run)]
        with subprocess.Popen(command, cwd=project, stdout=subprocess.PIPE) as talker:
            talker.stdout.readline()
            time.sleep(dice.uniform(0, 0.15))
            talker.kill()
            finished = 1 + len(talker.stdout.readlines())
        (slug,) = [s for s in list_slugs(pair.workspace.sessions) if f"-run-{run}-turn" in s]
        pair.slash(f"/resume {slug}", FakeScreen())
        answers = [message.text for message in pair.conversation.messages]
        assert answers.count("A streamed answer.") >= finished
        assert pair.send("go on", FakeScreen()).text == "A streamed answer."
        server.clear()


def test_twenty_kernels_in_one_project_lose_nothing(pair, start_kernel, server):
    def remember(request):
        if request.history[-1]["role"] == "tool":
            return "Stored."
        return call("memory_set", key=request.last_user.split()[-1], value="v")

    def talk(numbered):
        number, kernel = numbered
        for turn in range(5):
            kernel.say(f"the same first five words {number}-{turn}").check()

    server.default = remember
    kernels = [start_kernel() for _ in range(20)]
    with ThreadPoolExecutor(20) as pool:
        list(pool.map(talk, enumerate(kernels)))
    slugs = list_slugs(pair.workspace.sessions)
    sessions = [Session.fork(pair.workspace, slug).conversation.messages for slug in slugs]
    said = sorted(
        [m.text.split()[-1] for m in messages if m.role == "user"] for messages in sessions
    )
    assert said == sorted([f"{number}-{turn}" for turn in range(5)] for number in range(20))
    assert len(list(pair.workspace.shelf("memory").items())) == 100


@pytest.mark.skipif(sys.platform == "win32", reason="counts file descriptors")
def test_two_thousand_turns_keep_threads_descriptors_and_widgets_flat(kernel, server):
    process = psutil.Process(kernel.manager.provisioner.pid)
    widgets = "len(__import__('ipywidgets').widgets.widget._instances)"
    server.default = lambda request: "A summary." if "summary" in request.last_user[-900:] else "ok"
    kernel.run("%opair").check()

    def counts():
        return process.num_threads(), process.num_fds(), int(kernel.value(widgets))

    for turn in range(2000):
        kernel.run(f"x = {turn}", cell_id="code").check()
        kernel.say(f"turn {turn}", cell_id=f"cell{turn}").check()
        server.requests.clear()
        if turn == 50:
            early = counts()
    # ipykernel closes the pipes of finished threads every ten seconds.
    assert wait_until(lambda: all(map(operator.le, counts(), early, strict=True)))


@pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_DATA")
def test_each_size_limit_refuses_under_a_memory_cap(start_kernel, server, project):
    from tests.support.git import commit

    commit(project, {"big.py": "x = 0\n"})
    (project / "big.py").write_text(f"x = '{'1' * 1000}'\n" * 20_000)
    with (project / "huge.ipynb").open("wb") as file:
        file.truncate(5_000_000_000)
    kernel = start_kernel()
    kernel.say("warm up").check()
    process = psutil.Process(kernel.manager.provisioner.pid)
    cap = process.memory_info().data + 250_000_000  # ipykernel itself takes half for the 3 MB cell
    process.rlimit(psutil.RLIMIT_DATA, (cap, cap))
    assert "2 MB" in kernel.say("x" * 3_000_000).error
    checked = kernel.run("/check huge.ipynb")
    assert not checked.ok and "200 MB" in checked.error + checked.text
    refusal = kernel.run("/review-diff").error
    assert "2 MB" in refusal and "big.py" in refusal
    assert len(server.requests) == 1 and "ok" in kernel.say("still there?").check().text
