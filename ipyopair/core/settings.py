"""Every setting, as traitlets. None is ever read from the project folder."""

import os
from typing import Any

from traitlets import Bool, Dict, List, TraitError, Unicode, validate
from traitlets.config import Configurable

from ipyopair.core.errors import OpairError

ROLES = ("driver", "navigator", "review", "plan", "document", "compactUncached")


class _ModelName(Unicode[str, str]):
    """Falls back on the variable at each reading, since `%env` or a .env file may set it later."""

    def get(self, obj: Any, cls: Any = None) -> str:
        return super().get(obj, cls) or os.environ.get("IPYOPAIR_MODEL", "").strip()


class Opair(Configurable):
    """Set with `%config Opair.x = ...` or in `ipython_config.py`."""

    model = _ModelName(
        help="The model for every role that names none, as provider/model. Also IPYOPAIR_MODEL."
    ).tag(config=True)
    providers = Dict(
        key_trait=Unicode(),
        value_trait=Dict(),
        help="Your own providers, or changes to built-in ones, by name.",
    ).tag(config=True)
    roles = Dict(
        key_trait=Unicode(),
        help='By role: a model, a list in failover order, or {"large": ..., "small": ...}.',
    ).tag(config=True)
    allow = List(Unicode(), help="Names of the tools that need no approval.").tag(config=True)
    share_values = Bool(
        True, help="If false, only code, names, types and shapes reach a model."
    ).tag(config=True)
    mcp_servers = Dict(
        key_trait=Unicode(),
        value_trait=Dict(),
        help="By MCP server or preset: its URL and its pre-registered OAuth client.",
    ).tag(config=True)

    @validate("roles")
    def _check_roles(self, proposal: Any) -> Any:
        for role, choice in proposal.value.items():
            if role not in ROLES:
                raise TraitError(f"Opair.roles has no role {role!r}. Use {', '.join(ROLES)}.")
            sized = choice if isinstance(choice, dict) else {"large": choice}
            if not sized or set(sized) - {"large", "small"} or not all(map(_names, sized.values())):
                raise TraitError(
                    f"Opair.roles[{role!r}] must be a model, a list of models, "
                    'or {"large": ..., "small": ...}.'
                )
        return proposal.value


def settings_from(**sources: Any) -> Opair:
    """`Opair(...)`, with a wrong value reported as any other mistake is."""
    try:
        return Opair(**sources)
    except TraitError as error:
        raise OpairError(f"{error}\nCorrect it in ipython_config.py, or with %config.") from None


def _names(models: object) -> bool:
    listed = models if isinstance(models, list | tuple) else [models]
    return bool(listed) and all(isinstance(name, str) and name for name in listed)
