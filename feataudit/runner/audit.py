"""One audit's measures and advice, and what each of its checks sees of them."""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from feataudit import log
from feataudit.advice.rules import Candidate, Rules, Verdict
from feataudit.advice.shortlist import advise
from feataudit.baseline.commands import Commands
from feataudit.baseline.entries import Baseline
from feataudit.baseline.renames import renamed
from feataudit.checks import plugins
from feataudit.checks.base import Context, Finding, Planned
from feataudit.errors import FeatauditError
from feataudit.measure.gains import Gains
from feataudit.measure.shapes import Hidden, Shapes
from feataudit.results import finding_id
from feataudit.runner.dependencies import Acceptable
from feataudit.runner.renames import likely_renames
from feataudit.runner.workspace import Workspace
from feataudit.spec.loaded import Spec
from feataudit.table.columns import Column

_FREE_CELLS = 10_000_000
"""In a larger table, shapes are measured only for a check that needs them."""


class Auditor:
    """Measures and advises as it is made. Then any of the spec's checks can be judged."""

    def __init__(
        self, spec: Spec, workspace: Workspace, baseline: Baseline | None, chosen: Sequence[Planned] = ()
    ) -> None:
        self.spec, self.settings = spec, workspace.settings
        self.table = workspace.table(spec)
        self.data = workspace.measures(spec, self.table)
        self.seconds: dict[str, float] = defaultdict(float)
        """Spent on each check, by its id."""
        self.advice: dict[str, Verdict] = {}
        self.advice_is_whole = True
        self.errors: dict[str, Exception] = {}
        """What each check raised before it was judged, by its id. It is that check's result."""
        self.acceptable: dict[str, Acceptable] = {}
        """The judged findings that `feataudit baseline` can accept, by their result id."""
        self.data.prepare()
        self.baseline = baseline and renamed(baseline, likely_renames(baseline, self.data))
        self._measure_ahead(chosen)
        self._count_ahead(chosen)
        self.shapes = self._shapes()
        self.rules = self._gather_rules()
        self.advice = self._advise()

    def context(self, planned: Planned) -> Context:
        return Context(
            data=self.data,
            bands=self.spec.audit.strength_bands,
            baseline=self.baseline,
            commands=Commands(self.spec.file, self.settings),
            all_pairs=self.settings.all_pairs,
            now=self.settings.now,
            planned=planned,
            advice=self.advice,
        )

    def is_on_a_margin(self, planned: Planned) -> bool:
        """A glob is matched with the header, which also has a spreadsheet's empty margin."""
        is_unnamed = planned.group is not None and planned.column in self.table.dataset.unnamed
        return is_unnamed and not self.data.has_column(planned.column)

    @contextmanager
    def _apart(self, planned: Planned) -> Iterator[None]:
        try:
            with plugins.running(type(planned.check)):
                yield
        except Exception as error:
            self.errors.setdefault(planned.id, error)

    @contextmanager
    def timing(self, step: str, planned: Planned) -> Iterator[None]:
        started = time.perf_counter()
        try:
            with log.timed(f"{step} {planned.id}"):
                yield
        finally:
            self.seconds[planned.id] += time.perf_counter() - started

    def _measure_ahead(self, chosen: Sequence[Planned]) -> None:
        """The columns of a glob in one go. If one is at fault, each is left to its own check."""
        groups: dict[str, list[Planned]] = {}
        for planned in chosen:
            if planned.group and self.data.has_column(planned.column):
                groups.setdefault(planned.group, []).append(planned)
        for group in groups.values():
            with suppress(FeatauditError):
                columns = self.table.columns([planned.column for planned in group])
                group[0].check.measure_ahead(self.context(group[0]), columns)

    def _count_ahead(self, chosen: Sequence[Planned]) -> None:
        wanted = []
        for planned in chosen:
            with self._apart(planned):
                wanted.append(planned.check.counts(self.context(planned)))
        self.data.count_ahead(wanted)

    def _shapes(self) -> Shapes | None:
        data = self.data
        is_needed = any(planned.check.uses_shapes for planned in self.spec.planned)
        is_wanted = is_needed or data.rows * len(data.features) <= _FREE_CELLS
        return data.once(Shapes) if data.has_target and data.labelled_rows and is_wanted else None

    def _gather_rules(self) -> Rules:
        """From all the spec's checks: which of them were chosen to run does not change the advice."""
        rules, heard = Rules(), set()
        for done, planned in enumerate(self.spec.planned):
            if not planned.check.advises or (planned.check.only_first_advises and planned.type in heard):
                continue
            heard.add(planned.type)
            self.settings.progress(planned.id, done, len(self.spec.planned))
            with self._apart(planned), self.timing("Advice of", planned):
                planned.check.advise(self.context(planned), rules)
            self.advice_is_whole &= planned.id not in self.errors
        return rules

    def _advise(self) -> dict[str, Verdict]:
        data = self.data
        hidden = self.shapes.hidden if self.shapes else {}
        judged = (c for c in data.all_features if c.audited or c.name in self.rules.leaks)
        candidates = [self._candidate(column, hidden.get(column)) for column in judged]
        remembered = self.baseline.features if self.baseline else []
        favoured = {c.name for known in remembered if known.selected and (c := data.feature(known.name))}
        rivals = {name for pair in filter(favoured.issuperset, self.rules.over) for name in pair}
        favoured.difference_update(self.rules.broken_among(rivals) if rivals else ())
        target, moderate = data.target.name if data.has_target else None, self.spec.audit.strength_bands.moderate
        return advise(candidates, self.rules, favoured, target, moderate, self._gains if data.labelled_rows else None)

    def _gains(self, kept: Sequence[str], dropped: Mapping[str, str | None]) -> Gains:
        unmade = () if self.settings.keeps_derived else self.table.derived
        return Gains(self.data, [name for name in kept if name not in unmade], dropped)

    def _candidate(self, column: Column, hidden: Hidden | None) -> Candidate:
        link, state = self.data.links.get(column), self.data.state(column)
        r, p = (link.r, link.p) if link else (None, None)
        useless = state if state in ("constant", "empty") else None
        return Candidate(column.name, r, p, self.data.present[column] / self.data.rows, useless, hidden)


def result_id(planned: Planned, finding: Finding) -> str:
    names = (finding.about,) if finding.about else finding.features
    return finding_id(planned.id, names) if names and not planned.column else planned.id
