import numpy as np
import pandas as pd
import polars as pl
import pytest

from tests.support.checks import Session

TABLES = """
orders = pd.DataFrame({'id': [71, 71, 72, None], 'n': range(4)})
twice = pd.DataFrame({'id': [71, 71, 73], 'r': list('abc')})
once = pd.DataFrame({'id': [71, 72], 'r': list('ab')})
others = pd.DataFrame({'id': [8, 9], 'r': list('ab')})
blanks = pd.DataFrame({'id': [None, None, 5.0], 'r': list('abc')})
p_orders, p_twice, p_others = (pl.DataFrame({'id': k}) for k in ([71, 71], [71, 71], [8]))
key = 'id'
"""


def messages(source):
    findings = Session(pd=pd, pl=pl, np=np).play(TABLES, source)
    return [finding.message for finding in findings if finding.source == "join"]


@pytest.mark.parametrize(
    "source",
    [
        "m = orders.merge(twice, on='id')",
        "m = orders.merge(twice)",
        "orders.merge(twice, 'left', key)",
        "import pandas as pd\nm = pd.merge(orders, twice[['id']], left_on='id', right_on=['id'])",
        "orders = orders.merge(twice, on='id', how='left')",
        "m = orders.merge(twice, on='id').groupby('r').n.sum()",
        "m = orders.merge(once, on='id').merge(twice, on='id')",
        "m = orders.merge(twice, on='id').merge(twice, on='id')",
        "m = orders[orders.n < 3].merge(twice, on='id')",
        "m = orders.join(twice.set_index('id'), on='id')",
        "t = twice.set_index('id')\nm = orders.join(t, on='id')",
        "m = blanks.merge(pd.concat([blanks, blanks]), on='id')",
        "def enrich(a, b):\n    return a.merge(b, on='id')\nm = enrich(orders, twice)",
        "orders = orders.merge(twice)",
        "orders = pd.merge(orders, twice, how='left')",
        "orders = orders[['n', 'id']].merge(twice)",
        "m = orders.merge(twice[['id', 'r']])",
        "orders = orders.merge(twice, on='id', how='outer')",
        "orders = orders.merge(twice, on='id').drop(columns='n').fillna(0)",
        "orders = orders.merge(twice, on='id').merge(once, on='id')",
        "orders = orders.merge(twice, on='id')\norders = orders.merge(once, on='id').dropna()",
        "t = twice.set_index(['id', 'r'])\nk = once.join(t, ['id', 'r'])\nm = orders.merge(twice)",
        "m = p_orders.join(p_twice, on='id')",
        "p_orders = p_orders.join(p_twice, 'id', 'left')",
    ],
)
def test_multiplied_rows(source):
    [message] = messages(source)
    assert "multiplied" in message
    assert "71" not in message


@pytest.mark.parametrize(
    "source",
    [
        "m = orders.merge(others, on='id')",
        "m = orders.merge(others, on='id', how='left')",
        "orders = orders.merge(others, on='id')",
        "orders = orders.merge(others, on='id', how='left')",
        "orders = orders.merge(others)",
        "orders = orders.merge(others, how='left')",
        "m = p_orders.join(p_others, on='id')",
    ],
)
def test_nothing_matched(source):
    [message] = messages(source)
    assert "matched nothing" in message


@pytest.mark.parametrize(
    "source",
    [
        "m = orders.merge(once, on='id')",
        "m = once.merge(orders, on='id', how='outer')",
        "orders = orders.merge(once, on='id', how='left')",
        "once = once.merge(twice, on='id')",
        "orders = orders.merge(once)",
        "once = once.merge(orders)",
        "once = once.merge(orders, on='id')\nonce = pd.concat([once, once])",
        "once = once.merge(orders, on='id').query('n > 9')",
        "once = once.merge(orders, on='id').merge(twice, on='id', validate='m:m')",
        "sold = pd.DataFrame({'id': 1, 'n': range(4), 'day': [1, 1, 2, 2]})\n"
        "days = pd.DataFrame({'id': 1, 'day': [1, 2], 'rain': [0, 5]})\nsold = sold.merge(days)",
        "m = orders.merge(twice, on='id', validate='m:m')",
        "m = orders.merge(twice, how='cross')",
        "m = orders.set_index(['id', 'n']).join(once.set_index('id'))",
        "m = twice.set_index(['id', 'r']).join(once.set_index(['r', 'id']))",
        "m = orders.merge(orders, on='id')",
        "m = orders.merge(twice.drop_duplicates('id'), on='id')",
        "m = orders.merge(once, on='id')\nonce = twice",
        "m = orders.merge(once, on='id')\nm.drop(m.index, inplace=True)",
        "m = p_orders.join(p_twice, on='id', how='semi')",
        "m = p_orders.lazy().join(p_twice.lazy(), on='id')",
        "m = ', '.join(['a', 'b'])",
        "if False:\n    m = orders.merge(twice, on='id')",
        "m = orders.merge(twice, on='id')  # opair: ignore[join]",
    ],
)
def test_sound_merges(source):
    assert messages(source) == []


@pytest.mark.parametrize("target", ["m", "big"])
@pytest.mark.parametrize(("extra", "findings"), [("[]", 0), ("[99_999]", 1)])
def test_frames_larger_than_the_sample(target, extra, findings):
    tables = (
        "big = pd.DataFrame({'id': np.arange(300_000) % 100_000})\n"
        f"small = pd.DataFrame({{'id': [*range(100_000), *{extra}]}})\n"
    )
    assert len(messages(f"{tables}{target} = big.merge(small, on='id', how='left')")) == findings
