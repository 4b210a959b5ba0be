"""What ran and how long it took, for the logger `feataudit` at DEBUG. Secrets are hidden before it gets them."""

import itertools
import logging
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from feataudit.text import hiding
from feataudit.text.redaction import redact_text

logger = logging.getLogger("feataudit")
_numbers = itertools.count(1)


def debug(text: str) -> None:
    if logger.isEnabledFor(logging.DEBUG):
        logger.debug(hiding.in_log(text))


@contextmanager
def timed(what: str) -> Iterator[None]:
    """For a statement or a step. It is logged before it runs, so that one that hangs is seen too."""
    if not logger.isEnabledFor(logging.DEBUG):
        yield
        return
    number, outcome = next(_numbers), "failed after"
    logger.debug("#%d %s", number, hiding.in_log(what.strip()))
    started = time.perf_counter()
    try:
        yield
        outcome = "took"
    finally:
        logger.debug("#%d %s %.3f s", number, outcome, time.perf_counter() - started)


def failure(error: BaseException) -> None:
    if logger.isEnabledFor(logging.DEBUG):
        debug(_traceback(error))


def _traceback(error: BaseException) -> str:
    """With the causes that were named as such. Any other may quote a row of the data."""
    cause = f"{_traceback(error.__cause__)}\nThat caused:\n" if error.__cause__ else ""
    frames = "".join(traceback.format_tb(error.__traceback__))
    message = hiding.in_error(redact_text(str(error)))
    return f"{cause}Traceback (most recent call last):\n{frames}{type(error).__name__}: {message}"
