"""Each fix that a message suggests works when it is applied."""

import datetime
import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from ruamel.yaml import YAML

from feataudit import FeatauditError
from tests.support import audit, on

INTEGERS = [str(7 * index + 1) for index in range(199)]
INDICES = range(1, 13)
NESTED = {
    "list": pa.array([[1] * index for index in INDICES]),
    "list of structs": pa.array([[{"a": 1}] * index for index in INDICES]),
    "struct": pa.array([{"width": index, "tags": [1]} for index in INDICES]),
    "struct with spaces": pa.array([{"net weight": index} for index in INDICES]),
    "map": pa.array([[(key, 1) for key in range(index)] for index in INDICES], pa.map_(pa.int64(), pa.int64())),
    "binary": pa.array([b"x" * index for index in INDICES]),
    "JSON text": pa.array([f'{{"a": {10**index}}}' for index in INDICES]),
    "time": pa.array([datetime.time(index) for index in INDICES]),
}


@pytest.mark.parametrize("kind", NESTED)
def test_derived_column_suggested_for_a_nested_column_is_audited(project, engine, kind):
    path = project.write("t.parquet", pa.table({"my tags": NESTED[kind], "y": INDICES}))
    (notice,) = audit(path, options=engine).notices
    suggestion = YAML(typ="safe").load(re.search("as in `(.*)`.$", notice)[1])
    features = audit(path, **suggestion, options=engine).features
    assert (features.type[1], features.r[1]) == ("number", pytest.approx(1))


@pytest.mark.parametrize(
    ("cells", "expected_fixes"),
    [
        ([*INTEGERS, "3.0M"], {"null_values", "category"}),
        ([*INTEGERS, "12 kg"], {"null_values", "category"}),
        ([*INTEGERS, "#DIV/0!"], {"number", "null_values", "category"}),
        ([*INTEGERS, "$5"], {"number", "null_values", "category"}),
        ([f"{cell} kg" for cell in INTEGERS], {"number", "category"}),
        ([f"${int(cell) * 1000:,}.50" for cell in INTEGERS], {"number", "category"}),
        ([*(f"{cell} kg" for cell in INTEGERS), "5 lb"], {"category"}),
        ([*(f"${cell}" for cell in INTEGERS), "€5"], {"category"}),
    ],
)
def test_each_fix_suggested_for_an_unreadable_number_works(project, engine, cells, expected_fixes):
    path = project.write("t.csv", pd.DataFrame({"x": cells, "y": np.arange(len(cells)) % 7}))
    with pytest.raises(FeatauditError, match="looks numeric") as error:
        audit(path, options=engine)
    message = str(error.value)
    cell = re.search("such as '(.*?)'", message)[1]
    fixes = {
        "number": ("`type: number`", {"type": "number"}),
        "null_values": ("`null_values`", {"null_values": [cell]}),
        "category": ("`type: category`", {"type": "category"}),
    }
    suggested = {name: options for name, (text, options) in fixes.items() if text in message}
    assert set(suggested) == expected_fixes
    for name, options in suggested.items():
        features = audit(path, columns=[on("x", **options)], options=engine).features
        assert features.type.tolist() == ["category" if name == "category" else "number"]


def test_cell_named_in_a_declared_date_column_is_the_one_to_list_as_missing(project):
    path = project.write("t.csv", pd.DataFrame({"x": ["2026-01-02", "2026-01-03", "unknown"], "y": [1, 2, 3]}))
    with pytest.raises(FeatauditError, match="line 4: column 'x' is declared a date, but 'unknown' cannot be read"):
        audit(path, columns=[on("x", type="date")])
    assert audit(path, columns=[on("x", type="date", null_values=["unknown"])]).features.missing.tolist() == [1]
