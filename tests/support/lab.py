"""A real JupyterLab and Notebook 7 on loopback, driven in Chromium.

Import the fixtures `jupyter`, `browser` and `lab` into a test module or its conftest:

    tab = lab.open(["%load_ext ipyopair", "%%agent\\nHello"])
    tab.run_all()
    assert "ok" in tab.text(1)

Outside pytest, use `Jupyter`, `chromium` and `Lab` directly. Cells count from 0.
"""

import json
import os
import secrets
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

import httpx2
import pytest

from tests.support.kernel import wait_until
from tests.support.needs import program

TIMEOUT_MS = 1000 * int(os.environ.get("IPYOPAIR_TEST_BROWSER_SECONDS", 60))
NOTEBOOK = "jupyterapp.shell.currentWidget"
CHROMIUM_FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]
USER_SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "docmanager-extension/plugin": {"autosave": False},
}


class Jupyter:
    """One server for both front ends. `root` holds every folder that notebooks are opened in."""

    def __init__(self, root):
        self.root = Path(root).resolve()
        self._folder = tempfile.TemporaryDirectory(prefix="jupyter")
        self._home = home = Path(self._folder.name)
        self.token = secrets.token_hex(16)
        options = {
            "ServerApp.ip": "127.0.0.1",
            "ServerApp.port": 0,
            "ServerApp.root_dir": self.root,
            "ServerApp.allow_root": True,
            "ServerApp.open_browser": False,
            "IdentityProvider.token": self.token,
            "LabApp.expose_app_in_browser": True,
            "JupyterNotebookApp.expose_app_in_browser": True,
            "LabApp.news_url": None,
            "LabApp.extension_manager": "readonly",
            "LabApp.check_for_updates_class": "jupyterlab.NeverCheckForUpdate",
        }
        (home / "config").mkdir()
        off = {"ServerApp": {"jpserver_extensions": {"jupyter_lsp": False, "nbdime": False}}}
        (home / "config" / "jupyter_server_config.json").write_text(json.dumps(off))
        env = {name: value for name, value in os.environ.items() if "_API_KEY" not in name}
        for name in ("CONFIG", "DATA", "RUNTIME"):
            env[f"JUPYTER_{name}_DIR"] = str(home / name.lower())
        env["JUPYTER_PATH"] = str(home / "data")
        self.log = home / "server.log"
        with self.log.open("w") as log:
            command = [sys.executable, "-m", "jupyterlab"]
            command += [f"--{name}={value}" for name, value in options.items()]
            self._process = subprocess.Popen(command, env=env, stdout=log, stderr=log)
        self.url = wait_until(self._address, timeout=180)

    def _address(self):
        assert self._process.poll() is None, self.log.read_text()
        for path in self._home.glob("runtime/jpserver-*.json"):
            with suppress(ValueError):
                return json.loads(path.read_text())["url"].rstrip("/")
        return None

    def prepare(self, python=sys.executable):
        """Forget the last test's settings; new kernels get this Python and today's environment."""
        spec = {
            "argv": [str(python), "-m", "ipykernel_launcher", "-f", "{connection_file}"],
            "display_name": "Python 3",
            "language": "python",
            "env": {
                name: value
                for name, value in os.environ.items()
                if name.startswith(("IPYOPAIR_", "IPYTHONDIR", "GIT_CONFIG_"))
            },
        }
        self._write("data/kernels/python3/kernel.json", spec)
        for path in [*self._home.glob("config/lab/**/*.jupyterlab-*")]:
            path.unlink()
        for name, values in USER_SETTINGS.items():
            self._write(f"config/lab/user-settings/@jupyterlab/{name}.jupyterlab-settings", values)

    def _write(self, relative, value):
        path = self._home / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(value))

    def api(self, method, path):
        headers = {"Authorization": f"token {self.token}"}
        url = f"{self.url}/api/{path}"
        response = httpx2.request(method, url, headers=headers, timeout=60, trust_env=False)
        return response.json() if response.content else None

    def end_sessions(self):
        for session in self.api("GET", "sessions"):
            self.api("DELETE", f"sessions/{session['id']}")

    def close(self):
        self._process.terminate()
        self._process.wait(60)
        self._folder.cleanup()


