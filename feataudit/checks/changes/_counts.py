"""The counts of a whole table, which `profile` reports under names that a column may have too."""

from feataudit.baseline.entries import DUPLICATES, Baseline, KnownCount
from feataudit.measure.measures import Measures
from feataudit.text.words import fold

COUNT_NAMES = ("rows", "duplicates")


def get_column_label(name: str) -> str:
    """Return the name of a column in a `profile` id: in double quotes where a count has the same name."""
    return f'"{name}"' if fold(name).strip('"') in COUNT_NAMES else name


def list_counted_columns(data: Measures, baseline: Baseline, count: KnownCount) -> set[str]:
    """Return the folded names of the columns by which `count` compared rows.

    A newer column is left out, since it may be the very one in which the copies of a row differ.
    """
    return {name for name in data.profiles.columns if baseline.profile(name)} - set(map(fold, count.without))


def detect_hidden_duplicates(data: Measures, baseline: Baseline) -> bool:
    """Return whether the columns that `baseline` lacks change the number of duplicate rows."""
    count = baseline.entries.get(DUPLICATES)
    new_names = {name for name in data.profiles.columns if not baseline.profile(name)}
    if data.reference or not (new_names and isinstance(count, KnownCount)):  # a reference sets the columns
        return False
    counted = list_counted_columns(data, baseline, count)
    return data.profiles.repeated_rows(counted) != data.profiles.repeated_rows(counted | new_names)
