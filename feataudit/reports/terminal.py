"""Text for a terminal or a CI log: coloured on the first, plain on the second, and never obeyed."""

import os
import re
import shutil
import sys
import textwrap
import time
from collections.abc import Sequence
from typing import Any

import click

from feataudit.log import logger
from feataudit.text.redaction import reveal_text
from feataudit.text.words import visible

COLOURS = {"pass": "green", "warn": "yellow", "fail": "red", "error": "red", "skipped": "bright_black"}
COLOURS |= {"keep": "green", "review": "yellow", "drop": "red", "ignored": "bright_black", "partial": "blue"}
_LINE_SECONDS = 30
_STYLE = re.compile(r"\x1b\[[0-9;]*m")


def safe(text: str) -> str:
    """The user's text on one line."""
    return visible(text).replace("\n", "\\n").replace("\t", "\\t")


def bold(text: str) -> str:
    return click.style(text, bold=True)


def dim(text: str) -> str:
    return click.style(text, dim=True)


def coloured(text: str, status: str) -> str:
    return click.style(text, fg=COLOURS[status], bold=status in ("fail", "error"))


def width_of(text: str) -> int:
    text = _STYLE.sub("", text)
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def echo(*lines: str, err: bool = False) -> None:
    """Prints lines that hold only `safe` text, and keeps CI runners from reading commands in them."""
    text = "\n".join(line.rstrip() for line in lines)
    text = re.sub(r"(?m)^((?:\s|\x1b\[[0-9;]*m)*)::", r"\1\\::", text)
    text = re.sub(r"##(vso|teamcity)?\[", r"##\1\\[", text)
    encoding = getattr(sys.stderr if err else sys.stdout, "encoding", None) or "utf-8"
    write(text.encode(encoding, "backslashreplace").decode(encoding), err)


def write(text: str | bytes, err: bool = False) -> None:
    try:
        click.echo(text, err=err)
    except OSError:  # `| head` has seen enough, or the log is full, which must not change the verdict
        os.dup2(os.open(os.devnull, os.O_WRONLY), (sys.stderr if err else sys.stdout).fileno())


def paragraph(text: str, indent: str, first: str | None = None) -> list[str]:
    """Wrapped on a terminal. A log keeps its lines whole, for searching, and so does a command."""
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
    lines = []
    for line in map(safe, reveal_text(text).split("\n")):
        is_command = "feataudit " in line or "SELECT" in line
        lines += [line] if is_command else textwrap.wrap(line, max(width - len(indent), 40), break_on_hyphens=False)
    head, *rest = lines or [""]
    return [(indent if first is None else first) + head, *(indent + line for line in rest)]


def complain(message: str) -> None:
    echo(*paragraph(message, " " * 6, coloured("ERROR ", "error")), err=True)


def table(
    header: Sequence[str], rows: Sequence[Sequence[str]], right: Sequence[int] = (), indent: str = "    "
) -> list[str]:
    """Columns with nothing in them are left out."""
    used = [i for i in range(len(header)) if any(row[i] for row in rows)]
    widths = {i: max(width_of(row[i]) for row in (header, *rows)) for i in used}

    def line(row: Sequence[str]) -> str:
        gaps = {i: " " * (widths[i] - width_of(row[i])) for i in used}
        return indent + "  ".join(gaps[i] + row[i] if i in right else row[i] + gaps[i] for i in used).rstrip()

    return [dim(line(header)), *map(line, rows)]


class ProgressBar:
    """Appears on a terminal once the work has taken a second, unless the log is being written there.

    A CI log gets a line every half minute.
    """

    def __init__(self) -> None:
        self._started = time.monotonic()
        self._bar: Any = None

    def __call__(self, doing: str, done: int, total: int) -> None:
        if self._bar is None:
            seconds, is_drawn = time.monotonic() - self._started, sys.stderr.isatty() and not logger.handlers
            if seconds >= _LINE_SECONDS and not is_drawn:
                echo(dim(f"{safe(doing)}: {done:,}{f' of {total:,}' if total else ''}"), err=True)
                self._started = time.monotonic()
            if seconds < 1 or not is_drawn:
                return
            self._bar = self._start()
        self._bar.update(self._bar.task_ids[0], description=safe(doing), completed=done, total=total or None)

    @staticmethod
    def _start() -> Any:
        from rich.console import Console
        from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

        doing = TextColumn("{task.description}", markup=False)
        columns = (doing, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
        bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
        bar.add_task("", total=None)
        bar.start()
        return bar

    def clear(self) -> None:
        if self._bar is not None:
            self._bar.stop()
        self._started, self._bar = time.monotonic(), None
