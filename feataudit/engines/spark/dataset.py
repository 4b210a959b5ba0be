"""A Spark session with our settings, and each source as a temporary view of it."""

import os
import re
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from feataudit.engines.base import Connection, Dataset, Field, Kind, Scores
from feataudit.engines.spark import distribute
from feataudit.engines.spark.guard import SparkGuard
from feataudit.engines.spark.overflow import detect_overflow
from feataudit.engines.spark.readers import choose_reader
from feataudit.engines.spark.scores import SparkScores
from feataudit.engines.spark.session import configured, job, plan_of, quietly, rows_of, start, translated
from feataudit.engines.typed_rows import BuildTypedRows
from feataudit.settings import Settings
from feataudit.sources.arrow import Meaning
from feataudit.sources.locations import Data, Location
from feataudit.sources.options import Request
from feataudit.sql.frame import Frame, Origin
from feataudit.sql.spark import SPARK
from feataudit.text.words import fold

_KINDS: dict[str, Kind] = {
    "float|double": "float",
    r"(tiny|small|big)?int|decimal\(.*": "integer",
    "boolean": "boolean",
    r"string.*|(var)?char\(.*|void": "text",
    "date|timestamp.*": "date",
}


def classify(sql_type: str) -> tuple[Kind, Callable[[str], str]]:
    if re.match("interval (day|hour|minute|second)", sql_type):
        return "float", "CAST(CAST(CAST({} AS INTERVAL SECOND) AS DECIMAL(38, 6)) AS DOUBLE)".format
    kind: Kind = next((kind for pattern, kind in _KINDS.items() if re.fullmatch(pattern, sql_type)), "other")
    # Narrow integers would wrap around in a derived column.
    wider = "BIGINT" if sql_type.endswith("int") else "STRING" if kind == "text" else None
    return kind, f"CAST({{}} AS {wider})".format if wider else str


class SparkDataset(Dataset):
    dialect = SPARK
    hides_overflow = True

    @translated()
    def __init__(self, request: Request, settings: Settings, spark: Any, stack: ExitStack, guard: SparkGuard) -> None:
        super().__init__(request, settings)
        self.spark, self.stack, self.threads = spark, stack, settings.threads or os.cpu_count() or 1
        self.guard = guard
        self.reader = choose_reader(request, spark, stack, self.versions, guard)
        self.names, self.unnamed, self.semicolons = self.reader.names, self.reader.unnamed, self.reader.semicolons
        self.delimited, self.lines = self.reader.delimited, self.reader.lines

    @job("load")
    def load(self) -> list[Field]:
        table = self.reader.load().toDF(*self.names)
        self.relation = self._view(table)
        if self.reader.origin:
            names = ", ".join(map(SPARK.name, self.names))
            self.origin = Origin(f"(SELECT * FROM {self.reader.origin} AS _source({names}))")
        fields = []
        for name, sql_type in table.dtypes:
            kind, cast = classify(sql_type)
            sql = cast(SPARK.name(name))
            meaning = self.reader.meanings.get(fold(name), Meaning())
            fields.append(Field(name, kind, sql, narrow=sql_type == "float", meaning=meaning))
        return fields

    def _view(self, table: Any) -> str:
        name = f"feataudit_{uuid.uuid4().hex}"
        table.createTempView(name)
        self.stack.callback(quietly, self.spark.catalog.dropTempView, name)
        return name

    def query(self, sql: str) -> list[tuple[Any, ...]]:
        return rows_of(self.spark, sql)

    def overflows(self, sql: str) -> bool:
        return self.cache.call(self._detect_overflow, sql)

    def _detect_overflow(self, sql: str) -> bool:
        return detect_overflow(self.spark, sql)

    @translated()
    def kind_of(self, select: str) -> tuple[Kind, Callable[[str], str]]:
        return classify(plan_of(self.spark, select).dtypes[0][1])

    @job("keep")
    def keep(self, select: str) -> str:
        return self._view(plan_of(self.spark, select).localCheckpoint())

    def scores(self, frame: Frame, rows: int, ranked: bool) -> Scores:
        return SparkScores(self, frame, rows, ranked, self.spark)


@contextmanager
def connect(
    settings: Settings, locations: Sequence[Location], build_typed_rows: BuildTypedRows
) -> Iterator[Connection]:
    """`build_typed_rows` is unused, because a query on Spark reads no files."""
    frame = next((location.frame for location in locations if isinstance(location, Data)), None)
    spark = getattr(frame, "sparkSession", None) or start(settings.spark_master)
    distribute.ship_by_value()
    with ExitStack() as stack:
        with translated():
            stack.enter_context(configured(spark))
        yield partial(SparkDataset, settings=settings, spark=spark, stack=stack, guard=SparkGuard(spark))