@contextmanager
def chromium():
    from playwright.sync_api import expect, sync_playwright

    path = program("chromium", "chromium-browser", "google-chrome")
    expect.set_options(timeout=TIMEOUT_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=CHROMIUM_FLAGS)


def write_notebook(path, cells):
    """Cells are sources or nbformat dicts. They get the ids c0, c1 and so on."""
    code = {"cell_type": "code", "outputs": [], "execution_count": None}
    cells = [{**code, "source": cell} if isinstance(cell, str) else cell for cell in cells]
    notebook = {
        "cells": [{"id": f"c{n}", "metadata": {}, **cell} for n, cell in enumerate(cells)],
        "metadata": {"kernelspec": {"name": "python3", "display_name": "Python 3"}},
        "nbformat": 4,
        "nbformat_minor": 5,
    }
    path.write_text(json.dumps(notebook))


class Lab:
    """Opens notebooks of one folder, each in a browser tab of its own."""

    def __init__(self, jupyter, browser, folder, python=sys.executable):
        self.jupyter, self.folder = jupyter, Path(folder).resolve()
        jupyter.prepare(python)
        self.context = browser.new_context(viewport={"width": 1400, "height": 900})
        self.context.set_default_timeout(TIMEOUT_MS)

    def write(self, cells, name):
        """Save a notebook, unless `cells` is None, and return its path as the server names it."""
        if cells is not None:
            write_notebook(self.folder / name, cells)
        return (self.folder / name).relative_to(self.jupyter.root).as_posix()

    def open(self, cells, name="analysis.ipynb", app="lab", without=()):
        """Open a notebook in "lab" or "notebook", `without` the extensions of these names."""
        path = self.write(cells, name)
        page = self.context.new_page()
        page.on("dialog", lambda dialog: dialog.accept())
        if without:
            page.add_init_script(_WITHOUT.replace("NAMES", json.dumps(list(without))))
        route = f"lab/workspaces/{secrets.token_hex(4)}/tree" if app == "lab" else "notebooks"
        page.goto(f"{self.jupyter.url}/{route}/{quote(path)}?token={self.jupyter.token}")
        tab = Tab(page, self.jupyter.root)
        tab.wait_ready(path)
        return tab

    def close(self):
        self.context.close()
        self.jupyter.end_sessions()


_WITHOUT = """new MutationObserver((_, observer) => {
  const node = document.getElementById('jupyter-config-data');
  if (!node?.textContent.trim().endsWith('}')) return;
  observer.disconnect();
  const config = JSON.parse(node.textContent);
  config.federated_extensions = config.federated_extensions.filter(e => !NAMES.includes(e.name));
  node.textContent = JSON.stringify(config);
}).observe(document, {childList: true, subtree: true});"""


