"""The manual's examples run, its links lead somewhere, and its reference is current."""

import json
import re
import runpy
import threading
from contextlib import closing
from pathlib import Path

import httpx2
import pytest

from ipyopair.models.rows import find_provider
from ipyopair.sdk.config import load_settings
from tests.support.screen import FakeScreen

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def examples(page, language="python"):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def cells(page):
    is_cells = page.name not in ("hosting.md", "CONTRIBUTING.md")
    return [code for code in examples(page) if is_cells and not code.startswith("c.")]


def name(value):
    return value.name if isinstance(value, Path) else value.split()[0]


@pytest.mark.parametrize("page", [page for page in PAGES if cells(page)], ids=name)
def test_the_cells_of_a_page_run_in_order(page, kernel):
    for cell in cells(page):
        assert "ERROR" not in kernel.run(cell).check().text


@pytest.mark.parametrize(
    "code", [code for page in PAGES for code in examples(page) if code.startswith("c.")], ids=name
)
def test_a_settings_example_loads(code, isolated):
    (profile := isolated / "ipython" / "profile_default").mkdir(parents=True)
    (profile / "ipython_config.py").write_text(code)
    settings = load_settings()
    assert all(getattr(settings, setting) for setting in re.findall(r"c\.Opair\.(\w+)", code))
    assert all(find_provider(provider, settings.providers) for provider in settings.providers)


def test_the_hosting_example_serves_chats_and_the_manifest_example(configure, server):
    from werkzeug.serving import make_server

    (code,) = examples(ROOT / "docs/hosting.md")
    code = code.replace("create_agent(Helpdesk)", "create_agent(Helpdesk, allow_private_urls=True)")
    exec(code, program := {"__name__": "helpdesk"})
    server.routes["/manifest"] = json.loads(examples(ROOT / "docs/mcp.md", "json")[0])
    web = make_server("127.0.0.1", 0, program["app"], threaded=True)
    threading.Thread(target=web.serve_forever, daemon=True).start()

    def post(text, user="one"):
        url, body = f"http://127.0.0.1:{web.server_port}/chat", {"chat": "c", "text": text}
        return httpx2.post(url, json=body, headers={"X-User": user}, trust_env=False).json()[
            "reply"
        ]

    with closing(program["agent"]):
        assert post("hello") == "ok" and "data warehouse" in server.last.system
        installed = 'Installed MCP server "weather" with tools: get_forecast'
        assert post(f"/install {server.url}") == installed
        assert "get_forecast" in post("/tools") and "get_forecast" not in post("/tools", "two")
        assert post("/uninstall weather") == 'Uninstalled MCP server "weather".'
        assert post("/debug").startswith("Debug mode enabled")
        assert post("/reset") == "Context cleared. Starting fresh."
    web.shutdown()


def test_the_contributors_example_adds_a_command(pair):
    (code,) = examples(ROOT / "CONTRIBUTING.md")
    exec(code, feature := {})
    feature["install"](pair)
    pair.slash("/hello there", screen := FakeScreen())
    assert screen.events[0].text == "Hello, there."


def test_the_reference_is_current():
    generator = runpy.run_path(str(ROOT / "docs/generate.py"))
    assert generator["PAGE"].read_text("utf-8") == generator["reference"](), "run docs/generate.py"


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
