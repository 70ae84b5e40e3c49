import json
import shlex
import sys
import threading

import psutil
import pytest

from ipyopair.core.messages import Image
from ipyopair.mcp import network, program
from tests.support import needs
from tests.support.kernel import wait_until
from tests.support.tool_servers import stdio_command


def unruly(*habits):
    return f"/install -- {stdio_command('unruly_server', *habits)}"


@pytest.fixture(autouse=True)
def nothing_is_left(user):
    before = set(psutil.Process().children(recursive=True))
    yield
    user.assistant.close()
    assert set(psutil.Process().children(recursive=True)) <= before
    assert not [thread for thread in threading.enumerate() if "portal" in thread.name]


def test_junk_between_messages_is_ignored(user, capfd):
    user.types(unruly("junk"))
    assert user.uses("unruly__pid").isdigit()
    assert capfd.readouterr() == ("", "")


def test_installing_again_keeps_the_running_program(user):
    user.types(unruly())
    pid = user.uses("unruly__pid")
    user.types(unruly())
    assert user.uses("unruly__pid") == pid
    user.types("/uninstall unruly")
    assert not psutil.pid_exists(int(pid))


def test_a_program_that_dies_is_started_anew(user):
    user.types(unruly())
    assert "out of memory" in user.uses("unruly__die")
    server = psutil.Process(int(user.uses("unruly__pid")))
    supervisor = server.parent()
    server.kill()
    wait_until(lambda: not supervisor.is_running())
    assert int(user.uses("unruly__pid")) != server.pid


def test_a_program_that_never_answers(user, monkeypatch):
    monkeypatch.setattr(program, "START_SECONDS", 2)
    message = user.fails(unruly("mute", "junk"))
    assert "did not answer" in message and "text that is not MCP" in message


def test_a_cancelled_install_leaves_nothing(user):
    def cancel():
        wait_until(lambda: len(psutil.Process().children(recursive=True)) >= started + 2)
        user.assistant.running.cancel.request()

    started = len(psutil.Process().children(recursive=True))
    threading.Thread(target=cancel).start()
    assert "Cancelled" in user.fails(unruly("mute"))


def test_a_program_that_hangs_is_ended_and_started_anew(user, monkeypatch):
    user.types(unruly())
    pid = user.uses("unruly__pid")
    with monkeypatch.context() as patch:
        patch.setattr(network, "CALL_SECONDS", 0.2)
        assert "did not answer" in user.uses("unruly__hang")
    assert int(user.uses("unruly__pid")) != int(pid)


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("/install -- no-such-program-here", "no-such-program-here"),
        (f"/install -- {shlex.quote(sys.executable)} -c 'import nowhere'", "No module named"),
        (unruly("bad-list"), "did not list its tools properly"),
        ("/install --env NOT_SET_ANYWHERE -- server", "NOT_SET_ANYWHERE is not set"),
        ("/install --env API_KEY=q8Zr2LmX90aBcD3eF -- server", "write only --env API_KEY"),
    ],
    ids=["missing", "crashes", "bad list", "unset variable", "literal key"],
)
def test_a_program_that_cannot_be_installed(user, line, complaint):
    assert complaint in user.fails(line)


def test_a_program_has_no_sign_in(user):
    user.types(unruly())
    assert "local program" in user.fails("/mcp auth unruly")


def test_the_time_server_from_pypi(user):
    user.types(f"/install --name time -- {shlex.quote(needs.program('mcp-server-time'))}")
    zones = {"source_timezone": "UTC", "target_timezone": "Asia/Tokyo"}
    converted = json.loads(user.uses("time__convert_time", time="03:00", **zones))
    assert "T12:00:00" in converted["target"]["datetime"]
    assert user.result("time__get_current_time", timezone="Mars/Olympus").is_error


def test_the_everything_server_from_npm(user, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-ant-" + "a1B2" * 8)
    command = shlex.quote(needs.program("mcp-server-everything"))
    user.types(f"/install --name all -- {command} stdio")
    assert "is 5" in user.uses("all__get-sum", a=2, b=3)
    assert any(isinstance(part, Image) for part in user.result("all__get-tiny-image").content)
    assert "humidity" in json.loads(user.uses("all__get-structured-content", location="Chicago"))
    assert "Link: " in user.uses("all__get-resource-links")
    assert "completed" in user.uses("all__trigger-long-running-operation", duration=0.2, steps=2)
    variables = user.uses("all__get-env")
    assert "PATH" in variables and "ANTHROPIC" not in variables
