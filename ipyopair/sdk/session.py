"""A session: a conversation and the transcript that it is derived from."""

from ipyopair.agent.conversation import Conversation
from ipyopair.core.secrets import redact
from ipyopair.store.transcript import Transcript, read_transcript
from ipyopair.store.workspace import Workspace


class Session:
    """Nothing is on disk until the first record."""

    def __init__(self, workspace: Workspace, parent: str = "") -> None:
        self.parent = parent
        self.transcript = Transcript(workspace.sessions, parent)
        self.conversation = Conversation(self.transcript.append)

    @classmethod
    def fork(cls, workspace: Workspace, slug: str) -> Session:
        """A new session that starts with all of a stored one, which stays as it is."""
        records, lines = read_transcript(workspace.sessions, slug)
        fork = cls(workspace, parent=slug)
        fork.conversation.load(records)
        fork.transcript.entitle(slug.split("-", 4)[-1])
        fork.transcript.append_lines(lines)
        fork.conversation.close_open_calls("The session ended before this call had a result.")
        return fork

    def entitle(self, text: str) -> None:
        """Name the session after these words if it has no name yet; only then is it listed."""
        self.transcript.entitle(redact(text[:2000]))
