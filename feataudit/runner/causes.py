"""Gathers the findings that share a cause: those on one column, a family of pairs, or many that are alike."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import get_args

from feataudit.results import OPEN, WORST_FIRST, AuditResult, Cause, Concern, Crowd, Result
from feataudit.runner import families
from feataudit.runner.acceptance import Acceptance
from feataudit.runner.audit import Auditor
from feataudit.sql.duckdb import DUCKDB
from feataudit.text.redaction import get_marked, redact_text
from feataudit.text.words import count, listing

_MANY, _SELECTORS = 3, 10


def causes(auditor: Auditor, audit: AuditResult) -> list[Cause]:
    findings = [result for result in audit.results if result.status in OPEN]
    found = _Gathering(auditor, findings, [crowd for crowd in audit.more_results if crowd.like.status in OPEN]).causes()
    stored = {row.id for row in audit.failures}
    for cause in found:
        if ids := [finding.id for finding in cause.others if finding.id in stored]:
            query = f'SELECT id, "row" FROM latest_failures WHERE audit = {DUCKDB.text(audit.name)}'
            which = "" if ids[_SELECTORS:] else f" AND id IN ({DUCKDB.texts(ids)})"
            cause.remedy = "\n".join(filter(None, [cause.remedy, f"More rows: {query}{which}"]))
    return found


class _Gathering:
    """Each step takes its findings out of those that are left. None is put under a lead that is less bad."""

    def __init__(self, auditor: Auditor, findings: list[Result], crowds: list[Crowd[Result]]) -> None:
        self.auditor, self.findings, self.crowds = auditor, findings, crowds
        self.checks = {planned.check_id: planned.check for planned in auditor.spec.planned}
        self.acceptance = Acceptance(auditor, findings, {crowd.like.check_id for crowd in crowds})
        own = _grouped((f for f in findings if f.feature and not f.is_pair), lambda f: f.feature)
        self.columns = {name: sorted(group, key=self._lead_first) for name, group in own.items()}
        """The findings on each column."""

    def causes(self) -> list[Cause]:
        self.acceptance.add_required_selectors()
        self._follow_the_target()
        pairs, crowded = [f for f in self.findings if f.is_pair], []
        # The families that have unworded pairs are one problem, whatever explains them.
        for key, crowds in _grouped(self.crowds, lambda crowd: (crowd.like.check_id, crowd.like.status)).items():
            names = {name for crowd in crowds for side in ("feature", "other_feature") for name in crowd.cells[side]}
            alike = families.connected(f for f in pairs if (f.check_id, f.status) == key and self._is_repeat(f))
            own = {id(pair) for family in alike if not names.isdisjoint(families.members(family)) for pair in family}
            crowded.append(([pair for pair in pairs if id(pair) in own], crowds))
            pairs = [pair for pair in pairs if id(pair) not in own]
        pairs = [pair for pair in pairs if not self._follows_a_side(pair)]
        self._merge_dependent_columns()
        found = [self._family(*family) for family in crowded]
        found += [self._family(family, []) for family in families.connected(filter(self._is_repeat, pairs))]
        rest = [*(f for f in pairs if not self._is_repeat(f)), *(f for f in self.findings if not f.feature)]
        groups = [*(part for group in self.columns.values() for part in self._parted(group)), *([f] for f in rest)]
        return [*self._alike(list(map(self._build_cause, groups))), *found]

    def _build_cause(self, group: list[Result]) -> Cause:
        cause = Cause.led_by(group, self._concern(group[0]))
        cause.remedy = self.acceptance.extend_remedy(cause.remedy, group[0], group[1:])
        return cause

    def _merge_dependent_columns(self) -> None:
        """Columns whose failures can only be accepted together, such as two that are swapped, are one problem."""
        for name in list(self.columns):
            for finding in self.columns.get(name, ()):
                for other in self.acceptance.list_required_features(finding):
                    if other != name and other in self.columns:
                        self.columns[name] += self.columns.pop(other)

    def _parted(self, group: list[Result]) -> list[list[Result]]:
        """Only a leak or a break explains why a rule failed."""
        lead, *others = group
        if self._concern(lead) in ("leak", "break"):
            return [group]
        rules = [finding for finding in others if self._concern(finding) == "rule"]
        return [
            [lead, *(finding for finding in others if self._concern(finding) != "rule")],
            *([rule] for rule in rules),
        ]

    def _concern(self, finding: Result) -> Concern:
        if finding.state == "swapped":
            return "repeat"
        check = self.checks.get(finding.check_id)
        return check.concern if check else "break"  # the baseline's own check

    def _lead_first(self, finding: Result) -> tuple[bool, bool, int, bool]:
        """A column that broke may also make a check err. A finding with a `kind` says how it broke."""
        urgency = get_args(Concern).index(self._concern(finding))
        return finding.status == "warn", finding.status == "error", urgency, not finding.kind

    def _explains(self, column: str | None, finding: Result, concern: Concern) -> bool:
        """Whether the column's own trouble can have changed a link that it is a side of."""
        if column not in self.columns or self._concern(lead := self.columns[column][0]) != concern:
            return False
        if _is_above(finding, lead):
            return False
        if finding.state == "lost":
            return any(own.state == "lost" or own.kind == "missing" for own in self.columns[column])
        is_a_change_of_unit = lead.kind == "scale" and (lead.value_then or 0) * (lead.value_now or 0) >= 0
        return not is_a_change_of_unit

    def _follow_the_target(self) -> None:
        """Once the target has broken, so may every link to it. One link alone is more likely its feature's fault."""
        target = self.auditor.data.target.name if self.auditor.data.has_target else None
        following = []
        for name, group in self.columns.items():
            is_on_links = (f.check_id in self.checks and self.checks[f.check_id].needs_target for f in group)
            may_follow = name != target and self._concern(group[0]) != "leak" and all(is_on_links)
            if may_follow and self._explains(target, group[0], "break"):
                following.append(name)
        for name in following if following[1:] else ():
            self.columns[target] += self.columns.pop(name)

    def _follows_a_side(self, pair: Result) -> bool:
        """A leak explains its pairs. So does a column that broke, but not a pair with a feature that is new."""
        if self._concern(pair) != "repeat":
            return False
        sides, baseline = (pair.feature, pair.other_feature), self.auditor.baseline
        were_known = baseline is not None and all(baseline.feature(side or "") for side in sides)
        for side in sides:
            if self._explains(side, pair, "leak") or (were_known and self._explains(side, pair, "break")):
                self.columns[side].append(pair)
                return True
        return False

    def _is_repeat(self, pair: Result) -> bool:
        return self._concern(pair) == "repeat" and pair.state != "lost"

    def _family(self, pairs: list[Result], crowds: list[Crowd[Result]]) -> Cause:
        pairs.sort(key=lambda pair: WORST_FIRST.index(pair.status))
        cause = families.cause_of(pairs, crowds, self.findings, self.crowds, self.auditor)
        for name in cause.family:
            lead = self.columns[name][0] if name in self.columns else None
            if lead and self._concern(lead) == "repeat" and not _is_above(lead, pairs[0]):  # its VIF, or a swap
                following = self.columns.pop(name)
                cause.findings += following
                cause.others += following
        # The command for three or more features selects every pair already.
        unselected = [finding for finding in cause.findings[1:] if not finding.is_pair or len(cause.family) == 2]
        cause.remedy = self.acceptance.extend_remedy(cause.remedy, pairs[0], unselected)
        return cause

    def _alike(self, found: list[Cause]) -> Iterator[Cause]:
        """One for errors of one message, and one for many findings of one check and kind."""

        def likeness(cause: Cause) -> Hashable:
            lead = cause.findings[0]
            if lead.status == "error":
                return get_marked(lead.message)
            is_measured = lead.value_now is not None  # An absent column is also `missing`, but has no null rate.
            return lead.check_id, lead.kind, lead.state, cause.status, is_measured

        for group in _grouped(found, likeness).values():
            if len(group) < (2 if group[0].findings[0].status == "error" else _MANY):
                yield from group
            else:
                yield self._as_one(group)

    def _as_one(self, group: list[Cause]) -> Cause:
        first, *_ = leads = [cause.findings[0] for cause in group]
        findings = [*leads, *(finding for cause in group for finding in cause.others)]
        are_columns = all(lead.feature and not lead.is_pair for lead in leads)
        names = [lead.feature if are_columns and lead.feature else lead.id for lead in leads]
        title = count(len(leads), "check")
        if all(lead.check_id == first.check_id for lead in leads):
            title = f"{first.check_id}: {count(len(leads), 'column' if are_columns else 'finding')}"
        whose = "Each" if all(lead.message == first.message for lead in leads) else names[0]
        remedy = group[0].remedy
        if remedy and any(cause.remedy != remedy for cause in group):
            accept_all = self.acceptance.describe_command(leads, findings[len(leads) :])
            remedy = "\n".join([f"For {names[0]} alone: {remedy}", *accept_all])
        message = redact_text(f"{whose}: {get_marked(first.message)}\nAll: {listing(names)}")
        return Cause(findings, group[0].concern, title, message, remedy, findings)


def _is_above(finding: Result, lead: Result) -> bool:
    """A warning explains no failure, whose remedy it would hide."""
    return lead.status == "warn" and finding.status != "warn"


def _grouped[T](items: Iterable[T], key: Callable[[T], Hashable]) -> dict[Hashable, list[T]]:
    groups: dict[Hashable, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups
