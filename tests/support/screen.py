"""A screen for tests that need no kernel."""

from ipyopair.core.errors import NobodyToAsk
from ipyopair.core.protocols import Decision


class FakeScreen:
    """Keeps the events and questions; answers from a list of "y", "n", "a" or other text."""

    def __init__(self, *answers):
        self.answers = list(answers)
        self.events = []
        self.asked = []

    def emit(self, event):
        self.events.append(event)

    def ask(self, question, *, secret=False):
        self.asked.append(question)
        if not self.answers:
            raise NobodyToAsk("Nobody can answer here.")
        answer = self.answers.pop(0)
        if answer is KeyboardInterrupt:
            raise KeyboardInterrupt
        return answer() if callable(answer) else answer

    def approve(self, approval):
        answer = self.ask(approval)
        reason = "" if answer in ("y", "n", "a") else answer
        return Decision(answer in ("y", "a"), answer == "a" and bool(approval.always), reason)

    def of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]
