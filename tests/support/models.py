"""A router and a conversation on a scripted server, with no agent between them."""

import socket

from ipyopair.core.cancel import Cancel
from ipyopair.core.messages import Message, Request, Text, ToolResult, ToolSpec
from ipyopair.core.settings import Opair
from ipyopair.models.providers import APIS
from ipyopair.models.router import Router
from tests.support.screen import FakeScreen

__all__ = ["APIS", "LOOK", "Chat", "closed_port", "lab", "result", "user"]

LOOK = ToolSpec("look", "Look.", {"type": "object", "properties": {"at": {"type": "string"}}})


def user(*parts):
    return Message("user", tuple(Text(p) if isinstance(p, str) else p for p in parts))


def result(call, *parts, is_error=False):
    return Message("tool", (ToolResult(call.id, call.name, user(*parts).parts, is_error),))


def lab(server, api="openai-chat", **row):
    return {"api": api, "base_url": server.base_url, "models": ["m1", "m2"], **row}


def closed_port():
    """A loopback address on which nothing listens."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{probe.getsockname()[1]}"


class Store(dict):
    put = dict.__setitem__


class Chat:
    def __init__(self, store=None, **settings):
        self.settings = Opair(**settings)
        self.store = Store() if store is None else store
        self.router = Router(self.settings, self.store, Store())
        self.screen = FakeScreen()
        self.cancel = Cancel()
        self.system, self.tools, self.messages = "Be brief.", [LOOK], []

    def send(self, *messages, role="driver", model=None):
        """Add the messages (a string is the user's) and the reply, and return the reply."""
        self.messages += [user(m) if isinstance(m, str) else m for m in messages]
        with self.router.preferring(model):
            route = self.router.route(role, self.screen)
        request = Request(self.system, list(self.messages), self.tools)
        reply = route.reply(request, self.screen, self.cancel)
        self.messages.append(reply.message)
        return reply

    def said(self, kind):
        return [event.text for event in self.screen.of(kind)]
