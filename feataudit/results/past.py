"""What earlier runs found."""

from dataclasses import dataclass, field
from datetime import datetime

from feataudit.results.rows import Decision, Status


@dataclass
class PastRun:
    """One audit in one stored run."""

    number: int
    run_id: str
    started_at: datetime
    status: Status
    row_count: int | None
    """None where the audit could not run."""
    git_commit: str | None
    target: str | None
    positive: str | None
    method: str | None
    spec_sha256: str | None
    data_fingerprint: str | None
    baseline_sha256: str | None
    partial: bool | None
    r: dict[str, float | None] = field(default_factory=dict)
    verdicts: dict[str, Status] = field(default_factory=dict)
    """By `check_id`."""

    @property
    def is_of_format_1(self) -> bool:
        """That stored no `positive`, `baseline_sha256` or `partial`."""
        return self.partial is None

    @property
    def inputs(self) -> tuple[str | None, ...]:
        return self.spec_sha256, self.baseline_sha256, self.data_fingerprint

    @property
    def question(self) -> tuple[str | None, ...]:
        """Only runs of one question have r that can be compared."""
        return self.target, self.positive, self.method


@dataclass
class Previous:
    """The run that an audit is compared with, in more detail."""

    run: PastRun
    types: dict[str, str]
    decisions: dict[str, Decision]
    findings: dict[str, tuple[str, Status]]
    """Those that did not pass, by id, each with its `check_id`."""
