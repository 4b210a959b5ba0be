"""Which failures would stop being reported if another finding were accepted."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from feataudit.baseline.entries import Entry, Key, KnownFinding
from feataudit.checks.base import Finding, Planned


@dataclass(eq=False, slots=True)
class Acceptable:
    """A finding that has an entry in the baseline, with its result id and its check."""

    id: str
    planned: Planned
    finding: Finding

    @property
    def entry(self) -> Entry:
        assert self.finding.entry
        return self.finding.entry

    @property
    def is_open(self) -> bool:
        return self.finding.state not in ("accepted", "resolved")

    @property
    def is_column_failure(self) -> bool:
        """Whether it says that a column no longer matches its stored measurement."""
        return self.finding.status == "fail" and not isinstance(self.entry, KnownFinding)


class Dependencies:
    """Accepting a finding replaces its entry, which settles the failures that rest on that entry too."""

    def __init__(self, findings: Iterable[Acceptable]) -> None:
        self._by_key = defaultdict[Key, list[Acceptable]](list)
        for item in findings:
            if item.is_column_failure and item.planned.check.outranks:
                for key in (item.entry.key, *item.finding.depends_on):
                    self._by_key[key].append(item)

    def list_required(self, item: Acceptable) -> list[Acceptable]:
        """Return the failures that must be selected together with `item`, directly or through one another."""
        required = [item]
        for current in required:
            key = current.entry.key
            for other in self._by_key.get(key, ()):
                is_peer = current.planned.check.outranks and other.entry.key == key
                if not is_peer and other not in required:
                    required.append(other)
        return required[1:]
