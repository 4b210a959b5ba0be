"""Runs commands in turn, as whole processes."""

import json
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.tables import Shape

Lines = Iterator[tuple[str, str]]
"""A case's titles and figures."""
FEATAUDIT = str(Path(sys.executable).with_name("feataudit"))
PEERS = Path(__file__).parent / "peers"

# Started from a small process of its own, since a child's peak memory counts its parent's at the fork.
_LAUNCHER = """
import os, subprocess, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[2:]).pid, 0)
with open(sys.argv[1], "w") as file:
    print(time.perf_counter() - started, usage.ru_maxrss, os.waitstatus_to_exitcode(status), file=file)
"""


@dataclass
class Timing:
    seconds: float
    gigabytes: float
    output: str

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.gigabytes:.2f} GB"

    def beside(self, other: Timing) -> str:
        return (
            f"{self}: {self.seconds / other.seconds:.2f}× the time, {self.gigabytes / other.gigabytes:.2f}× the memory"
        )


class Bench:
    """A project folder to run in."""

    def __init__(self, seed: int, repeats: int, other_shape: bool = False) -> None:
        self.seed, self.repeats, self._other_shape = seed, repeats, other_shape
        self._folder = tempfile.TemporaryDirectory()
        self.folder = Path(self._folder.name)

    def like(self, shape: Shape) -> Shape:
        return shape.wider() if self._other_shape else shape

    def once(self, command: Sequence[Any]) -> Timing:
        record = self.folder / "timing.txt"
        launch = [sys.executable, "-S", "-c", _LAUNCHER, record, *map(str, command)]
        done = subprocess.run(launch, cwd=self.folder, capture_output=True, text=True, check=True)
        seconds, peak, code = map(float, record.read_text().split())
        if code not in (0, 1) or "Traceback" in done.stderr:
            raise SystemExit(f"{command} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
        return Timing(seconds, peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024), done.stdout)

    def in_turn(self, *commands: Sequence[Any]) -> list[Timing]:
        """Each command's median time and highest peak. One that takes over 30 s runs once."""
        runs: list[list[Timing]] = [[] for _ in commands]
        for _ in range(self.repeats):
            for command, found in zip(commands, runs, strict=True):
                if not found or found[0].seconds < 30:
                    found.append(self.once(command))
        return [
            Timing(statistics.median(t.seconds for t in ts), max(t.gigabytes for t in ts), ts[-1].output) for ts in runs
        ]

    def spec(self, source: Any, name: str = "bench", **spec: Any) -> Path:
        path = self.folder / f"{name}.yml"
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps({"source": source, "target": "y", "checks": ["redundancy"], **spec}, default=str))
        return path

    def run(self, source: Any, *options: Any, name: str = "bench", **spec: Any) -> list[Any]:
        return [FEATAUDIT, "run", self.spec(source, name, **spec), *options]

    def agrees_with(self, peer: Timing) -> None:
        """The last run must have found the peer's pairs, and its r to 1e-9."""
        audit = json.loads((self.folder / "target/feataudit/results.json").read_text())["audits"][0]
        ours = {frozenset([c["feature"], c["other_feature"]]): c["r"] for c in audit["correlations"]}
        theirs = {frozenset([a, b]): r for a, b, r in json.loads(peer.output.splitlines()[-1])}
        if ours.keys() != theirs.keys() or max(abs(ours[pair] - r) for pair, r in theirs.items()) > 1e-9:
            raise SystemExit("feataudit and the peer disagree")


def peer(name: str, *arguments: Any) -> list[Any]:
    return [sys.executable, PEERS / f"with_{name}.py", *arguments]


def alone(bench: Bench, commands: dict[str, Any]) -> Lines:
    yield from zip(commands, map(str, bench.in_turn(*commands.values())), strict=True)


def ratio(bench: Bench, commands: dict[str, Any]) -> Lines:
    """Each of the others beside the first."""
    first, *others = bench.in_turn(*commands.values())
    yield from zip(commands, [str(first), *(other.beside(first) for other in others)], strict=True)
