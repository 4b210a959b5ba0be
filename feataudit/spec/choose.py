"""Which checks and findings `--select` and `--exclude` mean."""

import glob
from collections.abc import Iterable, Sequence
from dataclasses import replace

from feataudit.checks.base import Planned
from feataudit.checks.known_features import KnownFeatures
from feataudit.errors import FeatauditError
from feataudit.spec.loaded import Spec
from feataudit.text import patterns
from feataudit.text.words import fold, quoted

BASELINE_CHECK = Planned("baseline", "baseline", KnownFeatures())
"""The check that every audit with a baseline has."""


def labels(spec: Spec, planned: Planned, extra: Iterable[str] = ()) -> set[str]:
    """All that a check answers to."""
    own = [*planned.labels, *extra]
    tags = [*(f"tag:{tag}" for tag in spec.audit.tags), *planned.tags]
    return {fold(label) for label in (spec.name, *tags, *own, *(f"{spec.name}.{o}" for o in own)) if label}


class Chooser:
    def __init__(self, select: Sequence[str], exclude: Sequence[str]) -> None:
        self.select, self.exclude = select, exclude
        self._used: set[str] = set()

    def wants(self, labels: set[str]) -> bool:
        hits = patterns.fitting(self.select, labels)
        self._used |= hits
        return bool(hits or not self.select) and not self.excludes(labels)

    def names_exactly(self, labels: set[str]) -> bool:
        """Return whether a selector without a `*` wildcard matches one of `labels`."""
        hits = patterns.fitting(self.select, labels)
        self._used |= hits
        return any("*" not in selector.replace("[*]", "") for selector in hits)

    def may_want(self, spec: Spec, planned: Planned) -> bool:
        """Whether it could want any of the checks that a glob will give, once the columns are known."""
        shared = labels(spec, replace(planned, id="", first_id=None, column=""))
        own = (planned.column, f"{glob.escape(planned.check.name or planned.type)}(*")
        globs = {fold(f"{audit}{label}") for label in own for audit in ("", f"{glob.escape(spec.name)}.")}
        selectors = [selector for text in self.select for selector in patterns.alternatives(text)]
        is_selected = not selectors or any(patterns.may_match(selector, shared, globs) for selector in selectors)
        return is_selected and not self.excludes(shared)

    def excludes(self, labels: set[str]) -> bool:
        return bool(patterns.fitting(self.exclude, labels))

    def reject_excluded_findings(self, specs: Sequence[Spec]) -> None:
        """Raise if `--exclude` names one finding of a table check, which can only be excluded as a whole."""
        checks = [(spec, planned) for spec in specs for planned in (*spec.planned, BASELINE_CHECK)]
        for selector in (selector for text in self.exclude for selector in patterns.alternatives(text)):
            check_selector, bracket, _ = selector.partition("(")
            if not bracket or any(Chooser([selector], ()).may_match(spec, planned) for spec, planned in checks):
                continue
            for spec, planned in checks:
                if not planned.column and patterns.matches(check_selector, labels(spec, planned)):
                    raise FeatauditError(
                        f"--exclude {quoted(selector)} names a finding, and only a whole check can be excluded. "
                        f"Exclude {quoted(planned.id)}, or accept the finding with `feataudit baseline --select`."
                    )

    def may_match(self, spec: Spec, planned: Planned) -> bool:
        """Return whether `planned` is chosen or, where its glob is not expanded yet, may be."""
        if spec.header is None and patterns.is_glob(planned.column):
            return self.may_want(spec, planned)
        return self.wants(labels(spec, planned))

    def insist(self, anything: bool) -> None:
        """A mistyped selector must not turn into a green build."""
        selectors = (selector for text in self.select for selector in patterns.alternatives(text))
        if unused := [selector for selector in selectors if selector not in self._used]:
            raise FeatauditError(f"--select {quoted(unused[0])} matches nothing. `feataudit ls` lists the checks.")
        if not anything:
            raise FeatauditError("--exclude leaves nothing to run. `feataudit ls` lists the checks.")
