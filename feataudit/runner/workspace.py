"""Opens the sources that a spec names. Specs over the same source share one connection and one read."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

from feataudit import engines
from feataudit.checks.registry import Registry
from feataudit.documents.templates import Templates
from feataudit.engines.base import Connection, Dataset
from feataudit.engines.cache import Cache
from feataudit.errors import FeatauditError, Misread, about, explain
from feataudit.measure import methods
from feataudit.measure.measures import Keys, Measures
from feataudit.measure.queries import distinct_keys
from feataudit.settings import Settings
from feataudit.sources.locations import Data, Home, Location
from feataudit.sources.options import Request, Source
from feataudit.spec.load import load, runnable
from feataudit.spec.loaded import Spec
from feataudit.spec.needs import columns_needed, named_in
from feataudit.sql.frame import STAND_IN
from feataudit.table.options import ColumnOptions, TableOptions
from feataudit.table.table import Table
from feataudit.table.typed_rows import build_typed_rows
from feataudit.text import hiding
from feataudit.text.words import fold


@dataclass(frozen=True)
class _Needs:
    """What the specs over one source ask of its connection, all together."""

    identity: Hashable
    as_text: frozenset[str] = frozenset()
    others: frozenset[tuple[Source, Home]] = frozenset()


@dataclass
class _Open:
    needs: _Needs
    connection: Connection
    dataset: Dataset
    others: dict[tuple[Source, Home], Location]
    cache: Cache = field(default_factory=Cache)
    references: list[Dataset] = field(default_factory=list)
    """Those opened so far."""

    def reference(self, source: Source, home: Home) -> Dataset:
        return self.connection(replace(self.dataset.request, source=source, location=self._locate(source, home)))

    def parent(self, source: Source, home: Home, key: str) -> Dataset:
        def needed(header: Sequence[str]) -> set[str]:
            return {key} | named_in([source.where] if source.where else [], header)

        return self.connection(Request(source, self._locate(source, home), frozenset([key]), needed))

    def _locate(self, source: Source, home: Home) -> Location:
        return self.others.get((source, home)) or source.locate(home)  # which raises what it did before


class Workspace:
    """Holds one connection at a time. It is used inside `hiding.for_one_run`."""

    def __init__(self, settings: Settings, data: Any = None, reference: Any = None, whole: bool = False) -> None:
        """`data` and `reference` stand in for a spec's source and reference. `whole` reads unused columns too."""
        self.settings, self.data, self.reference = settings, data, reference
        self.templates = Templates(settings.vars)
        self._stack = ExitStack()
        self._open: _Open | None = None
        self._needs: dict[Hashable, _Needs] = {}
        self._specs: dict[Hashable, dict[int, Spec]] = {}
        """Those over each source."""
        self._failures: dict[Hashable, FeatauditError] = {}
        """So that a server that stalls is waited for once."""
        self._whole = whole or settings.store_failures

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._close()

    def load(self, sources: Iterable[Path | Mapping[str, Any]]) -> list[Spec]:
        """Those that are audits of their own."""
        return runnable([self.load_one(source) for source in sources])

    def load_one(self, source: Path | Mapping[str, Any], text: str | None = None) -> Spec:
        with hiding.for_one_spec(owner := object()):
            spec = load(
                source,
                self.templates,
                self._registry,
                text=text,
                has_data=self.data is not None,
                has_reference=self.reference is not None,
                settings=self.settings,
            )
        spec.owner = owner
        return spec

    @cached_property
    def _registry(self) -> Registry:
        return Registry(self.settings.plugins)

    def grouped(self, specs: Sequence[Spec]) -> list[Spec]:
        """In their order, but with those over one source together."""
        groups: dict[Hashable, list[Spec]] = {}
        for spec in specs:
            groups.setdefault(self._add_needs(spec).identity, []).append(spec)
        return [spec for group in groups.values() for spec in group]

    def dataset(self, spec: Spec) -> Dataset:
        """Reads the header alone, and raises every problem of the spec."""
        if not spec.readable:
            spec.raise_problems()
        try:
            dataset = self._opened(spec)
        except (FeatauditError, OSError) as error:
            spec.complain(("source",), explain(error), misread=isinstance(error, Misread))
        else:
            spec.check_columns(dataset.names)
        spec.raise_problems()
        return dataset

    def expand(self, spec: Spec) -> None:
        """The spec's globs, if its source can be opened. If not, its audit will say why."""
        if spec.readable:
            with suppress(FeatauditError, OSError):
                spec.expand(self._opened(spec).names)

    def _opened(self, spec: Spec) -> Dataset:
        needs = self._add_needs(spec)
        if needs.identity in self._failures:
            raise self._failures[needs.identity]
        if self._open is None or self._open.needs != needs:
            self._close()
            try:
                self._open = self._connect(spec, needs)
            except FeatauditError as error:
                self._failures[needs.identity] = error
                raise
            hiding.make_public(self._open.dataset.names)
        return self._open.dataset

    @contextmanager
    def reading(self, spec: Spec) -> Iterator[None]:
        """Inside it, neither the spec's source nor its reference may change."""
        with self.dataset(spec).versions.unchanged(), hiding.for_one_spec(spec.owner):
            assert self._open
            references = self._open.references
            try:
                yield
            finally:
                for dataset in references:
                    dataset.versions.verify()

    def table(self, spec: Spec) -> Table:
        source, reference = spec.audit.source, spec.audit.reference
        if reference and reference.is_bare and not source.where and self.reference is None:
            return Table(self.dataset(spec), spec.audit, spec.columns, without=reference.where)
        return Table(self.dataset(spec), spec.audit, spec.columns)

    def measures(self, spec: Spec, table: Table) -> Measures:
        has_reference = spec.audit.reference is not None or self.reference is not None
        reference = partial(self._measure_reference, spec) if has_reference else None
        return Measures(table, methods.named(spec.audit.method), partial(self._keys_of, spec), reference)

    def reference_dataset(self, spec: Spec) -> Dataset:
        """Reads the header alone."""
        audited, (source, home) = self.dataset(spec), self._reference(spec)
        assert self._open
        if self.reference is not None:
            return self._open.connection(Request(source.options_only(), Data(self.reference), self._open.needs.as_text))
        if source.is_bare:
            return audited
        dataset = self._open.cache.call(self._open.reference, source, home)
        self._open.references.append(dataset)
        hiding.make_public(dataset.names)
        return dataset

    def _measure_reference(self, spec: Spec) -> Measures:
        """With the spec's types, derived columns and choice of features. It may lack the target."""
        audit = spec.audit
        with about("the reference"):
            dataset = self.reference_dataset(spec)
            names = {*map(fold, dataset.names), *map(fold, audit.derived)}
            target = audit.target if audit.target and fold(audit.target.column) in names else None
            table = Table(
                dataset,
                audit.model_copy(update={"source": self._reference(spec)[0], "target": target}),
                spec.columns,
                is_reference=True,
            )
            if dataset is not self.dataset(spec):
                table.frame = replace(table.frame, stand_in=f"{STAND_IN}_of_reference")
            measures = Measures(table, methods.named(audit.method), partial(self._keys_of, spec))
            measures.prepare()
        return measures

    def _add_needs(self, spec: Spec) -> _Needs:
        identity = spec.audit.source.identity(self._home(spec, "source"))
        before = self._needs.get(identity) or _Needs(identity)
        self._specs.setdefault(identity, {})[id(spec)] = spec
        others = {self._beside(spec, other, c.node.file) for c in spec.listed for other in c.check.other_sources()}
        if self.reference is None and (reference := spec.audit.reference) and not reference.is_bare:
            others.add(self._reference(spec))
        self._needs[identity] = _Needs(identity, before.as_text | spec.as_text, before.others | others)
        return self._needs[identity]

    def _connect(self, spec: Spec, needs: _Needs) -> _Open:
        source = spec.audit.source
        if self.data is None:
            needed = None if self._whole else partial(self._columns_needed, needs.identity)
            request = Request(source, source.locate(self._home(spec, "source")), needs.as_text, needed)
        else:
            request = Request(source.options_only(), Data(self.data), needs.as_text)
        others = {}
        for other, home in needs.others:
            with suppress(FeatauditError, OSError):  # only the check that reads it errs
                others[other, home] = other.locate(home)
        locations = [request.location, *others.values(), *([] if self.reference is None else [Data(self.reference)])]
        connection = self._stack.enter_context(engines.connect(self.settings, locations, build_typed_rows))
        return _Open(needs, connection, connection(request), others)

    def _columns_needed(self, identity: Hashable, header: Sequence[str]) -> set[str]:
        sound = (spec for spec in self._specs[identity].values() if not spec.problems)
        return {name for spec in sound for name in columns_needed(spec, header)}

    def _keys_of(self, spec: Spec, source: Source, column: str, file: str | None) -> Keys:
        assert self._open, "the audited source is opened first"
        source, home = self._beside(spec, source, file)
        dataset = self._open.cache.call(self._open.parent, source, home, fold(column))
        with dataset.versions.unchanged():
            options = TableOptions(source=source, exclude=("*", *dataset.names))
            table = Table(dataset, options, [ColumnOptions(name=(column,), type="category")], only_keys=True)
            term = table.keys(column)
            relation = dataset.cache.call(dataset.keep, distinct_keys(table.frame.select(k=term)))
        return Keys(relation, replace(table.frame, stand_in=f"{STAND_IN}_of_parent"), term)

    def _home(self, spec: Spec, key: str) -> Home:
        return Home(spec.folder_of(spec.root.at([key]).file), self.templates)

    def _beside(self, spec: Spec, other: Source, file: str | None) -> tuple[Source, Home]:
        """A second table, written in this file. If it takes its place from the audited one, it takes its home too."""
        near = other.beside(spec.audit.source)
        return near, Home(spec.folder_of(file), self.templates) if near is other else self._home(spec, "source")

    def _reference(self, spec: Spec) -> tuple[Source, Home]:
        source, home = self._beside(spec, spec.audit.reference or Source(), spec.root.at(["reference"]).file)
        return source.read_like(spec.audit.source), home

    def _close(self) -> None:
        self._open = None
        self._stack.close()
