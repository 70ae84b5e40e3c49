"""What JupyterLab really makes of our output."""

import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from ipyopair.core.events import Code, Listing, Markdown, Notice, Quiet, StatusRow, Table
from ipyopair.ui.bundles import bundle_of
from ipyopair.ui.markdown import inert
from tests.support.hostile import Page, attacks, jumbles
from tests.support.lab import browser, jupyter, lab  # noqa: F401
from tests.support.model_server import call, say

# Renders bundles as trusted output, and gives the HTML and the maths of each.
RENDER = """(async () => {
  const rendermime = nb.content.rendermime, pages = [];
  for (const data of arg) {
    const renderer = rendermime.createRenderer(rendermime.preferredMimeType(data, 'any'));
    await renderer.renderModel(rendermime.createModel({data, trusted: true}));
    const node = document.body.appendChild(renderer.node);
    await rendermime.latexTypesetter.typeset(node);
    const formulas = [...node.querySelectorAll('mjx-container')];
    const active = formulas.some(f => f.querySelector('a, [href], [style*="url("]'));
    [...formulas, ...node.querySelectorAll('.jp-InternalAnchorLink')].forEach(n => n.remove());
    pages.push({html: node.innerHTML, formulas: formulas.length, active});
    node.remove();
  }
  return pages;
})()"""


@pytest.fixture
def listener():
    """A loopback server that notes what is fetched from it."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.fetched.append(self.path)
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.fetched, server.url = [], f"http://127.0.0.1:{server.server_port}/x"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def open_watched(lab, listener, cells):  # noqa: F811
    """A tab that can reach only Jupyter and the listener, and in which `hit()` is noted."""
    allowed = (f"{lab.jupyter.url}/", listener.url)
    lab.context.route(lambda url: not url.startswith(allowed), lambda route: route.abort())
    lab.context.expose_function("hit", lambda: listener.fetched.append("a script ran"))
    return lab.open(cells)


def render(tab, bundles):
    return [(Page(p["html"]), p["formulas"], p["active"]) for p in tab.js(RENDER, bundles)]


def assert_inert(tab, texts):
    rendered = render(tab, [{"text/markdown": inert(text)} for text in texts])
    for text, (page, _, active_maths) in zip(texts, rendered, strict=True):
        assert not page.active and not active_maths, (text, inert(text))


def assert_plain_text_is_shown_as_it_is(tab, texts):
    for make in (
        Notice,
        Quiet,
        lambda text: Listing("", [text]),
        lambda text: Listing(text, []),
        lambda text: Table([""], [[text]]),
        lambda text: StatusRow("id", text),
        lambda text: Code("", title=text),
        lambda text: Code(text, "diff"),
    ):
        rendered = render(tab, [bundle_of(make(text)) for text in texts])
        for text, (page, formulas, _) in zip(texts, rendered, strict=True):
            assert not page.active and not formulas, make(text)
            assert "".join(page.text.split()).removeprefix("→") == "".join(text.split()), make(text)


def assert_code_is_exact(tab, texts):
    rendered = render(tab, [bundle_of(Code(text, "python")) for text in texts])
    for text, (page, _, _) in zip(texts, rendered, strict=True):
        assert [code.rstrip() for code in page.code] == [text.rstrip()]


def printable(texts):
    return [text for text in texts if text.strip() and not {"\r", "\u2028"} & set(text)]


def test_what_the_renderer_makes_of_our_markdown(lab, listener):  # noqa: F811
    tab = open_watched(lab, listener, [""])
    hostile = attacks(listener.url)
    assert_inert(tab, [*hostile, *jumbles(listener.url, 300)])
    assert_plain_text_is_shown_as_it_is(tab, printable([*hostile, r"\\host\$5 and $10 *a* _b_"]))
    assert_code_is_exact(tab, printable(hostile))

    money, maths, nested = render(
        tab,
        [
            bundle_of(Markdown("It is $5 and $10, or **$1-$2**.")),
            bundle_of(Markdown("$a<b$, \\(x_1 * y_1\\) and\n\\[\na\n- b\n\\]\n$$\\frac12$$")),
            bundle_of(Markdown("1. Run `$a $b`:\n   ```sh\n   echo $A $B\n   ```")),
        ],
    )
    assert (money[0].text.strip(), money[1]) == ("It is $5 and $10, or $1-$2.", 0)
    assert (maths[0].text.split(), maths[1]) == ([",", "and"], 4)
    assert nested[0].code == ["$a $b", "echo $A $B"]
    assert listener.fetched == []

    # Without our rewriting, the listener and the judge do notice.
    [(page, _, _)] = render(tab, [{"text/markdown": hostile[0]}])
    assert page.active
    while not listener.fetched:
        tab.page.wait_for_timeout(50)


@pytest.mark.long
def test_thousands_of_jumbles(lab, listener):  # noqa: F811
    tab = open_watched(lab, listener, [""])
    texts = list(jumbles(listener.url, 10_000, int(os.environ.get("IPYOPAIR_TEST_SEED", 1))))
    assert_inert(tab, texts)
    assert_plain_text_is_shown_as_it_is(tab, printable(texts[:700]))
    assert_code_is_exact(tab, printable(texts[:2000]))
    assert listener.fetched == []


SECTIONS = """
from ipyopair.core.board import Board, Row, Section, Status
from ipyopair.ui.sidebar import Sidebar
board = Board()
board.set_status(Status(agent=texts[4], model=texts[4]))
board.post("text", Section(texts[4], "<c fg=red>red</c> " + " ".join(texts)))
board.post("rows", Section("Rows", [Row(text, text) for text in texts]))
board.post("markdown", Section("Markdown", [Row(text, is_markdown=True) for text in texts]))
board.post("link", Section("Link", [Row("A finding", cell_id="c0")]))
chosen = []
Sidebar.of(board).cell_chosen.connect(chosen.append)
Sidebar.of(board).widget
"""


def test_a_hostile_turn_and_hostile_sections_stay_text(lab, server, listener):  # noqa: F811
    hostile = attacks(listener.url)
    answer = "It costs $5 and $10, and \\(x^2\\).\n\n" + "\n\n".join(hostile)
    chunks = [answer[start : start + 7] for start in range(0, len(answer), 7)]
    server.script(call("read_file", path=hostile[4]), say(chunks, delay=0.004))
    cells = ["%load_ext ipyopair", "%%agent\nHello", f"texts = {hostile!r}{SECTIONS}", "chosen"]
    tab = open_watched(lab, listener, cells)

    for index in (0, 1):
        tab.run(index)
    turn = tab.cell(1).locator(".jp-OutputArea")
    turn.locator("mjx-container").first.wait_for()
    assert "It costs $5 and $10" in turn.inner_text()
    assert "read_file <img src=" in turn.inner_text()
    assert turn.locator("img, script, iframe, video, style, a[href^=javascript]").count() == 0

    tab.run(2)
    sidebar = tab.page.locator(".opair-sidebar")
    sidebar.get_by_text("Go to cell").click()
    assert sidebar.inner_text().count(hostile[4]) >= 6
    assert sidebar.locator("img, script, iframe, video, mjx-container").count() == 0
    assert "c0" in tab.run(3)
    assert listener.fetched == []
