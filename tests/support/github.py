"""The part of GitHub's API that gh needs for a pull request, served from a real repository."""

import json
import socketserver
import subprocess
import tempfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

from tests.support.git import git

NUMBER = 7
URL = f"http://github.localhost/lab/study/pull/{NUMBER}"
_PAGE = 2


class GitHub(socketserver.ThreadingUnixStreamServer):
    """Pull request 7 of lab/study asks to merge the branch `topic` of `origin` into `main`."""

    daemon_threads = True

    def __init__(self, socket_path, origin):
        super().__init__(socket_path, _Handler)
        self.origin, self.paths, self.diff_is_too_large = origin, [], False

    def output(self, *arguments):
        return subprocess.run(["git", *arguments], cwd=self.origin, capture_output=True).stdout

    def graphql(self, request):
        about = {"id": "PR_7", "number": NUMBER, "url": URL, "title": "Scale the features"}
        about |= {"body": "As discussed.", "state": "OPEN", "headRefName": "topic"}
        about |= {"headRefOid": git(self.origin, "rev-parse", "topic")}
        if "headRefName" in request["variables"]:
            return {"data": {"repository": {"pullRequests": {"nodes": [about]}}}}
        if request["variables"].get("pr_number") != NUMBER:
            return {"errors": [{"type": "NOT_FOUND", "message": "Could not resolve to a PR."}]}
        return {"data": {"repository": {"pullRequest": about}}}

    def files(self):
        """As GitHub lists them: with no patch for a large file, here any notebook."""
        for line in git(self.origin, "diff", "--name-status", "main...topic").splitlines():
            letter, name = line.split("\t")
            status = {"A": "added", "D": "removed", "M": "modified"}[letter]
            patch = "@@" + git(self.origin, "diff", "main...topic", "--", name).split("@@", 1)[1]
            entry = {"filename": name, "status": status, "changes": 2}
            yield entry if name.endswith(".ipynb") else entry | {"patch": patch}


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self._answer(200, self.server.graphql(request))

    def do_GET(self):
        hub, url = self.server, urlsplit(self.path)
        path, query = unquote(url.path).removeprefix("/repos/lab/study/"), parse_qs(url.query)
        hub.paths.append(path)
        if path == f"pulls/{NUMBER}" and "diff" not in self.headers["accept"]:
            self._answer(200, {"base": {"sha": git(hub.origin, "rev-parse", "main")}})
        elif path == f"pulls/{NUMBER}" and hub.diff_is_too_large:
            self._answer(406, {"message": "Sorry, the diff exceeded the maximum number of lines"})
        elif path == f"pulls/{NUMBER}":
            self._answer(200, hub.output("diff", "main...topic"))
        elif path == f"pulls/{NUMBER}/files":
            files, page = list(hub.files()), int(query.get("page", [1])[0])
            following = f'<http://api.github.localhost{url.path}?page={page + 1}>; rel="next"'
            link = following if files[page * _PAGE :] else ""
            self._answer(200, files[(page - 1) * _PAGE :][:_PAGE], link)
        elif path.startswith("compare/"):
            base = git(hub.origin, "merge-base", *path.removeprefix("compare/").split("..."))
            self._answer(200, {"merge_base_commit": {"sha": base}})
        elif path.startswith("contents/") and "raw" in self.headers["accept"]:
            self._answer(200, hub.output("show", f"{query['ref'][0]}:{path.partition('/')[2]}"))
        else:
            self._answer(404, {"message": "Not Found"})

    def _answer(self, status, body, link=""):
        if not self.headers["authorization"]:
            status, body = 401, {"message": "Requires authentication"}
        is_raw = isinstance(body, bytes)
        data = body if is_raw else json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "text/plain" if is_raw else "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.send_header("Link", link)
        self.end_headers()
        self.wfile.write(data)


@contextmanager
def serving(origin, monkeypatch):
    """Serve `origin`, and point gh at it through a socket that only this test knows."""
    with tempfile.TemporaryDirectory() as folder, GitHub(f"{folder}/api", origin) as hub:
        Path(folder, "config.yml").write_text(f'version: "1"\nhttp_unix_socket: {folder}/api\n')
        settings = {"GH_CONFIG_DIR": folder, "GH_HOST": "github.localhost", "GH_TOKEN": "dummy"}
        settings |= {"XDG_STATE_HOME": folder, "XDG_CACHE_HOME": folder, "DO_NOT_TRACK": "1"}
        for name, value in settings.items():
            monkeypatch.setenv(name, value)
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield hub
        finally:
            hub.shutdown()
