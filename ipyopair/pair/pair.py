"""The notebook pair: an assistant with a project, a mode and, outside the shell, a kernel."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from ipyopair.agent.usage import total
from ipyopair.commands.call import Call
from ipyopair.commands.command import Command, Origin
from ipyopair.core.board import Status
from ipyopair.core.cells import CellRun, Finding
from ipyopair.core.errors import OpairError
from ipyopair.core.messages import Json, ModelInfo, Text
from ipyopair.core.permission import Access
from ipyopair.core.prompts import prompt
from ipyopair.core.protocols import LiveNotebook, Screen
from ipyopair.core.settings import Opair
from ipyopair.core.signal import Signal
from ipyopair.kernel.capture import Capture
from ipyopair.pair.builtin import install_all
from ipyopair.project.root import Project
from ipyopair.sdk.assistant import Assistant, Persona
from ipyopair.sdk.workspace_commands import install_workspace_commands
from ipyopair.store.workspace import Workspace
lazy from ipyopair.kernel.cell_log import CellLog
lazy from ipyopair.notebook.outputs import output_images, outputs_text
lazy from ipyopair.pair.files import Files
lazy from ipyopair.pair.replay.replays import Replays

Mode = Literal["driver", "navigator"]

_PRINTED_CHARACTERS = 20_000


class Pair(Assistant):
    """`shell` and `cell_log` are None in the shell commands, which have no kernel."""

    def __init__(self, settings: Opair, shell: Any = None, cell_log: CellLog | None = None) -> None:
        self._folder = _current_folder()
        self._project = Project.find(self._folder)
        super().__init__(settings, Workspace.of_project(self._project.root))
        self.shell = shell
        self.cell_log = cell_log
        self.mode: Mode = "driver"
        self.mode_changed: Signal[[]] = Signal()
        # Sent in navigator mode after each cell, with its new findings.
        self.cell_checked: Signal[[CellRun, Sequence[Finding]]] = Signal()
        # Set while the JupyterLab plugin is connected.
        self.live_notebook: LiveNotebook | None = None

        self.closed.connect(self.router.close)
        self.session_ended.connect(lambda: self.set_mode("driver"))
        self.board.shown.connect(self.post_status)
        self.turn_started.connect(lambda call: self.post_status())
        self.turn_ended.connect(lambda call: self.post_status())
        self.registry.changed.connect(self.post_status)
        install_workspace_commands(self)
        install_all(self)
        if shell:
            self.agents.load_entry_points()

    @property
    def project(self) -> Project:
        """The project that holds the kernel's folder; it follows `%cd`."""
        self._follow_folder()
        return self._project

    def _follow_folder(self) -> None:
        """What the user allowed for one project's files and data does not hold for the next."""
        if (folder := _current_folder()) == self._folder:
            return
        left, self._folder, self._project = self._project, folder, Project.find(folder)
        if self._project.root != left.root:
            self.grants -= {grant for grant in self.grants if grant[0] is not Access.CALL}
            self.router.use_consents(Workspace.of_project(self._project.root).shelf("settings"))

    def new_call(self, screen: Screen) -> Call:
        with suppress(OpairError):  # /quit and /cancel need no folder
            self._follow_folder()
        return super().new_call(screen)

    @property
    def namespace(self) -> Mapping[str, Any]:
        return self.shell.user_ns if self.shell else {}

    @property
    def open_notebook(self) -> Path | None:
        """The file of the notebook that this kernel serves, where the front end tells."""
        if self.live_notebook and (path := self.live_notebook.path):
            return path
        told = self.namespace.get("__vsc_ipynb_file__") or os.environ.get("JPY_SESSION_NAME")
        if not (self.shell and isinstance(told, str) and told.endswith(".ipynb")):
            return None
        # A relative name starts at the server's root, and the kernel starts beside the file.
        path = Path(told) if os.path.isabs(told) else Path(self.shell.starting_dir, Path(told).name)
        return path.resolve()

    @cached_property
    def files(self) -> Files:
        return Files(self)

    @cached_property
    def replays(self) -> Replays:
        return Replays(self)

    def persona(self) -> Persona:
        return self.persona_for(self.router.describe(self.mode))

    def persona_for(self, model: ModelInfo) -> Persona:
        if model.calls_tools:
            prompts = [prompt(__file__, "pair"), prompt(__file__, self.mode)]
        else:
            prompts = [prompt(__file__, "no_tools")]
        system = "\n\n".join(filter(None, [*prompts, self.agents.system_prompt]))
        return Persona(self.mode, system, self.offers)

    def offers(self, tool: Command) -> bool:
        return self.mode == "driver" or tool.only_reads

    def perform(self, command: Command, arguments: Json, call: Call) -> object:
        """A notebook's own functions often print or plot their result, and return nothing."""
        if not self.shell or command.origin is not Origin.CUSTOM or command.async_enabled:
            return super().perform(command, arguments, call)
        capture = Capture(self.shell, 0)
        try:
            return super().perform(command, arguments, call)
        finally:
            if outputs := capture.stop():
                text = outputs_text(outputs, _PRINTED_CHARACTERS)
                call.ledger.printed = [Text("It showed:"), text, *output_images(outputs)[-3:]]

    def set_mode(self, mode: Mode) -> None:
        if mode != self.mode:
            self.mode = mode
            self.mode_changed.send()
            self.post_status()

    def status(self) -> Status:
        try:
            info = self.router.describe(self.mode)
            model, used = info.name, self.conversation.tokens / info.window
        except OpairError:
            model, used = "", 0.0
        cost = total([usage for _, _, usage in self.conversation.spent]).cost
        return Status(self.registry.focus, self.mode, model, min(used, 1), cost, bool(self.running))

    def post_status(self) -> None:
        if self.board.is_shown:
            self.board.set_status(self.status())


def _current_folder() -> Path:
    try:
        return Path.cwd()
    except FileNotFoundError:
        raise OpairError("The current folder no longer exists.\nLeave it with %cd.") from None
