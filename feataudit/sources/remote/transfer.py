"""Runs a library's calls on other threads, so that silence and Ctrl-C end the wait whatever the library does."""

import contextvars
import itertools
import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from typing import Any

from feataudit import limits
from feataudit.errors import FeatauditError
from feataudit.settings import Progress
from feataudit.text import credentials, hiding
from feataudit.text.redaction import OMITTED_CAUSE, mark_private

AT_ONCE = 16
_TICK_SECONDS = 0.25
_GRACE_SECONDS = 1.0
_NOISE = re.compile(r"(?s)\n\s*(LINE \d+:|Query was:|Is the server running|\[SQL:).*|\x1b\[[0-9;]*m")
_PREFIX = re.compile(
    r"^([A-Z_]+: )?(\[\w+\] )?(Failed to (connect|prepare query): |Execution error \[\w+\]: )?(ERROR: )?"
)


class Transfer:
    def __init__(self, label: str, timeout: float | None, progress: Progress) -> None:
        self.label, self._timeout, self._progress = label, timeout, progress
        self.seconds = timeout or limits.SILENCE_SECONDS
        self._done = self._total = 0
        self._unit = ""
        self._running: set[Future[Any]] = set()

    def advance(self, done: int, total: int | None, unit: str) -> None:
        self._done, self._total, self._unit = done, total or 0, unit
        self._show()

    def call[R](self, work: Callable[[], R]) -> R:
        return self._result(self._first({self._start(work)}, self.seconds))

    def each[T](self, items: Iterator[T], computes: bool = False) -> Iterator[T]:
        """The next is read while one is used. With `computes`, the first may take longer."""
        seconds = self._timeout or limits.QUERY_SECONDS if computes else self.seconds
        pending = self._start(lambda: next(items, None))
        while (item := self._result(self._first({pending}, seconds))) is not None:
            seconds, pending = self.seconds, self._start(lambda: next(items, None))
            yield item

    def map[T, R](self, work: Callable[[T], R], items: Iterable[T]) -> Iterator[tuple[T, R]]:
        """Several at once, in the order in which they finish."""
        waiting, pending = iter(items), dict[Future[R], T]()
        while True:
            for item in itertools.islice(waiting, AT_ONCE - len(pending)):
                pending[self._start(work, item)] = item
            if not pending:
                return
            first = self._first(set(pending), self.seconds)
            yield pending.pop(first), self._result(first)

    def end(self, cancel: Callable[[], None], close: Callable[[], None]) -> None:
        """Closing what another thread still uses would crash, and a stalled server may answer neither call."""
        running = set(self._running)

        def work() -> None:
            if running:
                with suppress(Exception):
                    cancel()
            wait(running)
            close()

        wait([self._start(work)], _GRACE_SECONDS)

    def _start[R](self, work: Callable[..., R], *arguments: Any) -> Future[R]:
        """On a daemon, since Python would wait for a pool's threads before it exits."""
        future = Future[R]()

        def run() -> None:
            try:
                future.set_result(work(*arguments))
            except BaseException as error:  # a panic in Rust is no Exception
                future.set_exception(error)

        self._running.add(future)
        future.add_done_callback(self._running.discard)
        threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
        return future

    def _first[R](self, futures: set[Future[R]], seconds: float) -> Future[R]:
        deadline = time.monotonic() + seconds
        while not (finished := wait(futures, _TICK_SECONDS, FIRST_COMPLETED).done):
            if time.monotonic() > deadline:
                raise FeatauditError(
                    f"{self.label} sent nothing for {seconds:g} s. Check the server, and what locks the table; or, if "
                    "it is just slow, raise `timeout` on the source."
                )
            self._show()
        return finished.pop()

    def _show(self) -> None:
        self._progress(f"Reading {self.label}" + (f" ({self._unit})" if self._unit else ""), self._done, self._total)

    def _result[R](self, future: Future[R]) -> R:
        error = future.exception()
        if error is None or isinstance(error, FeatauditError | MemoryError):
            return future.result()
        cause = mark_private(_cause(error), f"{type(error).__name__}: {OMITTED_CAUSE}")
        if self._unit:
            remedy = "None of it was audited. Remove the cause, or run again if the connection was lost."
            raise FeatauditError(f"{self.label} was not read to its end ({cause}). {remedy}") from None
        remedy = "Correct the source or its credentials, or run again once it is available."
        raise FeatauditError(f"{self.label} cannot be read ({cause}). {remedy}") from None


def _cause(error: BaseException) -> str:
    """In the library's words: the first and the last of them, since each of its layers adds some in front."""
    is_listed = len(error.args) > 1 and isinstance(error.args[0], str) and str(error) == str(error.args)
    text = _PREFIX.sub("", _NOISE.sub("", error.args[0] if is_listed else str(error)))
    said = credentials.redacted_in(hiding.in_error(text)).rstrip(".")
    return (said if len(said) < 400 else f"{said[:100]} ... {said[-250:]}") or type(error).__name__