class Tab:
    """A browser tab. Its methods act on the notebook that is in front; `page` is Playwright's."""

    def __init__(self, page, root):
        self.page, self._root = page, root

    def js(self, body, argument=None):
        """Evaluate an expression in which `nb` is the notebook panel and `arg` the argument."""
        return self.page.evaluate(f"arg => {{ const nb = {NOTEBOOK}; return {body}; }}", argument)

    def wait(self, body, argument=None):
        """Wait until such an expression is true."""
        function = f"arg => {{ const nb = window.jupyterapp && {NOTEBOOK}; return {body}; }}"
        self.page.wait_for_function(function, arg=argument, polling=50)

    def command(self, name, **arguments):
        """Start a JupyterLab command, without waiting for it."""
        self.js("void jupyterapp.commands.execute(...arg)", [name, arguments])

    def wait_ready(self, path=None):
        """Wait until the page is up and its kernel answers, which it does not during a cell."""
        self.wait(
            "nb?.context?.isReady && (!arg || nb.context.path === arg) && nb.sessionContext.isReady"
            " && nb.sessionContext.session?.kernel?.connectionStatus === 'connected'"
            " && !document.getElementById('jupyterlab-splash')",
            path,
        )
        request = "nb.sessionContext.session.kernel.requestExecute({code: '', silent: true})"
        self.js(f"void (nb.answers = false, {request}.done.then(() => nb.answers = true))")
        self.wait("nb.answers")

    def switch_to(self, path):
        """Open another notebook (see `Lab.write`) in this JupyterLab, or bring it to the front."""
        self.command("docmanager:open", path=path)
        self.wait("nb?.context?.path === arg && nb.context.isReady", path)

    def start(self, index):
        """Run a cell without waiting for it."""
        self.js("void (nb.content.deselectAll(), nb.content.activeCellIndex = arg)", index)
        self._start("notebook:run-cell")

    def start_all(self):
        self._start("notebook:run-all-cells")

    def _start(self, command):
        running = "jupyterapp.commands.execute(arg).finally(() => nb.done = true)"
        self.js(f"void (nb.done = false, {running})", command)

    def finish(self):
        """Wait for all cells that are running or queued."""
        self.wait(
            "nb.done !== false"
            " && [...nb.model.cells].every(cell => cell.executionState !== 'running')"
        )

    def run(self, index):
        """Run a cell and return the text of its outputs."""
        self.start(index)
        self.finish()
        return self.text(index)

    def run_all(self):
        self.start_all()
        self.finish()

    def interrupt(self):
        self.js("nb.sessionContext.session.kernel.interrupt()")

    def restart(self):
        self.js("nb.sessionContext.restartKernel()")
        self.wait_ready()

    def reload(self):
        """Reload the page. The kernel may still be busy afterwards."""
        self.page.reload()
        self.wait("nb?.context?.isReady && !document.getElementById('jupyterlab-splash')")

    def cell(self, index):
        """The Playwright locator of a cell."""
        notebook = self.page.locator(".jp-NotebookPanel:not(.lm-mod-hidden)")
        return notebook.locator(f'.jp-Cell[data-windowed-list-index="{index}"]')

    def sources(self):
        return self.js("[...nb.model.cells].map(cell => cell.sharedModel.getSource())")

    def set_source(self, index, source):
        self.js("nb.model.cells.get(arg[0]).sharedModel.setSource(arg[1])", [index, source])

    def outputs(self, index):
        return self.js("nb.model.cells.get(arg).outputs.toJSON()", index)

    def text(self, index):
        """A cell's streams, tracebacks and the plain form of its displays."""
        shown = (
            output.get("text")
            or "\n".join(output.get("traceback", []))
            or output.get("data", {}).get("text/plain", "")
            for output in self.outputs(index)
        )
        return "\n".join("".join(text) for text in shown if text)

    def save(self):
        """Save the notebook and return the file's JSON."""
        path = self.js("nb.context.save().then(() => nb.context.path)")
        return json.loads((self._root / path).read_text())

    def theme(self, name):
        """Switch to the "Light" or the "Dark" theme."""
        self.command("apputils:change-theme", theme=f"JupyterLab {name}")
        self.wait(
            "document.body.dataset.jpThemeName === arg"
            " && !document.getElementById('jupyterlab-splash')",
            f"JupyterLab {name}",
        )

    def screenshot(self, path):
        self.page.screenshot(path=str(path), animations="disabled")


@pytest.fixture(scope="session")
def jupyter(tmp_path_factory):
    running = Jupyter(tmp_path_factory.getbasetemp())
    yield running
    running.close()


@pytest.fixture(scope="module")
def browser():
    """Not for the whole session: Playwright's event loop would break other tests' `asyncio.run`."""
    with chromium() as launched:
        yield launched


@pytest.fixture
def lab(jupyter, browser, project, configure):
    """Opens notebooks in the project. `IPYOPAIR_TEST_PYTHON` names another Python for kernels."""
    opened = Lab(jupyter, browser, project, os.environ.get("IPYOPAIR_TEST_PYTHON", sys.executable))
    yield opened
    opened.close()
