"""The rows of the tables that a run stores."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal

from feataudit.text.redaction import redact_text

Status = Literal["pass", "warn", "fail", "error", "skipped"]
State = Literal["new", "accepted", "worsened", "borderline", "resolved", "lost", "removed", "renamed", "swapped"]
Decision = Literal["keep", "review", "drop", "ignored"]
Concern = Literal["leak", "break", "rule", "move", "repeat"]
"""What a check looks for, the most urgent first."""

OPEN: tuple[Status, ...] = ("error", "fail", "warn")
WORST_FIRST: tuple[Status, ...] = ("error", "fail", "warn", "pass", "skipped")


def worst(statuses: Iterable[Status]) -> Status:
    return min(set(statuses), key=WORST_FIRST.index, default="skipped")


def finding_id(check_id: str, names: Sequence[str]) -> str:
    return f"{check_id}({', '.join(names)})"


@dataclass(slots=True)
class Result:
    id: str
    check_type: str
    feature: str | None = None
    other_feature: str | None = None
    status: Status = "error"
    state: State | None = None
    observed: float | None = None
    expected: str | None = None
    p_value: float | None = None
    n: int | None = None
    message: str = ""
    sql: str | None = None
    remedy: str | None = None
    check_id: str = ""
    line: int | None = None
    seconds: float = 0.0
    segmentation: str | None = None
    kind: str | None = None
    value_then: float | None = None
    value_now: float | None = None
    check_file: str | None = None
    """The file of `line`, where that is one that the spec extends."""

    def __post_init__(self) -> None:
        self.message = redact_text(self.message)

    @property
    def is_pair(self) -> bool:
        """Whether it is about two features alike. A check on one column may also name what it set that against."""
        return bool(self.other_feature and (self.state or self.kind))


@dataclass(slots=True)
class Correlation:
    kind: str
    feature: str
    other_feature: str
    segment: str | None
    method: str
    r: float | None
    n: int
    p_value: float | None
    p_adjusted: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    segmentation: str | None = None
    signed: bool = True
    undefined_reason: str | None = None


@dataclass(slots=True)
class Feature:
    feature: str
    type: str
    missing: int
    r: float | None
    strength: str | None
    vif: float | None
    decision: Decision
    reason: str
    shape: float | None = None
    curved: bool | None = None
    auc: float | None = None
    gain: float | None = None


@dataclass(slots=True)
class Drop:
    feature: str
    reason: str
    kept_feature: str | None
    r: float | None
    message: str
    why: str
    """The reason in `message`, by itself."""


@dataclass(slots=True)
class Segment:
    segmentation: str
    segment: str
    n: int
    target_mean: float | None


@dataclass(slots=True)
class Coefficient:
    feature: str
    estimate: float
    std_error: float | None
    p_value: float | None


@dataclass(slots=True)
class Comparison:
    feature: str
    against: str
    rows_then: int
    missing_then: float
    missing_now: float
    distance: float | None
    psi: float | None
    p_value: float | None


@dataclass(slots=True)
class FailingRow:
    id: str
    row: str


TABLES: dict[str, type] = {
    "results": Result,
    "correlations": Correlation,
    "features": Feature,
    "recommended_drops": Drop,
    "segments": Segment,
    "coefficients": Coefficient,
    "comparisons": Comparison,
    "failures": FailingRow,
}
"""The attributes of an `AuditResult` that are tables, with their row types."""


def as_columns(table: str, rows: Sequence[Any]) -> dict[str, list[Any]]:
    """The rows of one of `TABLES`, as a list of cells for each column."""
    return {column.name: [getattr(row, column.name) for row in rows] for column in fields(TABLES[table])}
