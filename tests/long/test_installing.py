"""The package as others get it: from a wheel, from a git URL, and on a JupyterHub."""

import json
import os
import socket
import subprocess
import sys
import uuid
from contextlib import closing, suppress
from pathlib import Path

import httpx2
import pytest

from tests.support.kernel import wait_until
from tests.support.needs import program

pytestmark = [pytest.mark.long, pytest.mark.timeout(1800)]

ROOT = Path(__file__).parents[2]
UV = [sys.executable, "-m", "uv", "--quiet"]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def environment(folder, *requirements):
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    run(
        *UV,
        "pip",
        "install",
        "--compile-bytecode",
        "--python",
        folder / "bin/python",
        *requirements,
    )
    return folder / "bin"


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(*UV, "build", "--python", sys.executable, "--out-dir", folder, ROOT)  # by way of the sdist
    return next(folder.glob("*.whl"))


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_a_clean_install_runs_the_demo_and_has_the_plugin(source, wheel, tmp_path):
    url = wheel.as_uri() if source == "wheel" else f"git+{ROOT.as_uri()}"
    programs = environment(tmp_path / "env", f"ipyopair[demo] @ {url}")
    shown = run(programs / "ipyopair", "demo", "--headless", cwd=tmp_path)
    assert "leakage" in shown and "Compacted" in shown
    listed = run(programs / "jupyter", "labextension", "list", cwd=tmp_path)
    assert any("ipyopair" in line and "OK" in line for line in listed.splitlines())


def free_port():
    with closing(socket.create_server(("127.0.0.1", 0))) as listener:
        return listener.getsockname()[1]


class Hub:
    def __init__(self, url, token):
        headers = {"Authorization": f"token {token}"}
        self.url, self.token = url, token
        self.http = httpx2.Client(base_url=url, headers=headers, timeout=120, trust_env=False)

    def is_up(self):
        with suppress(httpx2.HTTPError):
            return self.http.get("/hub/api/users").is_success
        return False

    def start_kernel(self, user):
        self.http.post(f"/hub/api/users/{user}").raise_for_status()
        self.http.post(f"/hub/api/users/{user}/server").raise_for_status()
        wait_until(lambda: self.http.get(f"/hub/api/users/{user}").json()["server"], timeout=120)
        kernel = self.http.post(f"/user/{user}/api/kernels", json={"name": "science"}).json()
        return f"{self.url.replace('http', 'ws')}/user/{user}/api/kernels/{kernel['id']}/channels"

    def run(self, address, code):
        """Everything that the cell shows, as JSON."""
        from websocket import create_connection

        header = {"msg_id": uuid.uuid4().hex, "msg_type": "execute_request", "version": "5.3"}
        header |= {"session": uuid.uuid4().hex, "username": ""}
        request = {"header": header, "parent_header": {}, "metadata": {}, "channel": "shell"}
        request["content"] = {"code": code, "silent": False, "allow_stdin": False}
        authorised = [f"Authorization: token {self.token}"]
        with closing(create_connection(address, 120, header=authorised)) as channel:
            channel.send(json.dumps(request))
            shown = []
            while not shown or shown[-1].get("execution_state") != "idle":
                message = json.loads(channel.recv())
                if message["parent_header"].get("msg_id") == header["msg_id"]:
                    shown.append(message["content"])
        return json.dumps(shown)


def test_two_users_of_a_hub_share_the_provider_and_nothing_else(wheel, tmp_path, server, project):
    """The hub and the kernels have environments of their own; only the kernels' has ipyopair."""
    program("configurable-http-proxy")
    hub_programs = environment(tmp_path / "hub", "jupyterhub", "jupyterlab")
    science = environment(tmp_path / "science", "ipykernel", str(wheel))
    run(
        science / "python",
        "-m",
        "ipykernel",
        "install",
        "--name=science",
        f"--prefix={tmp_path}/hub",
    )
    (settings := tmp_path / "science/etc/ipython").mkdir(parents=True)
    lab = {"api": "openai-chat", "base_url": server.base_url}
    (settings / "ipython_config.py").write_text(
        f"c.Opair.providers = {{'lab': {lab!r}}}\nc.Opair.model = 'lab/m1'\n"
        "c.InteractiveShellApp.extensions = ['ipyopair']\n"
    )
    hub = Hub(f"http://127.0.0.1:{free_port()}", uuid.uuid4().hex)
    scopes = ["admin:users", "admin:servers", "access:servers"]
    config = {
        "JupyterHub": {
            "bind_url": hub.url,
            "hub_bind_url": f"http://127.0.0.1:{free_port()}",
            "authenticator_class": "null",
            "spawner_class": "simple",
            "services": [{"name": "test", "api_token": hub.token}],
            "load_roles": [{"name": "test", "services": ["test"], "scopes": scopes}],
        },
        "ConfigurableHTTPProxy": {"api_url": f"http://127.0.0.1:{free_port()}"},
        "SimpleLocalProcessSpawner": {"home_dir_template": f"{tmp_path}/homes/{{username}}"},
        "Spawner": {"notebook_dir": str(project), "args": ["--allow-root"], "http_timeout": 120},
    }
    (tmp_path / "jupyterhub_config.json").write_text(json.dumps(config))
    env = os.environ | {"PATH": f"{hub_programs}{os.pathsep}{os.environ['PATH']}"}
    with subprocess.Popen([hub_programs / "jupyterhub"], cwd=tmp_path, env=env) as process:
        try:
            wait_until(hub.is_up, timeout=120)
            kernels = {user: hub.start_kernel(user) for user in ("first", "second")}
            for user, kernel in kernels.items():
                assert "lab/m1" in hub.run(kernel, f"%%agent\nwords of the {user}")
            listed = hub.run(kernels["second"], "/resume")
        finally:
            process.terminate()
    assert "words-of-the-second" in listed and "words-of-the-first" not in listed
    for user in kernels:
        (transcript,) = (tmp_path / "homes" / user).rglob("*.jsonl")
        assert f"words of the {user}" in transcript.read_text()
