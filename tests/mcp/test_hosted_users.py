"""The guard is tried on loopback only. Where a test needs a public server, 127.0.0.1 plays one."""

import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor

import anyio
import pytest

import ipyopair
from ipyopair.mcp import addresses
from tests.support import needs
from tests.support.model_server import call
from tests.support.tool_servers import WEATHER_REPLY, plain_server, stdio_command

REFUSAL = "private address"


@pytest.fixture
def guest(new_user):
    return new_user(programs=False, private_urls=False)


@pytest.fixture
def inside(monkeypatch, stack):
    """A server at the one loopback address that still counts as private."""
    monkeypatch.setattr(addresses, "is_public", lambda address: address == "127.0.0.1")
    try:
        return stack.enter_context(plain_server(host="127.0.0.2"))
    except OSError:
        pytest.skip("needs a second loopback address")


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1"),
        *("100.64.0.1", "192.0.0.8", "198.18.0.1", "224.0.0.1", "240.0.0.1", "255.255.255.255"),
        *("::", "::1", "fe80::1", "fec0::1", "fd00::1", "ff0e::1", "2001:db8::1", "2001::1"),
        *("::ffff:10.0.0.1", "::10.0.0.1", "64:ff9b::10.0.0.1", "2002:a00:1::"),
    ],
)
def test_addresses_that_are_not_public(address):
    assert not addresses.is_public(address)


@pytest.mark.parametrize("address", ["93.184.216.34", "2606:2800::1", "64:ff9b::93.184.216.34"])
def test_addresses_that_are_public(address):
    assert addresses.is_public(address)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"])
def test_a_private_url_is_refused_before_connecting(guest, weather, host):
    assert REFUSAL in guest.fails(f"/install http://{host}:{weather.server_port}")
    assert not weather.requests


def test_no_program_is_started(guest):
    assert "starts no programs" in guest.fails(f"/install -- {stdio_command('unruly_server')}")


def test_every_redirect_is_checked(guest, weather, inside):
    guest.types(f"/install {weather.url}")
    inwards = (307, "", {"Location": f"{inside.url}/manifest"})
    weather.routes |= {"/tools/get_alerts": inwards, "/manifest": inwards}
    assert REFUSAL in guest.uses("weather__get_alerts")
    assert REFUSAL in guest.fails(f"/install {weather.url}")
    weather.routes = {"/mcp": inwards}
    assert "not followed" in guest.fails(f"/install {weather.url}/mcp")
    assert not inside.requests


def test_sign_in_discovery_is_checked(guest, weather, inside):
    challenge = {"WWW-Authenticate": f'Bearer resource_metadata="{inside.url}/about"'}
    weather.routes = {"/mcp": (401, "", challenge)}
    assert REFUSAL in guest.fails(f"/mcp auth {weather.url}/mcp")
    assert not inside.requests


def test_the_address_that_was_checked_is_the_one_connected_to(guest, weather, inside, monkeypatch):
    current = ["127.0.0.1"]

    async def look_up(host, port, **options):
        assert host == "tools.invalid"
        return [(0, 0, 0, "", (current[0], 0))]

    monkeypatch.setattr(anyio, "getaddrinfo", look_up)
    guest.types(f"/install http://tools.invalid:{weather.server_port}")
    assert weather.requests[0].headers["Host"] == f"tools.invalid:{weather.server_port}"
    current[0] = "127.0.0.2"
    assert REFUSAL in guest.uses("weather__get_forecast", city="Oslo")


def test_the_certificate_is_checked_against_the_name(guest, monkeypatch, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    make = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=DNS:localhost"
    command = [needs.program("openssl"), *make.split(), "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    monkeypatch.setattr(addresses, "is_public", lambda address: address in ("127.0.0.1", "::1"))
    with plain_server(tls=tls) as weather:
        assert "certificate" in guest.fails(f"/install {weather.url}")
        assert guest.types(f"/install https://localhost:{weather.server_port}") == WEATHER_REPLY


def test_a_strangers_regular_expression_is_never_run(guest, weather, inside):
    tool = {"name": "get_forecast", "parameters": {"properties": {"city": {"pattern": "^x$"}}}}
    weather.routes["/manifest"] = {"name": "w", "tools": [tool]}
    guest.types(f"/install {weather.url}")
    assert "sunny" in guest.uses("w__get_forecast", city="Oslo")


def test_an_open_mcp_connection_is_checked_at_each_call(guest, lab, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(addresses, "is_public", lambda address: address == "127.0.0.1")
        guest.types(f"/install {lab.url}")
        assert guest.uses("lab__add", a=1, b=2) == "3"
    assert REFUSAL in guest.uses("lab__add", a=1, b=2)


def test_the_hosted_commands(configure, server, weather, lab, stack):
    strict, agent = ipyopair.create_agent(), ipyopair.create_agent(allow_private_urls=True)
    stack.callback(strict.close)
    stack.callback(agent.close)
    assert REFUSAL in strict.commands.install_mcp("ann", "1", weather.url)
    assert agent.commands.install_mcp("ann", "1", weather.url) == WEATHER_REPLY
    assert "weather__get_forecast" in agent.commands.list_tools("ann")
    assert "weather" not in agent.commands.list_tools("bob")

    server.script(call("weather__get_forecast", city="Oslo"), "Sunny.")
    agent.chat("ann", "1", "And tomorrow?")
    assert "sunny in" in server.last.tool_results[0]
    assert agent.commands.uninstall_mcp("ann", "weather") == 'Uninstalled MCP server "weather".'

    def visit(user):
        agent.commands.install_mcp(user, "1", lab.url)
        tools = agent.commands.list_tools(user)
        agent.commands.reset(user, "1")
        return "lab__add" in tools and "lab__add" not in agent.commands.list_tools(user)

    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(visit, "abcdefghijkl"))
