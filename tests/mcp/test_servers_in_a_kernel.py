import json
import re

import httpx2
import psutil
import pytest

from tests.support.kernel import wait_until
from tests.support.model_server import call
from tests.support.tool_servers import WEATHER_REPLY, Issuer, serving, stdio_command


def is_over(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_install_use_restart_and_reset(start_kernel, server, weather, lab):
    kernel = start_kernel()
    assert WEATHER_REPLY in kernel.run(f"/install {weather.url}").check().text
    kernel.run(f"%opair /install {lab.url}").check()
    failure = kernel.run(f"/install {weather.url}/nothing").error
    assert "is not an MCP server" in failure and len(failure.splitlines()) <= 3
    failure = kernel.run("/install -- no-such-program-here").error
    assert "no-such-program-here" in failure and len(failure.splitlines()) <= 3
    assert kernel.complete("%opair /uninstall we") == ["%opair /uninstall weather"]
    assert kernel.complete("%opair /mcp auth gith") == ["%opair /mcp auth github"]

    kernel = start_kernel()
    kernel.say("Hello.").check()
    assert {"weather__get_alerts", "lab__add"} <= set(server.last.tool_names)
    loaded = "[m for m in ('mcp', 'ipyopair.mcp.manager') if m in __import__('sys').modules]"
    assert kernel.value(loaded) == "[]"

    server.script(call("lab__count", steps=4), call("lab__count", steps=1), "Counted.")
    turn = kernel.say("Count.", ["a"]).check()
    assert server.last.tool_results == ["counted", "counted"]
    assert re.search(r"step \d", json.dumps([message["content"] for message in turn.messages]))

    lab.log.clear()
    server.script(call("lab__hang"))
    assert "Interrupted" in kernel.say("Wait.", ["y"], interrupt_when=lambda _: lab.log).error
    wait_until(lambda: "cancelled" in lab.log)

    server.script(call("lab__add", a=1, b=2))
    assert "nobody can approve" in kernel.say("Add.", stdin=False).error

    assert "lab__add" in kernel.run("/tools").text
    kernel.run("/reset", ["y"]).check()
    assert "lab__add" not in kernel.run("/tools").text


def test_no_secret_of_a_sign_in_reaches_the_notebook(kernel, server):
    vault, shown = Issuer(), []

    def paste():
        link = re.search(r"http://\S+/authorize[^\s>)]+", shown[0].markdown)[0]
        return httpx2.get(link, trust_env=False).headers["Location"]

    def watch(result):
        shown[:] = [result]

    with serving(vault.app):
        assert "Run /mcp auth" in kernel.run(f"/install {vault.url}").error
        result = kernel.run(f"/mcp auth {vault.url}", [paste], interrupt_when=watch).check()
        assert 'Signed in to MCP server "vault"' in result.text
        server.script(call("vault__add", a=1, b=2), "Three.")
        messages = result.messages + kernel.say("Add.", ["y"]).check().messages
    assert server.last.tool_results == ["3"]
    assert not [secret for secret in vault.issued if secret in f"{messages}{server.last.text}"]


@pytest.mark.parametrize("ending", ["quit and unload", "shutdown", "kill"])
def test_no_child_is_left(kernel, server, ending):
    process = psutil.Process(kernel.manager.provisioner.pid)
    kernel.run(f"/install -- {stdio_command('unruly_server', 'stubborn')}").check()
    children = process.children(recursive=True)
    assert len(children) >= 2
    if ending == "quit and unload":
        kernel.run("/quit").check()
        assert all(map(is_over, children))
        server.script(call("unruly__pid"), "Done.")
        kernel.say("Start it again.", ["y"]).check()
        children = process.children(recursive=True)
        assert children
        kernel.run("%unload_ext ipyopair").check()
    elif ending == "shutdown":
        kernel.manager.shutdown_kernel()
    else:
        process.kill()
    wait_until(lambda: all(map(is_over, children)))
