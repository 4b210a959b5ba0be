"""Random sequences of data faults and printed commands, with and without a reference.

Set FEATAUDIT_TEST_SEEDS to a range such as 100:200 to run other seeds.
"""

import os
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from feataudit.runner.run import run_specs
from feataudit.settings import Settings

ROW_COUNT = 800
STEP_COUNT = 5
SEEDS = [*range(3), *(pytest.param(seed, marks=pytest.mark.full) for seed in range(3, 10))]
if seed_range := os.environ.get("FEATAUDIT_TEST_SEEDS"):
    SEEDS = range(*map(int, seed_range.split(":")))
NUMERIC_COLUMNS = ["a", "b", "c", "d", "e", "rows"]
BASELINE_PATH = Path("audits/a.baseline.yml")


def make_table(random):
    """Return a sample in which `a` and `b` are redundant, and `c`, `d` and `e` are correlated."""
    noise = random.standard_normal((8, ROW_COUNT))
    return pd.DataFrame(
        {
            "a": 50 + 10 * noise[0],
            "b": 20 + 3 * noise[0] + 0.5 * noise[1],
            "c": noise[2],
            "d": 0.7 * noise[2] + 0.7 * noise[3],
            "e": np.exp(0.5 * noise[2] + 0.5 * noise[4]),
            "rows": 900 + 100 * noise[5],
            "kind": random.choice(["p", "q", "r"], ROW_COUNT, p=[0.5, 0.3, 0.2]),
            "y": noise[0] + noise[3] + noise[4] + 2 * noise[6],
        }
    )


