"""Keeps values from `env_var` out of outputs, by the place where the spec uses them: in a source, or in SQL.

Such a text knows how it is shown. The SQL built from it is swapped whole, and an engine's error, which may quote
any part of it in any form, loses every word that is not known to be public. A password in an address is hidden
wherever it came from. Nothing else is ever rewritten.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import unquote

from feataudit.text import credentials

_WORD = re.compile(r"[^\W_]+")
_PIECE = re.compile(r"""(?<!\w)(['"`])(.*?)\1(?!\w)|\S+""")
_TYPE_NAME = re.compile(r"u?int\d+|utf\d+")


class Filled(str):
    """A text with values from the environment in it."""

    shown: str
    """With ${NAME} for each."""
    values: Mapping[str, str]

    def __new__(cls, text: str, shown: str = "", values: Mapping[str, str] | None = None) -> Self:
        filled = super().__new__(cls, text)
        filled.shown, filled.values = shown, values or {}
        return filled

    def __repr__(self) -> str:
        """For a list or a mapping that an error shows."""
        return repr(self.shown)

    def strip(self, characters: str | None = None) -> Filled:
        return Filled(super().strip(characters), self.shown.strip(characters), self.values)


def shown(text: str) -> str:
    return text.shown if isinstance(text, Filled) else text


def like(model: str, text: str) -> str:
    """`text`, which was made from `model`, and so is shown as that is."""
    return Filled(text, model.shown, model.values) if isinstance(model, Filled) else text


@dataclass
class _Run:
    secrets: dict[str, str] = field(default_factory=dict)
    owners: dict[str, set[object]] = field(default_factory=dict)
    """For each secret, the specs that use it. None stands for a file that they share, such as dbt's profile."""
    spec: object = None
    public: set[str] = field(default_factory=set)
    swaps: dict[str, str] = field(default_factory=dict)
    passwords: set[str] = field(default_factory=set)


_RUN: ContextVar[_Run | None] = ContextVar("hiding", default=None)


def _run() -> _Run:
    return _RUN.get() or _Run()


@contextmanager
def for_one_run() -> Iterator[None]:
    """Inside another such block, it is the same run."""
    token = _RUN.set(_RUN.get() or _Run())
    try:
        yield
    finally:
        _RUN.reset(token)


@contextmanager
def for_one_spec(spec: object) -> Iterator[None]:
    """Cells are hidden for that spec's secrets alone. Or its baseline would depend on what else was in the run."""
    run = _run()
    outer, run.spec = run.spec, spec
    try:
        yield
    finally:
        run.spec = outer


def keep_secret(text: str) -> None:
    if isinstance(text, Filled):
        run = _run()
        run.secrets.update(text.values)
        for name in text.values:
            run.owners.setdefault(name, set()).add(run.spec)


def address(text: str) -> str:
    """A URL or a connection string, shown with no password or signature."""
    for secret in credentials.secrets_in(text):
        keep_password(secret)
    hidden = credentials.redacted(shown(text))
    return text if hidden == shown(text) else Filled(text, hidden, text.values if isinstance(text, Filled) else {})


def keep_password(secret: str) -> None:
    """A parser may cut it at any character that an address gives a meaning to, and quote the piece."""
    pieces = [] if "&" in secret and "=" in secret else re.split(r"[@/?#:' ]", secret)
    _run().passwords.update(filter(None, [secret, unquote(secret), *(piece for piece in pieces if len(piece) > 1)]))


def in_variable(value: str) -> str:
    """For one of `--vars`, which may be an address, a password, or a good part of one such as a signature."""
    passwords = _run().passwords
    if any(value == password or (len(value) > 5 and value in password) for password in passwords):
        return credentials.HIDDEN
    is_address = "://" in value or not passwords.isdisjoint(credentials.secrets_in(value))
    return credentials.redacted(value) if is_address else value


def _without_passwords(text: str) -> str:
    for password in sorted(_run().passwords, key=len, reverse=True):
        text = re.sub(rf"(?<![^\W_]){re.escape(password)}(?![^\W_])", credentials.HIDDEN, text)
    return text


def if_secret(cell: str, in_any_case: bool = False) -> str:
    """A value from the data, hidden if a secret has it. In another letter case, it stays another value."""
    form: Callable[[str], str] = str.casefold if in_any_case else str
    run = _run()
    own = (name for name, owners in run.owners.items() if run.spec is None or owners & {None, run.spec})
    secrets = {name: run.secrets[name] for name in own}
    name = next((name for name, value in secrets.items() if form(value) == form(cell)), None)
    if name is None:
        return cell
    cases = {cell.upper(): " in capitals", cell.lower(): " in lower case", cell.title(): " in title case"}
    case = "" if cell == secrets[name] else cases.get(cell, " in mixed case")
    return Filled(cell, f"${{{name}}}{case}", {name: cell})


def make_public(texts: Iterable[str]) -> None:
    """Such as the spec as it is written, and the names of columns."""
    _run().public.update(_WORD.findall(" ".join(texts).casefold()))


def swap(sql: str, hidden: str) -> None:
    """In outputs, `hidden` will stand for this piece of SQL."""
    if sql != hidden:
        _run().swaps[sql] = hidden


def bracketed(parts: Iterable[str], as_sql: Callable[[str], str] = str) -> str:
    """The spec's texts as SQL in brackets. A line break before the last sets them apart from any SQL of ours."""
    texts = list(parts)
    listed = ", ".join(map(as_sql, texts))
    if not any(isinstance(text, Filled) for text in texts):
        return f"({listed}\n)" if "--" in listed else f"({listed})"
    swap(f"({listed}\n)", f"({', '.join(as_sql(shown(text)) for text in texts)}\n)")
    return f"({listed}\n)"


def in_sql(sql: str) -> str:
    swaps = _run().swaps
    for piece in sorted(swaps, key=len, reverse=True):
        sql = sql.replace(piece, swaps[piece])
    return sql


def in_log(text: str) -> str:
    """For a statement as it ran, where a value may be escaped, or be part of a longer path."""
    run, text = _run(), _without_passwords(in_sql(text))
    names = {value: name for name, value in run.secrets.items() if value.strip() and value.casefold() not in run.public}
    if not names:
        return text
    parts = {part: name for value, name in names.items() for part in _WORD.findall(value.casefold())}
    parts = {part: name for part, name in parts.items() if part not in run.public}

    def hide(match: re.Match[str]) -> str:
        word = match[0].casefold()
        holders = (name for part, name in parts.items() if part == word or (len(part) > 2 and part in word))
        name = names.get(match[0]) or (None if match["shown"] else next(holders, None))
        return f"${{{name}}}" if name else match[0]

    whole = "|".join(rf"{re.escape(value)}(?![^\W_])" for value in sorted(names, key=len, reverse=True))
    return re.sub(rf"(?P<shown>\$\{{\w+\}})|{whole}|{_WORD.pattern}", hide, text)


def in_error(message: str) -> str:
    """For a message that is not ours."""
    run, message = _run(), _without_passwords(message)
    if not run.secrets:
        return message

    def hide(piece: re.Match[str]) -> str:
        quote, text = piece[1] or "", piece[2] if piece[1] else piece[0]
        unknown = [w for w in _WORD.findall(text.casefold()) if w not in run.public and not _TYPE_NAME.fullmatch(w)]
        names = (name for name, value in run.secrets.items() if any(_is_part(word, value) for word in unknown))
        if name := next(names, None):
            return f"{quote}${{{name}}}{quote}"
        if unknown and (quote or any(character.isdigit() for character in "".join(unknown))):
            return f"{quote}...{quote}"
        return piece[0]

    return _PIECE.sub(hide, message)


def _is_part(word: str, secret: str) -> bool:
    parts = _WORD.findall(secret.casefold())
    return any(word == part or (min(len(word), len(part)) > 2 and (word in part or part in word)) for part in parts)
