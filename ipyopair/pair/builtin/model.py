"""`/model`: which model answers in the current mode."""

from ipyopair.commands.call import Call
from ipyopair.commands.declare import slash
from ipyopair.core.errors import OpairError
from ipyopair.core.events import Notice
lazy from ipyopair.pair.pair import Pair


class ModelCommand:
    def __init__(self, pair: Pair) -> None:
        self._pair = pair

    def _choices(self, finished: list[str]) -> list[str]:
        if finished:
            return []
        known = self._pair.router.known_models()
        bare = (name.partition("/")[2] for name in known)
        return list(dict.fromkeys(["large", "small", *known, *bare]))

    @slash("model", slash_style="words", argument_hint="[MODEL]", complete=_choices)
    def model(self, call: Call, *words: str) -> None:
        """Set the model of the current mode for the rest of the session.

        MODEL is `provider/model`, a bare name that one configured provider has, or the mode's
        `large` (`l`) or `small` (`s`) model. With no argument, the mode returns to its configured
        model. Selecting a provider that was degraded by a refused key or empty credit lets it be
        asked again.
        """
        if len(words) > 1:
            raise OpairError("/model takes one name.\nWrite it as provider/model, without spaces.")
        pair, wanted = self._pair, "".join(words)
        try:
            names, restored = pair.router.select(pair.mode, wanted)
        finally:
            pair.post_status()
        text = f"The {pair.mode} model is {', then '.join(names)}"
        text += " for the rest of this session." if wanted else ", with no override."
        text += "".join(f" {name} is no longer degraded." for name in restored)
        call.screen.emit(Notice(text))


def install(pair: Pair) -> None:
    pair.registry.add_declared(ModelCommand(pair))
    pair.session_ended.connect(pair.router.forget_session)
