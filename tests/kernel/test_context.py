"""What a real kernel sends with a message."""

import base64
import io
import re
from pathlib import Path

import PIL.Image
import pytest

from tests.support.model_server import call, fail

FRAME = "import pandas as pd\ndf = pd.DataFrame({'city': ['OS' + 'LO', None], 'price': [1.5, 2.5]})"
PLOT = "import matplotlib.pyplot as plt\nplt.plot([1, 2]);"


@pytest.fixture
def sent(server):
    """Send a message, and give the text that went with it."""

    def send(kernel, text="Hello", answers=()):
        kernel.say(text, answers).check()
        return server.last.last_user

    return send


def test_a_message_carries_only_what_is_new(start_kernel, server, sent):
    kernel = start_kernel(load=False, env={"JPY_SESSION_NAME": "sales.ipynb"})
    kernel.run("6 * 7")
    kernel.run("%load_ext ipyopair\n" + FRAME + "\nitems = alias = []; n = 1").check()
    kernel.run("print('all', 'done')\n" + PLOT).check()
    kernel.run("df['prize']", cell_id="c7")
    first = sent(kernel, "Why?")
    for expected in ("42", "all done", "cell id c7, failed", "KeyError: 'prize'", "sales.ipynb"):
        assert expected in first
    assert "df: pandas.DataFrame, shape (2, 2); columns: city" in first
    assert "OSLO" not in first
    assert server.last.text.count("data:image/png") == 1

    assert sent(kernel, "And?") == "And?"
    named = sent(kernel, "Is df clean?")
    assert "0 | 'OSLO' | 1.5" in named
    assert "Nulls: city 1" in named

    kernel.run("df.head(); len(items)")
    assert "variables" not in sent(kernel)
    kernel.run("df.loc[0, 'price'] = 9; items.append(1); del n")
    changes = sent(kernel)
    assert "Deleted variables: n" in changes
    assert all(f"\n{name}: " in changes for name in ("df", "items", "alias"))
    assert "%%agent" not in server.last.text.partition("In[1]")[2]


def test_files_are_attached_under_the_usual_rules(kernel, project, tmp_path, sent):
    (project / "clean.py").write_text("def clean(): ...")
    (project / ".hidden").write_text("dotted words")
    (project / "AGENTS.md").write_text("Use metres.")
    first = sent(kernel, "See @clean.py, mail a@clean.py or @nobody.")
    assert first.count("def clean") == 1
    assert "Use metres." in first
    assert first.endswith("See @clean.py, mail a@clean.py or @nobody.")

    assert "dotted words" not in kernel.run("/context @.hidden").check().text
    declined = sent(kernel, "@.hidden", ["n"])
    assert "dotted words" not in declined
    assert "metres" not in declined
    assert "dotted words" in sent(kernel, "And @.hidden", ["y"])

    (project / "AGENTS.md").write_text("Use furlongs.")
    assert "Use furlongs." in sent(kernel, "Changed")
    (tmp_path / "outside.md").write_text("private words")
    (project / "AGENTS.md").unlink()
    (project / "AGENTS.md").symlink_to(tmp_path / "outside.md")
    assert "private words" not in sent(kernel, "Linked")


def test_context_shows_the_next_request_and_marks_nothing(kernel, server, sent):
    sent(kernel, "First words")
    kernel.run(FRAME)
    shown = kernel.run("/context Is df clean?").check().text
    assert len(server.requests) == 1
    new = sent(kernel, "Is df clean?")
    assert "OSLO" in new
    for piece in (*new.splitlines(), *server.last.system.splitlines(), *server.last.tool_names):
        assert piece in shown
    assert "First words" in shown


def test_context_needs_no_model(start_kernel, configure):
    configure(model="nowhere/at-all")
    kernel = start_kernel()
    kernel.run("answer = 42")
    shown = kernel.run("/context").check().text
    assert "No model is set up" in shown
    assert "answer: int = 42" in shown


