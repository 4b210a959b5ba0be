"""The checks that a spec can name: the built-in ones, those of `--plugin`, and those that are installed."""

import difflib
import functools
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path

from feataudit.baseline.entries import WATCHED, Question
from feataudit.checks import plugins
from feataudit.checks.base import Check
from feataudit.checks.plugins import PluginError
from feataudit.settings import Plugin
from feataudit.text.words import fold, quoted

_RESERVED = {
    *WATCHED,
    *Question._fields,
    "version",
    "checks",
    "accepted_changes",
    "baseline",
    "audit",
    "segments",
    "run",
}
"""Keys of the baseline, in which a check's findings stand under its name; and the types of other results."""
_TAKEN = "and that name is taken or reserved. Rename it."


@functools.cache
def _folders() -> dict[str, str]:
    """Each built-in check's folder, by its name. Adding a file adds the check."""
    return {file.stem: file.parent.name for file in Path(__file__).parent.glob("*/[a-z]*.py")}


class Registry:
    """Installed packages are searched only for a name that is not known otherwise. Only its owner is imported."""

    def __init__(self, given: Iterable[Plugin] = ()) -> None:
        self._own: dict[str, type[Check]] = {}
        for plugin in {str(plugin): plugin for plugin in given}.values():
            for name, model in plugins.named(plugin).items():
                if name in _folders() or name in _RESERVED or self._own.setdefault(name, model) is not model:
                    raise PluginError(f"the plugin {plugin} has a check {quoted(name)}, {_TAKEN}")
        self._installed = functools.cache(plugins.installed)

    def names(self) -> list[str]:
        return sorted({*_folders(), *self._own, *self._installed()})

    def __contains__(self, name: str) -> bool:
        return name in _folders() or name in self._own or name in self._installed()

    def __getitem__(self, name: str) -> type[Check]:
        if name in _folders():
            module = import_module(f"{__package__}.{_folders()[name]}.{name}")
            return getattr(module, name.title().replace("_", ""))
        if name not in self._own:
            try:
                if name in _RESERVED:
                    raise PluginError(f"an installed check is named {quoted(name)}, {_TAKEN}")
                self._own[name] = plugins.from_entry_points(self._installed()[name])
            except PluginError as error:
                self._own[name] = plugins.broken(error)
        return self._own[name]

    def suggest(self, unknown: str) -> str:
        """The nearest names, or all."""
        names, word = self.names(), fold(unknown)
        near = [*difflib.get_close_matches(word, names), *(name for name in names if name in word or word in name)]
        if near := list(dict.fromkeys(near))[:3]:
            return f"Did you mean {' or '.join(map(quoted, near))}?"
        return f"Choose from: {', '.join(names)}. For one of your own, give --plugin, or install its package."
