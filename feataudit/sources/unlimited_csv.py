"""Python's CSV reader with no limit on the size of a cell.

`csv.field_size_limit` would change the limit for the whole process. The limit is kept in the extension module behind
`csv`, so this loads an instance of that module of its own.
"""

from importlib.util import find_spec, module_from_spec
from types import ModuleType

_MAX_FIELD_SIZE = 2**31 - 1  # The limit is a C long, which has 32 bits on Windows.


def _load_private_module() -> ModuleType:
    spec = find_spec("_csv")
    assert spec and spec.loader
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(_MAX_FIELD_SIZE)
    return module


_module = _load_private_module()
reader = _module.reader
Error = _module.Error
