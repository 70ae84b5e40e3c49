"""Neutralising and freezing, judged by a parser that lets all HTML and every link through."""

import random
import re
import subprocess
import sys
from itertools import pairwise

import pytest
from markdown_it import MarkdownIt

from ipyopair.ui.characters import harmless
from ipyopair.ui.markdown import inert
from ipyopair.ui.markdown.html import inert_html
from ipyopair.ui.markdown.parser import cuts
from ipyopair.ui.markdown.writer import rewrite
from tests.support.hostile import Page, attacks, jumbles

URL = "https://example.invalid/x"
TRUSTING = MarkdownIt("commonmark").enable(["table", "strikethrough"])
TRUSTING.validateLink = lambda url: True


def page(markdown):
    return Page(TRUSTING.render(markdown))


def test_no_attack_or_jumble_stays_active_wherever_it_is_cut_off():
    chance = random.Random(0)
    assert sum(bool(page(attack).active) for attack in attacks(URL)) > 15
    for text in [*attacks(URL), *jumbles(URL, 1500)]:
        for shown in (text, text[: chance.randrange(len(text))]):
            assert not page(inert(shown)).active, shown
            assert not Page(inert_html(shown)).active, shown


def test_code_keeps_its_text():
    for text in [*attacks(URL), *jumbles(URL, 300)]:
        code = harmless(text) + "\n"
        for markdown in (
            f"~~~~~~~~~~\n{code}",
            "- a\n\n  ~~~~~~~~~~\n" + re.sub("(?m)^(?=.)", "  ", code),
        ):
            if "\t" not in code and not re.search(r"(?m)^ +$", code):
                assert [c.rstrip("\n") for c in page(inert(markdown)).code] == [code.rstrip("\n")]


@pytest.mark.parametrize(
    "text",
    [
        "Use `<div>` and **bold**, *slanted* or ~~struck~~ words in snake_case, as in [1].",
        "## Title\n\n1. one\n2. two\n   - nested\n\n> a quote\n> goes on",
        "3. loose\n\n4. list\n\n   with a paragraph",
        "| a | b |\n| :-- | --: |\n| `x \\| y` | 2 |",
        '```python\nprint("<b>", "$5 and $10")\n```',
        "See [the docs](https://example.invalid/a_b?x=1&y=2) and [the file](src/clean.py).",
        "C:\\Users\\me holds $x_1^2$ and $$\\frac{a}{b}$$",
    ],
)
def test_ordinary_markdown_is_written_as_it_came(text):
    assert rewrite(text) == text


@pytest.mark.parametrize(
    "text",
    ["$5 and $10", "$5-$10", "US$5 or 6$", "$HOME/$USER", "$5 (in US$)", "$$ or $$$", "df$a, df$b"],
)
def test_money_stays_money(text):
    assert inert(text) == text.replace("$", "\\\\$")


def test_money_in_vs_code_shows_no_backslash(monkeypatch):
    monkeypatch.setattr("__main__.__vsc_ipynb_file__", "a.ipynb", raising=False)
    assert page(inert("$5 and $10")).text.strip() == "$5 and $10"


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (r"\(x^2\) for $5", r"$x^2$ for \\$5"),
        ("So:\n\\[\na\n- b\n=\n\\]\nas said", "So:\n\n$$a - b =$$\n\nas said"),
        (r"\begin{align} a &= 1 \\ b \end{align}", r"$$\begin{align} a &= 1 \\ b \end{align}$$"),
        (r"the $n$th of $2x$, at $50%$", r"the $n$th of $2x$, at $50\%$"),
        (r"$\color{red}{a}$", r"$\color{red}{a}$"),
        (r"as in \[1\]", "as in [1]"),
    ],
)
def test_maths_is_kept(text, shown):
    assert inert(text) == shown


@pytest.mark.parametrize(
    "formula",
    [r"\href{a}{b}", r"\color{red;a:b}{c}", r"\cancel[style=a]{b}", r"\begin{CD}\end{CD}", "{a"],
)
def test_maths_that_does_more_than_draw_is_shown_as_code(formula):
    shown = inert(f"${formula}$")
    assert "$" not in shown
    assert page(shown).code == [formula]


def test_an_image_becomes_a_link_and_a_script_link_becomes_words():
    assert inert(f"![chart]({URL}) [go](javascript:x())") == f"[image: chart]({URL}) go"


def test_cuts_change_nothing_that_is_shown():
    for text in map("\n\n".join, zip(*[jumbles(URL, 600, seed=5)] * 3, strict=True)):
        text = harmless(text)
        pieces = [text[a:b] for a, b in pairwise([0, *cuts(text, 10), len(text)])]
        assert "\n\n".join(filter(None, map(rewrite, pieces))) == rewrite(text), text


def test_a_list_or_a_fence_is_never_cut():
    first = "1. a\n\n2. b\n\n   c\n\n"
    second = "```\nx\n\ny\n```\n\n"
    assert cuts(first + second + "end\n", 1) == [len(first), len(first + second)]
    assert cuts(first + "3", 1) == []


@pytest.mark.parametrize("piece", ["*", "[", "> ", "- ", "$a ", "\\(", "`a", "![", "_a "])
def test_floods_and_deep_nesting_are_survived(piece):
    assert not page(inert(piece * 3000 + "<img src=a>" + piece * 3000)[-300:]).active


def test_plain_prose_needs_no_parser():
    code = (
        "import sys, ipyopair.ui.cell, ipyopair.ui.markdown as m\n"
        "m.inert('The **mean** of `x` is 3.\\n- a'); print('markdown_it' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