def make_fault(random):
    """Return the description of a random fault, and a deterministic function that applies it to a table."""
    name, other = map(str, random.choice(NUMERIC_COLUMNS, 2, replace=False))
    seed = int(random.integers(10**6))

    def shuffle(values):
        return np.random.default_rng(seed).permutation(values)

    def sample_mask(table):
        return shuffle(np.arange(len(table))) < 0.35 * len(table)

    faults = {
        "scale": lambda table: table.assign(**{name: table[name] * 100}),
        "negate": lambda table: table.assign(**{name: -table[name]}),
        "shift": lambda table: table.assign(**{name: table[name] + 0.7 * table[name].std()}),
        "nulls": lambda table: table.assign(**{name: table[name].mask(sample_mask(table))}),
        "sentinel": lambda table: table.assign(**{name: table[name].mask(sample_mask(table), -999)}),
        "shuffle": lambda table: table.assign(**{name: shuffle(table[name])}),
        "constant": lambda table: table.assign(**{name: 7.0}),
        "overwrite": lambda table: table.assign(**{name: table[other]}),
        "swap": lambda table: table.assign(**{name: table[other], other: table[name]}),
        "remove": lambda table: table.drop(columns=name),
        "rename": lambda table: table.rename(columns={name: f"{name}_v2"}),
        "copy": lambda table: table.assign(**{f"{name}_copy": table[name] * 2}),
        "leak": lambda table: table.assign(leak=table.y * 3),
        "levels": lambda table: table.assign(kind=table.kind.str.upper()),
        "target": lambda table: table.assign(y=shuffle(table.y)),
        "fan-out": lambda table: pd.concat([table.assign(joined=0), table[sample_mask(table)].assign(joined=1)]),
        "reload": lambda table: pd.concat([table] * 3),
        "truncate": lambda table: table[: max(len(table) // 3, 200)],
    }
    kind = str(random.choice(list(faults)))

    def apply_fault(table):
        return faults[kind](table).reset_index(drop=True) if {name, other} <= set(table) else table

    return f"{kind}({name}, {other})", apply_fault


def run_audit():
    (audit,) = run_specs(lambda: [Path("audits/a.yml")], Settings(threads=1), None).audits
    return audit


def get_failing_ids(audit):
    return {result.id for result in audit.results if result.status in ("fail", "error")}


def list_commands(audit):
    """Return each printed command, with the findings that it must clear and those that it may clear too."""
    commands = []
    for cause in audit.causes:
        for line in (cause.remedy or "").splitlines():
            if "feataudit baseline" not in line:
                continue
            is_one_of_many = "To accept all" in cause.remedy and not line.startswith("To accept all")
            required = cause.findings[:1] if is_one_of_many else cause.findings
            commands.append((line, required, cause.findings))
        for finding in cause.others:
            lines = re.findall(".*feataudit baseline.*", finding.remedy)
            commands += [(line, [finding], cause.findings) for line in lines]
    for notice in audit.notices:
        if "can be cleared with" in notice:
            resolved = [result for result in audit.results if result.state == "resolved"]
            commands.append((notice.partition("; ")[0], [], resolved))
    return commands


def read_reasons():
    """Return each reason by the section and the names of its entry."""
    reasons = {}
    for line in BASELINE_PATH.read_text().splitlines():
        if heading := re.fullmatch(r"(\w+):", line):
            section = heading[1]
        elif entry := re.match(r'  - \{\w+: (\[.*?\]|[^,]+).*?reason: "?(why[\w; ]+)', line):
            reasons[section, *re.findall(r"\w+", entry[1])] = entry[2]
    assert reasons or "why" not in BASELINE_PATH.read_text()
    return reasons


def assert_command_clears_only_its_problem(project, before, command, reason, history):
    line, required, allowed = command
    arguments = [reason if word == "..." else word for word in shlex.split(line.partition("feataudit ")[2])]
    reasons_before = read_reasons()
    history.append(" ".join(arguments))
    history.append(project.cli(*arguments, code=0))
    after = run_audit()
    context = "\n".join([*history, *(f"{r.id}: {r.message}" for r in after.results if r.status == "fail")])

    open_ids = {result.id for result in after.results if result.status != "pass" and result.state != "accepted"}
    assert not open_ids & {finding.id for finding in required if finding.status != "error"}, context
    assert get_failing_ids(before) - {finding.id for finding in allowed} <= get_failing_ids(after), context
    assert get_failing_ids(after) <= get_failing_ids(before), context

    # A reason may be replaced or deleted only if the command named all the columns of its entry, or its count.
    named = {word for finding in allowed for word in re.findall(r"\w+", finding.id.partition("(")[2])}
    states = {finding.state for finding in allowed}
    reasons_after = read_reasons()
    for (section, *columns), old_reason in reasons_before.items():
        if old_reason in reasons_after.get((section, *columns), ""):
            continue
        if "renamed" in states:
            named |= {f"{name}_v2" for name in named} | {name.removesuffix("_v2") for name in named}
            if old_reason in reasons_after.values() and named.intersection(columns):
                continue
        is_lost_pair = "lost" in states and named.intersection(columns)
        assert is_lost_pair or named.issuperset(columns), f"{section} {columns}: {old_reason}\n{context}"
    return after


@pytest.mark.parametrize("has_reference", [False, True], ids=["baseline", "reference"])
@pytest.mark.parametrize("seed", SEEDS)
def test_each_printed_command_clears_its_problem_and_nothing_else(project, seed, has_reference):
    random = np.random.default_rng([seed, has_reference])
    spec = {"source": "../t.parquet", "target": "y"}
    spec["checks"] = ["redundancy", "leakage", "profile", "drift", "distribution", *(["vif"] if seed % 3 == 0 else [])]
    if has_reference:
        spec["reference"] = "../reference.parquet"
        project.write("reference.parquet", make_table(random))
    project.spec(spec)
    project.write("t.parquet", make_table(random))
    project.cli("baseline", "--reason", "why0", code=0)

    valid_table = make_table(random)
    faults = []
    history = []
    for step in range(1, STEP_COUNT + 1):
        if faults and random.random() < 0.4:
            faults.pop(random.integers(len(faults)))
        faults += [make_fault(random) for _ in range(2 if step == 1 else random.integers(2))]
        table = valid_table
        for _, apply_fault in faults:
            table = apply_fault(table)
        project.write("t.parquet", table)
        history.append(f"faults: {[description for description, _ in faults]}")
        audit = run_audit()
        if any(result.status == "error" and result.check_id != "baseline" for result in audit.results):
            faults.clear()  # for example, no feature varies, and then there is nothing to accept
            continue
        assert [result.id for result in audit.results if result.status == "error"] == [], history
        for index in range(2):
            if commands := list_commands(audit):
                command = commands[random.integers(len(commands))]
                audit = assert_command_clears_only_its_problem(project, audit, command, f"why{step}{index}", history)
