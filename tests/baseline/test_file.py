"""Entries follow their checks, and reasons and comments survive every rewrite."""

import re
import shutil

import pytest
from ruamel.yaml import YAML

from tests.baseline.support import BASIS, mix, table
from tests.support import HOUSES, ROOT

LOOSE, STRICT = {"max_abs": 0.8}, {"max_abs": 0.93}
RELEASED = ROOT / "tests" / "formats" / "released"


def with_checks(project, *arguments):
    checks = [{"redundancy": given} for given in arguments]
    project.spec({"source": "../t.parquet", "target": "y", "method": "pearson", "checks": checks})


def accepted(project):
    """Each reason, by the limit of the check that shows it."""
    found = project.sql("SELECT expected, feature, message FROM latest_results WHERE state = 'accepted'")
    return {(float(expected.split()[-1]), feature, message.split("(")[-1][:-1]) for expected, feature, message in found}


@pytest.mark.parametrize(
    "names", [({}, {}), ({"name": "b"}, {"name": "a"}), ({"name": "x"},) * 2, ({}, {"name": "a"})], ids=str
)
def test_checks_keep_their_acceptances_when_they_are_reordered_or_one_goes(project, names):
    loose, strict = LOOSE | names[0], STRICT | names[1]
    project.write("t.parquet", table(0.9, d=mix(0.95, 2, 4)))
    with_checks(project, loose)
    project.cli("baseline", "--reason", "loose", code=0)
    with_checks(project, strict, loose)
    project.cli("run", code=1)
    assert accepted(project) == {(0.8, "a", "loose"), (0.8, "c", "loose")}
    project.cli("baseline", "--reason", "strict", code=0)

    for checks in ([loose, strict], [strict, loose], [loose]):
        with_checks(project, *checks)
        for _ in ("before", "after"):
            project.cli("run", code=0)
            own = {(0.93, "c", "strict")} if strict in checks else set()
            assert (accepted(project), project.states()) == ({(0.8, "a", "loose"), (0.8, "c", "loose"), *own}, {})
            project.cli("baseline", code=0)
    assert "up to date" in project.cli("baseline", code=0)


def test_a_pair_that_one_check_accepted_still_fails_the_other_after_a_swap(project):
    project.write("t.parquet", table(0.9))
    with_checks(project, LOOSE, STRICT)
    project.cli("baseline", code=0)
    project.write("t.parquet", table(0.94))
    with_checks(project, STRICT, LOOSE)
    project.cli("run", code=1)
    assert project.states() == {"redundancy(a, b)": ("new", "fail")}


@pytest.mark.parametrize("now", [{"max_abs": 0.82}, LOOSE | {"name": "no copies"}])
def test_a_check_that_is_tuned_or_renamed_keeps_them_too(project, now):
    project.write("t.parquet", table(0.9))
    with_checks(project, LOOSE, STRICT)
    project.cli("baseline", "--reason", "why", code=0)
    with_checks(project, STRICT, now)
    project.cli("run", code=0)
    assert accepted(project) == {(now["max_abs"], "a", "why")}


WATCH, GATE = {"max_abs": 0.7, "severity": "warn"}, {"max_abs": 0.85}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ([WATCH], [GATE, WATCH | {"name": "watch"}]),
        ([WATCH], [GATE, WATCH | {"max_abs": 0.75}]),
        ([WATCH, STRICT], [GATE]),
        ([WATCH, STRICT], [GATE | {"name": "gate"}, WATCH | {"name": "watch"}]),
        ([WATCH | {"name": "watch"}], [GATE | {"name": "gate"}]),
        ([LOOSE, STRICT], [GATE]),
    ],
)
def test_a_gate_takes_over_nothing_that_another_check_accepted(project, before, after):
    project.write("t.parquet", table(0.9))
    with_checks(project, *before)
    project.cli("baseline", code=0)
    with_checks(project, *after)
    output = project.cli("run", code=1)
    assert list(project.states().values()) == [("new", "fail")]
    assert ("checks that are gone" in output) == (len(after) == 1)


def test_a_lone_check_keeps_them_when_it_becomes_a_gate(project):
    project.write("t.parquet", table(0.9))
    with_checks(project, WATCH)
    project.cli("baseline", code=0)
    with_checks(project, GATE)
    assert "checks that are gone" not in project.cli("run", code=0)


