"""The docs' specs, commands and code run, and nothing is missing from the docs."""

import inspect
import re
import shlex
import shutil

import pytest
from ruamel.yaml import YAML

import feataudit
from feataudit.checks.base import Bands, ColumnCheck
from feataudit.checks.registry import Registry
from feataudit.cli import cli
from feataudit.history.schema import SCHEMA
from feataudit.sources.kinds import KINDS
from feataudit.spec.keys import Audit, ColumnSpec
from feataudit.table.options import SegmentOptions, Target
from tests.support import ROOT

PAGES = [ROOT / "README.md", ROOT / "examples" / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text()


def blocks(language):
    found = [(path, re.findall(rf"(?ms)^```{language}\n(.*?)^```", path.read_text())) for path in PAGES]
    return pytest.mark.parametrize("texts", [pytest.param(texts, id=path.stem) for path, texts in found if texts])


def undocumented(names, text):
    return [name for name in names if not re.search(rf"`{re.escape(name)}[`:]", text)]


def keys(*models):
    return [field.alias or name for model in models for name, field in model.model_fields.items()]


@pytest.fixture
def clone(project):
    for folder in ("audits", "examples"):
        shutil.copytree(ROOT / folder, project.folder / folder)
    for path, text in re.findall(r"(?ms)^```\w+\n(?=# (\S+)\n)(.*?)^```", page("plugins")):
        project.write(path, text)
    return project


@blocks("yaml")
def test_specs_run(clone, texts, monkeypatch):
    for name in re.findall(r"env_var\('(\w+)'\)", "".join(texts)):
        monkeypatch.setenv(name, "any")
    for text in texts:
        path = clone.spec(
            text if "source:" in text else f"source: ../examples/houses.csv\ntarget: sale_price\n{text}", "doc"
        )
        if "mostly_zero" in text:
            clone.cli("ls", path, "--plugin", "my_checks.py", code=0)
        elif "houses.csv" in path.read_text():
            if "profile" in text or "extends" in text:
                clone.cli("baseline", path, code=0)
            assert clone.cli("run", path).exit_code in (0, 1), text
            path.with_suffix(".baseline.yml").unlink(missing_ok=True)
        else:
            clone.cli("ls", path, code=0)


@blocks("console")
def test_commands_print_what_is_shown(clone, texts):
    for step in re.split(r"(?m)^\$ ", "".join(texts))[1:]:
        command, *shown = step.rstrip().splitlines()
        done = clone.cli(*shlex.split(command)[1:])
        printed = iter(done.output.splitlines())
        assert done.exit_code < 2, done.output
        for line in shown:
            assert line == "..." or line in printed, f"{line!r} is not in:\n{done.output}"


@blocks("python")
def test_python_runs(clone, texts):
    for text in texts:
        exec(text, {})


@blocks("sql")
def test_queries_find_rows(clone, texts):
    clone.cli("run", code=0)
    assert all(clone.sql(text) for text in texts)


@pytest.mark.parametrize("name", Registry().names())
def test_every_check_and_argument_is_described(name):
    common, *sections = page("checks").split("\n### ")
    (section,) = (text.split("\n## ")[0] for text in sections if text.startswith(f"`{name}`"))
    assert undocumented(set(keys(Registry()[name])) - set(keys(ColumnCheck)), section) == []
    assert undocumented(keys(ColumnCheck), common) == []


@pytest.mark.parametrize("name", cli.commands)
def test_every_command_and_option_is_described(name):
    (section,) = (text for text in page("cli").split("\n## ") if f"`feataudit {name}" in text)
    options = [option for parameter in cli.commands[name].params for option in parameter.opts if option.startswith("-")]
    (shared,) = (text for text in page("cli").split("\n## ") if text.startswith("Debugging"))
    assert undocumented(options, section + shared) == []


def test_every_key_column_keyword_and_input_is_described():
    assert undocumented(keys(Audit, ColumnSpec, SegmentOptions, Target, Bands), page("spec")) == []
    assert undocumented(keys(*KINDS.values()), page("sources")) == []
    assert undocumented([*SCHEMA, *(column for table in SCHEMA.values() for column in table)], page("outputs")) == []
    public = [name for name in vars(feataudit.Report) if not name.startswith("_")]
    assert undocumented([*public, *inspect.signature(feataudit.run).parameters], page("python")) == []
    assert undocumented(YAML(typ="safe").load(ROOT / "action.yml")["inputs"], page("ci")) == []


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.stem)
def test_links_lead_somewhere(path):
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", path.read_text()):
        target = path.parent / file if file else path
        assert target.exists(), file
        headings = re.findall(r"(?m)^#+ (.*)", target.read_text()) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings], anchor


def test_the_readme_shows_the_real_spec():
    spec = (ROOT / "examples" / "flights.yml").read_text()
    assert spec[spec.index("\nchecks:") :] in (ROOT / "README.md").read_text()
