"""`feataudit init`: a short spec for a table, with only the checks that the table supports."""

import re
from collections.abc import Iterator

from feataudit.errors import FeatauditError, Misread, Problem, SpecError
from feataudit.measure.measures import Measures
from feataudit.profiles.calendar import is_calendar
from feataudit.runner.audit import Auditor
from feataudit.runner.codes import likely_codes
from feataudit.runner.draft_text import Draft, as_yaml
from feataudit.runner.workspace import Workspace
from feataudit.sql.frame import is_present
from feataudit.stats.sketch import is_known
from feataudit.table.columns import Column
from feataudit.table.counts import rows_where
from feataudit.table.rare_values import RARE_VALUE, is_rare
from feataudit.table.table import Table
from feataudit.text.words import listing, quoted

_SIGNS = 5
_WARN = "{severity: warn}"
_SURE = 1e-6  # a sign with a higher p may turn in a fresh sample
_AS_OPTIONS = (
    "For init, these settings are options, such as --encoding, --null-values or --type COLUMN=TYPE: see init --help."
)
_ID_NAME = re.compile(
    r"(?i:(.*[_ .-])?(uu|gu)?id|id[_ .-].*|index|row_?(num(ber)?|id|names)|unnamed: ?0)|.*[a-z](Id|ID)"
)
_WORD_IN_ID = re.compile(r"(?i).*(pa|val|gr|ac|flu|liqu|sol|lip|ro|hum|rap|hybr|b|m|k)id")


def complete(draft: Draft, workspace: Workspace) -> None:
    """Look at the data, and fill in what it supports."""
    draft.checks = {"profile": ""}
    try:
        spec = draft.load(workspace)
        named = [name for name in workspace.dataset(spec).names if _ID_NAME.fullmatch(name) and name not in draft.types]
        # An ID such as 1042A among 1043 and 1044 must not stop the draft.
        draft.identifiers = [name for name in named if name != draft.target and name not in draft.exclude]
        table = workspace.table(draft.load(workspace))
    except FeatauditError as error:
        alone = Problem(None, str(error), misread=isinstance(error, Misread))
        problems = error.problems if isinstance(error, SpecError) else [alone]
        hint = [_AS_OPTIONS] if any(problem.misread for problem in problems) else []
        raise FeatauditError("\n".join([*(problem.message for problem in problems), *hint])) from error
    data = workspace.measures(spec, table)
    data.prepare()
    columns = dict.fromkeys([*table.columns(draft.identifiers), *table.features])
    draft.identifiers = [column.name for column in columns if _is_identifier(column, data)]
    if target := table.target:
        draft.target = target.name
        if not target.signed and target.positive_description != RARE_VALUE:
            draft.positive = target.levels[-1]
        draft.column_checks[target.name] = list(_keep_full(target, data))

    usable = [c for c in data.features if c.name not in draft.identifiers and data.state(c) == c.type]
    if not usable:
        _without_features(draft, table)
        return
    if target and not data.count(rows_where(is_present(target.value)))[0]:
        raise FeatauditError(f"the target {quoted(target.name)} has no values. Fill it, or choose another.")
    for column in table.columns(draft.identifiers):
        if table.has_row_index_name(column.name):  # It says how the file was saved, and nothing about its rows.
            continue
        if _has_id_name(column.name) and not column.doubt and _is_unique(column, data):
            draft.column_checks[column.name] = [*_keep_full(column, data), "unique"]
    draft.codes = likely_codes(data, [column for column in (*usable, target) if column])
    draft.checks = _checks(data, usable)
    if target and data.two_valued_target:
        _add_class_check(draft, target, table)

    auditor = Auditor(draft.load(workspace), workspace, None)
    data = auditor.data
    clear = [
        (column.name, link.r)
        for column, link in data.links.items()
        if link.r and link.signed and column.signed and link.size >= 0.1 and (link.p or 0) < _SURE
        if not (auditor.advice[column.name].drop or auditor.rules.suspicion(column.name))
        if not is_calendar(column.name, data.profiles.of([column])[0].sketch)
    ]
    draft.signs = dict(sorted(clear, key=lambda item: (-abs(item[1]), item[0]))[:_SIGNS])


def _checks(data: Measures, features: list[Column]) -> dict[str, str]:
    """Those that the table supports."""
    checks = {"redundancy": "{max_abs: 0.85}"} if len(features) > 1 else {}
    if has_links := data.has_target and any(data.links[column].r is not None for column in features):
        checks["leakage"] = ""
    checks["profile"] = ""
    if has_links:
        checks["drift"] = ""
    if any(is_known(profile.outline().sketch) for profile in data.profiles.of(features)):
        checks["distribution"] = _WARN
    return checks


def _is_unique(column: Column, data: Measures) -> bool:
    rows = data.frame.select(v=column.value)
    return bool(data.value(f"SELECT count(v) > 0 AND count(v) = count(DISTINCT v) FROM ({rows})"))


def _has_id_name(name: str) -> bool:
    return bool(_ID_NAME.fullmatch(name) or (name.lower().endswith("id") and not _WORD_IN_ID.fullmatch(name)))


def _without_features(draft: Draft, table: Table) -> None:
    """A bare list of IDs, such as a hold-out set, still has something to check."""
    names = list(table.names.values())
    is_one_id = len(names) == 1 and names == draft.identifiers and _ID_NAME.fullmatch(names[0])
    if is_one_id and table.column(names[0]).kind == "text":
        draft.column_checks[names[0]], draft.checks = ["not_null", "unique"], {}
        return
    raise FeatauditError(
        f"{table.label} has no feature to audit: its columns ({listing(names)}) are the target, excluded, IDs, "
        "dates, free text or constant. If they were misread, give --delimiter, --skip-rows or --type COLUMN=TYPE."
    )


def _keep_full(column: Column, data: Measures) -> Iterator[str]:
    if data.count(rows_where(is_present(column.value))) == [data.rows]:
        yield "not_null: {max_fraction: 0.001}" if data.rows >= 1000 else "not_null"  # a fresh sample may lack one


def _add_class_check(draft: Draft, target: Column, table: Table) -> None:
    """A stray third class would change what every other check measures. The spec names no rare class."""
    rows = table.frame.select(x=target.written)
    sql = f"SELECT x, count(*) FROM ({rows}) WHERE x IS NOT NULL GROUP BY x ORDER BY x LIMIT 3"
    row_counts = dict(table.dataset.query(sql))
    if len(row_counts) != 2:
        return
    if any(is_rare(value, row_count) for value, row_count in row_counts.items()):
        class_count = f"count(DISTINCT {table.dialect.name(target.name)})"
        draft.checks["aggregate"] = f"{{sql: {as_yaml(class_count)}, max: 2}}"
    else:
        draft.column_checks[target.name].append(f"accepted_values: {{values: {as_yaml(list(row_counts))}}}")


def _is_identifier(column: Column, data: Measures) -> bool:
    """Nearly all different, and either text, or whole numbers with an ID's name."""
    if column.doubt and column.type != "date":
        return True
    if column.number is None:
        return column.type == "text"
    if column.kind not in ("integer", "text") or not (_has_id_name(column.name) or column.name == "column_1"):
        return False
    return data.correlations.ties([column])[0].distinct > 0.9 * data.rows
