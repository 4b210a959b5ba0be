from collections.abc import Iterator, Sequence

from feataudit.baseline.entries import PROFILES, Entry, Key, KnownProfile, Measurement
from feataudit.checks import chance, measurements
from feataudit.checks.base import Context, Finding
from feataudit.checks.changes._shared import Comparison, against, calendars, require_a_feature_that_varies
from feataudit.documents.fields import Fraction
from feataudit.errors import FeatauditError
from feataudit.measure.measures import Measures
from feataudit.profiles.profile import FEWEST_ROWS, Profile
from feataudit.stats.distance import Distance, distance, psi
from feataudit.stats.significance import CHANCE
from feataudit.stats.sketch import Numbers, Sketch, Value, in_one_form
from feataudit.table.columns import Column
from feataudit.text import words


class Distribution(Comparison):
    """No column's distribution differs from the baseline's, or the reference's, both by much and beyond chance."""

    max_distance: Fraction = 0.1
    """The limit: Kolmogorov-Smirnov for numbers, and total variation for categories."""

    concern = "move"
    sections = (PROFILES,)
    on_columns_too = True

    def watched(self, ctx: Context) -> list[Entry]:
        """A column that is no feature has no profile otherwise."""
        is_extra = ctx.planned.column and words.fold(ctx.planned.column) not in ctx.data.profiles.columns
        return [*measurements.profiles_today(ctx.data, [ctx.column])] if is_extra else []

    def measure(self, ctx: Context, reference: Measures) -> Iterator[Measurement]:
        """In full, since they are not stored."""
        name = ctx.planned.column
        columns = [reference.column(name)] if name else list(reference.profiles.columns.values())
        return map(KnownProfile, (column.name for column in columns), reference.profiles.of(columns), strict=True)

    def profiles_by_column(self, ctx: Context, earlier: Sequence[Measurement]) -> dict[Column, Profile]:
        if not ctx.planned.column:
            return super().profiles_by_column(ctx, earlier)
        key = Key.of(PROFILES, "", [ctx.planned.column])
        own = next((entry for entry in earlier if entry.key == key), None)
        return {ctx.column: own.profile} if isinstance(own, KnownProfile) else {}

    def compare(self, ctx: Context, earlier: Sequence[Measurement]) -> list[Finding]:
        level, profiles = CHANCE if ctx.planned.column else chance.level(ctx), self.profiles_by_column(ctx, earlier)
        return [
            self._moved(ctx, column, profiles[column], found)
            for column, found in self._distances(ctx, profiles)
            if found.value > self.max_distance and found.p < level
        ]

    def all_clear(self, ctx: Context, earlier: Sequence[Measurement]) -> Finding:
        require_a_feature_that_varies(ctx)
        profiles = self.profiles_by_column(ctx, earlier)
        if not (distances := self._distances(ctx, profiles)):
            command = ctx.commands.take_one(ctx.planned.id, ())
            remedy = "Check that it is a filled number or category." if profiles else f"Run: {command}"
            raise FeatauditError(f"no distribution could be compared with {against(ctx)}. {remedy}")
        column, found = distances[0]
        figures = self._figures(ctx, column, profiles[column], found)
        if not ctx.planned.column:
            figures = f"none of {words.count(len(distances), 'column')} moved; the furthest is {column.name}: {figures}"
        if found.value > self.max_distance:
            figures += ", within chance"
        return Finding("pass", figures, observed=found.value, expected=self._expected, p_value=found.p)

    def _distances(self, ctx: Context, earlier: dict[Column, Profile]) -> list[tuple[Column, Distance]]:
        """The furthest first. A calendar that has moved on counts only where the check is on that column."""
        moved_on = set() if ctx.planned.column else calendars(ctx, earlier)
        today = zip(earlier.items(), ctx.data.profiles.of(list(earlier)), strict=True)
        found = ((c, distance(then.sketch, now.sketch)) for (c, then), now in today if c not in moved_on)
        return sorted(((c, d) for c, d in found if d), key=lambda item: (-item[1].value, item[0].name))

    def _moved(self, ctx: Context, column: Column, then: Profile, found: Distance) -> Finding:
        (today,) = measurements.profiles_today(ctx.data, [column])
        return Finding(
            "fail",
            self._figures(ctx, column, then, found),
            f"Find why {column.name} moved, and whether the model needs training again.",
            features=(column.name,),
            observed=found.value,
            expected=self._expected,
            p_value=found.p,
            n=today.profile.sketch.n,
            entry=today,
        )

    def _figures(self, ctx: Context, column: Column, then: Profile, found: Distance) -> str:
        was, now = then.sketch, ctx.data.profiles.of([column])[0].sketch
        value = words.beside(found.value, self.max_distance, signed=False)
        text = f"{found.name} distance {value} (PSI {psi(was, now):.2f}), limit {self.max_distance:g}"
        return text + _where_it_moved(was, now) if found.value > self.max_distance else text

    @property
    def _expected(self) -> str:
        return f"distance ≤ {self.max_distance:g}"


def _where_it_moved(was: Sketch, now: Sketch) -> str:
    """The medians, or the value whose share changed most."""
    if isinstance(was, Numbers) and isinstance(now, Numbers) and len(was.values) > 10:
        return f"; median {words.number(now.median)}, was {words.number(was.median)}"
    was, now = in_one_form(was, now)
    if not (named := list(now.common(FEWEST_ROWS) | was.common(FEWEST_ROWS))):
        return ""

    def get_min_change(value: Value) -> float:
        """Return the least change in the fraction of `value`, whose count is only bounded where it is unlisted."""
        rise = now.rows_at(value) / now.n - was.most_rows_at(value) / was.n
        fall = was.rows_at(value) / was.n - now.most_rows_at(value) / now.n
        return max(rise, fall)

    value = max(named, key=get_min_change)
    if get_min_change(value) <= 0:
        return ""
    return f"; {_format_fraction(now, value)} are {words.cell(value)}, was {_format_fraction(was, value)}"


def _format_fraction(sketch: Sketch, value: Value) -> str:
    """Return the percentage of the rows at `value`, or its upper bound if `sketch` does not list it."""
    percentage = words.percent(sketch.most_rows_at(value), sketch.n)
    is_exact = sketch.rows_at(value) == sketch.most_rows_at(value)
    return percentage if is_exact or percentage.startswith("under") else f"at most {percentage}"
