"""The files that a command's paths mean."""

import glob
import os
from collections.abc import Iterable
from pathlib import Path

from feataudit.errors import FeatauditError
from feataudit.text import credentials


def baseline_beside(spec: Path) -> Path:
    return spec.with_name(f"{spec.stem}.baseline.yml")


def find_specs(paths: Iterable[str | Path]) -> list[Path]:
    found: dict[Path, Path] = {}
    for path in [match for given in paths for match in _expanded(str(given))] or [Path("audits")]:
        below = (file for file in path.rglob("*") if file.suffix.lower() in (".yml", ".yaml"))
        inside = sorted(below) if path.is_dir() else [path]
        specs = [spec for spec in inside if not spec.stem.endswith(".baseline") and not spec.name.startswith(".")]
        if not specs and path.is_file():
            continue  # a shell's audits/*.yml also lists the baselines
        if not specs or not (path.exists() or paths):
            raise FeatauditError(f"no spec in {path}/. Draft one with: feataudit init DATA --target COLUMN")
        found |= {spec.resolve(): spec for spec in specs}
    if not found:
        raise FeatauditError("that is a baseline, not a spec. Name the spec beside it.")
    return list(found.values())


def _expanded(path: str) -> list[Path]:
    """Windows' shells leave audits/*.yml as it is."""
    if not os.path.exists(path) and ("://" in path or credentials.secrets_in(path)):
        raise FeatauditError(f"{credentials.redacted(path)} is no spec's path. To audit it, first run: feataudit init")
    matches = [] if os.path.exists(path) else sorted(glob.glob(os.path.expanduser(path)))
    return [Path(match) for match in matches or [path]]
