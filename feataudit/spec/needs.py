"""Which columns an audit may use. A remote table is read once, so this is settled first, and errs towards more."""

import re
from collections.abc import Sequence

from feataudit.checks import plugins
from feataudit.spec.loaded import Spec
from feataudit.text.patterns import by_folded, matching
from feataudit.text.words import fold


def columns_needed(spec: Spec, header: Sequence[str]) -> set[str]:
    """By their folded names."""
    known, audit = by_folded(header), spec.audit
    mentions = [(text, kind) for _, text, kind in spec.mentions()]
    mentions += ((text, kind) for listed in spec.listed for _, text, kind in listed.check.references())
    has_plugin = not all(plugins.is_built_in(type(listed.check)) for listed in spec.listed)
    if has_plugin or any(kind == "query" for _, kind in mentions):  # either may take any column, by no name
        return set(known)

    def covered(patterns: Sequence[str]) -> set[str]:
        return {fold(name) for pattern in patterns for name in matching(pattern, known)}

    needed = (covered(audit.include) if audit.include else set(known)) - covered(audit.exclude)
    needed |= {fold(text) for text, kind in mentions if kind == "column"}
    for entry in (listed.entry for listed in spec.listed if listed.entry):
        needed.update(fold(column) for name in entry.name for column in entry.covered(name, known))
    return needed | named_in([text for text, kind in mentions if kind == "expression"], header)


def named_in(expressions: Sequence[str], header: Sequence[str]) -> set[str]:
    """The columns whose words all occur, however they are quoted."""
    words = set(re.findall(r"\w+", fold(" ".join(expressions))))
    return {name for name in map(fold, header) if expressions and words.issuperset(re.findall(r"\w+", name))}
