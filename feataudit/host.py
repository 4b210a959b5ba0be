"""State that belongs to the whole process, which may be a user's program with other threads."""

import os
import threading
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

STATE_LOCK = threading.RLock()
"""Held while a library's process-wide setting is changed. Otherwise, of two runs on different threads, the later would
save the earlier's temporary value and restore that for good."""


@contextmanager
def ignore_warnings(*message_patterns: str) -> Iterator[None]:
    """Ignore the warnings that match one of `message_patterns`, or all if none is given."""
    with STATE_LOCK, warnings.catch_warnings():
        for pattern in message_patterns or ("",):
            warnings.filterwarnings("ignore", pattern)
        yield


@contextmanager
def override_environment(variables: Mapping[str, str | None]) -> Iterator[None]:
    """Set `variables` in the environment, removing those whose value is None, and restore them afterwards."""
    with STATE_LOCK:
        previous = {name: os.environ.get(name) for name in variables}
        _update_environment(variables)
        try:
            yield
        finally:
            _update_environment(previous)


def _update_environment(variables: Mapping[str, str | None]) -> None:
    for name, value in variables.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
