"""The settings outside IPython: the same files, read in the same order of precedence."""

from pathlib import Path
from typing import Any

from traitlets.config.loader import Config, JSONFileConfigLoader, PyFileConfigLoader
lazy from IPython.core.application import ENV_CONFIG_DIRS, SYSTEM_CONFIG_DIRS
lazy from IPython.paths import get_ipython_dir

from ipyopair.core.errors import OpairError
from ipyopair.core.settings import Opair, settings_from
from ipyopair.core.text import did_you_mean


def load_settings(**overrides: Any) -> Opair:
    for name in overrides:
        if name not in (known := Opair.class_trait_names(config=True)):
            raise OpairError(f"There is no setting {name}.{did_you_mean(name, known)}")
    config = Config()
    folders = [*SYSTEM_CONFIG_DIRS[::-1], *ENV_CONFIG_DIRS[::-1]]
    for folder in [*folders, str(Path(get_ipython_dir(), "profile_default"))]:
        for suffix, loader in ((".py", PyFileConfigLoader), (".json", JSONFileConfigLoader)):
            if (path := Path(folder, "ipython_config" + suffix)).is_file():
                try:
                    config.merge(loader(path.name, path=folder).load_config())
                except Exception as error:  # it is a program, so anything may go wrong
                    raise OpairError(f"{path} failed: {error!r}\nRepair that file.") from None
    return settings_from(config=config, **overrides)
