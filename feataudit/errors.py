"""What a user can get wrong. Any other exception is a bug in feataudit."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from feataudit import log
from feataudit.text import hiding
from feataudit.text.redaction import OMITTED_CAUSE, mark_private


class FeatauditError(Exception):
    """A spec, a file or an option cannot be used. The message names the cause and the remedy."""


class Misread(FeatauditError):
    """The table may be readable with another setting, which the message names."""


class EngineError(FeatauditError):
    """In an engine's own words, which may quote a secret or a cell."""

    def __init__(self, said: str, summary: str | None = None) -> None:
        """If `said` may quote a cell, `summary` is the part of it that files may hold, such as the error's class."""
        message = hiding.in_error(said)
        if summary is not None:
            message = mark_private(message, f"{hiding.in_error(summary)}: {OMITTED_CAUSE}")
        super().__init__(message)
        self.said = said


class Problem(NamedTuple):
    line: int | None
    message: str
    misread: bool = False
    file: str | None = None
    """Where it is in a file that the spec extends."""

    def describe(self, spec: str) -> str:
        place = f"{self.file or spec}:{self.line}" if self.line else self.file or spec
        return f"{place}: {self.message} (Extended by {spec}.)" if self.file else f"{place}: {self.message}"


class SpecError(FeatauditError):
    """Every problem found in one YAML file, and in those that it extends."""

    def __init__(self, file: str, problems: Iterable[Problem]) -> None:
        self.problems = sorted(dict.fromkeys(problems), key=lambda problem: (problem.file or "", problem.line or 0))
        super().__init__("\n".join(problem.describe(file) for problem in self.problems))


def describe_foreign_error(error: BaseException) -> str:
    """Return the message of an exception that feataudit did not word. It may quote a secret or a cell."""
    message = hiding.in_error(str(error)).rstrip(".")
    return mark_private(message, OMITTED_CAUSE) if message else ""


def explain(error: Exception) -> str:
    """One message for any failure, so that no command ends in a traceback. That goes to the log."""
    log.failure(error)
    if isinstance(error, FeatauditError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        where = f"{hiding.in_error(str(error.filename))}: " if error.filename else ""
        return f"{where}{error.strerror}. Check the path, its permissions and the free disk space."
    if isinstance(error, MemoryError):
        return "Out of memory. Set a lower --memory-limit, so that more of the work spills to disk."
    return (
        f"Internal error: {type(error).__name__}: {describe_foreign_error(error)}\n"
        "Please report it, with what --debug prints for the same command; in Python, the `feataudit` log at DEBUG."
    )


@contextmanager
def about(subject: str) -> Iterator[None]:
    """Says in front of an error what it is about."""
    try:
        yield
    except FeatauditError as error:
        raise FeatauditError(f"{subject}: {error}") from error
