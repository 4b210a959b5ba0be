"""Reads a spec, and collects everything that is wrong with it."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from feataudit.checks import plugins
from feataudit.checks.base import Check, ColumnCheck
from feataudit.checks.registry import Registry
from feataudit.documents import validation
from feataudit.documents.templates import Templates
from feataudit.documents.tree import Location, Node
from feataudit.errors import FeatauditError, Problem, SpecError, explain
from feataudit.results import NO_FILE
from feataudit.settings import Settings
from feataudit.spec import layers
from feataudit.spec.keys import Audit, ColumnSpec
from feataudit.spec.loaded import Spec
from feataudit.spec.planning import Listed
from feataudit.text.patterns import is_glob
from feataudit.text.words import fold, quoted, suggest


def load(
    source: Path | Mapping[str, Any],
    templates: Templates,
    registry: Registry,
    *,
    text: str | None = None,
    has_data: bool = False,
    has_reference: bool = False,
    settings: Settings | None = None,
) -> Spec:
    """Never raises for a faulty spec: see `Spec.problems`.

    `text` stands in for the file's content, and `settings` may set its target, its method and its limit on pairs.
    """
    spec = Spec(source.stem, str(source), source) if isinstance(source, Path) else Spec("audit", NO_FILE, None)
    builder = _Builder(spec, templates, registry, has_reference)
    reader = layers.Reader(builder.render, spec.problems)
    spec.extended = reader.extended
    try:
        reader.read(source, text)
    except SpecError as error:
        spec.problems += error.problems
    except (OSError, FeatauditError) as error:
        spec.complain((), explain(error))
    else:
        spec.layers = reader.layers
        builder.build(has_data, settings or Settings())
    # A template that cannot be filled is the cause of whatever else is wrong with its line.
    unrendered = {(problem.file, problem.line) for problem in builder.unrendered}
    spec.problems = [*builder.unrendered, *(p for p in spec.problems if (p.file, p.line) not in unrendered)]
    return spec


def runnable(specs: Sequence[Spec]) -> list[Spec]:
    """Without those that are only there to be extended. Their faults show in the specs that extend them."""

    def is_a_base(spec: Spec, others: Iterable[Spec]) -> bool:
        is_whole = "source" in spec.root.fields() and (spec.listed or "checks" in spec.root.fields())
        return not is_whole and spec.path is not None and any(spec.path.resolve() in other.extended for other in others)

    sure = [spec for spec in specs if not is_a_base(spec, specs)]  # in a cycle, each is the base of another
    return [spec for spec in specs if not is_a_base(spec, sure)]


class _Builder:
    def __init__(self, spec: Spec, templates: Templates, registry: Registry, has_reference: bool) -> None:
        self.spec, self.templates, self.registry, self.has_reference = spec, templates, registry, has_reference
        self.unrendered: list[Problem] = []
        self.named: set[tuple[str | None, str]] = set()
        self.raw: Any = {}

    def render(self, text: str, node: Node) -> Any:
        try:
            if "\0" in text:
                raise FeatauditError("a value holds a NUL character. Remove it.")
            return Node.of(self.templates.render(text)).plain()
        except FeatauditError as error:
            self.unrendered.append(node.problem(str(error)))
            return None

    def validate[M: BaseModel](self, model: type[M], value: Any, at: Location) -> M | None:
        """The model, or else one of its sound keys alone, so that what depends on those is checked too."""
        found = validation.validate(model, value, self.spec.root, at, self.spec.problems)
        return found if found or not isinstance(value, dict) else validation.salvage(model, value)

    def build(self, has_data: bool, settings: Settings) -> None:
        spec = self.spec
        spec.sha256 = hashlib.sha256(b"\0".join(layer.content for layer in spec.layers)).hexdigest()
        spec.root = layers.merged(spec.layers, self.render)
        self.raw = spec.root.plain(self.render)
        if settings.target:
            self.raw.setdefault("target", settings.target)
        if settings.method:
            self.raw["method"] = settings.method
        audit = spec.audit = self.validate(Audit, self.raw, ()) or Audit()
        spec.name = audit.name or spec.name
        source = audit.source
        has_source = has_data or not source.is_bare
        spec.readable = has_source and ("derived" in audit.model_fields_set or "derived" not in self.raw)
        if not has_source and not (spec.problems and "source" in self.raw):
            message = "the spec needs a source: a path, or a mapping with table, query or dbt_model."
            if "source" not in self.raw:
                message += " If it is only there to be extended, run the specs that extend it."
            elif len(spec.layers) > 1:
                message += " This one replaces an inherited source whole."
            spec.complain(("source",), message)
        if (reference := audit.reference) and reference.is_bare and not (reference.where or self.has_reference):
            spec.complain(("reference",), "a reference is a table, written like `source`, or a `where` on the source.")

        for index, raw in enumerate(audit.columns):
            self.add_column(raw, index)
        for index, raw in enumerate(audit.checks):
            self.add_check(raw, ("checks", index), None)
        if settings.max_abs is not None:
            self.limit_pairs(settings.max_abs)
        spec.make_plan()

    def limit_pairs(self, max_abs: float) -> None:
        """In the first `redundancy` check, which is added if there is none."""
        spec, limit = self.spec, {"max_abs": str(max_abs)}
        if first := next((listed for listed, _ in spec.place()[0] if listed.type == "redundancy"), None):
            arguments = first.check.model_dump(exclude_unset=True) | limit
            first.check = self.validate(type(first.check), arguments, first.at) or first.check
        else:
            self.add_check({"redundancy": limit}, (), None)

    def add_column(self, raw: Any, index: int) -> None:
        at = ("columns", index)
        if (entry := self.validate(ColumnSpec, raw, at)) is None:
            return
        if len(entry.name) == 1:
            named = (self.spec.root.at(at).file, fold(entry.name[0]))
            if named in self.named and not is_glob(entry.name[0]):
                self.spec.complain(at, f"column {quoted(entry.name[0])} is listed twice. Merge the two entries.")
            self.named.add(named)
        self.spec.entries[index] = entry
        for place, check in enumerate(entry.checks):
            self.add_check(check, (*at, "checks", place), entry)

    def add_check(self, raw: Any, at: Location, entry: ColumnSpec | None) -> None:
        spec = self.spec
        raw = {raw: None} if isinstance(raw, str) else raw
        if not isinstance(raw, dict) or len(raw) != 1:
            spec.complain(at, "a check is a name, or one name with its arguments indented under it.")
            return
        ((kind, arguments),) = raw.items()
        if kind not in self.registry:
            spec.complain(at, f"unknown check {quoted(kind)}. {self.registry.suggest(kind)}")
            return
        model, at = self.registry[kind], (*at, kind)
        if issubclass(model, ColumnCheck) != (entry is not None) and not model.on_columns_too:
            place = "the top-level `checks`" if entry else "the `checks` of an entry in `columns`"
            spec.complain(at, f"{kind} is a check on a {'table' if entry else 'column'}. Move it to {place}.")
            return
        try:
            with plugins.running(model):
                check = validation.validate(model, arguments or {}, spec.root, at, spec.problems)
        except plugins.PluginError as error:
            check = validation.validate(plugins.broken(error), arguments or {}, spec.root, at, spec.problems)
        if check is not None:
            spec.listed.append(Listed(kind, check, entry, at, spec.root.at(at), list(self.lacks(kind, check, at))))

    def lacks(self, kind: str, check: Check, at: Location) -> Iterator[tuple[Location, str]]:
        if check.needs_target and not self.raw.get("target"):
            yield at, f"{kind} needs a target. Add `target:` to the spec."
        if check.needs_reference and not (self.raw.get("reference") or self.has_reference):
            yield at, f"{kind} needs a table to compare with. Add `reference:` to the spec."
        segments = self.raw.get("segments") if isinstance(self.raw.get("segments"), dict) else {}
        for key, name, refers_to in check.references():
            if refers_to == "segments" and name not in segments:
                yield (*at, key), f"no segments named {quoted(name)}. {suggest(name, segments)}"
