"""What dbt left in its target folder: the manifest, and the record of its last command."""

import ast
import json
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from feataudit.errors import FeatauditError
from feataudit.text.hiding import shown
from feataudit.text.words import quoted, suggest

Node = dict[str, Any]

_BUILDING = ("run", "build", "seed", "snapshot", "retry", "clone")
_OWN_PACKAGES = ("dbt", "dbt_duckdb", "dbt_postgres")


@dataclass
class LastCommand:
    options: dict[str, Any]
    """Those from the environment too."""
    statuses: dict[str, str]
    """By node id."""
    has_all_options: bool
    """False for dbt 2, which records neither its target, its profile nor its directories."""

    def get_target(self, default_target: str) -> str | None:
        """Return the command's target, or None if the record does not show it."""
        return self.options.get("target") or (default_target if self.has_all_options else None)

    @property
    def built(self) -> bool:
        return self.options.get("which") in _BUILDING

    def folder(self, project: Path) -> Path | None:
        """Where it ran, if its options show that."""
        given = Path(self.options.get("project_dir") or project)
        if given.is_absolute():
            return None if "--project-dir" in self.options.get("invocation_command", "") else project
        depth = len(project.parts) - len(given.parts)
        return Path(*project.parts[:depth]) if project.parts[depth:] == given.parts else None


class Artifacts:
    def __init__(self, project: Path, target_path: str) -> None:
        folder = project / target_path
        try:
            self._manifest = json.loads((folder / "manifest.json").read_bytes())
            self._nodes: list[Node] = [*self._manifest["nodes"].values(), *self._manifest.get("sources", {}).values()]
        except (FileNotFoundError, ValueError, KeyError) as error:
            raise FeatauditError(
                f"the dbt project's {shown(target_path)}/manifest.json is missing or unreadable. Run `dbt build` first."
            ) from error
        metadata = self._manifest.get("metadata", {})
        self.invocation_id: str = metadata.get("invocation_id") or ""
        self.dbt_version = _parse_version(metadata)
        self.recorded_command: LastCommand | None = None
        """The command that wrote run_results.json."""
        self.last: LastCommand | None = None
        """None where a command that keeps no record, such as `dbt parse`, wrote the manifest."""
        with suppress(FileNotFoundError, ValueError, KeyError):
            record = json.loads((folder / "run_results.json").read_bytes())
            statuses = {result["unique_id"]: result["status"] for result in record["results"]}
            is_version_1 = (_parse_version(record["metadata"]) or (1,)) < (2,)
            has_all_options = is_version_1 and "project_dir" in record["args"]
            self.recorded_command = LastCommand(record["args"], statuses, has_all_options)
            if record["metadata"]["invocation_id"] == self.invocation_id:
                self.last = self.recorded_command

    def get_parents(self, node: Node) -> list[Node]:
        """Return the models, seeds and snapshots that `node` refers to."""
        nodes = self._manifest["nodes"]
        return [nodes[node_id] for node_id in node.get("depends_on", {}).get("nodes", ()) if node_id in nodes]

    @property
    def has_own_schema_names(self) -> bool:
        return any(
            macro["name"].endswith("generate_schema_name") and macro["package_name"] not in _OWN_PACKAGES
            for macro in self._manifest.get("macros", {}).values()
        )

    def node(self, written: str, project_name: str) -> Node:
        """As ref() and source() choose: the project's own first, and the latest version."""
        function, names, version = _parse(written)
        kinds = ("source",) if function == "source" else ("model", "seed", "snapshot")
        nodes = [node for node in self._nodes if node["resource_type"] in kinds]
        named = [node for node in nodes if ".".join(names) in _spellings(node)]
        found = [
            n for n in named if str(n.get("version")) == str(n.get("latest_version") if version is None else version)
        ]
        found = [node for node in found if node["package_name"] == project_name] or found
        if not found:
            kind, hint = "source" if function == "source" else "model", suggest(names[-1], (n["name"] for n in nodes))
            remedy = hint if version is None else "Check its version."
            raise FeatauditError(f"no dbt {kind} {quoted(written)}. {remedy}")
        if len(found) > 1:
            raise FeatauditError(f"several dbt packages have {quoted(written)}. Write it as ref('package', 'model').")
        if not found[0].get("relation_name"):
            raise FeatauditError(f"dbt model {quoted(written)} is ephemeral. Materialize it as a table or a view.")
        return found[0]


def _parse_version(metadata: dict[str, Any]) -> tuple[int, ...] | None:
    """Return the major and minor version of the dbt that wrote an artifact."""
    match = re.match(r"(\d+)\.(\d+)", metadata.get("dbt_version") or "")
    return tuple(map(int, match.groups())) if match else None


def _spellings(node: Node) -> list[str]:
    if node["resource_type"] == "source":
        return [f"{node['source_name']}.{node['name']}"]
    return [node["name"], f"{node['package_name']}.{node['name']}"]


def _parse(written: str) -> tuple[str, list[str], object]:
    """The function, its names, and the version."""
    if "(" not in written:
        return "ref", [written], None
    with suppress(SyntaxError, ValueError):
        call = ast.parse(written.strip(), mode="eval").body
        if isinstance(call, ast.Call):
            function, names = ast.unparse(call.func), [str(ast.literal_eval(name)) for name in call.args]
            versions = [ast.literal_eval(option.value) for option in call.keywords if option.arg in ("v", "version")]
            only_versions = len(versions) == len(call.keywords)
            if only_versions and (function, len(names)) in (("ref", 1), ("ref", 2), ("source", 2)):
                return function, names, next(iter(versions), None)
    raise FeatauditError(f"{quoted(written)} is not a model's name, ref('package', 'model', v=1) or source('a', 'b').")
