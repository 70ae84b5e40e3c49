import json
import threading

import pytest
from mcp import types
from mcp.server import Server

from ipyopair.core.errors import Cancelled
from ipyopair.core.messages import Image
from ipyopair.mcp import network
from ipyopair.mcp.presets import PRESETS
from tests.support.kernel import wait_until
from tests.support.lab_tools import PNG, lab_server
from tests.support.tool_servers import serving, stdio_command


def listing(pages):
    """Serve a server whose tool list is `pages(cursor)`: some tools and the next cursor."""

    async def list_tools(context, params):
        tools, cursor = pages(params and params.cursor)
        return types.ListToolsResult(tools=tools, next_cursor=cursor)

    return serving(lambda origin: Server("many", on_list_tools=list_tools).streamable_http_app())


def tool(name, reads=None):
    notes = types.ToolAnnotations(read_only_hint=reads)
    return types.Tool(name=name, input_schema={"type": "object"}, annotations=notes)


@pytest.mark.parametrize("transport", ["http", "stdio"])
def test_results_of_each_kind(user, lab, transport):
    target = lab.url if transport == "http" else f"-- {stdio_command('lab_tools')}"
    assert user.types(f"/install {target}").startswith(
        'Installed MCP server "lab" with tools: add,'
    )
    assert user.uses("lab__add", a=2, b=3) == "5"
    assert user.uses("lab__survey") == 'Surveyed.\n{"n": 7}'
    assert user.result("lab__plot").content[1] == Image("image/png", PNG)
    complaint = user.result("lab__complain")
    assert complaint.is_error and "problem 3\nproblem 4" in complaint.content[0].text
    assert "characters left out" in user.uses("lab__echo", text="word ", times=300_000)
    assert [name for name, tool in user.tools.items() if tool.read_only] == ["lab__add"]


def test_the_endpoint_is_found_below_the_url(new_user, lab):
    new_user().types(f"/install {lab.origin}")
    assert new_user().uses("lab__add", a=1, b=1) == "2"


def test_a_cancel_reaches_the_server(user, lab):
    user.types(f"/install {lab.url}")
    lab.log.clear()

    def cancel():
        wait_until(lambda: lab.log)
        user.assistant.running.cancel.request()

    threading.Thread(target=cancel).start()
    with pytest.raises(Cancelled):
        user.uses("lab__hang")
    wait_until(lambda: "cancelled" in lab.log)


def test_a_silent_call_is_given_up(user, lab, monkeypatch):
    user.types(f"/install {lab.url}")
    with monkeypatch.context() as patch:
        patch.setattr(network, "CALL_SECONDS", 0.2)
        assert "did not answer" in user.uses("lab__hang")
    assert user.uses("lab__add", a=1, b=1) == "2"


@pytest.mark.parametrize("sessions", [False, True])
def test_a_server_that_comes_back_is_used_again(user, sessions):
    def make_app(origin):
        app = lab_server().streamable_http_app()

        async def older(scope, receive, send):  # it has sessions, and no greeting but initialize
            if (b"mcp-method", b"server/discover") not in scope.get("headers", ()):
                return await app(scope, receive, send)
            await send({"type": "http.response.start", "status": 400})
            return await send({"type": "http.response.body"})

        return older if sessions else app

    with serving(make_app) as origin:
        user.types(f"/install {origin}/mcp")
    port = int(origin.rpartition(":")[2])
    with serving(make_app, port):
        assert user.uses("lab__add", a=1, b=1) == "2"
    assert "Cannot reach the MCP server" in user.uses("lab__add", a=1, b=1)
    with serving(make_app, port):
        assert user.uses("lab__add", a=1, b=2) == "3"


def test_pages_are_followed(user):
    following = {None: "b", "b": "c", "c": None}
    with listing(lambda cursor: ([tool(cursor or "a")], following[cursor])) as origin:
        assert user.types(f"/install {origin}/mcp").endswith("with tools: a, b, c")


def test_an_endless_list_is_refused(user, monkeypatch):
    monkeypatch.setattr("ipyopair.mcp.session._PAGES", 5)
    with listing(lambda cursor: ([], "again")) as origin:
        assert "past the limit" in user.fails(f"/install {origin}/mcp")


@pytest.mark.parametrize(
    ("preset", "offered"),
    [("github", "look"), ("gitlab", "look, get_issue"), ("atlassian", "look, getJiraIssue")],
)
def test_a_preset_offers_only_what_reads(new_user, preset, offered):
    tools = [tool("look", True), tool("get_and_delete", False), tool("get_issue")]
    tools += [tool("getJiraIssue"), tool("create_issue"), tool("editJiraIssue")]
    with listing(lambda cursor: (tools, None)) as origin:
        user = new_user(mcp_servers={preset: {"url": f"{origin}/mcp"}})
        reply = user.types(f"/install {preset}")
    assert reply == f'Installed MCP server "{preset}" with tools: {offered}'
    assert all(tool.read_only and tool.needs_approval for tool in user.tools.values())
    assert "no tool" in user.uses(f"{preset}__create_issue")


def test_github_is_asked_to_be_read_only_at_any_url(new_user, weather):
    assert PRESETS["github"].url.endswith("/readonly")
    new_user(mcp_servers={"github": {"url": weather.url}}).fails("/install github")
    assert weather.requests[0].headers["X-MCP-Readonly"] == "true"


def test_a_mistyped_setting_is_named(new_user, lab):
    user = new_user(mcp_servers={"mine": {"url": lab.url, "clientid": "x"}})
    assert "no setting 'clientid'" in user.fails("/install mine")


def test_a_program_gets_no_keys_but_those_named(new_user, monkeypatch, tmp_path):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-" + "a1B2" * 8)
    monkeypatch.setenv("MAPS_TOKEN", "q8Zr2LmX90aBcD3eF")
    monkeypatch.chdir(tmp_path)
    first = new_user()
    first.types(f"/install --env MAPS_TOKEN --env=UNITS=metric -- {stdio_command('lab_tools')}")
    assert "q8Zr2LmX90aBcD3eF" not in str(first.stored())
    monkeypatch.chdir(tmp_path.parent)
    seen = json.loads(new_user().uses("lab__whereabouts"))
    assert {"MAPS_TOKEN", "UNITS", "PATH"} <= set(seen["variables"])
    assert "OPENAI_API_KEY" not in seen["variables"]
    assert seen["folder"] == str(tmp_path)
