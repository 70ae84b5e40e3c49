"""Fixtures for every test. Each test gets its own store, and sees no key of the developer's."""

import os

import pytest

from tests.support.kernel import Kernel
from tests.support.models import closed_port

PROVIDER_PREFIXES = (
    *("ANTHROPIC_", "OPENAI_", "AZURE_", "GOOGLE_", "GEMINI_", "ZAI_", "DEEPSEEK_", "MISTRAL_"),
    *("GROQ_", "OPENROUTER_", "OLLAMA_", "IPYOPAIR_MODEL", "GH_", "GITHUB_", "GITLAB_", "JPY_"),
)


@pytest.fixture(autouse=True)
def isolated(tmp_path_factory, monkeypatch):
    """The folder that holds this test's store and its IPython, Jupyter and git settings."""
    home = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        if name.startswith(PROVIDER_PREFIXES):
            monkeypatch.delenv(name)
    (home / "gitconfig").write_text(
        "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n"
    )
    monkeypatch.setenv("IPYOPAIR_HOME", str(home / "store"))
    monkeypatch.setenv("OLLAMA_HOST", closed_port())
    monkeypatch.setenv("IPYTHONDIR", str(home / "ipython"))
    monkeypatch.setenv("JUPYTER_CONFIG_DIR", str(home / "jupyter"))
    monkeypatch.setenv("JUPYTER_RUNTIME_DIR", str(home / "runtime"))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(home / "gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    return home


@pytest.fixture
def project(tmp_path):
    """An empty git repository."""
    from tests.support.git import git

    folder = tmp_path / "project"
    folder.mkdir()
    git(folder, "init", "-q")
    return folder


@pytest.fixture
def server():
    """A scripted model server on loopback."""
    from tests.support.model_server import ModelServer

    with ModelServer() as running:
        yield running


@pytest.fixture
def configure(isolated, server):
    """Write `ipython_config.py`: provider `lab` on the scripted server, and the given settings."""

    def write(**settings):
        lab = {"api": "openai-chat", "base_url": server.base_url, "models": ["m1", "m2"]}
        settings = {"model": "lab/m1", "providers": {"lab": lab}, **settings}
        lines = [f"c.Opair.{name} = {value!r}\n" for name, value in settings.items()]
        profile = isolated / "ipython" / "profile_default"
        profile.mkdir(parents=True, exist_ok=True)
        (profile / "ipython_config.py").write_text("".join(lines))

    write()
    return write


@pytest.fixture
def pair(project, configure, monkeypatch):
    """A pair in this process, with no kernel."""
    from ipyopair.pair.pair import Pair
    from ipyopair.sdk.config import load_settings

    monkeypatch.chdir(project)
    made = Pair(load_settings())
    yield made
    made.close()


@pytest.fixture
def start_kernel(project, configure):
    """Start real kernels in the project, with the extension loaded unless `load` is false."""
    started = []

    def start(cwd=project, load=True, env=None):
        started.append(Kernel(cwd, env))
        if load:
            started[-1].run("%load_ext ipyopair").check()
        return started[-1]

    yield start
    for running in started:
        running.stop()


@pytest.fixture
def kernel(start_kernel):
    return start_kernel()
