import os
import re
import socket
import time

import httpx2
import pytest
from mcp.shared.auth import OAuthClientInformationFull

from ipyopair.core.events import Markdown
from ipyopair.core.secrets import redact
from tests.support.tool_servers import WEATHER, WEATHER_REPLY, Issuer, plain_server, serving


@pytest.fixture
def vault():
    issuer = Issuer()
    with serving(issuer.app):
        yield issuer


def browser(user, local=True):
    """An answer: it opens the link, then presses Enter or, from afar, pastes where it ended up."""

    def answer():
        link = re.search("<(.*)>", user.screen.of(Markdown)[0].text)[1]
        response = httpx2.get(link, follow_redirects=local, trust_env=False)
        return "" if local else f" {response.headers['Location']}\n"

    return answer


@pytest.mark.parametrize("local", [True, False], ids=["redirect", "paste"])
def test_oauth_with_dynamic_registration(new_user, vault, local):
    user = new_user()
    assert f"Run /mcp auth {vault.url} to sign in" in user.fails(f"/install {vault.url}")
    reply = user.types(f"/mcp auth {vault.url}", browser(user, local))
    assert reply == 'Signed in to MCP server "vault".'
    assert user.types(f"/install {vault.url}").startswith('Installed MCP server "vault"')
    assert new_user().uses("vault__add", a=1, b=2) == "3"

    assert all(redact(secret) != secret for secret in vault.issued)
    for path in filter(os.path.isfile, user.folder.rglob("*")):
        if any(secret in path.read_text() for secret in vault.issued):
            assert path.parent.name == "tokens"
            assert os.name == "nt" or path.stat().st_mode & 0o077 == 0
    user.types("/uninstall vault")
    assert not user.stored()


def test_the_endpoint_below_the_url_is_signed_in_to(user, vault):
    user.types(f"/mcp auth {vault.url.removesuffix('/mcp')} --name safe", browser(user))
    assert user.uses("safe__add", a=1, b=2) == "3"


def test_a_rejected_token_is_refreshed_until_the_sign_in_expires(user, vault):
    user.types(f"/mcp auth {vault.url}", browser(user))
    vault.access.clear()
    assert user.uses("vault__add", a=1, b=2) == "3"
    vault.access.clear()
    vault.refresh.clear()
    assert "expired. Run /mcp auth vault" in user.uses("vault__add", a=1, b=2)
    user.types("/mcp auth vault", browser(user))
    assert user.uses("vault__add", a=1, b=2) == "3"


def test_a_token_is_refreshed_before_it_runs_out(user, vault):
    vault.lifetime = 3
    user.types(f"/mcp auth {vault.url}", browser(user))
    issued = len(vault.issued)
    time.sleep(1.6)
    assert user.uses("vault__add", a=1, b=2) == "3"
    assert len(vault.issued) > issued


def test_a_sign_in_that_fails_leaves_nothing(user, vault):
    line = f"/mcp auth {vault.url}"
    assert "No sign-in arrived" in user.fails(line, "")
    message = user.fails(line, "http://127.0.0.1/callback?code=abcdefgh&state=other")
    assert "not the address of this sign-in" in message and "abcdefgh" not in message
    assert "needs a person" in user.fails(line)
    vault.refuses = True
    assert "The sign-in was refused" in user.fails(line, browser(user))


def test_a_pre_registered_client(new_user, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as free:
        redirect = f"http://127.0.0.1:{free.getsockname()[1]}/back"
    vault, secret = Issuer(), "the-clients-own-secret"
    vault.clients["ours"] = OAuthClientInformationFull(
        client_id="ours",
        client_secret=secret,
        redirect_uris=[redirect],
        token_endpoint_auth_method="client_secret_post",
    )
    monkeypatch.setenv("VAULT_CLIENT", secret)
    with serving(lambda origin: vault.app(origin, registers=False)):
        client = {"client_id": "ours", "client_secret_env": "VAULT_CLIENT"}
        settings = {"github": {"url": vault.url, "redirect_uri": redirect, **client}}
        user = new_user(mcp_servers=settings)
        user.types("/mcp auth github", browser(user))
        vault.access.clear()
        assert new_user(mcp_servers=settings).uses("github__add", a=1, b=2) == "3"
    assert secret not in str(user.stored())


def test_a_token_is_asked_for_where_no_client_can_register(user):
    vault = Issuer()
    with serving(lambda origin: vault.app(origin, registers=False)):
        assert "refused the token" in user.fails(f"/mcp auth {vault.url}", "a-wrong-token")
        assert "character" in user.fails(f"/mcp auth {vault.url}", "two\nlines")
        user.types(f"/mcp auth {vault.url}", f" {vault.personal_token()}\n")
        user.fails("/mcp auth vault", "a-wrong-token")
        assert user.uses("vault__add", a=1, b=2) == "3"


def test_a_token_from_the_environment(new_user, vault, monkeypatch):
    monkeypatch.setenv("VAULT", vault.personal_token())
    user = new_user(mcp_servers={"safe": {"url": vault.url, "token_env": "VAULT"}})
    user.types("/install safe")
    assert user.uses("safe__add", a=1, b=2) == "3"
    assert vault.issued[0] not in str(user.stored())


def test_a_token_goes_only_to_its_own_url(new_user, vault, weather):
    user = new_user(mcp_servers={"github": {"url": vault.url}})
    user.types("/mcp auth github", vault.personal_token())
    user.assistant.settings.mcp_servers = {"github": {"url": weather.url}}
    user.fails("/install github")
    assert weather.requests
    assert not any("Authorization" in request.headers for request in weather.requests)


def test_a_manifest_server_with_a_token_that_no_redirect_gets(user, weather):
    def guarded(request):
        known = request.headers["Authorization"] == "Bearer open-sesame"
        return WEATHER if known else (401, "Who are you?", {})

    weather.routes["/manifest"] = guarded
    assert "needs you to sign in" in user.fails(f"/install {weather.url}")
    user.types(f"/mcp auth {weather.url}", "open-sesame")
    assert user.types(f"/install {weather.url}") == WEATHER_REPLY
    with plain_server() as other:
        weather.routes["/tools/get_alerts"] = (307, "", {"Location": f"{other.url}/manifest"})
        user.uses("weather__get_alerts")
    assert "Authorization" not in other.requests[0].headers


def test_no_token_is_asked_for_over_plain_http(user):
    assert "plain http" in user.fails("/mcp auth http://tools.invalid/mcp --token", "open-sesame")
    assert not user.screen.asked
