"""Expressions over a table's typed columns, and the SELECTs that compute them: the run's own, and those it shows."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from feataudit.sql.dialect import Dialect

STAND_IN = "source_rows"


class Definition(NamedTuple):
    """How a named column is computed."""

    name: str
    sql: str
    """Over one field of the source; for a derived column, over the columns before it."""
    field: str | None = None
    step: int = 0
    """A derived column's place in line, from 1."""
    windowed: bool = False


class Term(NamedTuple):
    """An SQL expression, with the definitions of the columns in it."""

    sql: str
    needs: tuple[Definition, ...] = ()
    zoned: bool = False
    """Whether its value may depend on the session's time zone."""

    @classmethod
    def over(cls, sql: str, *terms: Term, zoned: bool = False) -> Term:
        """An expression built from the SQL of `terms`."""
        needs = tuple(dict.fromkeys(need for term in terms for need in term.needs))
        return cls(sql, needs, zoned or any(term.zoned for term in terms))


def all_of(*conditions: Term | None) -> Term:
    given = [condition for condition in conditions if condition]
    return Term.over(" AND ".join(f"({term.sql})" for term in given) or "TRUE", *given)


def is_present(term: Term) -> Term:
    return Term.over(f"{term.sql} IS NOT NULL", term)


@dataclass(frozen=True, eq=False)
class Origin:
    """How a query from outside the run reads a source."""

    sql: str | None = None
    """A self-contained relation. None where no query can read the source."""
    zoned: bool = False

    def with_fields(self, relation: str, fields: Collection[str]) -> str:
        """`relation` holds the source's rows. In the result, these fields are as the engine has them."""
        return relation


@dataclass(frozen=True)
class Frame:
    """Some of a source's rows."""

    dialect: Dialect
    relation: str
    origin: Origin
    source_filter: Term | None = None
    """Applies before derived columns are computed."""
    filters: tuple[Term, ...] = ()
    stand_in: str = STAND_IN
    """What a shown query calls the source, if its origin has no SQL."""

    def where(self, condition: Term | None) -> Frame:
        return self if condition is None else replace(self, filters=(*self.filters, condition))

    def select(self, **terms: Term) -> str:
        return self.select_as(terms.items())

    def scan(self, terms: Sequence[Term]) -> str:
        """Columns c0, c1, ... in the source's order."""
        return self.select_as([(f"c{i}", term) for i, term in enumerate(terms)], in_order=self.dialect.keeps_order)

    def hash_of(self, terms: Sequence[Term]) -> Term:
        return Term.over(self.dialect.row_hash([term.sql for term in terms]), *terms)

    def inputs(self, terms: Iterable[Term]) -> Term:
        """All that selecting these terms rests on, as one term with no SQL."""
        return Term.over("", *terms, *self.filters, *filter(None, [self.source_filter]))

    def select_as(self, terms: Iterable[tuple[str, Term]], in_order: bool = False) -> str:
        """A chain of CTEs: type the fields, apply the source's filter, add each derived column, and select."""
        name, named = self.dialect.name, list(terms)
        needs = self.inputs(term for _, term in named).needs
        typed = [(need.sql, name(need.name)) for need in needs if not need.step]
        derived = sorted((need for need in needs if need.step), key=lambda need: need.step)
        numbered = in_order and any(need.windowed for need in derived)  # a window reorders rows

        steps: list[_Step] = []
        if derived or any(sql != alias for sql, alias in typed):
            steps.append(_Step(_items(typed)))
        if self.source_filter:
            steps.append(_Step("*", f" WHERE {self.source_filter.sql}"))
        if numbered:
            steps.append(_Step("*, row_number() OVER () AS _position"))
        steps += [_Step(f"*, {need.sql} AS {name(need.name)}") for need in derived]

        source, ctes = self.relation, []
        for number, step in enumerate(steps, 1):
            ctes.append(f"_step{number} AS (SELECT {step.items} FROM {source}{step.where})")
            source = f"_step{number}"
        sql = "WITH " + ",\n".join(ctes) + "\n" if ctes else ""
        sql += f"SELECT {_items((term.sql, name(alias)) for alias, term in named)} FROM {source}"
        if self.filters:
            sql += " WHERE " + " AND ".join(term.sql for term in self.filters)
        return f"{sql} ORDER BY _position" if numbered else sql


class _Step(NamedTuple):
    items: str
    where: str = ""


def _items(pairs: Iterable[tuple[str, str]]) -> str:
    return ", ".join(sql if sql == alias else f"{sql} AS {alias}" for sql, alias in pairs) or "1"


class Shown:
    """Builds the SELECTs of one query for people, on the source itself, and notes what it takes to run them."""

    def __init__(self) -> None:
        self.self_contained = True
        """False once a stand-in has taken a source's place."""
        self.zoned = False
        """Whether the session's time zone must be UTC."""

    def select(self, frame: Frame, /, **terms: Term) -> str:
        return self.select_as(frame, terms.items())

    def select_as(self, frame: Frame, terms: Iterable[tuple[str, Term]]) -> str:
        named, origin = list(terms), frame.origin
        inputs = frame.inputs(term for _, term in named)
        self.self_contained &= origin.sql is not None
        self.zoned |= origin.zoned or inputs.zoned
        fields = dict.fromkeys(need.field for need in inputs.needs if need.field)
        return replace(frame, relation=origin.with_fields(origin.sql or frame.stand_in, fields)).select_as(named)


ShownQuery = Callable[[Shown], str | None]
"""Called only for the results that are shown."""
