import os
import re
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import pytest

from ipyopair import Agent, OpairError, command, report_progress, track
from ipyopair.commands.call import Call
from ipyopair.commands.runner import run_typed
from ipyopair.commands.workers import DEFAULT_WORKERS
from tests.support.kernel import wait_until
from tests.support.model_server import call
from tests.support.screen import FakeScreen

JOBS = """
import threading, time, ipyopair
from ipyopair import Agent, command, report_progress, track
go = threading.Event()

@command(async_enabled=True, progress_label="Crunching", needs_approval=False)
def crunch(n: int = 1):
    while not go.is_set():
        try:
            report_progress("waiting", 5, total=20)
        except Exception:
            pass
        time.sleep(0.01)
    print("from the task")
    return {"answer": 41 + n}

@command(async_enabled=True)
def broken():
    return 1 / 0
"""


@pytest.fixture
def jobs(kernel):
    kernel.run(JOBS).check()
    return kernel


def task_id(result):
    return re.search(r"\(([0-9a-f]{8})\)", result.check().text)[1]


def shows(kernel, words, cell="/tasks"):
    return wait_until(lambda: re.search(words, kernel.run(cell).check().text))


def test_a_task_runs_beside_cells_and_its_result_reaches_everyone(jobs, server):
    started = jobs.run("/crunch 2")
    assert "application/vnd.jupyter.widget-view+json" in started.outputs[0]["data"]
    shows(jobs, r"running: 5/20, .* left")
    jobs.run("/quit").check()
    waited = jobs.run(f"go.set(); ipyopair.result({task_id(started)!r})").check()
    assert waited.text == "{'answer': 43}"  # the task's print is not in this cell
    assert jobs.value("ipyopair.result('crunch')") == "{'answer': 43}"
    assert "43" in jobs.run(f"/tasks {task_id(started)}").check().text
    jobs.say("well?").check()
    assert '{"answer": 43}' in server.last.last_user
    jobs.say("and?").check()
    assert server.last.text.count("Background task") == 1


def test_wait_and_a_headless_run_block_the_cell(jobs):
    jobs.run("go.set()")
    for result in (jobs.run("/crunch --wait"), jobs.run("/crunch", stdin=False)):
        assert all(words in result.check().text for words in ("done in", "from the task", "42"))
        assert "widget" not in str(result.outputs)
    assert "return 1 / 0" in jobs.run("/broken --wait").error
    jobs.run("go.clear()")
    stopped = jobs.run("/crunch --wait", interrupt_when=lambda result: "Crunching" in result.text)
    assert "Interrupted" in stopped.error
    shows(jobs, "cancelled")


def test_cancel_and_failure(jobs):
    started = task_id(jobs.run("/crunch"))
    assert f"/cancel {started}" in jobs.complete("/cancel ")
    jobs.run(f"/cancel {started}").check()
    assert "cancelled" in jobs.run("ipyopair.result('crunch')").error
    assert "already ended" in jobs.run(f"/cancel {started}").check().text
    assert "no task nope" in jobs.run("/cancel nope").error
    jobs.run("/broken").check()
    shows(jobs, "failed.*ZeroDivisionError")
    assert "return 1 / 0" in jobs.run("ipyopair.result('broken')").error


def test_a_name_cancels_the_task_that_is_still_running(jobs):
    first, second = (task_id(jobs.run("/crunch")) for _ in range(2))
    jobs.run(f"/cancel {second}").check()
    shows(jobs, "cancelled")
    assert f"Stopping task {first}" in jobs.run("/cancel crunch").check().text


def test_a_handler_that_never_reports_shows_as_stopping(jobs):
    jobs.run("inside = threading.Event()\ndef deaf(): inside.set(); go.wait(); report_progress()")
    jobs.run("/register deaf --async").check()
    jobs.run("/deaf").check()
    jobs.run("inside.wait()")
    jobs.run("/cancel deaf").check()
    assert "stopping" in jobs.run("/tasks").text
    jobs.run("go.set()")
    shows(jobs, "cancelled")


def test_the_model_starts_a_task_and_gets_its_result(jobs, server):
    jobs.run("go.set()")
    server.script(call("crunch", n=9), call("task_result", task="crunch"), "Fifty.")
    jobs.say("crunch").check()
    started, result = server.last.tool_results
    assert "Started background task" in started and result == '{"answer": 50}'


def test_results_outlive_the_kernel_and_a_killed_task_is_interrupted(jobs, start_kernel, server):
    jobs.run("go.set()")
    finished = task_id(jobs.run("/crunch --wait"))
    jobs.run("go.clear()")
    killed = task_id(jobs.run("/crunch"))
    other = start_kernel()
    assert "another kernel" in other.run(f"/cancel {killed}").error
    jobs.stop()

    later = start_kernel()
    assert re.search(f"{killed} .*interrupted", later.run("/tasks").check().text)
    assert later.value(f"__import__('ipyopair').result({finished!r})") == "{'answer': 42}"
    later.say("news?").check()
    assert '{"answer": 42}' in server.last.last_user and "interrupted" in server.last.last_user


