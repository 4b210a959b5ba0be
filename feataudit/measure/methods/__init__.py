"""One file a correlation method, named as a spec names it. Adding a file adds the method.

Nothing heavy is imported here, since `feataudit --help` lists the names.
"""

import functools
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Literal

NAMES = tuple(sorted(file.stem for file in Path(__file__).parent.glob("[a-z]*.py") if file.stem != "base"))
DEFAULT = "spearman"

if TYPE_CHECKING:
    from feataudit.measure.methods.base import Method

    MethodName = str
else:
    MethodName = Literal[NAMES]


@functools.cache
def named(name: str) -> Method:
    return getattr(import_module(f"{__name__}.{name}"), name.title().replace("_", ""))()
