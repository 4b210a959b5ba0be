"""What `feataudit history` prints."""

from collections.abc import Iterator, Mapping, Sequence

from feataudit.reports import changes, rows
from feataudit.reports.console import label, more, r_text
from feataudit.reports.terminal import bold, coloured, dim, safe, table
from feataudit.results import PastRun
from feataudit.text import words

_FEATURES = 20


def render(history: Mapping[str, Sequence[PastRun]], features: Sequence[str]) -> Iterator[str]:
    for name, runs in history.items():
        yield bold(safe(name))
        yield from _past_runs(runs)
        yield from _changed_verdicts(runs)
        yield from _moved_links(runs, features)
        yield ""


def _past_runs(runs: Sequence[PastRun]) -> list[str]:
    def line(run: PastRun) -> list[str]:
        started, commit = f"{run.started_at:%Y-%m-%d %H:%M}", (run.git_commit or "")[:8]
        return [
            f"#{run.number}",
            started,
            commit,
            f"{run.row_count or 0:,}",
            coloured("PARTIAL", "partial") if rows.tone(run) == "partial" else label(run.status),
        ]

    return table(["run", "started (UTC)", "commit", "rows", "status"], list(map(line, runs)), right=(3,))


def _changed_verdicts(runs: Sequence[PastRun]) -> Iterator[str]:
    checks = dict.fromkeys(check for run in reversed(runs) for check in run.verdicts)
    if moved := [
        check
        for check in checks
        if len(
            {
                run.verdicts.get(check)
                for run in runs
                if check in run.verdicts or not (run.partial or run.row_count is None)
            }
        )
        > 1
    ]:
        lines = [[safe(c), *(label(run.verdicts[c]) if c in run.verdicts else "-" for run in runs)] for c in moved]
        yield from ["", "  " + bold("Verdicts that changed")]
        yield from table(["check", *(f"#{run.number}" for run in runs)], lines)


def _moved_links(every: Sequence[PastRun], features: Sequence[str]) -> Iterator[str]:
    runs, series, wanted = changes.comparable(every), changes.movement(every), set(map(words.fold, features))
    if chosen := [f for f in series if words.fold(f) in wanted] if wanted else list(series)[:_FEATURES]:
        lines = [
            [safe(f), *(r_text(run.r[f]) if f in run.r else "-" for run in runs), r_text(series[f][-1] - series[f][0])]
            for f in chosen
        ]
        header = ["feature", *(f"#{run.number}" for run in runs), "change"]
        yield from ["", "  " + bold("r with the target, widest swing first")]
        yield from table(header, lines, right=range(1, len(header)))
        if not wanted:
            yield from more(list(series), _FEATURES, "the features table; name one with --feature")
        if others := sum(bool(run.r) for run in every) - len(runs):
            yield dim(f"    Left out: {words.count(others, 'run')} with another target or method.")