def test_the_pool_is_bounded_and_leaves_no_threads_or_widgets(jobs):
    jobs.run(
        """
import ipywidgets
widgets = ipywidgets.widgets.widget._instances
running, most = [], []
class Two(Agent):
    def __init__(self): super().__init__(name="two", max_async_workers=2)
    def initialize(self):
        self.register_command("job", self.job, slash_command="job", async_enabled=True)
    def job(self, args):
        running.append(1); most.append(len(running)); go.wait(); running.pop()
ipyopair.register(Two)
before = len(widgets)
for _ in range(30): get_ipython().run_line_magic("opair", "/job")
"""
    ).check()
    wait_until(lambda: jobs.value("len(most)") == "2")
    assert "queued" in jobs.run("/tasks").text
    jobs.run("/cancel job").check()
    jobs.run("go.set()")
    ours = "[t.name for t in threading.enumerate() if t.name.startswith('ipyopair')]"
    wait_until(lambda: jobs.value(ours) == "[]")
    assert jobs.value("len(most), max(most), len(widgets) - before") == "(29, 2, 0)"
    assert min(8, os.cpu_count()) == DEFAULT_WORKERS


def test_track_on_a_dask_cluster(jobs):
    jobs.run(
        """
from distributed import Client, LocalCluster
client = Client(LocalCluster(2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None))
def square(n, seconds):
    time.sleep(seconds)
    return n * n, __import__("os").getpid()
@command(async_enabled=True)
def spread(n: int, seconds: float):
    global futures
    futures = client.map(square, range(n), seconds=seconds)
    return track(futures)
"""
    ).check()
    try:
        jobs.run("/spread 4 0 --wait").check()
        assert jobs.value("[square for square, _ in ipyopair.result('spread')]") == "[0, 1, 4, 9]"
        assert jobs.value("ipyopair.result('spread')[0][1] == __import__('os').getpid()") == "False"
        jobs.run("/spread 1000 0.2").check()
        shows(jobs, r"running: [1-9]\d*/1,000")
        jobs.run("/cancel spread").check()
        assert "cancelled" in jobs.run("ipyopair.result('spread')").error
        wait_until(lambda: jobs.value("all(future.done() for future in futures)") == "True")
        assert jobs.value("sum(future.cancelled() for future in futures) > 500") == "True"
    finally:
        jobs.run("client.close(); client.cluster.close()")


def test_track_keeps_the_order_and_stops_at_the_first_failure():
    with ThreadPoolExecutor(2) as pool:
        assert track(pool.submit(pow, 2, n) for n in range(4)) == [1, 2, 4, 8]
        with pytest.raises(ZeroDivisionError):
            track([pending := Future(), pool.submit(divmod, 1, 0)])
    assert pending.cancelled()


def test_a_task_that_an_orderly_restart_stops_is_interrupted_too(jobs, start_kernel):
    started = [task_id(jobs.run("/crunch")) for _ in range(DEFAULT_WORKERS + 1)]
    jobs.manager.shutdown_kernel()
    listed = start_kernel().run("/tasks").check().text
    assert all(re.search(f"{task} .*interrupted", listed) for task in started)


def start(pair, line):
    return pair.slash(line, FakeScreen())


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_a_thread_of_the_handler_drives_the_bar_and_hears_cancel(pair):
    def work():
        while True:
            report_progress(np.int64(5), total=np.float32(20))
            time.sleep(0.01)

    def job():
        thread = threading.Thread(target=work, daemon=True)
        thread.start()
        thread.join()
        return "only a part"

    pair.agents.register(job, async_enabled=True)
    task = start(pair, "/job")
    wait_until(lambda: task.progress.fraction == 0.25)
    report_progress(99)  # this thread is older than the task
    assert task.progress.fraction == 0.25
    pair.tasks.cancel(task)
    with pytest.raises(OpairError, match="cancelled"):
        pair.tasks.result(job)


def test_tasks_that_wait_for_tasks_never_hang(pair):
    queued = threading.Event()

    class Chain(Agent):
        max_async_workers = 1

        @command(async_enabled=True)
        def after(self, other: str):
            queued.wait()
            return pair.tasks.result(other)

        @command(async_enabled=True, slash_command="first")
        def first_step(self, frame: Exception):
            return frame

    pair.agents.register(Chain)
    waiter, before = start(pair, "/after first"), ValueError()
    variables = {"df": before}
    first = pair.registry.find_slash("first")
    run_typed(first, "df", Call(FakeScreen(), namespace=variables), pair.tasks.perform)
    variables["df"] = "assigned while the task was queued"
    queued.set()
    assert waiter.finished.wait(60) and waiter.value is before
    selfish = start(pair, "/after after")
    assert selfish.finished.wait(60) and "its own result" in str(selfish.error)


def test_a_task_that_outlasts_a_reset_stores_nothing(pair):
    inside, go = threading.Event(), threading.Event()

    class Saver(Agent):
        @command(async_enabled=True)
        def save(self):
            inside.set()
            go.wait()
            self.save_state({"from": "before the reset"})

    pair.agents.register(saver := Saver())
    task = start(pair, "/save")
    assert inside.wait(60)
    pair.slash("/reset", FakeScreen("y"))
    go.set()
    assert task.finished.wait(60)
    assert saver.load_state() == {} and pair.tasks.records() == []


def test_unloading_leaves_text_in_place_of_a_bar(jobs):
    jobs.run("@command(async_enabled=True)\ndef deaf(): go.wait()").check()
    shown = jobs.run("%opair /deaf\n%unload_ext ipyopair").check()
    assert "deaf (" in shown.text and "widget-view" not in str(shown.outputs)
