"""The sidebar's widgets, without a page."""

import threading

import ipywidgets
import pytest
from ipywidgets.widgets.widget import _instances

from ipyopair.core.board import Board, Row, Section, Status
from ipyopair.ui.sidebar import Sidebar
from ipyopair.ui.sidebar_html import markup_html
from tests.support.hostile import Page, attacks
from tests.support.kernel import wait_until


@pytest.fixture
def board():
    board = Board()
    yield board
    Sidebar.of(board).close()


def find(widget, kind):
    inside = [found for child in getattr(widget, "children", ()) for found in find(child, kind)]
    return [widget, *inside] if isinstance(widget, kind) else inside


def html(board):
    return "".join(part.value for part in find(Sidebar.of(board).widget, ipywidgets.HTML)[1:])


def test_it_shows_the_status_that_is_posted_when_it_opens(board):
    board.shown.connect(
        lambda: board.set_status(Status("scorer", "navigator", "lab/m1", 0.85, 1.5))
    )
    assert Page(html(board)).text == "scorernavigatorlab/m185% of the window$1.50"
    assert "opair-full" in html(board)
    assert Sidebar.of(board) is Sidebar.of(board)


@pytest.mark.parametrize(
    ("markup", "shown"),
    [
        ("<b>a<i>b</i></b>", "<b>a<i>b</i></b>"),
        ("<c fg=red bg='#0f0'>a", '<span style="color:red;background-color:#0f0">a</span>'),
        ('<c fg="red;position:fixed">a</c>', "<span>a</span>"),
        ("<c bg=url(x)>a</c>", "<span>a</span>"),
        ("</b><b onclick=x>&", "&lt;/b&gt;&lt;b onclick=x&gt;&amp;"),
    ],
)
def test_markup(markup, shown):
    assert markup_html(markup) == f'<div class="opair-text">{shown}</div>'


def test_hostile_text_stays_text(board):
    hostile = attacks("https://example.invalid/x")
    board.post("text", Section("Text", "\n".join(hostile)))
    board.post("rows", Section("Rows", [Row(text, text, is_markdown=True) for text in hostile]))
    assert [tag for tag in Page(html(board)).active if "opair-gauge" not in tag] == []


def test_a_cell_link_appears_once_someone_can_follow_it(board):
    board.post("findings", Section("Findings", [Row("Stale", cell_id="c7")]))
    sidebar, chosen = Sidebar.of(board), []
    assert find(sidebar.widget, ipywidgets.Button) == []
    sidebar.cell_chosen.connect(chosen.append)
    find(sidebar.widget, ipywidgets.Button)[0].click()
    assert chosen == ["c7"]


def test_a_section_that_the_user_opened_stays_open(board):
    board.post("a", Section("A", "one", collapsed=True))
    [section] = find(Sidebar.of(board).widget, ipywidgets.Accordion)
    assert section.selected_index is None
    section.selected_index = 0
    board.post("a", Section("A", "two", collapsed=True))
    wait_until(lambda: "two" in html(board))
    assert section.selected_index == 0


def test_a_flood_from_many_threads_is_drawn_seldom_and_leaks_nothing(board):
    own = ipywidgets.IntProgress()
    before = set(_instances)
    board.post("own", Section("Own", own))
    sidebar, drawings = Sidebar.of(board), []
    sidebar.widget.children[1].observe(drawings.append, "value")

    def flood(name):
        for n in range(2000):
            board.set_status(Status(model=f"{name}{n}"))
            board.post(name, Section(name, [Row(str(n))] * (n % 7)))
        board.remove(name)

    threads = [threading.Thread(target=flood, args=[name]) for name in "abcd"]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    board.set_status(Status(model="the last"))
    wait_until(lambda: "the last" in html(board))
    assert len(drawings) < 400
    assert find(sidebar.widget, ipywidgets.IntProgress) == [own]

    sidebar.close()
    assert set(_instances) == before
    own.close()
    assert find(Sidebar.of(board).widget, ipywidgets.IntProgress) == []