def test_any_budget_is_kept_and_the_latest_error_comes_first(kernel, project):
    (project / "AGENTS.md").write_text("A rule.\n" * 9000)
    (project / "long.py").write_text("x = 1\n" * 9000)
    kernel.run("globals().update({f'v{n}': list(range(50)) for n in range(2000)})")
    kernel.run("print('noise ' * 9000)\n" + "# comment\n" * 900 + "int('seven')")
    for n in range(8):
        kernel.run(f"print({n}, 'noise ' * 9000)")
    kernel.run(
        "from ipyopair.agent.conversation import Seen as _Seen\n"
        "from ipyopair.pair.context import gather as _gather, Briefing as _Briefing\n"
        "_pair = get_ipython().magics_manager.registry['OpairMagics'].pair\n"
        "def _context(size):\n"
        "    briefing = _Briefing('v1 v2 @long.py', _pair.new_call(None), _Seen(), size)\n"
        "    return '\\n\\n'.join(part.text for part in _gather(_pair, briefing))"
    ).check()
    for budget in (1500, 6000, 40_000):
        text = kernel.run(f"print(_context({budget}), end='')").check().text
        assert budget / 2 < len(text) <= budget
        assert "int('seven')" in text
        assert "ValueError: invalid literal" in text


def test_strange_and_lazy_values_stay_untouched(start_kernel, server):
    kernel = start_kernel(env={"PYTHONPATH": str(Path(__file__).parents[2])})
    kernel.run("from tests.support import tripwires\nglobals().update(tripwires.strange_values())")
    names = kernel.value("' '.join(tripwires.strange_values())").strip("'").split()
    server.script([call("list_variables"), *(call("inspect_variable", name=n) for n in names)])
    kernel.say(" ".join(names)).check()
    listing, *answers = server.last.tool_results
    assert "plan: polars.LazyFrame, lazy" in listing
    assert [answer.partition(":")[0] for answer in answers] == names
    assert kernel.value("tripwires.tripped") == "[]"


def test_planted_secrets_go_nowhere(start_kernel, server, project, isolated):
    planted = {name: f"Zq8{name}r2LmX0vTn4Kp" for name in "ABCDEFGHI"}
    kernel = start_kernel(env={"WAREHOUSE_TOKEN": planted["A"]})
    (project / "settings.py").write_text(f"password = '{planted['B']}'\n")
    (project / "vault.txt").write_text(" ".join(planted[name] for name in "CDEF"))
    vault = "open('vault.txt').read().split()"
    for cell in (
        "import os, pandas as pd; print(os.environ['WAREHOUSE_TOKEN'])",
        f"api_key = {vault}[0]; print(api_key)",
        "del api_key",
        f"users = pd.DataFrame({{'password': [{vault}[1]]}}); users",
        f"%xmode Verbose\ndef f(x): return x.no\nf({vault}[2])",
        f"def g(password): raise ValueError('bad ' + password)\ng(password='{planted['G']}')",
        f"url = 'postgresql://ann:{planted['H']}@db/x'; url",
    ):
        kernel.run(cell)
    server.script(
        call("inspect_variable", name="users"),
        call("list_variables"),
        call("run_code", code=f"db_password = {vault}[3]; print(db_password); int(db_password)"),
        call("run_code", code="print('[secret hidden]')"),
    )
    turn = kernel.say(f"users, url, @settings.py, token={planted['I']}", ["y"]).check()
    assert "never run" in server.last.tool_results[-1]
    assert server.last.text.count("[secret hidden]") > 10
    stored = "".join(path.read_text() for path in isolated.glob("store/**/*.json*"))
    assert "db_password" in stored
    shown = kernel.run("/context").text + turn.text.replace(planted["F"], "", 1)  # its own print
    everything = "".join(request.text for request in server.requests) + stored + shown
    assert [name for name, secret in planted.items() if secret in everything] == []


