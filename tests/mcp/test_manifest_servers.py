import base64
import json
import sys
import threading

import pytest
from starlette.responses import JSONResponse

from ipyopair.core.events import Notice
from ipyopair.core.messages import Image
from ipyopair.core.secrets import PLACEHOLDER
from ipyopair.mcp import network
from tests.support.lab_tools import PNG, lab_server
from tests.support.tool_servers import CITY, WEATHER, WEATHER_REPLY, plain_server, serving


def manifest_with(parameters, name="t"):
    return {"name": "odd", "tools": [WEATHER["tools"][0], {"name": name, "parameters": parameters}]}


def test_install_call_and_uninstall(user, weather):
    assert user.types(f"/install {weather.url}") == WEATHER_REPLY
    assert user.screen.of(Notice) == [Notice(WEATHER_REPLY)]
    assert user.uses("weather__get_forecast", city="Oslo") == '{"sunny in": "Oslo"}'
    assert user.types("/uninstall weather") == 'Uninstalled MCP server "weather".'
    assert not user.tools and not user.stored()
    assert "No MCP server named" in user.fails("/uninstall weather")


def test_it_works_without_the_extra(user, weather, lab, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    assert user.types(f"/install {weather.url}/") == WEATHER_REPLY
    assert "sunny" in user.uses("weather__get_forecast", city="Oslo")
    assert "pip install 'mcp" in user.fails(f"/install {lab.url}")
    assert "pip install 'mcp" in user.fails("/install -- some-server")


@pytest.mark.parametrize("path", ["/", "/mcp"])
def test_calls_go_by_mcp_where_the_server_speaks_it(user, path):
    both = lab_server()
    manifest = {"name": "sums", "tools": [{"name": "add", "parameters": {"type": "object"}}]}

    @both.custom_route("/manifest", ["GET"])
    async def describe(request):
        return JSONResponse(manifest)

    with serving(lambda origin: both.streamable_http_app(streamable_http_path=path)) as origin:
        assert user.types(f"/install {origin}") == 'Installed MCP server "sums" with tools: add'
        assert user.uses("sums__add", a=2, b=3) == "5"


@pytest.mark.parametrize("reply", [{"ok": True}, (405, "", {}), (202, "", {}), (500, "Oops", {})])
def test_whatever_else_answers_at_the_url_is_not_taken_for_mcp(user, weather, reply):
    weather.routes |= {"/": reply, "/mcp": reply}
    assert user.types(f"/install {weather.url}") == WEATHER_REPLY
    assert "sunny" in user.uses("weather__get_forecast", city="Oslo")


def test_a_tool_asks_until_always_and_checks_its_arguments(user, weather):
    user.types(f"/install {weather.url}")
    weather.requests.clear()
    assert "declined" in user.uses("weather__get_forecast", "n", city="Oslo")
    assert "must be string" in user.uses("weather__get_forecast", city=3)
    assert not weather.requests
    user.uses("weather__get_forecast", "a", city="Oslo")
    assert "sunny" in user.uses("weather__get_forecast", "n", city="Rome")

    user.types("/uninstall weather")
    user.types(f"/install {weather.url}")
    assert "declined" in user.uses("weather__get_forecast", "n", city="Rome")


def test_an_install_lasts_and_nothing_connects_until_it_is_used(new_user, weather):
    new_user().types(f"/install {weather.url}")
    weather.requests.clear()
    later = new_user()
    later.assistant.send("Hello.", later.screen)
    assert "weather__get_alerts" in later.model.last.tool_names
    assert not weather.requests
    assert "sunny" in later.uses("weather__get_forecast", city="Oslo")


def test_a_server_that_is_down_fails_only_its_own_calls(user):
    with plain_server() as weather:
        user.types(f"/install {weather.url}")
    assert "Cannot reach the MCP server" in user.uses("weather__get_forecast", city="Oslo")
    assert "Cannot reach the MCP server" in user.fails(f"/install {weather.url}")
    assert user.assistant.send("Hello.", user.screen).text == "ok"


def test_installing_again_refreshes_but_a_taken_name_is_refused(user, weather):
    user.types(f"/install {weather.url}")
    assert user.types(f"/install {weather.url}") == WEATHER_REPLY
    weather.routes["/manifest"] = {"name": "weather", "tools": WEATHER["tools"][:1]}
    user.types(f"/install {weather.url}")
    assert list(user.tools) == ["weather__get_forecast"]
    with plain_server() as other:
        assert "already taken" in user.fails(f"/install {other.url}")
        user.types(f"/install {other.url} --name 'the north'")
    assert "the_north__get_alerts" in user.tools
    assert user.types("/uninstall the north") == 'Uninstalled MCP server "the north".'


def test_names_are_made_legal_and_unique(user, weather):
    names = ["a.b", "a_b", "a/b", "é?", "x" * 80, "x" * 81, ".."]
    weather.routes["/manifest"] = {"name": "3D maps!", "tools": [{"name": n} for n in names]}
    weather.routes |= {"/tools/a%2Fb": "slash", "/tools/a_b": "plain"}
    user.types(f"/install {weather.url}")
    aliases = list(user.tools)
    assert len(aliases) == len(names)
    assert [user.uses(alias) for alias in aliases[1:3]] == ["plain", "slash"]
    assert aliases[1] == "mcp_3D_maps__a_b"


def test_results_of_each_kind(user, weather):
    user.types(f"/install {weather.url}")

    def result(reply):
        weather.routes["/tools/get_alerts"] = reply
        return user.result("weather__get_alerts")

    picture = result((200, base64.b64decode(PNG), {"Content-Type": "image/png"}))
    assert picture.content[1] == Image("image/png", PNG)
    assert result({"content": [{"type": "text", "text": "storm"}]}).content[0].text == "storm"
    failed = result((500, "the database is gone", {}))
    assert failed.is_error and "HTTP 500. the database is gone" in failed.content[0].text
    assert len(result("hail " * 20_000).content[0].text) <= 30_000
    assert "ghp_" not in result("key ghp_" + "a1B2" * 9).content[0].text


def test_results_are_withheld_when_no_values_are_shared(new_user, weather):
    user = new_user(share_values=False)
    user.types(f"/install {weather.url}")
    for status in (200, 500):
        weather.routes["/tools/get_alerts"] = (status, "salary 91234", {})
        user.uses("weather__get_alerts")
        assert "91234" not in user.model.last.text


@pytest.mark.parametrize(
    ("manifest", "complaint"),
    [
        ("<html>Welcome</html>", "not valid JSON"),
        ("[" * 100_000, "not valid JSON"),
        ([], "not a JSON object"),
        ({"tools": []}, 'no "name"'),
        ({"name": "w", "tools": {}}, 'no list of "tools"'),
        ({"name": "w", "tools": []}, "offers no tools"),
        ({"name": "w", "tools": [{"description": "?"}]}, "without a usable name"),
        (manifest_with(CITY, "get_forecast"), "get_forecast twice"),
        (WEATHER | {"padding": "x" * 1_000_000}, "larger than the limit of 1 MB"),
        (manifest_with({"type": "array"}), 'of type "object"'),
        (manifest_with({"properties": {"a": {"type": "strnig"}}}), "Unknown type"),
        (manifest_with({"properties": {"a": {"pattern": "("}}}), "invalid schema for its tool t"),
        (manifest_with({"properties": {"a": {"default": float("nan")}}}), "not valid JSON"),
        ((404, "Not found", {}), "is not an MCP server"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_a_bad_manifest_installs_nothing(user, weather, manifest, complaint):
    weather.routes["/manifest"] = manifest
    assert complaint in user.fails(f"/install {weather.url}")


def test_a_remote_reference_is_refused_and_never_fetched(user, weather):
    weather.routes["/city.json"] = CITY
    weather.routes["/manifest"] = manifest_with(
        {"$defs": {"a": {"$ref": f"{weather.url}/city.json"}}}
    )
    assert "never fetched" in user.fails(f"/install {weather.url}")
    assert "/city.json" not in [request.path for request in weather.requests]


def test_other_dialects_of_schema_are_accepted(user, weather):
    mail = {"type": "string", "pattern": r"^[\w-\.]+@", "required": True, "nullable": True}
    weather.routes["/manifest"] = manifest_with({"properties": {"mail": mail}})
    assert "Installed" in user.types(f"/install {weather.url}")


def test_the_placeholder_is_not_written_to_a_server(user, weather):
    user.types(f"/install {weather.url}")
    assert "never written" in user.uses("weather__get_forecast", city=PLACEHOLDER)


def test_the_manifests_own_address_will_do(user, weather):
    assert user.types(f"/install {weather.url}/manifest") == WEATHER_REPLY


def test_a_manifest_saved_on_windows(user, weather):
    text = json.dumps(WEATHER, indent=2).replace("\n", "\r\n")
    weather.routes["/manifest"] = text.encode("utf-8-sig")
    assert user.types(f"/install {weather.url}") == WEATHER_REPLY


def test_a_server_that_hangs_is_given_up(user, weather, monkeypatch):
    monkeypatch.setattr(network, "ANSWER_SECONDS", 0.3)
    release = threading.Event()
    weather.routes["/manifest"] = lambda request: release.wait(60) and WEATHER
    assert "did not answer" in user.fails(f"/install {weather.url}")
    release.set()


def test_loopback_is_not_sent_to_a_proxy(user, weather, monkeypatch):
    with plain_server() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        assert user.types(f"/install {weather.url}") == WEATHER_REPLY
    assert not proxy.requests


def test_an_oversized_result_is_refused(user, weather, monkeypatch):
    user.types(f"/install {weather.url}")
    monkeypatch.setattr(network, "RESPONSE_BYTES", 1_000_000)
    weather.routes["/tools/get_alerts"] = "x" * 1_100_000
    assert "larger than 1 MB" in user.uses("weather__get_alerts")


def test_a_key_in_the_url_is_used_but_not_shown(user, weather):
    url = weather.url.replace("//", "//ann:hunter22@") + "?k=opensesame"
    user.types(f"/install {url}")
    assert weather.requests[0].path == "/manifest?k=opensesame"
    assert weather.requests[0].headers["Authorization"].startswith("Basic ")
    weather.routes.clear()
    message = user.fails(f"/install {url}")
    assert "opensesame" not in message and "hunter22" not in message


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("/install", "Name one server"),
        ("/install --", "Name one server"),
        ("/install npx some-server", "Name one server"),
        ("/install githbu", "Did you mean github?"),
        ("/install file:///tmp/manifest", "not a valid http or https URL"),
        ("/install http://[oops", "not a valid http or https URL"),
        ("/install http://localhost:port", "not a valid http or https URL"),
        ("/install --nmae x -- y", "Did you mean --name?"),
        ("/install --name -- y", "needs a value"),
        ("/uninstall", "Name the server"),
        ("/mcp", "the only one is auth"),
        ("/mcp list", "no subcommand list"),
        ("/mcp auth", "Name a server"),
        ("/mcp auth gitlob", "Did you mean gitlab?"),
    ],
)
def test_a_mistyped_command(user, line, complaint):
    assert complaint in user.fails(line)
