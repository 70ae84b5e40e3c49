"""The built-in features. Each module here has an `install(pair)` that hooks it in.

They are all imported before the first answer, so each imports its engine only on first use.
"""

import pkgutil
from importlib import import_module

lazy from ipyopair.pair.pair import Pair


def install_all(pair: Pair) -> None:
    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}").install(pair)
