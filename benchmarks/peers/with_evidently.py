"""Evidently's drift preset on each pair of tables in a folder. It prints the columns whose test fails."""

import json
import os
import sys
import warnings
from pathlib import Path

os.environ["DO_NOT_TRACK"] = "1"
warnings.simplefilter("ignore")

import pandas as pd  # noqa: E402
from evidently import Report  # noqa: E402
from evidently.presets import DataDriftPreset  # noqa: E402

for path in sorted(Path(sys.argv[1]).glob("*.json")):
    then, now = (pd.read_parquet(path.with_suffix(suffix)) for suffix in (".then", ".now"))
    try:
        tests = Report([DataDriftPreset()], include_tests=True).run(now, then).dict()["tests"]
        failed = [test["metric_config"]["params"].get("column") for test in tests if test["status"] != "SUCCESS"]
    except Exception as error:  # an error that names the column is a finding too
        failed = [None, *(name for name in then if f"'{name}'" in str(error) or f"({name})" in str(error))]
    print(json.dumps({"at_fault": json.loads(path.read_text()), "failed": failed}), flush=True)
