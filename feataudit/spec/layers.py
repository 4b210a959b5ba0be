"""A spec's file and those that it extends, read and merged into one tree."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from feataudit import limits
from feataudit.documents import tree, validation
from feataudit.documents.tree import Node
from feataudit.errors import FeatauditError, Problem, SpecError, explain
from feataudit.spec.keys import Inheritance
from feataudit.text import hiding

Render = Callable[[str, Node], Any]
_JOINED: dict[str, type] = {"columns": list, "checks": list, "exclude": list, "derived": dict, "segments": dict}
_NOT_INHERITED = ("name", "description")


class Layer(NamedTuple):
    file: str | None
    """None for the spec's own."""
    content: bytes
    root: Node
    without: tuple[str, ...]


class Reader:
    """Collects the layers, each after those that it extends. One that is reached twice counts the first time."""

    def __init__(self, render: Render, problems: list[Problem]) -> None:
        self.render, self.problems = render, problems
        self.layers: list[Layer] = []
        self.extended: set[Path] = set()

    def read(self, source: Path | Mapping[str, Any], text: str | None = None) -> None:
        """`text` stands in for the file's content."""
        if not isinstance(source, Path):
            self._add(None, repr(source).encode(), Node.of(source), [])
            return
        try:
            content = tree.read_bytes(str(source), limits.SPEC_BYTES) if text is None else text.encode()
        except FileNotFoundError:
            raise SpecError(str(source), [Problem(None, "no such spec. Check the path.")]) from None
        self._add(None, content, self._parse(content, None), [source])

    def _parse(self, content: bytes, file: str | None) -> Node:
        found: list[Problem] = []
        try:
            root = tree.parse(content, file or "", found)
        except SpecError as error:
            raise SpecError(file or "", [problem._replace(file=file) for problem in error.problems]) from None
        self.problems += (problem._replace(file=file) for problem in found)
        return root.placed(file) if file else root

    def _add(self, file: str | None, content: bytes, root: Node, chain: list[Path]) -> None:
        """`chain` leads from the spec to this file."""
        if not isinstance(root.value, dict):
            raise _stop(root, "a spec is a mapping, with keys such as source, target and checks.")
        hiding.make_public([str(root.plain())])
        keys = {key: root.value[key].plain(self.render) for key in Inheritance.model_fields if key in root.value}
        found: list[Problem] = []
        if (inherits := validation.validate(Inheritance, keys, root, (), found)) is None:
            raise SpecError(file or "", found)
        for index, name in enumerate(inherits.extends):
            path = Path(os.path.normpath((chain[-1].parent if chain else Path()) / os.path.expanduser(name)))
            self._extend(path, root.at(("extends", index)), chain)
        self.layers.append(Layer(file, content, root, inherits.without))

    def _extend(self, path: Path, node: Node, chain: list[Path]) -> None:
        whole = Path(os.path.realpath(path))
        if whole in (link.resolve() for link in chain):
            circle = " extends ".join(map(str, [*chain, path]))
            raise _stop(node, f"`extends` goes round in a cycle: {circle}. Remove one of these.")
        if whole in self.extended:
            return
        self.extended.add(whole)
        if len(self.extended) > limits.EXTENDED_FILES:
            raise _stop(node, f"a spec may extend up to {limits.EXTENDED_FILES} files in all. Merge some.")
        try:
            content = tree.read_bytes(str(path), limits.SPEC_BYTES)
        except FileNotFoundError:
            raise _stop(node, f"no spec at {path}. A path in `extends` starts from the file that holds it.") from None
        except (OSError, FeatauditError) as error:
            raise _stop(node, explain(error)) from error
        self._add(str(path), content, self._parse(content, str(path)), [*chain, path])


def _stop(node: Node, message: str) -> SpecError:
    """Without all its layers, whatever else a spec seems to lack may be in one of them."""
    return SpecError(node.file or "", [node.problem(message)])


def merged(layers: Sequence[Layer], render: Render) -> Node:
    """A later key replaces an earlier one. The lists and mappings under the keys of `_JOINED` are joined."""
    keys: dict[str, Node] = {}
    for layer in layers:
        for key in layer.root.fields():
            node = layer.root.at([key])
            if key == "exclude" and key in keys:
                keys[key] = _joined(_wrap_scalar(keys[key], render), _wrap_scalar(node, render), list, render)
            elif key in _JOINED and key in keys:
                keys[key] = _joined(keys[key], node, _JOINED[key], render)
            elif key not in Inheritance.model_fields and not (layer.file and key in _NOT_INHERITED):
                keys[key] = node
    return Node(keys, layers[-1].root.line)


def _wrap_scalar(node: Node, render: Render) -> Node:
    """Return `node` as a list if it is one name, which `exclude` accepts in place of a list."""
    if isinstance(node.value, str) and not isinstance(node.plain(render), list):
        return Node([node], node.line, file=node.file)
    return node


def _joined(first: Node, second: Node, kind: type, render: Render) -> Node:
    """Where either is of the wrong kind, that one, so that it is refused."""
    first, second = (
        Node.of(node.plain(render)).placed(node.file, node.line) if isinstance(node.value, str) else node
        for node in (first, second)
    )
    if isinstance(first.value, list) and isinstance(second.value, list):
        return Node(first.value + second.value, second.line, file=second.file)
    if isinstance(first.value, dict) and isinstance(second.value, dict):
        return Node(first.value | second.value, second.line, file=second.file)
    return second if isinstance(first.value, kind) else first
