"""Turns the checks' findings, and what they watch, into proposals for a baseline."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import get_args

from feataudit.baseline.entries import (
    FEATURES,
    NEAR_OF,
    PROFILES,
    TABLE,
    Baseline,
    Entry,
    KnownCount,
    KnownFeature,
    KnownFinding,
    folded,
)
from feataudit.baseline.update import Proposal, Today
from feataudit.checks import plugins
from feataudit.checks.base import Finding, Planned
from feataudit.checks.changes._counts import COUNT_NAMES, detect_hidden_duplicates, get_column_label
from feataudit.errors import FeatauditError
from feataudit.results import State, finding_id
from feataudit.runner.audit import Auditor, result_id
from feataudit.runner.dependencies import Acceptable, Dependencies
from feataudit.runner.partners import PartnerFilter
from feataudit.spec.choose import Chooser, labels
from feataudit.text.words import fold


@dataclass
class Proposer:
    auditor: Auditor
    chooser: Chooser
    refresh: bool
    everything: bool
    """Whether `--select` can name what is accepted already, or merely watched."""
    is_narrowed: bool
    """Whether `--select` was given for an existing baseline."""
    taken_again: dict[str, Finding] = field(default_factory=dict)
    left: dict[str, str] = field(default_factory=dict)
    accepted_renames: set[str] = field(default_factory=set)
    """The old names of the columns whose rename is chosen."""

    @property
    def _baseline(self) -> Baseline:
        assert self.auditor.baseline
        return self.auditor.baseline

    def today(self, checks: Sequence[Planned]) -> Today:
        found = [item for planned in checks for item in self._findings(planned)]
        chosen = self._choose(found)
        self._know_other_selectors(checks)
        rejected = [item for item in found if item not in chosen and item.is_open]
        keeps_unaltered = not (self.refresh or self.auditor.data.reference)
        partners = PartnerFilter(self._baseline, chosen, rejected, keeps_unaltered)

        proposals = []
        for item in found:
            finding = item.finding
            if item in chosen and item.is_open and item.planned.check.sections:
                self.taken_again[item.id] = finding
            if item in chosen and finding.state == "renamed":
                self.accepted_renames.update(finding.features)
            also = list(map(partners.filter_change, finding.also))
            proposals.append(Proposal(partners.filter_entry(item.entry), finding.state, item in chosen, also))
        watched = [
            Proposal(partners.filter_entry(entry), chosen=is_chosen)
            for entry, is_chosen in self._choose_watched(checks, chosen, rejected)
        ]
        return self._summarize(proposals, watched)

    def _summarize(self, findings: list[Proposal], watched: list[Proposal]) -> Today:
        """Entries of a check that the file does not list are written only if one of them is chosen."""
        listed_ids = {check.id for check in self._baseline.listed_checks}

        def is_of_new_check(proposal: Proposal) -> bool:
            return isinstance(proposal.entry, KnownFinding) and proposal.entry.check not in listed_ids

        adds_checks = not self.is_narrowed or any(p.chosen and is_of_new_check(p) for p in (*findings, *watched))
        if not adds_checks:
            watched = [proposal for proposal in watched if not is_of_new_check(proposal)]
            findings = [proposal for proposal in findings if not is_of_new_check(proposal)]
        hides_duplicates = detect_hidden_duplicates(self.auditor.data, self._baseline)
        return Today(findings, watched, self.is_narrowed, adds_checks, hides_duplicates)

    def _findings(self, planned: Planned) -> Iterator[Acceptable]:
        with plugins.running(type(planned.check)):
            findings = list(planned.check.to_accept(self.auditor.context(planned)))
        for finding in findings:
            if finding.status == "error" and not finding.entry:
                raise FeatauditError(f"{self.auditor.spec.file}: {planned.id}: {finding.message} {finding.remedy}")
            if finding.entry and (self.everything or planned.check.sections or finding.state != "accepted"):
                yield Acceptable(result_id(planned, finding), planned, finding)

    def _choose(self, found: Sequence[Acceptable]) -> set[Acceptable]:
        """Return the selected findings, except those that cannot be settled without hiding another failure."""
        chosen = set(filter(self._is_selected, found))
        # A feature that is accepted as lost takes along the findings that cannot be measured without it.
        lost = [item for item in found if item.finding.state == "lost"]
        names = {item.entry.names[0] for item in lost if item in chosen and isinstance(item.entry, KnownFeature)}
        chosen.update(item for item in lost if isinstance(item.entry, KnownFinding) and names & set(item.entry.names))

        dependencies = Dependencies(found)
        for item in found:
            if item in chosen and item.is_open:
                unselected = [other for other in dependencies.list_required(item) if other not in chosen]
                if unselected:
                    self.left[item.id] = f"that would accept {unselected[0].id} too. Select both"
        chosen = {item for item in chosen if item.id not in self.left}

        # A finding may be resolved only for as long as one of its columns is broken or absent.
        failures = {
            name: item.id
            for item in found
            if self.is_narrowed and item not in chosen and item.is_column_failure
            for name in folded(item.finding.features)
        }
        for item in found:
            if item in chosen and item.finding.state == "resolved":
                for name in failures.keys() & folded(item.finding.features):
                    self.left[item.id] = f"it may be resolved only while {failures[name]} fails. Fix or accept that"
                    chosen.discard(item)
        return chosen

    def _is_selected(self, item: Acceptable) -> bool:
        planned, finding = item.planned, item.finding
        own_labels = [f"state:{finding.state}", *finding.features]
        if finding.state == "resolved" and self.chooser.select:
            # A wildcard such as `redundancy(*)` stands for open findings, and must not delete a reason.
            is_named = self.chooser.names_exactly(labels(self.auditor.spec, planned, [item.id]))
            return self._is_chosen(planned, own_labels) or is_named
        chosen = self._is_chosen(planned, [item.id, *own_labels])
        if not (chosen and planned.check.accepted_by_name) or self.refresh or finding.status == "pass":
            return chosen
        own = {
            fold(f"{audit}{label}")
            for label in (planned.id, planned.type, item.id)
            for audit in ("", f"{self.auditor.spec.name}.")
        }
        if self.chooser.select and self.chooser.wants(own):
            return True
        self.left[item.id] = f"only --refresh or --select {planned.type} accepts it, so that slow change adds up"
        return False

    def _choose_watched(
        self, checks: Sequence[Planned], chosen: set[Acceptable], rejected: Sequence[Acceptable]
    ) -> Iterator[tuple[Entry, bool]]:
        """Yield each watched entry, and whether a narrowed command is to write it."""
        watched = [(p, entry) for p in checks for entry in p.check.watched(self.auditor.context(p))]
        if not self.is_narrowed:
            yield from ((entry, False) for _, entry in watched)
            return
        baseline = self._baseline
        comparing = [planned for planned in self.auditor.spec.planned if planned.check.sections]
        # The counts and profiles that format 1 lacks are added together, since a partial set is an error.
        adds_profiles = not baseline.has_profiles and any(
            self._is_chosen(planned, ()) for planned in comparing if PROFILES in planned.check.sections
        )
        # Writing these would settle, or excuse as chance, a finding that was not chosen.
        rejected_keys = {item.entry.key for item in rejected}
        rejected_names = {name for item in rejected for name in folded(item.finding.features)}
        new_names = {e.key.names[0] for _, e in watched if isinstance(e, KnownFeature) and not baseline.feature(e.name)}
        accepted_names = {name for item in chosen if item.is_open for name in folded(item.finding.features)}

        named_columns = set[str]()
        is_named = []
        for planned, entry in watched:
            is_writable = self.everything or entry.key not in baseline.entries
            is_named.append(is_writable and self._is_named(planned, entry, comparing))
            if is_named[-1] and entry.key.section in (FEATURES, PROFILES):
                named_columns.update(entry.key.names)
        added_names = (new_names & (named_columns | accepted_names)) - rejected_names

        for (_, entry), is_chosen in zip(watched, is_named, strict=True):
            key = entry.key
            if key.section not in NEAR_OF and new_names.intersection(key.names):
                is_chosen = key.section == FEATURES and key.names[0] in added_names  # its profile follows
            elif key.section in (TABLE, PROFILES) and not baseline.has_profiles:
                is_chosen = adds_profiles
            yield entry, is_chosen and key not in rejected_keys

    def _is_named(self, planned: Planned, entry: Entry, comparing: Sequence[Planned]) -> bool:
        """Return whether `--select` names a watched entry: by a column, or by a check that compares with it."""
        names = list(entry.names)
        for other in comparing:
            is_its_column = not other.column or entry.key.names == (fold(other.column),)
            if entry.key.section not in other.check.sections or not is_its_column:
                continue
            names.append(other.id)
            if self.everything and not other.column and not isinstance(entry, KnownFinding):
                has_label = TABLE in other.check.sections and not isinstance(entry, KnownCount)
                names.append(finding_id(other.id, [get_column_label(entry.name) if has_label else entry.name]))
        return self._is_chosen(planned, names)

    def _know_other_selectors(self, checks: Sequence[Planned]) -> None:
        """One that names a finding which is not there today is no typo: another command may have settled it."""
        spec, states = self.auditor.spec, [f"state:{state}" for state in get_args(State)]
        columns = self.auditor.table.names.values()
        for planned in checks if self.chooser.select else ():
            names = [*columns, *map(get_column_label, columns), *COUNT_NAMES] if planned.check.sections else []
            self.chooser.wants(labels(spec, planned, [*states, *(finding_id(planned.id, [name]) for name in names)]))

    def _is_chosen(self, planned: Planned, extra: Sequence[str]) -> bool:
        return not self.chooser.select or self.chooser.wants(labels(self.auditor.spec, planned, extra))
