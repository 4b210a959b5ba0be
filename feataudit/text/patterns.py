"""Globs of columns, and the grammar of `--select`: as in dbt, spaces join selectors by "or" and commas by "and"."""

import fnmatch
import glob
import re
from collections.abc import Collection, Iterable, Mapping

from feataudit.text.words import fold, visible

# Spaces and commas do not count inside quotes, a glob's brackets, or an id's, which may hold a name's own.
_ENCLOSED = r"'[^']*'|\[[^\]]+\]|\((?:[^()]|\([^()]*\))*\)"
ANY = "\U0010fffd"


def is_glob(text: str) -> bool:
    return _head(text) != text


def _head(text: str) -> str:
    """Up to its first wildcard."""
    return re.split(r"[*?[]", text)[0]


def by_folded(names: Iterable[str]) -> dict[str, str]:
    return {fold(name): name for name in names}


def matching(pattern: str, names: Mapping[str, str]) -> list[str]:
    """The name itself if there is one, or else those that fit it as a glob. `names` is `by_folded`."""
    if fold(pattern) in names:
        return [names[fold(pattern)]]
    return [names[key] for key in fnmatch.filter(names, fold(pattern))]


def alternatives(text: str) -> list[str]:
    return re.findall(rf"(?:{_ENCLOSED}|\S)+", text) or [text]


def _conditions(selector: str) -> list[str]:
    return [part.strip("'") for part in re.findall(rf"(?:{_ENCLOSED}|[^,])+", selector)] or [selector]


def matches(selector: str, labels: Collection[str]) -> bool:
    return all(_fits(fold(pattern), labels) for pattern in _conditions(selector))


def _fits(pattern: str, labels: Collection[str]) -> bool:
    return pattern in labels or any(fnmatch.fnmatchcase(label, pattern) for label in labels)


def fitting(texts: Iterable[str], labels: set[str]) -> set[str]:
    """The selectors in these texts that fit. A text that is a whole id fits as it is, whatever its spaces."""
    found: set[str] = set()
    for text in texts:
        is_id = "(" in text and fold(text) in labels
        found.update(s for s in alternatives(text) if is_id or matches(s, labels))
    return found


def may_match(selector: str, labels: Collection[str], globs: Collection[str]) -> bool:
    """As `matches`, where further labels are known only by globs. In doubt, it does."""

    def may_fit(pattern: str, glob: str) -> bool:
        if not is_glob(pattern) and fnmatch.fnmatchcase(pattern, glob):
            return True
        ours, theirs = _head(pattern), _head(glob)
        return is_glob(pattern) and (ours.startswith(theirs) or theirs.startswith(ours))

    patterns = map(fold, _conditions(selector))
    return all(_fits(p, labels) or p in globs or any(may_fit(p, glob) for glob in globs) for p in patterns)


def exactly(label: str) -> str:
    """A selector for this label and no other, that can be printed and pasted. `ANY` in it becomes a wildcard."""
    pattern = "".join(c if visible(c) == c and c not in "\n\t" else "?" for c in glob.escape(label)).replace(ANY, "*")
    if alternatives(pattern) == _conditions(pattern) == [pattern]:
        return pattern
    return re.sub(r"[\s,()']", r"[\g<0>]", pattern)
