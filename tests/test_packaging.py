"""The core installs and runs without ruamel.yaml's C extension, which has no wheel for Python 3.15."""

import subprocess
import sys
import tomllib

import pytest
from packaging.requirements import Requirement

from tests.support import ROOT


@pytest.mark.parametrize(("python_version", "is_required"), [("3.14", True), ("3.15", False)])
def test_yaml_extension_is_required_only_where_it_has_a_wheel(python_version, is_required):
    dependencies = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    (extension,) = (Requirement(text) for text in dependencies if text.startswith("ruamel.yaml.clib"))
    assert extension.marker.evaluate({"python_version": python_version}) is is_required


def test_baseline_is_read_without_the_yaml_extension(houses):
    houses.cli("baseline", code=0)
    script = """if True:
        import sys

        sys.modules["_ruamel_yaml"] = None
        import ruamel.yaml
        from feataudit.cli import main

        assert not ruamel.yaml.__with_libyaml__
        main()
    """
    process = subprocess.run([sys.executable, "-c", script, "run"], capture_output=True, text=True)
    assert process.returncode == 0, process.stdout + process.stderr
    assert houses.sql("SELECT count(*) FROM latest_results WHERE state = 'accepted'") == [(21,)]