def test_an_entry_merged_in_from_a_branch_stays_with_its_check(project):
    project.write("t.parquet", table(0.5))
    with_checks(project, WATCH)
    project.cli("baseline", code=0)
    with_checks(project, GATE, WATCH)
    project.cli("baseline", code=0)
    path = project.folder / "audits" / "a.baseline.yml"
    path.write_text(
        path.read_text().replace("redundancy:\n", "redundancy:\n  - {pair: [a, b], r: 0.9, reason: seen}\n")
    )
    project.write("t.parquet", table(0.9))
    project.cli("run", code=1)
    assert accepted(project) == {(0.7, "a", "seen")}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("r: 0.900000", "r: 9.0", ":7: no check could have found"),
        ("[a, b]", "[a]", ":7: no check could have found"),
        ("r: 0.900000", "r: 0.9, check: 2", ":7: `checks` must list this entry's check, '2'"),
        ("\nchecks:", "\nchecks:\n  - {id: redundancy, type: redundancy}", ":7: `checks` must list"),
        ("\nredundancy:", "\nredundancies:", ":7: `checks` must list"),
        ("r: 0.900000", "r: 0.9, reasons: x", ":7: unknown key 'reasons'. Did you mean 'reason'"),
        ("r: 0.600000", "r: 6", ":15: r must be"),
    ],
)
def test_what_a_merge_or_an_edit_leaves_in_doubt_is_refused(project, old, new, message):
    project.write("t.parquet", table(0.9))
    with_checks(project, LOOSE)
    project.cli("baseline", code=0)
    path = project.folder / "audits" / "a.baseline.yml"
    path.write_text(edited := path.read_text().replace(old, new))
    for command in ("run", "baseline"):
        assert message in project.cli(command, code=2)
    assert path.read_text() == edited


def entries_in(path):
    file = YAML(typ="safe").load(path)
    return [entry for section in ("features", "redundancy", "vif", "near") for entry in file[section]]


@pytest.fixture
def released(project, monkeypatch):
    monkeypatch.setenv("HOUSES", str(HOUSES))
    shutil.copytree(RELEASED, project.folder / "audits")
    return project.folder / "audits" / "houses.baseline.yml"


def test_the_released_versions_baseline_is_read_and_upgraded_whole(project, released):
    def verdicts():
        project.cli("run", code=0)
        return project.sql("SELECT id, state, message FROM latest_results WHERE state IS NOT NULL ORDER BY id")

    written, before = entries_in(released), verdicts()
    assert released.read_bytes() == (RELEASED / released.name).read_bytes()
    assert [state for _, state, _ in before] == ["accepted"] * 14
    assert "0 findings accepted, 0 updated, 0 cleared" in project.cli("baseline", code=0)

    ids = {2: "redundancy#2", 3: "linear"}
    expected = [entry | {"check": ids[entry["check"]]} if "check" in entry else entry for entry in written]
    assert sorted(entries_in(released), key=str) == sorted(expected, key=str)
    assert (YAML(typ="safe").load(released)["version"], verdicts()) == (3, before)


@pytest.mark.parametrize("options", [[], ["--refresh"]], ids=str)
@pytest.mark.parametrize(("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-16-le"), ("\r", "utf-8")])
def test_every_comment_is_kept_by_its_entry(project, released, options, newline, encoding):
    lines = released.read_text().splitlines()
    text = "".join(f"# above {i}\n\n{line}  # beside {i} é\n" if line else "\n" for i, line in enumerate(lines[1:]))
    spread = "  - feature: dist_city_km  # spread\n    # inside\n    vif: 138.882414\n    reason: 'no # comment' # last"
    text = re.sub(r"  - \{feature: dist_city_km, vif.*", spread, text) + "# the end\n"
    released.write_bytes(f"\ufeff{lines[0]}\n{text}".replace("\n", newline).encode(encoding))

    def comments(text):
        return sorted(re.findall(r"# (?:above \d+|beside \d+|spread|inside|last|the end|Written|comment)", text))

    for _ in range(2):
        project.cli("baseline", *options, code=0)
        after = released.read_text()
        assert comments(after) == comments(f"{lines[0]}\n{text}")
    number = next(i for i, line in enumerate(lines[1:]) if "gedacht" in line)
    assert re.search(rf"# above {number}\n.*check: linear.*gedacht.*  # beside {number} é\n", after)


def test_a_comment_stays_when_its_pair_is_accepted_again(project):
    project.write("t.parquet", table(0.86))
    with_checks(project, LOOSE)
    project.cli("baseline", code=0)
    path = project.folder / "audits" / "a.baseline.yml"
    path.write_text(path.read_text().replace("r: 0.860000}", "r: 0.860000}  # agreed"))
    project.write("t.parquet", table(0.5, b=BASIS[0]))
    project.cli("baseline", code=0)
    assert "r: 1.000000}  # agreed" in path.read_text()


def test_a_baseline_that_could_not_be_read_back_is_not_written(houses, monkeypatch):
    monkeypatch.setattr("feataudit.limits.BASELINE_BYTES", 1000)
    assert "under `allow`" in houses.cli("baseline", code=2)
    assert not (houses.folder / "audits/houses.baseline.yml").exists()
