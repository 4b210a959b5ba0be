"""The formats of data files, and the names of their columns."""

from collections.abc import Collection, Mapping
from pathlib import Path

from feataudit import limits
from feataudit.errors import FeatauditError, Misread
from feataudit.text.words import fold, quote_cell, quoted

_FORMATS = {
    **dict.fromkeys([".parquet", ".pq", ".pqt", ".parq"], "parquet"),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "json"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], "workbook"),
    **dict.fromkeys([".csv", ".tsv", ".tab", ".txt"], "delimited"),
}
NULL_PARTITIONS = ("__HIVE_DEFAULT_PARTITION__", "NULL")


def format_of(path: str) -> str | None:
    return _FORMATS.get(Path(path.lower().removesuffix(".gz")).suffix)


def one_format(paths: Collection[str], label: str, default_format: str = "delimited") -> str:
    formats = {format_of(path) or default_format for path in paths}
    if len(formats) > 1:
        raise FeatauditError(f"{label} mixes {' and '.join(sorted(formats))} files. Use a narrower glob.")
    if next(iter(paths)).lower().endswith((".duckdb", ".db", ".ddb", ".sqlite", ".sqlite3")):
        raise a_database(label)
    return formats.pop()


def a_database(label: str) -> FeatauditError:
    return FeatauditError(
        f"{label} is a database. Write source: {{database: ..., table: ...}}; for init, give --table."
    )


def build_type_conflict_error(column: str, labels_by_type: Mapping[str, str], consequence: str) -> FeatauditError:
    """Return the error for a `column` whose type differs between files. `labels_by_type` has one file for each."""
    types = " and ".join(f"{type_name} in {label}" for type_name, label in labels_by_type.items())
    return FeatauditError(f"column {quoted(column)} is {types}, and {consequence}. Write every file with one type.")


def column_names(header: list[str], label: str, is_a_line: bool = False) -> list[str]:
    """Trimmed names, `column_N` for a blank one, and no two that differ only in case."""
    if len(header) > limits.COLUMNS:
        raise FeatauditError(f"{label} has {len(header):,} columns; the limit is {limits.COLUMNS:,}. Split the table.")
    names = [name.strip() or f"column_{index}" for index, name in enumerate(header, 1)]
    seen: dict[str, int] = {}
    for index, name in enumerate(names):
        if (first := seen.setdefault(fold(name), index)) != index:
            quote = quote_cell if is_a_line else quoted  # The line may be a row of data.
            raise Misread(
                f"{label}: columns {first + 1} and {index + 1}, {quote(names[first])} and {quote(name)}, "
                "have the same name (letter case does not count). Rename one"
                + ("; or, if this is not the header, set `skip_rows` on the source." if is_a_line else ".")
            )
    return names
