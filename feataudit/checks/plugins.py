"""Loads users' own checks, and keeps their faults to themselves."""

import os
import re
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeGuard, get_args

from feataudit.checks.acceptable import AcceptableCheck, Observation
from feataudit.checks.base import Check, Context, Finding
from feataudit.errors import FeatauditError, describe_foreign_error
from feataudit.results import Status
from feataudit.settings import Plugin
from feataudit.text import hiding

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

GROUP = "feataudit.checks"


class PluginError(FeatauditError):
    """A plugin's own code raised, or could not be loaded."""


def named(plugin: Plugin) -> dict[str, type[Check]]:
    """The checks of a file, a module or a class, by their names in a spec."""
    given = _module(os.fspath(plugin)) if isinstance(plugin, str | os.PathLike) else plugin
    if isinstance(given, ModuleType):
        found = [value for key, value in vars(given).items() if not key.startswith("_")]
    elif isinstance(given, type):
        found = [given]
    else:
        raise PluginError(f"a plugin is a class, a module or a file, not an instance of {type(plugin).__name__}.")
    if not (checks := [model for model in found if _is_a_check(model) and not is_built_in(model)]):
        raise PluginError(f"the plugin {plugin} has no check. Derive a class from one in feataudit.checks.")
    return {re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=.)(?=[A-Z][a-z])", "_", c.__name__).lower(): c for c in checks}


def _module(name: str) -> ModuleType:
    is_file = name.endswith(".py")
    if not (os.path.isfile(name) if is_file else all(map(str.isidentifier, name.split(".")))):
        raise PluginError(f"no plugin at {name}. Give the path of a .py file, or the name of an installed module.")
    with _loading(name):
        if not is_file:
            return import_module(name)
        path = os.path.abspath(name)
        found = spec_from_file_location(f"feataudit_plugin_{abs(hash(path))}", path)
        assert found and found.loader
        module = sys.modules[found.name] = module_from_spec(found)  # pydantic looks a class's annotations up there
        found.loader.exec_module(module)
        return module


def installed() -> dict[str, list[EntryPoint]]:
    """By name. Nothing of theirs is imported yet."""
    from importlib.metadata import entry_points

    found: dict[str, list[EntryPoint]] = {}
    for point in entry_points(group=GROUP):
        found.setdefault(point.name, []).append(point)
    return found


def from_entry_points(points: list[EntryPoint]) -> type[Check]:
    point, values = points[0], sorted({point.value for point in points})
    if len(values) > 1:
        raise PluginError(f"both {' and '.join(values)} are installed as {point.name}. Uninstall one.")
    with _loading(point.value):
        model = point.load()
    if not _is_a_check(model):
        raise PluginError(f'{point.value} is no check. Write its entry point as {point.name} = "module:Class".')
    return model


def broken(error: PluginError) -> type[Check]:
    """Stands in for a check that cannot be built. It errs in its place, so no baseline loses its entries."""

    class Broken(AcceptableCheck, extra="ignore"):
        on_columns_too = True
        load_error = str(error)

        def over_limit(self, ctx: Context) -> Iterable[Observation]:
            raise error

    return Broken


def storable(finding: Finding) -> Finding:
    """With the types that the outputs need. NumPy's numbers, or a mistyped status, would spoil them for every check."""
    if finding.status not in get_args(Status):
        raise ValueError(f"a Finding comes with a status of {', '.join(get_args(Status))}, not {finding.status!r}")
    casts: dict[str, Callable[[Any], Any]] = {"observed": float, "p_value": float, "n": int}
    casts |= dict.fromkeys(("remedy", "expected", "kind", "about"), str)
    given = {key: cast(value) for key, cast in casts.items() if (value := getattr(finding, key)) is not None}
    names = [finding.features] if isinstance(finding.features, str) else finding.features
    if len(names) > 1:  # reports take a pair of no kind for a correlation
        given.setdefault("kind", "pair")
    return replace(finding, message=str(finding.message), features=tuple(map(str, names)), **given)


def is_built_in(model: type[Check]) -> bool:
    return model.__module__.startswith("feataudit.")


def _is_a_check(value: Any) -> TypeGuard[type[Check]]:
    return isinstance(value, type) and issubclass(value, Check)


@contextmanager
def _loading(name: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        remedy = "Fix it, or install what it needs. For a file, give its path with .py."
        raise PluginError(f"the plugin {name} cannot be loaded: {_described(error)}. {remedy}") from error


@contextmanager
def running(model: type[Check]) -> Iterator[None]:
    """What a plugin raises is no bug of ours, and its `sys.exit(0)` must not end the run green."""
    try:
        yield
    except (Exception, SystemExit) as error:
        if isinstance(error, FeatauditError | MemoryError) or is_built_in(model):
            raise
        remedy = "Fix the plugin. --debug prints the traceback."
        raise PluginError(f"the plugin {model.__name__} raised {_described(error, model)}. {remedy}") from error


def _described(error: BaseException, model: type[Check] | None = None) -> str:
    """With the last line of the model's own file that it passed."""
    cause = describe_foreign_error(error) if model else hiding.in_error(str(error))  # No data is read while loading.
    text = f"{type(error).__name__}: {cause}".rstrip(": .")
    file = getattr(sys.modules.get(model.__module__), "__file__", None) if model else None
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
    return f"{text} ({Path(file).name}:{lines[-1]})" if file and lines else text
