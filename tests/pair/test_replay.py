import re

import nbformat
import pytest
from nbclient import NotebookClient

from tests.support.git import commit
from tests.support.model_server import call, fail

LOAD = "import pandas as pd\ndf = pd.read_csv('data.csv')"


@pytest.fixture(autouse=True)
def data(project):
    (project / "data.csv").write_text("price\n" + "1\n" * 5000)
    return project / "data.csv"


def asks(kernel, server, text, answers=(), cell="agent", line=""):
    """Run the cell, and say whether that made a request."""
    before = len(server.requests)
    kernel.run(f"%%agent {line}\n{text}", answers, cell_id=cell).check()
    return len(server.requests) > before


def test_an_unchanged_cell_is_replayed_and_held_once(start_kernel, server):
    kernel = start_kernel()
    kernel.run(LOAD)
    server.script(call("inspect_variable", name="df"), "All ones.")
    assert asks(kernel, server, "describe it")
    kernel.run("unrelated = 1")
    shown = kernel.say("describe it", cell_id="agent").check().text
    assert all(words in shown for words in ("All ones.", "Replayed from 20", "lab/m1", "--fresh"))
    assert len(server.requests) == 2

    restarted = start_kernel()
    restarted.run(LOAD)
    assert not asks(restarted, server, "describe it") and not asks(restarted, server, "describe it")
    for one in (kernel, restarted):
        one.say(f"next {id(one)}", cell_id="next").check()
        assert server.last.text.count("All ones.") == 1 and not server.rejected
    assert asks(restarted, server, "describe it", cell="a new cell")
    assert asks(restarted, server, "describe it", line="--fresh")
    assert asks(restarted, server, "describe it again")


def test_a_changed_input_asks_anew(kernel, server, project):
    kernel.run(LOAD)
    (project / "notes.md").write_text("one")
    for text in ("describe df", "what is the mean?"):
        assert asks(kernel, server, text) and not asks(kernel, server, text)
        kernel.run("df.loc[2500, 'price'] += 1")
        assert asks(kernel, server, text) and not asks(kernel, server, text)
    assert asks(kernel, server, "read @notes.md") and not asks(kernel, server, "read @notes.md")
    (project / "notes.md").write_text("two")
    assert asks(kernel, server, "read @notes.md")
    for key, is_new in (("a", True), ("a", False), ("b", True)):
        kernel.run(f"df[{key!r}]")
        assert asks(kernel, server, "why did that fail?") is is_new


@pytest.mark.parametrize(
    "lookup",
    [
        call("list_files"),
        call("search_files", pattern="rate"),
        call("git_status"),
        call("git_diff"),
    ],
    ids=["list", "search", "status", "diff"],
)
def test_a_lookup_is_replayed_while_it_gives_the_same(lookup, start_kernel, server, project):
    nbformat.write(notebook := nbformat.v4.new_notebook(), project / "open.ipynb")
    commit(project, {"a.py": "rate = 1\n"})
    notebook.metadata["saved"] = 1
    nbformat.write(notebook, project / "open.ipynb")
    server.script(lookup, "Found.")
    assert asks(start_kernel(), server, "look around")
    notebook.metadata["saved"] = 22222
    nbformat.write(notebook, project / "open.ipynb")
    assert not asks(kernel := start_kernel(), server, "look around")
    (project / "a.py").write_text("rate = 1000\n")
    assert asks(kernel, server, "look around")


def test_what_rules_replay_out(kernel, server, project):
    kernel.run("lazy = (n for n in range(3))")
    assert asks(kernel, server, "look at lazy") and asks(kernel, server, "look at lazy")
    (project / ".hidden").mkdir()
    server.script(call("list_files", path=".hidden"), "Empty.")
    assert asks(kernel, server, "hidden?", ["y"]) and asks(kernel, server, "hidden?")
    server.script(call("run_code", code="x = 1"), "Fine.")
    assert asks(kernel, server, "declined", ["n"]) and asks(kernel, server, "declined")
    server.script(fail(400))
    assert not kernel.run("%%agent --fresh\ndeclined", cell_id="agent").ok
    assert asks(kernel, server, "declined")


