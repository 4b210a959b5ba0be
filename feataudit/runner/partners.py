"""Which correlations a profile stores when it is measured again while other columns still fail."""

from collections.abc import Collection, Iterable

from feataudit.baseline.entries import Baseline, Entry, KnownFeature, KnownProfile, Relink, replace_partners
from feataudit.runner.dependencies import Acceptable
from feataudit.text.words import fold


class PartnerFilter:
    """Keeps the effects of the `rejected` failures out of the entries that the `chosen` findings write.

    With `keeps_unaltered`, a column whose anomaly left its correlations as they were, as a change of unit does, keeps
    the stored ones. They then still match the overrides that another branch adds.
    """

    def __init__(
        self, baseline: Baseline, chosen: Collection[Acceptable], rejected: Iterable[Acceptable], keeps_unaltered: bool
    ) -> None:
        self._baseline = baseline
        self._corrupt = _get_altered_names(rejected)
        self._altered = _get_altered_names(chosen)
        diagnosed = (item for item in chosen if keeps_unaltered and item.is_open and item.planned.check.outranks)
        self._unaltered_keys = {item.entry.key for item in diagnosed if not item.finding.alters_links}

    def filter_entry(self, entry: Entry) -> Entry:
        if not isinstance(entry, KnownProfile) or not (self._corrupt or entry.key in self._unaltered_keys):
            return entry
        stored = self._baseline.profile(entry.name)
        if stored and entry.key in self._unaltered_keys:
            return replace_partners(entry, stored.partners)
        partners = [partner for partner in entry.profile.partners if fold(partner.name) not in self._corrupt]
        if stored and fold(entry.name) not in self._altered:
            partners += [partner for partner in stored.partners if fold(partner.name) in self._corrupt]
        return replace_partners(entry, partners)

    def filter_change(self, change: KnownFeature | Relink) -> KnownFeature | Relink:
        if isinstance(change, Relink) and fold(change.owner) in self._corrupt:
            return change._replace(partner=None)
        return change


def _get_altered_names(findings: Iterable[Acceptable]) -> set[str]:
    """Return the folded names of the columns whose correlations `findings` say have changed."""
    return {fold(name) for item in findings if item.finding.alters_links for name in item.finding.features}
