from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest

from ipyopair.commands.task_record import TaskLog
from ipyopair.core.errors import OpairError
from ipyopair.store.shelf import Shelf


def test_of_many_processes_that_swap_one_value_only_one_succeeds(tmp_path):
    shelf = Shelf(tmp_path / "tokens")
    with ProcessPoolExecutor(4, get_context("spawn")) as pool:
        for _ in range(100):
            won = list(pool.map(shelf.swap, ["key"] * 4, [None] * 4, range(4)))
            assert won.count(True) == 1 and list(shelf.items()) == [("key", won.index(True))]
            assert shelf.swap("key", won.index(True), None)
    assert not list(shelf.items())


def test_a_newer_document_is_not_overwritten(tmp_path):
    shelf = Shelf(tmp_path)
    shelf.path("k").write_text(newer := '{"version": 99, "key": "k", "value": 1}')
    with pytest.raises(OpairError, match="newer"):
        shelf.put("k", 2)
    assert shelf.path("k").read_text() == newer


def test_a_damaged_task_record_is_passed_over(tmp_path):
    shelf = Shelf(tmp_path)
    shelf.put("a", {"id": "a", "name": "f", "state": "done", "added later": 1})
    shelf.put("b", {"id": "b"})
    assert [record.id for record in TaskLog(shelf, shelf).all()] == ["a"]
