"""Refuses a table whose last build failed, was skipped, or read only a part of its inputs."""

import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from feataudit.errors import FeatauditError
from feataudit.sources.dbt.artifacts import Artifacts, Node
from feataudit.text.words import quoted

_COMPLETE_STATUSES = ("success", "warn", "no-op", "reused")
_ROW_LIMIT_OPTIONS = ("empty", "sample")
_STATUS_BY_LOG_WORD = {"OK": "success", "ERROR": "error", "PARTIALLY": "partial success", "SKIP": "skipped"}
_LOG_HEADER = re.compile(r"(?m)^={30} \S+ \| \S+ ={30}$")
_LOG_TARGET = re.compile(r"\]: Concurrency: \d+ threads \(target='(.*)'\)")
_LOG_ARGUMENTS = re.compile(r"\]: running dbt with arguments (.*)")
_LOG_ROW_LIMIT = re.compile(r"'(empty)': 'True'| --(sample)[ =]")
_LOG_RESULT = re.compile(
    r"\]: \d+ of \d+ (OK|ERROR|PARTIALLY|SKIP) (?:\w+ )*?"
    r"(?:model|seed file|snapshot|snapshotted|snapshotting|relation) (\S+\.\S+) "
)


class _Build(NamedTuple):
    """One attempt to build a node."""

    status: str
    row_limit_option: str | None
    """`empty` or `sample`, if the command had that option."""
    evidence: str
    """The name of the file that records it."""


class BuildHistory:
    """The builds of one target.

    run_results.json describes one command, and any later command, such as `dbt docs generate`, may replace it.
    dbt's log then still has the build.
    """

    def __init__(self, artifacts: Artifacts, log_path: Path, target: str, default_target: str) -> None:
        self._artifacts = artifacts
        self._log_path = log_path
        self._target = target
        self._default_target = default_target

    def require_complete_build(self, node: Node) -> None:
        """Raise unless `node`, and every node that it reads as a view, was completely built as far as is recorded."""
        for dependency in self._iterate_live_dependencies(node):
            build = self._find_recorded_build(dependency) or self._find_logged_build(dependency)
            if build is None:
                continue
            name = quoted(dependency["name"])
            if dependency is not node:
                name += f", which the view {quoted(node['name'])} reads"
            if build.status not in _COMPLETE_STATUSES:
                raise FeatauditError(
                    f"dbt did not build {name}: its last status in {build.evidence} is {quoted(build.status)}, so its "
                    "table is stale or incomplete. Build it again."
                )
            if build.row_limit_option:
                raise FeatauditError(
                    f"dbt used --{build.row_limit_option} for the last build of {name}, according to {build.evidence}, "
                    "so its table may lack rows. Build it again without that option."
                )

    def _iterate_live_dependencies(self, node: Node) -> Iterator[Node]:
        """Yield `node`, and the nodes whose tables a query on it reads through views."""
        pending = [node]
        visited = set()
        while pending:
            current = pending.pop()
            if current["unique_id"] in visited or current["resource_type"] == "source":
                continue
            visited.add(current["unique_id"])
            yield current
            if current.get("config", {}).get("materialized") in ("view", "ephemeral"):
                pending += self._artifacts.get_parents(current)

    def _find_recorded_build(self, node: Node) -> _Build | None:
        command = self._artifacts.recorded_command
        if not command or not command.built or node["unique_id"] not in command.statuses:
            return None
        if command.get_target(self._default_target) not in (self._target, None):
            return None
        row_limit_option = next((option for option in _ROW_LIMIT_OPTIONS if command.options.get(option)), None)
        return _Build(command.statuses[node["unique_id"]], row_limit_option, "run_results.json")

    def _find_logged_build(self, node: Node) -> _Build | None:
        """The log names a built node by its alias, with or without the database, and a skipped one by its name."""
        relation = f"{node['schema']}.{node.get('alias') or node['name']}"
        for builds in reversed(self._logged_builds):
            build = builds.get(f"{node['database']}.{relation}") or builds.get(relation)
            if build:
                return build
            build = builds.get(f"{node['schema']}.{node['name']}")
            if build and build.status == "skipped":
                return build
        return None

    @cached_property
    def _logged_builds(self) -> list[dict[str, _Build]]:
        """For each logged command of the target, oldest first: its builds by relation name."""
        if not self._log_path.is_file():
            return []
        log = self._log_path.read_text(encoding="utf-8", errors="replace")
        if self._artifacts.invocation_id not in log:  # The artifacts were copied from another machine.
            return []
        commands = []
        for section in _LOG_HEADER.split(log):
            target = _LOG_TARGET.search(section)
            if target and target[1] == self._target:
                commands.append(_parse_builds(section, self._log_path.name))
        return commands


def _parse_builds(log_section: str, evidence: str) -> dict[str, _Build]:
    arguments = _LOG_ARGUMENTS.search(log_section)
    row_limit = _LOG_ROW_LIMIT.search(arguments[1]) if arguments else None
    row_limit_option = (row_limit[1] or row_limit[2]) if row_limit else None
    return {
        relation: _Build(_STATUS_BY_LOG_WORD[word], row_limit_option, evidence)
        for word, relation in _LOG_RESULT.findall(log_section)
    }
