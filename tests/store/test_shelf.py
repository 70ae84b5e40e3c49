from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from ipyopair.store.shelf import Shelf


def test_of_many_processes_that_swap_one_value_only_one_succeeds(tmp_path):
    shelf = Shelf(tmp_path / "tokens")
    with ProcessPoolExecutor(4, get_context("spawn")) as pool:
        for _ in range(100):
            won = list(pool.map(shelf.swap, ["key"] * 4, [None] * 4, range(4)))
            assert won.count(True) == 1 and list(shelf.items()) == [("key", won.index(True))]
            assert shelf.swap("key", won.index(True), None)
    assert not list(shelf.items())
