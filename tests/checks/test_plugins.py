"""Checks of one's own: the docs' example, and what a faulty one may not spoil."""

import json
import re
import subprocess
import sys
import textwrap

import jsonschema
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import feataudit
from feataudit.checks import AcceptableCheck, Check, ColumnCheck, ColumnGlobs, Context, Filtered, Finding, Observation
from tests.support import AWKWARD, ROOT, audit, on, only, printed_command

PAGE = (ROOT / "docs" / "plugins.md").read_text()
EXAMPLE, PYPROJECT = (re.search(rf"(?ms)^```{language}\n(.*?)^```", PAGE)[1] for language in ("python", "toml"))
PLUGIN = ["--plugin", "my_checks.py"]
ROWS = {"row_count": {"min": 1}}


def table(zeros=92, **others):
    return pd.DataFrame({"x": range(100), "rare": np.arange(100) // zeros, "y": np.arange(100) % 7, **others})


@pytest.fixture
def zeros(project):
    project.write("my_checks.py", EXAMPLE)
    project.write("t.parquet", table())
    project.spec({"source": "../t.parquet", "target": "y", "checks": ["mostly_zero", ROWS]})
    return project


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Lays a package out as pip does."""

    def install(module, code, entry="mostly_zero = {}:MostlyZero"):
        info = tmp_path / module / f"{module}-1.0.dist-info"
        info.mkdir(parents=True)
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {module}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[feataudit.checks]\n{entry.format(module)}\n")
        (info.parent / f"{module}.py").write_text(code)
        monkeypatch.syspath_prepend(info.parent)

    return install


def statuses(project):
    return dict(project.sql("SELECT id, status FROM latest_results"))


def test_the_example_is_short_and_lists_what_is_public():
    assert len(EXAMPLE.splitlines()) < 25
    assert [name for name in feataudit.checks.__all__ if f"`{name}" not in PAGE] == []
    first_cells = re.findall(r"(?m)^\| (`.*?) \|", PAGE.partition("of the `Context`")[2])
    assert set(re.findall(r"`(\w+)", " ".join(first_cells))) < {*vars(Context), *Context.__annotations__}


def test_its_findings_are_accepted_worsen_and_resolve(zeros):
    assert "--plugin" in zeros.cli("run", code=2)
    output = zeros.cli("run", *PLUGIN, code=1)
    assert zeros.sql("SELECT id, observed FROM latest_results WHERE state = 'new'") == [("mostly_zero(rare)", 0.92)]
    zeros.cli(*printed_command(output, "Or accept it"), code=0)
    zeros.cli("run", *PLUGIN, code=0)
    zeros.write("t.parquet", table(98, **{AWKWARD[0]: np.arange(100) // 99}))
    zeros.cli("run", *PLUGIN, code=1)
    assert zeros.states() == {"mostly_zero(rare)": ("worsened", "fail"), f"mostly_zero({AWKWARD[0]})": ("new", "fail")}
    zeros.write("t.parquet", table(50))
    zeros.cli("run", *PLUGIN, code=0)
    assert zeros.states() == {"mostly_zero(rare)": ("resolved", "pass")}


def test_it_runs_on_each_engine(zeros, engine):
    results = feataudit.run("audits/a.yml", plugins="my_checks.py", **engine).results
    assert results.observed.tolist() == [0.92, 100]


def test_every_command_knows_it(zeros):
    assert zeros.cli("ls", *PLUGIN, "-s", "mostly_zero", code=0) == "a.mostly_zero\n"
    zeros.cli("validate", *PLUGIN, code=0)
    schema = json.loads(zeros.cli("schema", *PLUGIN, code=0))
    assert "may be zero" in schema["definitions"]["MostlyZero"]["properties"]["max_share"]["description"]
    jsonschema.validate({"checks": [{"mostly_zero": {"max_share": 0.5}}]}, schema)
    assert "mostly_zero" not in zeros.cli("schema", code=0)
    zeros.spec({"source": "../t.parquet", "checks": ["mostly_zeros", {"mostly_zero": {"max_shar": 1}}]})
    output = zeros.cli("validate", *PLUGIN, code=2)
    assert ("Did you mean 'mostly_zero'" in output, "Did you mean 'max_share'" in output) == (True, True)


def test_an_installed_one_needs_no_option(zeros, install):
    install("sound_checks", EXAMPLE)
    install("unused_checks", "raise ImportError", "unused = {}:Unused")
    zeros.cli("run", code=1)
    assert statuses(zeros) == {"mostly_zero(rare)": "fail", "row_count": "pass"}
    zeros.cli("baseline", code=0)
    zeros.cli("run", "--plugin", "sound_checks", code=0)
    assert feataudit.run("audits/a.yml", plugins=sys.modules["sound_checks"]).ok
    assert "mostly_zero" in zeros.cli("schema", code=0)


@pytest.mark.full
def test_the_docs_package_installs_with_pip(zeros, tmp_path, monkeypatch):
    zeros.write("package/my_checks.py", EXAMPLE)
    zeros.write("package/pyproject.toml", PYPROJECT)
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--target", tmp_path / "site", "./package"], check=True
    )
    monkeypatch.syspath_prepend(tmp_path / "site")
    zeros.cli("run", code=1)
    assert statuses(zeros) == {"mostly_zero(rare)": "fail", "row_count": "pass"}


@pytest.mark.parametrize(
    ("module", "code", "entry", "cause"),
    [
        ("lacking", "import no_such_package", "mostly_zero = {}:MostlyZero", "No module named 'no_such_package'"),
        ("exiting", "raise SystemExit(0)", "mostly_zero = {}:MostlyZero", "SystemExit"),
        ("classless", EXAMPLE, "mostly_zero = {}", "module:Class"),
    ],
    ids=lambda value: value.split()[0],
)
def test_one_that_cannot_be_imported_errs_alone_and_keeps_its_entries(zeros, install, module, code, entry, cause):
    zeros.cli("baseline", *PLUGIN, code=0)
    baseline = (zeros.folder / "audits" / "a.baseline.yml").read_text()
    install(module, code, entry)
    for command in ("validate", "baseline", "run"):
        assert cause in zeros.cli(command, code=2)
    assert statuses(zeros) == {"mostly_zero": "error", "row_count": "pass"}
    assert (zeros.folder / "audits" / "a.baseline.yml").read_text() == baseline


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("def judge(self, ctx): yield 1 / 0", "ZeroDivisionError: division by zero (faulty.py:4)"),
        ("def judge(self, ctx): sys.exit(0)", "SystemExit"),
        ("def judge(self, ctx): pass", "TypeError"),
        ("pass", "needs a method judge"),
        ("def judge(self, ctx): yield Finding('failed', 'x')", "with a status of"),
        ("def judge(self, ctx): yield Finding('pass', 'x', observed='many')", "ValueError"),
        ("def judge(self, ctx): yield ctx.aggregate('avg(no_such)')", "no_such"),
        ("def judge(self, ctx): yield ctx.aggregate('(FROM read_text(1))')", "no subquery"),
        ("def judge(self, ctx): return Finding('fail', 'x'); yield", "cannot also return"),
        ("def judge(self, ctx): yield 'fail'", "a str in place of Finding"),
        ("def counts(self, ctx): raise KeyError('early')", "KeyError: 'early'"),
        ("def advise(self, ctx, rules): raise KeyError('early')", "KeyError: 'early'"),
        ("def model_post_init(self, context): raise KeyError('earliest')", "KeyError: 'earliest'"),
    ],
)
def test_one_that_raises_errs_alone(zeros, body, cause):
    zeros.write("faulty.py", f"import sys\nfrom feataudit.checks import *\nclass Faulty(Check):\n    {body}\n")
    zeros.spec({"source": "../t.parquet", "target": "y", "checks": ["faulty", "redundancy", ROWS]})
    assert cause in zeros.cli("run", "--plugin", "faulty.py", code=2)
    assert statuses(zeros) == {"faulty": "error", "redundancy": "pass", "row_count": "pass"}


@pytest.mark.parametrize(
    ("name", "code", "cause"),
    [
        ("gone.py", None, "no plugin at gone.py"),
        ("no_such_module", None, "No module named"),
        ("p.py", "def (", "SyntaxError"),
        ("p.py", "from feataudit.checks import *", "has no check"),
        ("p.py", "from feataudit.checks import *\nclass NotNull(Check): pass", "'not_null', and that name is taken"),
        ("p.py", "from feataudit.checks import *\nclass Features(Check): pass", "'features', and that name is taken"),
    ],
)
def test_a_plugin_option_that_gives_no_check_is_refused(zeros, name, code, cause):
    if code:
        zeros.write(name, textwrap.dedent(code))
    assert cause in zeros.cli("run", *PLUGIN, "--plugin", name, code=2)
    assert zeros.junit().errors == 1


@pytest.mark.parametrize(
    ("found", "cause"),
    [
        ([Observation(["x"], "too high", 9), Observation(["X"], "too low", 1)], "the same names"),
        ([Observation(["x"], "undefined", np.nan)], "NaN"),
        ([Finding("fail", "x")], "a Finding in place of Observation"),
    ],
)
def test_what_no_baseline_could_hold_is_an_error(found, cause):
    class Odd(AcceptableCheck):
        def over_limit(self, ctx):
            return found

    result = only(audit(table(), "odd", options={"plugins": Odd}))
    assert (result.status, cause in result.message) == ("error", True)


def test_a_finding_on_two_features_is_not_shown_as_a_correlation():
    class Gap(AcceptableCheck):
        def over_limit(self, ctx):
            yield Observation(["x", "rare"], "far apart", 52.9)

    printed = str(audit(table(), "gap", options={"plugins": Gap}))
    assert ("gap(x, rare)" in printed, "Redundant" in printed) == (True, False)
    with pytest.raises(feataudit.FeatauditError, match="not an instance of Gap"):
        audit(table(), "gap", options={"plugins": [Gap()]})


def test_a_spec_cannot_name_code(zeros):
    zeros.write("my_checks.py", "open('ran', 'w')")
    for spec in ({"plugins": "my_checks.py", "checks": [ROWS]}, {"checks": ["my_checks.MostlyZero"]}):
        zeros.spec({"source": "../t.parquet"} | spec)
        zeros.cli("run", code=2)
    assert not (zeros.folder / "ran").exists()


class BestLink(Check):
    among: ColumnGlobs = ("*",)
    uses_target = True

    def judge(self, ctx):
        name = max(set(ctx.features) & ctx.matching(self.among), key=lambda name: abs(ctx.links[name].r))
        link = ctx.links[name]
        yield Finding(
            "fail", name, features=(name,), observed=np.float32(1) * link.r, n=np.int64(link.n), p_value=link.p
        )


class Quiet(Filtered):
    def judge(self, ctx):
        return [Finding("fail", "too high")] if ctx.aggregate("max(x)") > 9 else []


class HighMean(ColumnCheck, AcceptableCheck):
    def over_limit(self, ctx):
        if (mean := ctx.aggregate(f"avg({ctx.quote(ctx.column.name)})")) > 1:
            yield Observation([], f"the mean is {mean}", mean)


def test_classes_get_links_and_filtered_aggregates(project):
    rows, options = table(), {"plugins": [BestLink, Quiet], "target_path": "out"}
    checks = [{"best_link": {"among": "r*", "severity": "warn"}}, {"quiet": {"where": "x < 9"}}, "quiet"]
    results = audit(rows, *checks, {"quiet": {"where": "x < 0"}}, options=options).results
    assert results[["id", "status"]].to_numpy().tolist() == [
        ["best_link(rare)", "warn"],
        ["quiet", "pass"],
        ["quiet#2", "fail"],
        ["quiet#3", "error"],
    ]
    assert [results.observed[0], results.p_value[0]] == pytest.approx(list(stats.spearmanr(rows.rare, rows.y)))
    selector = feataudit.FeatureSelector({"checks": ["redundancy", "best_link"]}, plugins=BestLink)
    assert len(selector.fit(rows[["x", "rare"]], rows.y).report_.results) == 2


def test_under_a_glob_each_column_is_accepted_by_itself(project):
    def write(**means):
        project.write("t.parquet", pd.DataFrame({name: mean + np.linspace(-1, 1, 50) for name, mean in means.items()}))

    plugin = ["--plugin", __file__]
    project.spec({"source": "../t.parquet", "columns": [on("c_*", "high_mean")]})
    write(c_1=5, c_2=9, c_3=0)
    project.cli(*printed_command(project.cli("run", *plugin, code=1), "Or accept it"), code=0)
    write(c_0=5, c_1=5.2, c_2=9, c_3=0)
    project.cli("run", *plugin, code=1)
    assert project.states() == {"high_mean(c_0)": ("new", "fail"), "high_mean(c_2)": ("new", "fail")}
    write(c_1=3, c_2=0, c_3=0)
    project.cli("run", *plugin, code=1)
    assert project.states() == {"high_mean(c_1)": ("worsened", "fail")}


@pytest.mark.parametrize(
    ("name", "hint"),
    [
        ("uniq", "'unique' or 'unique_key'?"),
        ("dbt_utils.expression_is_true", "'expression'?"),
        ("zzz", "unique_key, vif."),
    ],
)
def test_an_unknown_check_lists_the_nearest_or_all(name, hint):
    with pytest.raises(feataudit.FeatauditError, match=re.escape(hint)):
        audit(table(), name)
