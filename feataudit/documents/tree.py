"""YAML as a tree of text that remembers its lines.

No scalar is given a type here. The field that receives it does that, so a column named `no`,
`2020` or `1.10` keeps its name and `1e-3` is still a number where one is wanted.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import YAMLError

from feataudit import limits
from feataudit.errors import FeatauditError, Problem, SpecError
from feataudit.text.hiding import Filled
from feataudit.text.words import quoted, visible

_SIZE = attrgetter("size")
Location = Sequence[str | int]


Digested = tuple[Any, ...]
Digest = Callable[[str, "Node"], Digested | None]
"""Takes a top-level key and an item of its list, as soon as that is read. What it gives stands in for the item."""


@dataclass(slots=True)
class Node:
    value: dict[str, Node] | list[Node] | str | Digested | None
    line: int | None = None
    size: int = 1
    file: str | None = None
    """Where it comes from a file that another extends."""

    @classmethod
    def of(cls, value: Any) -> Node:
        """The tree for a spec given as Python values."""
        if isinstance(value, Mapping):
            return cls({str(key): cls.of(item) for key, item in value.items()})
        if isinstance(value, Iterable) and not isinstance(value, str):
            return cls([cls.of(item) for item in value])
        if isinstance(value, bool):
            return cls(str(value).lower())
        return cls(value if value is None or isinstance(value, Filled) else str(value))

    def plain(self, render: Callable[[str, Node], Any] | None = None) -> Any:
        if isinstance(value := self.value, str):
            return render(value, self) if value and render else value
        if isinstance(value, dict):
            return {key: node.plain(render) for key, node in value.items()}
        return [node.plain(render) for node in value] if isinstance(value, list) else value

    def placed(self, file: str | None, line: int | None = None) -> Node:
        """A copy that is all in this file. What has no line is on this one."""
        value = self.value
        if isinstance(value, dict):
            value = {key: node.placed(file, line) for key, node in value.items()}
        elif isinstance(value, list):
            value = [node.placed(file, line) for node in value]
        return Node(value, self.line or line, self.size, file)

    def problem(self, message: str, misread: bool = False) -> Problem:
        return Problem(self.line, message, misread, self.file)

    def fields(self) -> list[str]:
        return list(self.value) if isinstance(self.value, dict) else []

    def line_of(self, location: Location) -> int | None:
        return self.at(location).line

    def at(self, location: Location) -> Node:
        """The deepest value on the way to `location`."""
        node = self
        for step in location:
            if isinstance(node.value, dict) and step in node.value:
                node = node.value[str(step)]
            elif isinstance(node.value, list) and isinstance(step, int) and step < len(node.value):
                node = node.value[step]
        return node


class _Refused(Exception):
    def __init__(self, line: int, message: str) -> None:
        self.problem = Problem(line, message)


class _Composer:
    def __init__(self, stream: Iterator[Any], problems: list[Problem], digest: Digest | None) -> None:
        self.stream, self.problems, self.digest = stream, problems, digest
        self.top_key = ""
        self.anchors: dict[str, Node] = {}
        self.aliased = 0

    def node(self, event: Any, depth: int, nullable: bool = False) -> Node:
        line = event.start_mark.line + 1
        if depth > limits.YAML_DEPTH:
            raise _Refused(line, f"nested more than {limits.YAML_DEPTH} levels deep. Flatten it.")
        if (kind := type(event)) is events.AliasEvent:
            return self.alias(event.anchor, line)
        if event.ctag and (not event.tag.startswith("tag:yaml.org,2002:") or "python" in event.tag):
            raise _Refused(line, "YAML tags are not supported. Remove the tag, or quote the value.")
        if kind is events.ScalarEvent:
            null = nullable and not event.style and event.value in ("null", "~")
            node = Node(None if null else event.value, line)
        elif kind is events.SequenceStartEvent:
            node = self.sequence(line, depth)
        else:
            node = self.mapping(line, depth)
        if event.anchor:
            self.anchors[event.anchor] = node
        return node

    def alias(self, name: str, line: int) -> Node:
        if name not in self.anchors:
            raise _Refused(line, f"*{name} refers to no anchor above it. If it is a pattern, quote it.")
        self.aliased += self.anchors[name].size
        if self.aliased > limits.YAML_ALIASED_VALUES:
            raise _Refused(line, f"aliases expand to over {limits.YAML_ALIASED_VALUES:,} values. Use fewer.")
        return self.anchors[name]

    def sequence(self, line: int, depth: int) -> Node:
        items, size = [], 1
        while type(event := next(self.stream)) is not events.SequenceEndEvent:
            item = self.node(event, depth + 1)
            if depth == 1 and self.digest and (digested := self.digest(self.top_key, item)):
                item = Node(digested, item.line, item.size)
            items.append(item)
            size += item.size
        return Node(items, line, size)

    def mapping(self, first_line: int, depth: int) -> Node:
        fields: dict[str, Node] = {}
        merged: dict[str, Node] = {}
        while type(event := next(self.stream)) is not events.MappingEndEvent:
            line = event.start_mark.line + 1
            key = self.node(event, depth + 1).value
            if not depth:
                self.top_key = str(key)
            node = self.node(next(self.stream), depth + 1, nullable=True)
            if not isinstance(key, str):
                raise _Refused(line, "a key must be text. A value that starts with {{ needs quotes around it.")
            if key == "<<" and not getattr(event, "style", None):
                for other in node.value if isinstance(node.value, list) else [node]:
                    if not isinstance(other.value, dict):
                        raise _Refused(line, "<< merges mappings only. Point it at one.")
                    merged = other.value | merged
            elif key in fields:
                first = fields[key].line
                self.problems.append(Problem(line, f"{quoted(key)} repeats line {first}. Merge the two."))
            else:
                fields[key] = node if node.line == line else Node(node.value, line, node.size)
        if merged:
            fields = merged | fields
        return Node(fields, first_line, 1 + sum(map(_SIZE, fields.values())))


def parse(
    content: bytes | str, file: str, problems: list[Problem], *, fast: bool = False, digest: Digest | None = None
) -> Node:
    """Read one YAML document. Repeated keys go to `problems`; anything worse is raised.

    `fast` takes libyaml, which is for long machine-written files: it refuses some YAML 1.2.
    """
    try:
        stream = iter(YAML(typ="safe", pure=not fast).parse(content))
        composer, documents = _Composer(stream, problems, digest), []
        for event in stream:
            if isinstance(event, events.DocumentStartEvent):
                documents.append(composer.node(next(stream), 0))
        documents = [document for document in documents if document.value]
        if len(documents) > 1:
            raise _Refused(documents[1].line or 1, "a second YAML document. Give it a file of its own.")
    except _Refused as refused:
        raise SpecError(file, [*problems, refused.problem]) from None
    except YAMLError as error:
        raise SpecError(file, [*problems, _syntax_problem(error)]) from None
    return documents[0] if documents else Node({}, 1)


def scalar(text: str) -> str:
    """Text as every YAML reader will read it back, in quotes unless it is a plain word or path."""
    special = text.lower() in ("null", "true", "false", "yes", "no", "on", "off", "y", "n")
    plain = re.fullmatch(r"(/|(\.\.?/)*)[A-Za-z_][\w./-]*( [\w./-]+)*", text, re.ASCII) and not special
    return text if plain else visible(json.dumps(text, ensure_ascii=False))


def read_bytes(path: str, most: int) -> bytes:
    with open(path, "rb") as file:
        content = file.read(most + 1)
    if len(content) > most:
        raise FeatauditError(f"{path} is larger than the limit of {most:,} bytes. Split it.")
    return content


def _syntax_problem(error: Any) -> Problem:
    mark = getattr(error, "problem_mark", None)
    if mark is None:
        return Problem(None, f"not UTF-8 text ({error.reason} at byte {error.position}). Save it as UTF-8.")
    tab = "'\\t'" in str(error.problem)
    remedy = "Indent with spaces, not tabs." if tab else "Check the indentation, brackets and quotes."
    return Problem(mark.line + 1, f"not valid YAML: {error.problem}. {remedy}")
