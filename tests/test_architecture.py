"""docs/architecture.md names all that there is, and its one-file examples work."""

import os
import re
import shutil
import subprocess
import tomllib

import pandas as pd
import pytest

from tests.support import COMMAND, ROOT

PAGE = (ROOT / "docs" / "architecture.md").read_text()
LAYERS = PAGE.partition("\n## ")[0]


def test_the_table_has_every_package_and_module_in_the_order_that_the_lint_holds():
    there = {path.stem for path in (ROOT / "feataudit").iterdir() if path.suffix == ".py" or any(path.glob("*.py"))}
    listed = re.findall(r"`(\w+)/?`", " ".join(row.split("|")[1] for row in LAYERS.splitlines() if row.startswith("|")))
    assert sorted(listed) == sorted(there)
    contract = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"][0]
    depth = {name: i for i, layer in enumerate(contract["layers"]) for name in layer.split(" | ")}
    depths = [depth[name] for name in listed if name != "__init__"]
    assert depths == sorted(depths)


@pytest.mark.parametrize("path", sorted(set(re.findall(r"`([a-z_/]+/\w+\.py)`", PAGE))))
def test_the_files_that_it_names_exist(path):
    assert (ROOT / "feataudit" / path).exists()


def test_a_check_a_method_and_a_source_are_one_file_each(project, tmp_path):
    package = shutil.copytree(ROOT / "feataudit", tmp_path / "copy" / "feataudit")
    examples = re.findall(r"(?ms)^```python\n# feataudit/(\S+)\n(.*?)^```", PAGE)
    assert len(examples) == 2
    (plugin,) = re.findall(r"(?ms)^```python\n(.*?)^```", (ROOT / "docs" / "plugins.md").read_text())
    for path, code in [*examples, ("checks/features/mostly_zero.py", plugin)]:
        (package / path).write_text(code)

    table = pd.DataFrame({"x": range(20), "y": [i**3 for i in range(20)], "rare": [0] * 19 + [1]})
    table.to_feather(project.folder / "t.feather")
    project.spec({"source": {"feather": "../t.feather"}, "target": "y", "method": "rank", "checks": ["mostly_zero"]})
    done = subprocess.run([*COMMAND, "run"], env=os.environ | {"PYTHONPATH": str(package.parent)})
    assert (done.returncode, project.states()) == (1, {"mostly_zero(rare)": ("new", "fail")})
    assert project.sql("SELECT method, r FROM latest_correlations WHERE feature = 'x'") == [("rank", 1)]
