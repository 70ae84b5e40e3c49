import random
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import genai_prices
import pytest
from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import StartDateConstraint, TimeOfDateConstraint

from ipyopair.core.messages import Usage
from ipyopair.models import prices
from ipyopair.models.prices import PriceTag, Rates, look_up
from ipyopair.store.shelf import Shelf
from ipyopair.store.workspace import stored_rates
from tests.support.model_server import say

USAGE = Usage(1000, 100, 400)


def listed():
    for provider in get_snapshot().providers:
        for model in provider.models:
            if provider.find_model(model.id.lower()) is model:
                yield provider, model


def with_condition(kind):
    return next(
        (provider.id, model.id, each.constraint)
        for provider, model in listed()
        for each in (model.prices if isinstance(model.prices, list) else ())
        if isinstance(each.constraint, kind)
    )


def test_every_listed_model_costs_what_the_library_says():
    chance, compared = random.Random(1), 0
    for provider, model in listed():
        now = datetime.now(UTC) - timedelta(hours=chance.uniform(0, 10_000))
        rates = look_up(provider.id, model.id, now)
        for size in {300, 1_500_000, *(int(t[0]) + step for t in rates.tiers for step in (0, 1))}:
            usage = Usage(size, chance.randint(1, 9000), size // 3, chance.choice([0, size // 4]))
            counts = genai_prices.Usage(
                input_tokens=usage.input,
                output_tokens=usage.output,
                cache_read_tokens=usage.cached,
                cache_write_tokens=usage.cache_written,
            )
            expected = model.calc_price(counts, provider, genai_request_timestamp=now).total_price
            assert rates.cost(usage) == pytest.approx(float(expected)), (provider.id, model.id)
            compared += 1
    assert compared > 2000


def test_counts_that_are_absent_or_contradict_each_other_have_no_cost():
    rates = look_up("openai", "gpt-4o-mini", datetime.now(UTC))
    assert rates.cost(USAGE) > 0
    assert rates.cost(Usage()) is None and rates.cost(Usage(10, 1, cached=20)) is None


def test_rates_end_when_the_price_may_change():
    provider, model, condition = with_condition(StartDateConstraint)
    change = datetime.combine(condition.start_date, datetime.min.time(), UTC)
    assert look_up(provider, model, change - timedelta(seconds=1)).until == change.timestamp()


def test_a_price_by_the_time_of_day_is_not_stored(tmp_path):
    provider, model, _ = with_condition(TimeOfDateConstraint)
    assert PriceTag(provider, model, Shelf(tmp_path)).cost(USAGE) > 0
    assert not list(Shelf(tmp_path).items())


@pytest.mark.parametrize("fault", ["expired", "damaged", "other fields", "upgraded"])
def test_stored_rates_that_cannot_be_trusted_are_looked_up_anew(fault, tmp_path, monkeypatch):
    shelf = Shelf(tmp_path)
    cost = PriceTag("openai", "gpt-4o-mini", shelf).cost(USAGE)
    ((key, _),) = shelf.items()
    dear = Rates(9, [[0, 1e6, 1e6, 1e6, 1e6]])._asdict()
    shelf.put(key, dear | {"expired": {"until": 1}, "other fields": {"x": 1}}.get(fault, {}))
    if fault == "damaged":
        shelf.path(key).write_text("{")
    if fault == "upgraded":
        monkeypatch.setattr(prices, "_edition", lambda: "next")
    assert PriceTag("openai", "gpt-4o-mini", shelf).cost(USAGE) == cost


def test_a_later_process_knows_price_and_window_without_the_price_list(server):
    server.default = say("ok", usage={"input": 1000, "output": 100, "cached": 400})
    cost = PriceTag("groq", "openai/gpt-oss-20b", stored_rates()).cost(USAGE)
    code = f"""
import sys
from ipyopair.models.router import Router
from ipyopair.store.workspace import stored_rates
from tests.support.models import Chat
row = dict(base_url={server.base_url!r}, api_key="none")
chat = Chat(model="groq/openai/gpt-oss-20b", providers=dict(groq=row))
chat.router = Router(chat.settings, chat.store, stored_rates())
print(chat.router.describe("driver").window, chat.send("Hello").usage.cost)
assert "genai_prices" not in sys.modules
"""
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=Path(__file__).parents[2])
    assert printed.decode().split() == ["131072", str(cost)]