def test_code_is_offered_again_and_edits_are_not_repeated(start_kernel, server, project):
    code = "import os\nhome = os.environ['PLACE']\nprint(home)"
    server.script(
        call("write_file", path="a.py", content="1"), call("run_code", code=code), "Here."
    )
    assert asks(start_kernel(env={"PLACE": "here"}), server, "work", ["y", "y"])

    same = start_kernel(env={"PLACE": "here"})
    assert not same.say("work", cell_id="agent", stdin=False).ok
    assert not asks(same, server, "work", ["n"]) and same.value("'home' in dir()") == "False"
    assert not asks(same, server, "work", ["y"]) and same.value("home") == "'here'"

    moved = start_kernel(env={"PLACE": "elsewhere"})
    server.script("Now elsewhere.")
    shown = moved.say("work", ["y"], cell_id="agent").check().text
    assert "Now elsewhere." in shown and "Here." not in shown
    assert "elsewhere" in server.last.tool_results[-1] and not server.rejected
    assert not asks(moved, server, "work", ["y"])


def test_run_all_under_nbclient_pays_once(configure, server, project, data, isolated):
    configure(allow=["run_code"])
    cells = ["%load_ext ipyopair", LOAD, "%%agent\ntotal of df", "%%agent\nmore", "%%agent\nmore"]
    notebook = nbformat.v4.new_notebook()
    notebook.cells = [nbformat.v4.new_code_cell(cell) for cell in [*cells, "int(total)"]]

    def run_all():
        server.requests.clear()
        NotebookClient(notebook).execute(cwd=project)
        return len(server.requests), notebook.cells[-1].outputs[0].data["text/plain"]

    total = [call("run_code", code="total = df.price.sum()"), "Summed.", "First.", "Second."]
    server.script(*total)
    assert run_all() == (4, "5000")
    assert run_all() == (0, "5000")
    assert "First." in str(notebook.cells[3].outputs) and "Second." in str(
        notebook.cells[4].outputs
    )
    data.write_text(data.read_text()[:-2] + "2\n")
    server.script(*total)
    assert run_all() == (4, "5001")
    (isolated / "store").rename(isolated / "another machine")
    server.script(*total)
    assert run_all() == (4, "5001")


@pytest.fixture
def run_all(kernel, server):
    """Run cells as a new kernel would, and give the messages that made a request."""
    server.default = lambda request: f"Answer {len(server.requests)}, to start with."

    def run(*cells, ids=False):
        kernel.run("%reset -f\n%unload_ext ipyopair").check()
        kernel.run("get_ipython().history_manager.reset()\n%load_ext ipyopair").check()
        asked = []
        for number, cell in enumerate(cells):
            before, is_message = len(server.requests), cell.startswith("> ")
            source = f"%%agent\n{cell[2:]}" if is_message else cell
            kernel.run(source, cell_id=f"cell-{number}" if ids else None).check()
            asked += [cell[2:]] * (is_message and len(server.requests) > before)
        return asked

    return run


def test_timings_plots_and_fitted_models_cost_no_second_request(run_all):
    cells = [
        LOAD + "\nimport time\nstart = time.time()\ntimes = {}",
        "from sklearn import model_selection, tree\n"
        "search = model_selection.GridSearchCV(tree.ExtraTreeRegressor(random_state=0), {})\n"
        "%time search.fit(df, df.price)\nresults = pd.DataFrame(search.cv_results_)",
        "end = time.time()\ntook = round(end - start, 6)\ntimes['fit'] = took\nprint(took)",
        "ax = df.price.hist()\nobject()",
        "> what next?",
        "> explain search and results",
        "> why is that?",
    ]
    assert len(run_all(*cells, ids=True)) == 3
    assert run_all(*cells, ids=True) == run_all(*cells) == []


@pytest.mark.parametrize("ids", [True, False])
def test_a_follow_up_is_asked_anew_with_the_answer_before_it(run_all, ids):
    rest = ["> why?", "> is the same true of df?", "> describe df"]
    assert len(run_all(LOAD, "> name a model", *rest, ids=ids)) == 4
    assert run_all(LOAD, "> name a model", *rest, ids=ids) == []
    assert len(run_all(LOAD, "> name a metric", *rest, ids=ids)) == 3
    assert run_all(LOAD, "> name a metric", *rest, ids=not ids) == []
    assert run_all(LOAD, "> name a metric", *rest, ids=ids) == []


def test_asking_an_earlier_cell_anew_settles(kernel, server):
    server.default = lambda request: f"Answer {len(server.requests)}"

    def both(line=""):
        return asks(kernel, server, "one", cell="1", line=line), asks(kernel, server, "two")

    assert [both(), both("--fresh"), both()] == [(True, True), (True, True), (False, False)]


