"""Workspaces as each format version wrote them, with a scripted model, still open whole."""

import shutil
from pathlib import Path

import pytest

from ipyopair.store.workspace import Workspace

STORES = sorted((Path(__file__).parent / "stores").iterdir())


@pytest.mark.parametrize("stored", STORES, ids=lambda path: path.name)
def test_a_stored_workspace_opens_whole(stored, project, start_kernel, server):
    workspace = Workspace.of_project(project.resolve())
    shutil.copytree(stored, workspace.folder)
    kernel = start_kernel()
    (transcript,) = stored.glob("sessions/*.jsonl")

    kernel.run("rows = 178")
    assert "There are 178 rows." in kernel.say("How many rows?", cell_id="ask").check().text
    assert not server.requests

    kernel.run(f"/resume {transcript.stem}").check()
    assert "plan" in kernel.run("/cost").check().text
    assert "debug: request" in kernel.say("Go on").check().text
    sent = server.last.text
    for words in ("Summary: amounts", "A plan.", "178 rows", "image/png", "keys: unit", "42"):
        assert words in sent
    assert "A message that failed" not in sent and "weather__get_forecast" in sent

    kernel.run("import ipyopair\nclass Keeper(ipyopair.Agent): pass\nkeeper = Keeper()").check()
    assert kernel.value("ipyopair.register(keeper).load_state()") == "{'runs': 3}"
    assert kernel.value("ipyopair.result('total')") == "{'total': 42}"
    assert workspace.shelf("memory").get("unit")["text"] == "euros"
    assert "an-example-token" in str(dict(workspace.shelf("tokens").items()))
