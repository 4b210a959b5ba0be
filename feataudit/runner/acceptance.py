"""Makes each printed `feataudit baseline` command select all of the problem that it is printed under."""

from collections import Counter
from collections.abc import Sequence

from feataudit.baseline.commands import Commands
from feataudit.baseline.entries import KnownProfile
from feataudit.results import Result
from feataudit.runner.audit import Auditor
from feataudit.runner.dependencies import Dependencies
from feataudit.text import patterns
from feataudit.text.words import listing

Selector = tuple[str, Sequence[str]]
_MIN_FINDINGS_FOR_WILDCARD = 21
"""A wildcard also accepts a finding that arises before the command is run, so fewer are selected by their ids."""
_LISTED_IDS = 3


class Acceptance:
    """The commands for the open `results` of one audit. `crowded_checks` have more findings than `results` holds."""

    def __init__(self, auditor: Auditor, results: Sequence[Result], crowded_checks: set[str]) -> None:
        self._acceptable = auditor.acceptable
        self._commands = Commands(auditor.spec.file, auditor.settings)
        self._dependencies = Dependencies(auditor.acceptable.values())
        self._results = results
        self._crowded_checks = crowded_checks
        self._count_by_prefix = Counter(result.id.partition("(")[0] for result in results)

    def add_required_selectors(self) -> None:
        """Extend the command of each result that cannot be accepted without others."""
        for result in self._results:
            item = self._acceptable.get(result.id)
            if item and result.remedy and (required := self._dependencies.list_required(item)):
                result.remedy = self._commands.add_selectors(result.remedy, ((other.id, ()) for other in required))

    def list_required_features(self, result: Result) -> list[str]:
        """Return the features of the failures that are accepted together with `result`."""
        item = self._acceptable.get(result.id)
        required = self._dependencies.list_required(item) if item else []
        return [name for other in required for name in other.finding.features]

    def extend_remedy(self, remedy: str | None, lead: Result, others: Sequence[Result]) -> str | None:
        """Return `remedy`, whose command accepts `lead`, extended to accept `others` and to name what it cannot."""
        if remedy is None or lead.id not in self._acceptable or not others:
            return remedy
        remedy = self._commands.add_selectors(remedy, self._list_selectors(self._drop_implied(others, [lead])))
        return "\n".join([remedy, *self._describe_remaining(others)])

    def describe_command(self, leads: Sequence[Result], others: Sequence[Result]) -> list[str]:
        """Return the lines that say how to accept several problems at once, or none if they cannot be accepted."""
        if not all(lead.id in self._acceptable for lead in leads):
            return []
        command = self._commands.accept_each(self._list_selectors([*leads, *self._drop_implied(others, leads)]))
        return [f"To accept all {len(leads):,}: {command}", *self._describe_remaining(others)]

    def _drop_implied(self, others: Sequence[Result], leads: Sequence[Result]) -> list[Result]:
        """Return `others` without the findings on a stored profile that accepting one of `leads` replaces."""
        entries = (self._acceptable[lead.id].entry for lead in leads)
        replaced = {entry.key for entry in entries if isinstance(entry, KnownProfile) and not entry.differs}
        kept = []
        for result in others:
            item = self._acceptable.get(result.id)
            if item and (item.planned.check.outranks or item.entry.key not in replaced):
                kept.append(result)
        return kept

    def _list_selectors(self, results: Sequence[Result]) -> list[Selector]:
        """A wildcard stands for the findings of a table check where `results` has every one of them."""
        items = [self._acceptable[result.id] for result in results]
        counts = Counter(item.planned.id for item in items)
        selectors = list[Selector]()
        for item in items:
            check_id = item.planned.id
            is_complete = counts[check_id] == self._count_by_prefix[check_id] and check_id not in self._crowded_checks
            is_wildcard = is_complete and counts[check_id] >= _MIN_FINDINGS_FOR_WILDCARD
            selectors.append((check_id, (patterns.ANY,)) if is_wildcard else (item.id, ()))
        return list(dict.fromkeys(selectors))

    def _describe_remaining(self, results: Sequence[Result]) -> list[str]:
        remaining = [result.id for result in results if result.id not in self._acceptable and result.status != "warn"]
        return [f"That command leaves {listing(remaining, _LISTED_IDS)}."] if remaining else []