def test_a_resumed_conversation_holds_a_replayed_turn_once(kernel, server):
    server.script("Just once.")
    assert asks(kernel, server, "hello")
    kernel.run(re.search(r"/resume \S+", kernel.run("/new").text)[0]).check()
    assert not asks(kernel, server, "hello") and asks(kernel, server, "next", cell="next")
    assert server.last.text.count("Just once.") == 1


def test_two_notebooks_with_the_same_words_keep_their_own_answers(run_all):
    notebooks = ["a = 1"], ["b = 2"], ["a = 3"], ["a = 1", "a + 1"], ["a = 1", "a + 2"]
    for requests in (1, 0):
        for cells in notebooks:
            assert len(run_all(*cells, "> sum it up")) == requests


def test_a_cell_put_in_above_is_a_change_for_a_message_that_points_there(run_all, kernel, server):
    run_all("1 + 1", "> explain the output above", ids=True)
    run_all("1 + 1", ids=True)
    kernel.run("2 + 2", cell_id="new")
    assert asks(kernel, server, "explain the output above", cell="cell-1")


def test_what_the_answer_lacked_asks_anew_once_it_is_there(kernel, server, project, data):
    def asks_once(text):
        return asks(kernel, server, text) and not asks(kernel, server, text)

    assert asks_once("describe sales and @later.md")
    kernel.run("sales = [1]")
    assert asks_once("describe sales and @later.md")
    for name in ("later.md", "AGENTS.md"):
        (project / name).write_text("new")
        assert asks_once("describe sales and @later.md")
    for limit, lift in [
        ("/navigator", "/driver"),
        ("%config Opair.share_values = False", "%config Opair.share_values = True"),
    ]:
        kernel.run(limit).check()
        assert asks_once(f"sort sales, after {limit}")
        kernel.run(lift).check()
        assert asks_once(f"sort sales, after {limit}")
    for text in ("one", "two"):
        data.write_text(text)
        kernel.run("open('data.csv').read()")
        assert asks_once("what does it say?")

    server.script(call("list_variables"), "One.")
    assert asks_once("what is there?")
    kernel.run("more = 1")
    assert asks_once("what is there?")

    server.script("Try:\n```python\ntotal = sum(sales)\n```")
    assert asks_once("the total of sales?")
    kernel.run("total = sum(sales)")
    assert not asks(kernel, server, "the total of sales?")


def test_after_undo_code_is_offered_again_but_an_edit_is_asked_for_anew(kernel, server, project):
    server.script(call("run_code", code="x = 1"), "Set.")
    assert asks(kernel, server, "set it", ["y"])
    kernel.run("/undo", ["y"]).check()
    kernel.run("/compact").check()
    assert not asks(kernel, server, "set it", ["y"]) and kernel.value("x") == "1"

    server.script(call("write_file", path="a.py", content="1"), "Written.")
    assert asks(kernel, server, "write it", ["y"]) and not asks(kernel, server, "write it")
    assert "run again" in server.last.text
    kernel.run("/undo", ["y"]).check()
    assert asks(kernel, server, "write it")


DEFINE = "%%agent --define\nfrom ipyopair import Agent\nclass Desk(Agent):\n"


@pytest.mark.parametrize(
    ("cell", "old", "new", "text"),
    [
        ("kept = [1]; top = §(kept)", "max", "min", "how is top computed?"),
        ("limit = §", "1", "5", "what does keep give for 2?"),
        ("from math import § as wave", "sin", "cos", "is wave odd?"),
        (DEFINE + "  def initialize(self): self.set_system_prompt('§')", "euros", "yen", "unit?"),
    ],
)
def test_code_behind_the_answer_is_an_input(kernel, server, cell, old, new, text):
    kernel.run("def keep(n): return n > limit", cell_id="function")
    for word, is_new in ((old, True), (old, False), (new, True)):
        kernel.run(cell.replace("§", word), cell_id="above").check()
        assert asks(kernel, server, text) is is_new


@pytest.mark.parametrize(
    ("line", "is_data"),
    [
        ("mean trip: § min", True),
        ("last order at 10:00:0§", True),
        ("[CV] END alpha=1; total time= 0.§s", False),
        ("2020-01-01 10:00:0§ INFO done", False),
    ],
)
def test_a_time_is_data_unless_it_is_logged(kernel, server, data, line, is_data):
    for digit in "12":
        data.write_text(line.replace("§", digit))
        kernel.run("print(open('data.csv').read())", cell_id="above").check()
        assert asks(kernel, server, "is that plausible?") is (digit == "1" or is_data)
