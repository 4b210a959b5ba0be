"""Answers that are computed once. A function and its arguments are the key, so two questions cannot be confused."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

from feataudit.errors import FeatauditError


class Cache:
    def __init__(self) -> None:
        self._answers: dict[Hashable, Any] = {}

    def call[*Arguments, T](self, function: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        key = (function, *arguments)
        if key not in self._answers:
            try:
                self._answers[key] = function(*arguments)
            except FeatauditError as error:  # or every check would wait anew for a server that stalls
                self._answers[key] = error
        if isinstance(answer := self._answers[key], FeatauditError):
            raise answer
        return answer

    def each[Item: Hashable, *Arguments, T](
        self, function: Callable[[list[Item], *Arguments], Sequence[T]], items: Sequence[Item], *arguments: *Arguments
    ) -> list[T]:
        """For a function that answers for many items in one go. It gets only those that are new."""
        known: dict[Item, T] = self._answers.setdefault((function, *arguments), {})
        if new := [item for item in dict.fromkeys(items) if item not in known]:
            known.update(zip(new, function(new, *arguments), strict=True))
        return [known[item] for item in items]
