"""One audit's view of a source: its rows, its columns, and which of them are features."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from feataudit.engines.base import Dataset, Field, Vetted
from feataudit.errors import FeatauditError, Misread, about
from feataudit.sql.frame import Definition, Frame, Term, is_present
from feataudit.table import coding
from feataudit.table.columns import Column
from feataudit.table.nested import describe_nested_columns
from feataudit.table.options import DEFAULTS, ColumnOptions, TableOptions, options_by_column
from feataudit.table.reading import Reading, typed_column
from feataudit.table.strays import Strays
from feataudit.table.survey import survey, totals
from feataudit.text import hiding
from feataudit.text.patterns import by_folded, matching
from feataudit.text.words import count, fold, quoted, suggest

_PANDAS_INDEX_NAME = re.compile(r"__index_level_\d+__")
_TOO_LARGE = (
    "in some rows it is too large for an integer or a decimal. Compute it in doubles, as in CAST(a AS DOUBLE) * b."
)


class Table:
    def __init__(
        self,
        dataset: Dataset,
        options: TableOptions,
        columns: Sequence[ColumnOptions] = (),
        only_keys: bool = False,
        without: str | None = None,
        is_reference: bool = False,
    ) -> None:
        """With `only_keys` the table is there to look values up in, where a stray row does no harm.

        `without` is the condition for the rows that are its reference.
        """
        self.dataset, self.dialect, self.label = dataset, dataset.dialect, dataset.request.source.label
        self.notices: list[str] = []
        fields = dataset.cache.call(dataset.load)
        self._fields = {fold(field.name): field for field in fields if not self._is_margin(field)}
        self._reading = Reading(dataset, self.notices)
        self._read: dict[str, Column] = {}
        self._coded: dict[str, Column] = {}
        self._derived_levels: dict[str, tuple[str, ...]] = {}
        """The levels of each derived column that passes an ordinal's text on, by folded name."""
        self.names = {key: field.name for key, field in self._fields.items()}
        self.segments = options.segments
        self.derived = [name.strip() for name in options.derived]
        self._options = options_by_column(columns, self.names | by_folded(self.derived))
        self._listed = {fold(name) for column in columns for name in column.name}
        self.frame: Frame = self._reading.frame
        if not self.count(self.frame):
            raise FeatauditError(f"{self.label} has no rows. Check the step that writes it.")

        chosen = self._choose_features(options)
        if options.source.where:
            with about("its where" if is_reference else "the source's where"):
                self.frame = replace(self.frame, source_filter=self.condition(options.source.where))
                if not self.count(self.frame):
                    raise FeatauditError(f"no row of {self.label} meets it. Check the condition.")
        if without:
            with about("the reference's where"):
                self._leave_out(self.condition(without))
        if not only_keys:
            self._refuse_strays([name for name in (*chosen, *_target_name(options)) if fold(name) in self._fields])
        self.rows = self.count(self.frame)
        for step, (name, sql) in enumerate(options.derived.items(), 1):
            with about(f"derived column {quoted(name)}"):
                self._derive(name.strip(), sql, step)
        self.features = self.columns(chosen)
        self.target = self._target(options)
        if nested := [column for column in self.features if column.type == "other"]:
            self.notices.append(describe_nested_columns(nested, dataset, self.frame))

    def _leave_out(self, condition: Term) -> None:
        every = self.count(self.frame)
        self.frame = replace(self.frame, source_filter=Term.over(f"NOT coalesce({condition.sql}, FALSE)", condition))
        if not (rest := self.count(self.frame)):
            raise FeatauditError(f"every row of {self.label} meets it, so none is left to audit. Check the condition.")
        self.notices.append(f"The reference's {count(every - rest, 'row')} are not audited; the other {rest:,} are.")

    def _is_margin(self, field: Field) -> bool:
        """A spreadsheet's empty margin is no column."""
        filled = f"SELECT 1 FROM {self.dataset.relation} WHERE trim(CAST({field.sql} AS STRING)) <> '' LIMIT 1"
        return field.name in self.dataset.unnamed and not self.dataset.query(filled)

    def _refuse_strays(self, needed: list[str]) -> None:
        """Rows that are no data, and cells that keep a needed column from being read."""
        fields = list(self._fields.values())
        strays, first = Strays(self._reading, self.frame, fields, self.label), self._options_for(fields[0].name)
        labels_declared = bool(first.type == "category" or first.levels)
        strays.refuse_repeated_header()
        if not labels_declared:
            strays.refuse_labelled_totals()
        strays.refuse_notes()
        columns = self.values(needed)
        strays.refuse_doubts([column for column in columns if column.doubt and column.type != "date"])
        strays.refuse_summed_totals(columns, labels_declared)
        if not labels_declared:
            strays.refuse_subtotals(columns)

    def keys(self, name: str) -> Term:
        """A column as text, with no guess at what its text means."""
        column = self.values([name])[0]
        field = self._fields.get(fold(name))
        return self._reading.stored(field) if field and field.kind == "text" else column.written

    def count(self, frame: Frame) -> int:
        return self.dataset.count(frame)

    def matching(self, globs: Iterable[str]) -> frozenset[str]:
        return frozenset(name for pattern in globs for name in matching(pattern, self.names))

    def column(self, name: str) -> Column:
        return self._coded.get(fold(name)) or self.columns([name])[0]

    def columns(self, names: Sequence[str]) -> list[Column]:
        new = [column for column in self.values(names) if fold(column.name) not in self._coded]
        assert not any(self._is_unread(column.name) for column in new), "spec.needs names every column that is used"
        texts = [column for column in new if self._is_label(column)]
        surveys = dict(zip(texts, survey(self.dataset, self.frame, [c.written for c in texts]), strict=True))
        for column in new:
            options = self._options_for(column.name)
            if options.levels:
                column = coding.ordinal(column, options.levels, self.dataset, self.frame)
            elif self._is_coded(column):
                if totals(surveys[column].values())[1] > 2:  # two values count as 1 and 0 either way
                    column = coding.from_text(column, surveys[column], True, self.frame)
            elif column in surveys:
                column = coding.from_text(column, surveys[column], options.type == "category", self.frame)
            self._coded[fold(column.name)] = column
        return [self._coded[fold(name)] for name in names]

    def values(self, names: Iterable[str]) -> list[Column]:
        """Columns typed for SQL but not yet coded. Excluded ones are read only when asked for."""
        keys = {fold(name): name for name in names}
        if unknown := next((name for key, name in keys.items() if key not in self.names), None):
            raise FeatauditError(
                f"{self.label} has no column {quoted(unknown)}. {suggest(unknown, self.names.values())}"
            )
        new = [key for key in keys if key not in self._read]
        found = self._reading.read([(self._fields[key], self._options_for(key)) for key in new])
        self._read.update(zip(new, found, strict=True))
        return [self._read[key] for key in keys]

    def everything(self, for_spec_sql: bool = False) -> list[tuple[str, Term]]:
        """Every column, for a SELECT *. With `for_spec_sql`, each is as the spec's own SQL sees it."""
        columns = self.values(self.names.values())
        return [(column.name, column.spec_value if for_spec_sql else column.value) for column in columns]

    def condition(self, sql: str, where: Term | None = None) -> Term:
        """`where` has the rows that it will be computed on."""
        vetted = self.dataset.guard.vet_expression(sql)
        if vetted.windowed:
            raise FeatauditError("a window function is not allowed here. Use a derived column.")
        term = self._spec_sql(sql, vetted)
        if self.dataset.hides_overflow:
            self._refuse_overflow(term, self.frame.where(where))
        return term

    def is_boolean(self, term: Term) -> bool:
        """In a WHERE too, since there the engine refuses an aggregate."""
        return self.dataset.kind_of(self.frame.where(is_present(term)).select(x=term))[0] == "boolean"

    def query(self, sql: str) -> Term:
        """A SELECT over `data`, in brackets."""
        return self._spec_sql(sql, self.dataset.guard.vet_query(sql))

    def refuse_hidden_overflow(self, select: str) -> None:
        if self.dataset.hides_overflow and self.dataset.overflows(f"SELECT * FROM ({select})"):
            raise FeatauditError(_TOO_LARGE)

    def _spec_sql(self, sql: str, vetted: Vetted) -> Term:
        columns = self.values(name for key, name in self.names.items() if key in vetted.names)
        if doubt := next((column.doubt for column in columns if column.doubt), None):
            raise Misread(doubt)
        self._reject_text_ordering(sql, vetted)
        text = hiding.like(sql, vetted.edited) if vetted.edited else sql
        return Term.over(
            hiding.bracketed([text.strip()]), *(column.spec_value for column in columns), zoned=vetted.zoned
        )

    def _reject_text_ordering(self, sql: str, vetted: Vetted) -> tuple[str, ...]:
        """Raise if `sql` orders an ordinal by its text. Return the levels of the ordinal it evaluates to, if any."""
        levels_by_name = {}
        for column in self.values(name for key, name in self.names.items() if key in vetted.names):
            levels = self._options_for(column.name).levels or self._derived_levels.get(fold(column.name), ())
            if column.kind == "text" and list(levels) != sorted(levels):
                levels_by_name[column.name] = levels
        if not levels_by_name:
            return ()
        from feataudit.table.ordinal_order import Ordinal, reject_text_ordering  # It imports sqlglot, which is slow.

        ordinals = {fold(name): Ordinal(name, levels) for name, levels in levels_by_name.items()}
        ordinal = reject_text_ordering(sql, ordinals, self.dialect)
        return ordinal.levels if ordinal else ()

    def _derive(self, name: str, sql: str, step: int) -> None:
        vetted = self.dataset.guard.vet_expression(sql)
        term, windowed = self._spec_sql(sql, vetted), vetted.windowed
        kind, cast = self.dataset.kind_of(self.frame.select(x=term))
        self._derived_levels[fold(name)] = self._reject_text_ordering(sql, vetted)
        self._refuse_overflow(term, self.frame)
        value = cast(term.sql if windowed else self.dialect.attempt(term.sql))
        value = self.dialect.finite(f"({value} + CAST(0 AS FLOAT))") if kind == "float" else value
        options = self._options_for(name)
        column = typed_column(name, kind, Term.over(value, term))
        if options.null_values:
            value = f"CASE WHEN NOT {column.is_one_of(options.null_values, self.dialect).sql} THEN {value} END"
        definition = Definition(name, value, step=step, windowed=windowed)
        named = Term(self.dialect.name(name), (*term.needs, definition), term.zoned)
        self.names[fold(name)], self._read[fold(name)] = name, typed_column(name, kind, named)

    def _refuse_overflow(self, term: Term, frame: Frame) -> None:
        """Missing or wrapped round, the largest rows would pass every check."""
        inputs = (self._read.get(fold(need.name)) for need in term.needs)
        is_exact = "::" in term.sql or "cast" in term.sql.lower() or any(c and c.kind == "integer" for c in inputs)
        hashes = frame.select(x=frame.hash_of([term]))  # an engine may count values and compute none
        if is_exact and self.dataset.overflows(f"SELECT max(x) FROM ({hashes})"):
            raise FeatauditError(_TOO_LARGE)

    def _options_for(self, name: str) -> ColumnOptions:
        options, field = self._options.get(fold(name)) or DEFAULTS, self._fields.get(fold(name))
        if self._is_unread(name):
            return DEFAULTS
        if field and field.meaning.levels and field.kind != "date" and not (options.type or options.as_text):
            return options.model_copy(update={"levels": field.meaning.levels})
        return options

    def _is_unread(self, name: str) -> bool:
        return fold(name) in self._fields and self._fields[fold(name)].unread

    def _is_label(self, column: Column) -> bool:
        options = self._options_for(column.name)
        return not options.levels and (column.type == "text" or options.type == "category" or self._is_coded(column))

    def _is_coded(self, column: Column) -> bool:
        """Numbers that the source marks as a category's labels."""
        field, declared = self._fields.get(fold(column.name)), self._options_for(column.name).type
        return bool(field and field.meaning.labels and column.type == "number" and not declared)

    def _choose_features(self, options: TableOptions) -> list[str]:
        names = [*self.names.values(), *self.derived]
        known = by_folded(names)
        included = {name for pattern in options.include for name in matching(pattern, known)}
        left_out = {fold(name) for name in _target_name(options)}
        for pattern in options.exclude:
            if not (found := matching(pattern, known)):
                self.notices.append(f"exclude: {quoted(pattern)} matches no column.")
            left_out.update(map(fold, found))
        left_out.update(fold(name) for name in names if name not in included and self._is_row_index(name, left_out))
        wanted = (name for name in names if not options.include or name in included or name in self.derived)
        return [name for name in wanted if fold(name) not in left_out]

    def has_row_index_name(self, name: str) -> bool:
        """Return whether `name` is what a row index is called in a CSV file that was saved with one."""
        return name == "Unnamed: 0" or (name == "column_1" and name in self.dataset.unnamed)

    def _is_row_index(self, name: str, left_out: set[str]) -> bool:
        """What pandas and R save beside the columns. In a table sorted by its target, it would look like a leak."""
        if _PANDAS_INDEX_NAME.fullmatch(name):
            return True
        if not self.has_row_index_name(name) or fold(name) in left_out or fold(name) in self._listed:
            return False
        column = self.values([name])[0]
        sql = f"SELECT count(DISTINCT i) FROM ({self.frame.select(i=column.value)})"
        if column.kind != "integer" or self.dataset.query(sql)[0][0] < self.count(self.frame):
            return False
        self.notices.append(
            f"{name} is taken for a saved row index, and is no feature. If it is one, list it under `columns`."
        )
        return True

    def _target(self, options: TableOptions) -> Column | None:
        if options.target is None:
            return None
        target = self.column(options.target.column)
        if target.type == "category" and target.kind == "text" and not self._options_for(target.name).type:
            coding.refuse_doubtful_class(target, options.target.positive, self.dataset, self.frame)
        if options.target.positive is not None:
            target = coding.one_class(target, options.target.positive, self.dataset, self.frame)
        if not target.audited:
            raise Misread(
                f"the target {quoted(target.name)} is {target.note}. Choose a number or a class as the target, "
                "or set its `type`."
            )
        self._coded[fold(target.name)] = target
        return target


def _target_name(options: TableOptions) -> list[str]:
    return [options.target.column] if options.target else []
