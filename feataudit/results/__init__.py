"""What a run found. Reports read these records and nothing else."""

from feataudit.results.crowd import Crowd
from feataudit.results.past import PastRun, Previous
from feataudit.results.rows import (
    OPEN,
    TABLES,
    WORST_FIRST,
    Coefficient,
    Comparison,
    Concern,
    Correlation,
    Decision,
    Drop,
    FailingRow,
    Feature,
    Result,
    Segment,
    State,
    Status,
    as_columns,
    finding_id,
    worst,
)
from feataudit.results.run import NO_FILE, AuditResult, Cause, Run

__all__ = [
    "NO_FILE",
    "OPEN",
    "TABLES",
    "WORST_FIRST",
    "AuditResult",
    "Cause",
    "Coefficient",
    "Comparison",
    "Concern",
    "Correlation",
    "Crowd",
    "Decision",
    "Drop",
    "FailingRow",
    "Feature",
    "PastRun",
    "Previous",
    "Result",
    "Run",
    "Segment",
    "State",
    "Status",
    "as_columns",
    "finding_id",
    "worst",
]
