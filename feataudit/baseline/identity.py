"""Which of a baseline's checks each of today's is. Where that is in doubt it is none, so its findings are new."""

import itertools
from collections.abc import Callable, Hashable, Iterable, Sequence

from feataudit.baseline.entries import KnownCheck

Sign = Callable[[KnownCheck], Hashable | None]
_SIGNS: tuple[Sign, ...] = (
    lambda check: check.name,
    lambda check: (check.severity, check.arguments),  # it has no name, or had another
    lambda check: None if check.name else check.severity,  # it has none, and was tuned
    lambda check: None if check.name else True,
)


def identify(stored: Sequence[KnownCheck], today: Sequence[KnownCheck]) -> dict[str, KnownCheck]:
    """`Baseline.checks`. A check keeps its stored id, so that entries merged in from a branch stay with it."""
    ids = dict[str, str]()

    def pair_off(sign: Sign, in_any_number: bool = False) -> None:
        taken = set(ids.values())
        free = _by_sign((old for old in stored if old.id not in taken), sign)
        for mark, news in _by_sign((new for new in today if new.id not in ids), sign).items():
            olds = free.get(mark, [])
            if in_any_number or len(olds) == len(news):
                ids.update((new.id, old.id) for old, new in zip(olds, news, strict=False))

    pair_off(lambda check: check._replace(id=""), in_any_number=True)
    for sign in _SIGNS:
        pair_off(sign)
    taken = {old.id for old in stored}
    for check in (check for check in today if check.id not in ids):
        candidates = itertools.chain([check.id], (f"{check.name or check.type}#{n}" for n in itertools.count(2)))
        ids[check.id] = next(id for id in candidates if id not in taken)
        taken.add(ids[check.id])
    return {check.id: check._replace(id=ids[check.id]) for check in today}


def _by_sign(checks: Iterable[KnownCheck], sign: Sign) -> dict[Hashable, list[KnownCheck]]:
    found: dict[Hashable, list[KnownCheck]] = {}
    for check in filter(sign, checks):
        found.setdefault((check.type, sign(check)), []).append(check)
    return found
