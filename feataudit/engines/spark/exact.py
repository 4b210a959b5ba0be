"""Columns as doubles, for the kernels. 64-bit integers and decimals may have more digits than those hold.

Ranks need only their order: where two values would become one double, each is replaced by its place among them.
Values are taken as distances from their median, so that a cluster keeps its digits.
"""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from feataudit.engines.spark.session import plan_of
from feataudit.sql.frame import Frame, Term
from feataudit.sql.spark import SPARK

_DIGITS = 15  # a double tells apart any two numbers of this many


class Doubles:
    def __init__(self, spark: Any, frame: Frame, ranked: bool) -> None:
        self.spark, self.frame, self.ranked = spark, frame, ranked
        self._seen: set[Term] = set()
        self._medians: dict[Term, Decimal] = {}
        self._places: dict[Term, Any] = {}

    def shift(self, term: Term) -> float:
        """What was subtracted from the term."""
        return float(self._medians.get(term, 0))

    def of(self, terms: Sequence[Term]) -> Any:
        table = plan_of(self.spark, self.frame.scan(terms))
        named = dict(zip(table.columns, terms, strict=True))
        exact = [field for field in table.schema if field.dataType.typeName() in ("long", "decimal")]
        scales = {field.name: getattr(field.dataType, "scale", 0) for field in exact}
        if new := {name: scale for name, scale in scales.items() if named[name] not in self._seen}:
            self._prepare(table, new, named)
        self._seen.update(terms)

        items = []
        for name, term in named.items():
            value = name
            if term in self._places:
                table, value = table.join(self._places[term].toDF(name, f"{name}_place"), name, "left"), f"{name}_place"
            elif term in self._medians:
                value = _distance(name, self._medians[term], scales[name])
            items.append(f"CAST({value} AS DOUBLE) {name}")
        return table.selectExpr(*items)

    def _prepare(self, table: Any, scales: dict[str, int], named: dict[str, Term]) -> None:
        largest = table.selectExpr(*(f"max(abs(CAST({name} AS DOUBLE)))" for name in scales)).first()
        sizes = {name: size or 0 for name, size in zip(scales, largest, strict=True)}
        if self.ranked:
            long = [name for name, size in sizes.items() if size * 10 ** scales[name] >= 10**_DIGITS]
            self._places |= {named[name]: _places(table, name) for name in _merged_as_doubles(table, long)}
        elif long := [name for name, size in sizes.items() if size * 10 ** scales[name] >= 10**9]:
            middles = table.selectExpr(*(f"percentile_approx(CAST({n} AS DOUBLE), 0.5, 100)" for n in long)).first()
            exact = (
                f"min({n}) FILTER (WHERE CAST({n} AS DOUBLE) >= {m!r}D)" for n, m in zip(long, middles, strict=True)
            )
            medians = table.selectExpr(*exact).first()
            self._medians |= {named[name]: Decimal(median) for name, median in zip(long, medians, strict=True)}


def _merged_as_doubles(table: Any, names: list[str]) -> list[str]:
    if not names:
        return []
    both = [f"struct(CAST({name} AS DOUBLE) AS rough, CAST({name} AS STRING) AS exact)" for name in names]
    cells = table.selectExpr(SPARK.stack(both)).select("k", "v.*").distinct()
    shared = cells.groupBy("k", "rough").count().where("count > 1")
    return [names[k] for (k,) in shared.select("k").distinct().collect()]


def _places(table: Any, name: str) -> Any:
    """Each different value, and a number that rises with it."""
    in_order = table.select(name).distinct().orderBy(name)
    return in_order.selectExpr(name, "monotonically_increasing_id()").localCheckpoint()


def _distance(name: str, median: Decimal, scale: int) -> str:
    # Spark rounds a difference that could need 39 digits to six decimals or more, and gives NULL for an overflow.
    exact = f"DECIMAL({38 if scale <= 6 else max(37, scale)}, {scale})"
    near = f"CAST(TRY_CAST({name} AS {exact}) - TRY_CAST('{median:f}' AS {exact}) AS DOUBLE)"
    return f"coalesce({near}, CAST({name} AS DOUBLE) - ({float(median)!r}D))"
