"""The Python API."""

import os
from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

from feataudit.errors import FeatauditError
from feataudit.history.schema import SCHEMA
from feataudit.reports import console, rows
from feataudit.results import Run, Status, as_columns
from feataudit.runner.outputs import Outputs
from feataudit.runner.run import run_specs
from feataudit.settings import Plugin, Settings, parse_bytes, parse_time
from feataudit.text.redaction import reveal_text

if TYPE_CHECKING:
    from pandas import DataFrame

SpecLike = str | os.PathLike[str] | Mapping[str, Any]


class Report:
    """What one audit found. The tables have the columns of those in results.duckdb."""

    def __init__(self, run: Run) -> None:
        self._run, self._audit = run, run.audits[0]

    @property
    def ok(self) -> bool:
        """True where `feataudit run` would exit with 0."""
        return self._run.exit_code == 0

    @property
    def status(self) -> Status:
        """The worst of the results."""
        return self._run.status

    @property
    def selected(self) -> list[str]:
        """The features that are not dropped, in the table's order."""
        if self._audit.selected_sql is None:
            raise FeatauditError(f"the advice is incomplete, because a check could not run.\n{_errors(self._run)}")
        return self._audit.selected

    @property
    def notices(self) -> list[str]:
        return list(map(reveal_text, self._audit.notices))

    @property
    def results(self) -> DataFrame:
        table, whole = self._table("results"), self._audit.whole_sql
        return table.assign(sql=table.sql.replace(whole)) if whole else table

    @property
    def features(self) -> DataFrame:
        return self._table("features")

    @property
    def correlations(self) -> DataFrame:
        return self._table("correlations")

    @property
    def recommended_drops(self) -> DataFrame:
        return self._table("recommended_drops")

    @property
    def segments(self) -> DataFrame:
        return self._table("segments")

    @property
    def coefficients(self) -> DataFrame:
        return self._table("coefficients")

    @property
    def comparisons(self) -> DataFrame:
        return self._table("comparisons")

    def _table(self, name: str) -> DataFrame:
        import pandas

        floats = {column: float for column, kind in SCHEMA[name].items() if kind == "DOUBLE"}
        columns = as_columns(name, getattr(self._audit, "unredacted_segments" if name == "segments" else name))
        if name == "results":
            columns["message"] = list(map(reveal_text, columns["message"]))
        for crowd in self._audit.crowds(name):
            shared = crowd.shared
            for column, cells in columns.items():
                cells += [shared[column]] * len(crowd) if column in shared else crowd.cells[column].tolist()
        if name == "correlations":
            labels = {key: segment.segment for key, segment in self._audit.get_unredacted_segments().items()}
            columns["segment"] = list(map(labels.get, zip(columns["segmentation"], columns["segment"], strict=True)))
        return pandas.DataFrame(columns).astype(floats)

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return f"<feataudit.Report {self._audit.name!r}: {rows.totals(self._run)}>"

    def __str__(self) -> str:
        return click.unstyle("\n".join([*console.audit_report(self._audit), *console.closing(self._run)]))

    def _repr_html_(self) -> str:
        from feataudit.reports import html

        return html.notebook(self._run)


def run(
    spec: SpecLike,
    data: Any = None,
    *,
    reference: Any = None,
    select: str | Sequence[str] = (),
    exclude: str | Sequence[str] = (),
    vars: Mapping[str, Any] | None = None,
    plugins: Plugin | Sequence[Plugin] = (),
    warn_error: bool = False,
    all_pairs: bool = False,
    now: date | str | None = None,
    target_path: str | os.PathLike[str] | None = None,
    store_failures: bool = False,
    threads: int | None = None,
    memory_limit: str | None = None,
    engine: Literal["duckdb", "spark"] | None = None,
    spark_master: str | None = None,
) -> Report:
    """Run one audit.

    `spec` is a YAML file's path, or a dict of the same shape. `data` stands in for the spec's source: a
    pandas, polars or Arrow table, or a Spark DataFrame, which also chooses that engine. `reference` stands in
    for the spec's reference in the same way. Files are written only if `target_path` is given.
    `plugins` are checks of your own: classes, .py files or modules' names.
    The other arguments are the options of `feataudit run`.

    A check that fails or errs makes `.ok` false. `FeatauditError` is raised when the audit cannot run at all.
    """
    outputs = None if target_path is None else Outputs(Path(target_path))
    if outputs:
        outputs.begin()
    require_spec(spec)
    if isinstance(reference, str | os.PathLike | Mapping):
        raise FeatauditError("`reference` is a table, as `data` is. Name a file under `reference:` in the spec.")
    on_spark = any(type(table).__module__.startswith("pyspark.") for table in (data, reference))
    settings = Settings(
        select=(select,) if isinstance(select, str) else tuple(select),
        exclude=(exclude,) if isinstance(exclude, str) else tuple(exclude),
        vars=vars or {},
        plugins=as_plugins(plugins),
        warn_error=warn_error,
        store_failures=store_failures,
        all_pairs=all_pairs,
        now=parse_time(now),
        charts=True,
        threads=threads,
        memory_limit=parse_bytes(memory_limit) if memory_limit else None,
        engine=engine or ("spark" if on_spark else "duckdb"),
        spark_master=spark_master,
    )
    return run_with(spec, data, settings, outputs, reference)


def run_with(
    spec: SpecLike, data: Any, settings: Settings, outputs: Outputs | None = None, reference: Any = None
) -> Report:
    done = run_specs(lambda: [spec if isinstance(spec, Mapping) else Path(spec)], settings, outputs, data, reference)
    if any(audit.row_count is None for audit in done.audits):
        raise FeatauditError(_errors(done))
    return Report(done)


def as_plugins(given: Plugin | Sequence[Plugin]) -> tuple[Plugin, ...]:
    return tuple(given) if isinstance(given, Sequence) and not isinstance(given, str) else (given,)


def require_spec(spec: object) -> None:
    if not isinstance(spec, str | os.PathLike | Mapping):
        raise FeatauditError(
            f"the spec is a YAML file's path or a dict, not a {type(spec).__name__}. A table comes second, as in "
            'feataudit.run({"checks": ["redundancy"]}, table).'
        )


def _errors(done: Run) -> str:
    results = (result for audit in done.audits for result in audit.results)
    return "\n".join(reveal_text(result.message) for result in results if result.status == "error")
