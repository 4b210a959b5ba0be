"""Arrays in, numbers out. Nothing here knows about SQL, specs or engines."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
OneOrMany = Any
"""A number, or an array of them."""
