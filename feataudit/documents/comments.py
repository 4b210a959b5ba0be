"""A YAML file's comments, each with the value that it belongs to, so that a rewritten file can keep them."""

import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ruamel.yaml import YAML, events

from feataudit.documents.tree import Node


@dataclass
class Comments:
    above: list[str] = field(default_factory=list)
    beside: str = ""


def by_owner[Owner](text: str, owners: Sequence[tuple[Node, Owner]], last: Owner) -> dict[Owner, Comments]:
    """A comment belongs to the node whose lines it is on, or else to the next one, or else to `last`."""
    if "#" not in text:
        return {}
    ordered = sorted(owners, key=lambda item: last_line(item[0]))
    ends = [last_line(node) for node, _ in ordered]
    found: dict[Owner, Comments] = {}
    for line, comment in _comments(text):
        index = bisect.bisect_left(ends, line)
        node, owner = ordered[index] if index < len(ordered) else (Node(None), last)
        comments = found.setdefault(owner, Comments())
        if line == node.line:
            comments.beside = comment
        else:
            comments.above.append(comment)
    return found


def last_line(node: Node) -> int:
    children = node.value.values() if isinstance(node.value, dict) else ()
    return max([node.line or 0, *[part.line or 0 for part in children]])


def _comments(text: str) -> Iterator[tuple[int, str]]:
    """With their lines. Outside the scalars, a # can only start one."""
    lines = text.splitlines()
    scalars_end = [0] * (len(lines) + 1)
    for event in YAML(typ="safe").parse(text):
        if isinstance(event, events.ScalarEvent):
            for line in range(event.start_mark.line, event.end_mark.line):
                scalars_end[line] = len(lines[line])
            scalars_end[event.end_mark.line] = event.end_mark.column
    for index, text in enumerate(lines):
        if (start := text.find("#", scalars_end[index])) >= 0:
            yield index + 1, text[start:].rstrip()