def test_no_value_is_sent_once_sharing_is_off(kernel, server, project):
    (project / "data.csv").write_text("name,n\nMARKER,918273\n")
    cells = [
        "import pandas as pd; df = pd.read_csv('data.csv'); df",
        "word = df.name[0]; n = df.n[0]; pairs = {word: n}; row = df.set_index('name').iloc[0]",
        "print(word); display(df)\n" + PLOT,
        "try: int(word)\nexcept ValueError: pairs[word + '!']",
        "eval(word + ' (')",
    ]

    def play():
        for cell in cells:
            kernel.run(cell)
        server.script(
            [call("list_variables"), *(call("inspect_variable", name=n) for n in ("df", "pairs"))],
            call("run_code", code="print(df); df.plot(); float(word)"),
        )
        kernel.run("%opair df word n pairs row @data.csv", ["y"]).check()

    play()
    assert all(marker in server.last.text for marker in ("MARKER", "918273", "data:image"))
    kernel.run("%config Opair.share_values = False").check()
    shared = len(server.requests)
    play()
    shown = kernel.run("/context df").check().text
    for text in (shown, *(request.text for request in server.requests[shared:])):
        assert not any(marker in text for marker in ("MARKER", "918273", "data:image"))
        assert all(kept in text for kept in ("read_csv", "shape (1, 2)", "n int64", "KeyError"))


def test_secrets_in_tuples_rows_and_locals_are_hidden(kernel, server, sent):
    kernel.run(
        "import collections, pandas as pd\nmake = lambda n: 'tiger' + f'-1ily-{n}'\n"
        "login = collections.namedtuple('Login', 'user password')('ann', make(1))\n"
        "row = pd.Series({'user': 'bob', 'password': make(2)})"
    ).check()
    kernel.run("def f():\n    password = make(3)\n    raise ValueError(f'bad {password}')\nf()")
    assert "'bob'" in sent(kernel, "@login @row")
    assert "ValueError: bad" in server.last.text and "tiger-1ily" not in server.last.text


def test_what_getpass_gave_is_hidden_under_any_name(kernel, sent):
    kernel.run("import getpass\np = getpass.getpass()", ["tiger-1ily-asked"]).check()
    assert "p: str" in (text := sent(kernel)) and "tiger-1ily" not in text


def test_a_tall_plot_is_scaled_down(kernel, server, sent):
    kernel.run("import matplotlib.pyplot as plt\nplt.subplots(figsize=(2, 120));").check()
    sent(kernel)
    data = re.search(r"base64,([\w+/=]+)", server.last.text)[1]
    assert PIL.Image.open(io.BytesIO(base64.b64decode(data))).height == 2000


def test_a_server_that_counts_too_many_pictures_is_asked_without_them(kernel, server, sent):
    kernel.run(PLOT).check()
    server.script(fail(400, {"error": {"message": "At most 0 image(s) may be provided."}}))
    assert "plt.plot" in sent(kernel) and "base64" not in server.last.text


def test_cells_that_a_filter_refused_are_not_sent_again(kernel, server, sent):
    kernel.run("print('ru' + 'de')")
    server.script(fail(400, {"error": {"code": "content_filter", "message": "No"}}))
    assert "Ask again" in kernel.say("Hello").error and "rude" in server.last.text
    assert "rude" not in sent(kernel)


def test_an_attached_name_starts_at_the_kernels_folder(start_kernel, project, sent):
    (project / "work").mkdir()
    (project / "utils.py").write_text("far = 1")
    (project / "work" / "utils.py").write_text("near = 1")
    text = sent(start_kernel(project / "work"), "See @utils.py")
    assert "work/utils.py" in text and "near = 1" in text and "far = 1" not in text


def test_a_lazy_import_stays_lazy_and_a_frozendict_is_read(kernel, server, project, sent):
    (project / "heavy.py").write_text("open('imported', 'w').close()")
    kernel.run("lazy import heavy\nconfig = frozendict(rows=6 * 7, password='-'.join('abcdef'))")
    server.script([call("list_variables"), call("inspect_variable", name="config['rows']")], "ok")
    sent(kernel, "Is heavy in @config?")
    assert "'rows': 42" in server.last.text and "= 42" in server.last.tool_results[-1]
    assert "a-b-c" not in server.last.text and not (project / "imported").exists()
