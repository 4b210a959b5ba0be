"""One run, and its audits."""

import uuid
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, get_args

from feataudit.results.charts import Charts
from feataudit.results.crowd import Crowd
from feataudit.results.past import PastRun, Previous
from feataudit.results.rows import (
    OPEN,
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
    Status,
    worst,
)

NO_FILE = "the spec"
"""The `file` of a spec given as a dict."""


@dataclass
class Cause:
    """Findings that do not pass for one reason. Reports call it a problem."""

    findings: list[Result]
    """First the one that says most of the reason."""
    concern: Concern
    title: str
    message: str
    remedy: str | None
    others: list[Result]
    """The findings that the title and the message do not spell out."""
    family: list[str] = field(default_factory=list)
    """The features that repeat each other."""
    unworded: int = 0
    """Its further findings, which are in crowds."""

    @classmethod
    def led_by(cls, findings: list[Result], concern: Concern = "rule") -> Cause:
        lead, *others = findings
        return cls(
            findings,
            concern,
            lead.id,
            lead.message,
            lead.remedy,
            sorted(others, key=lambda r: WORST_FIRST.index(r.status)),
        )

    @cached_property
    def status(self) -> Status:
        return worst(result.status for result in self.findings)

    @property
    def urgency(self) -> tuple[int, int]:
        return WORST_FIRST.index(self.status), get_args(Concern).index(self.concern)


@dataclass
class AuditResult:
    name: str
    file: str
    description: str | None = None
    source: str | None = None
    target: str | None = None
    positive: str | None = None
    method: str | None = None
    row_count: int | None = None
    spec_sha256: str | None = None
    baseline_sha256: str | None = None
    data_fingerprint: str | None = None
    seconds: float = 0.0
    partial: bool = False
    """Whether some of its checks were not run."""
    past: list[PastRun] = field(default_factory=list)
    """Its last stored runs, oldest first, and this one last. Empty for its first."""
    previous: Previous | None = None
    notices: list[str] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)
    causes: list[Cause] = field(default_factory=list)
    """Of the checks' results. An error outside any check has none."""
    groups: set[str] = field(default_factory=set)
    """The `check_id` of each check that stands under a glob or a list of columns."""
    correlations: list[Correlation] = field(default_factory=list)
    features: list[Feature] = field(default_factory=list)
    recommended_drops: list[Drop] = field(default_factory=list)
    segments: list[Segment] = field(default_factory=list)
    unredacted_segments: list[Segment] = field(default_factory=list)
    """For the console and the Python API: each of `segments`, with the label and the mean that files must not hold."""
    coefficients: list[Coefficient] = field(default_factory=list)
    comparisons: list[Comparison] = field(default_factory=list)
    failures: list[FailingRow] = field(default_factory=list)
    more_results: list[Crowd[Result]] = field(default_factory=list)
    """Pairs. Beside each crowd, `results` has some of the same check and state."""
    more_correlations: list[Crowd[Correlation]] = field(default_factory=list)
    queries: list[tuple[str, str]] = field(default_factory=list)
    """Each result's id and query, on any engine."""
    compiled_sql: str | None = None
    selected_sql: str | None = None
    """None where the advice could not be completed."""
    whole_sql: dict[str, str] = field(default_factory=dict)
    """For the Python API alone: each result's `sql` that hides a value from the environment, with that value in it."""
    charts: Charts = field(default_factory=Charts)

    @property
    def status(self) -> Status:
        return worst(result.status for result in self.results)

    @property
    def selected(self) -> list[str]:
        return [feature.feature for feature in self.features if feature.decision != "drop"]

    def by_check(self) -> dict[str, list[Result]]:
        """Each check's results, worst first."""
        checks: dict[str, list[Result]] = {}
        for result in self.results:
            checks.setdefault(result.check_id, []).append(result)
        return {id: sorted(found, key=lambda r: WORST_FIRST.index(r.status)) for id, found in checks.items()}

    def crowds(self, table: str) -> list[Crowd[Any]]:
        """The rest of one of `TABLES`."""
        return getattr(self, f"more_{table}", [])

    def crowds_of(self, check_id: str | None) -> list[Crowd[Result]]:
        return [crowd for crowd in self.more_results if crowd.like.check_id == check_id]

    def target_links(self) -> dict[str, Correlation]:
        return {c.feature: c for c in self.correlations if c.kind == "target" and c.segment is None}

    def ranked(self) -> list[Feature]:
        """The audited features, closest to the target first."""
        audited = (feature for feature in self.features if feature.decision != "ignored")
        return sorted(audited, key=lambda f: (f.r is None, -abs(f.r or 0), f.feature))

    def drops(self) -> dict[str, Drop]:
        return {drop.feature: drop for drop in self.recommended_drops}

    def by_decision(self) -> dict[str, list[Feature]]:
        """The decisions that any feature has, each with its features closest to the target first."""
        features = [*self.ranked(), *(feature for feature in self.features if feature.decision == "ignored")]
        groups = {decision: [f for f in features if f.decision == decision] for decision in get_args(Decision)}
        return {decision: group for decision, group in groups.items() if group}

    def drops_by_kept(self) -> list[tuple[str | None, list[Drop]]]:
        """First those that no feature stands in for, and then the largest groups."""
        groups: dict[str | None, list[Drop]] = {}
        for drop in self.recommended_drops:
            groups.setdefault(drop.kept_feature, []).append(drop)
        return sorted(groups.items(), key=lambda group: (group[0] is not None, -len(group[1])))

    def get_unredacted_segments(self) -> dict[tuple[str, str], Segment]:
        """Return `unredacted_segments` by the segmentation and the label that files have."""
        keys = ((segment.segmentation, segment.segment) for segment in self.segments)
        return dict(zip(keys, self.unredacted_segments, strict=True))

    def segmentations(self) -> dict[str, list[Segment]]:
        groups: dict[str, list[Segment]] = {}
        for segment in self.segments:
            groups.setdefault(segment.segmentation, []).append(segment)
        return groups


@dataclass
class Run:
    audits: list[AuditResult] = field(default_factory=list)
    run_id: str = field(default_factory=lambda: str(uuid.uuid4()))
    started_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    git_commit: str | None = None
    audits_left_out: list[str] = field(default_factory=list)
    """By `--select` and `--exclude`."""
    red_in_full: dict[str, int] = field(default_factory=dict)
    """Of the audits that did not run whole, those whose last full run was red, with its number."""

    @property
    def partial(self) -> bool:
        return bool(self.audits_left_out) or any(audit.partial for audit in self.audits)

    @property
    def totals(self) -> Counter[Status]:
        found = Counter(result.status for audit in self.audits for result in audit.results)
        for crowd in (crowd for audit in self.audits for crowd in audit.more_results):
            found[crowd.like.status] += len(crowd)
        return found

    @property
    def status(self) -> Status:
        return worst(self.totals)

    def problems(self) -> list[tuple[AuditResult, Cause]]:
        """Every result that does not pass is in one. The most urgent come first, whatever their audit."""
        found = []
        for audit in self.audits:
            known = {id(result) for cause in audit.causes for result in cause.findings}
            strays = (result for result in audit.results if result.status in OPEN and id(result) not in known)
            found += [(audit, cause) for cause in (*audit.causes, *(Cause.led_by([result]) for result in strays))]
        return sorted(found, key=lambda problem: problem[1].urgency)

    @property
    def exit_code(self) -> int:
        return {"error": 2, "skipped": 2, "fail": 1}.get(self.status, 0)
