"""The CI recipes' own shell commands, run as their servers would run them."""

import json
import os
import re
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from tests.support import ROOT

pytestmark = pytest.mark.full
RECIPES = ROOT / "docs" / "recipes"
load = YAML(typ="safe").load


def tool(name):
    return (
        shutil.which(name)
        or shutil.which(ROOT / ".venv-tools" / "bin" / name)
        or pytest.skip(f"{name} is not installed")
    )


def github_step(name):
    steps = [step for job in load(RECIPES / "github.yml")["jobs"].values() for step in job["steps"]]
    return next(step["run"] for step in steps if name in step.get("name", ""))


def shell(script, *folders, **variables):
    path = os.pathsep.join([*map(str, folders), os.environ["PATH"]])
    subprocess.run(["bash", "-eo", "pipefail", "-c", script], env=os.environ | variables | {"PATH": path}, check=True)


@pytest.fixture
def api():
    """Stands in for a server's comments. It notes each request that would change them."""

    class Comments(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(server.comments).encode())

        def do_POST(self):
            server.received.append(
                (self.command, self.path, self.rfile.read(int(self.headers["Content-Length"])).decode())
            )
            self.do_GET()

        do_PATCH = do_POST

    with ThreadingHTTPServer(("127.0.0.1", 0), Comments) as server:
        server.comments, server.received, server.url = [], [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def build_twice(project, scripts, **variables):
    """A red build, then a green one in a workspace that has kept only the history."""

    def build():
        shutil.rmtree(project.folder / "target", ignore_errors=True)
        done = subprocess.run(
            ["bash", "-eo", "pipefail", "-c", "\n".join(scripts)],
            env=os.environ | variables,
            capture_output=True,
            text=True,
        )
        assert "TOTAL=21" in done.stdout, done.stderr
        return done

    red = build()
    assert (red.returncode, project.junit().failures) == (1, 21)
    project.cli("baseline", code=0)
    assert build().returncode == 0
    assert re.search(r"redundancy +FAIL +PASS", project.cli("history", "--db", "history/results.duckdb", code=0))
    return red.stdout


def test_gitlab_and_jenkins(houses):
    job, pipeline = load(RECIPES / "gitlab.yml")["features"], (RECIPES / "Jenkinsfile").read_text()
    assert re.findall(r"sh '(.*)'", pipeline)[1:] == job["script"][1:]
    stale = houses.write(".feataudit/lib/left_by_an_older_build.py", "")
    build_twice(houses, job["script"], FEATAUDIT_GIT_URL=ROOT.as_uri())
    assert not stale.exists()
    kept = [
        *(path for cache in job["cache"] for path in cache["paths"]),
        *job["artifacts"]["paths"],
        job["artifacts"]["reports"]["junit"],
        *re.findall(r"junit '(.*)'", pipeline),
    ]
    assert all((houses.folder / path).exists() for path in kept)


def test_the_github_action(houses, tmp_path):
    action, steps = load(ROOT / "action.yml"), load(RECIPES / "github.yml")["jobs"]["audit"]["steps"]
    (given,) = (step["with"] for step in steps if step.get("uses") == "./.feataudit")
    values = {f"inputs.{name}": given.get(name, about["default"]) for name, about in action["inputs"].items()}
    python = houses.write(
        "tools/bin/python",
        f'#!/bin/sh\n[ "$LD_LIBRARY_PATH" = {houses.folder}/tools/lib:/own ] && exec {sys.executable} "$@"',
    )
    python.chmod(0o755)  # as in a container, it starts only if it is told where its library is
    values["steps.python.outputs.python-path"] = str(python)
    scripts = [step for step in action["runs"]["steps"] if "run" in step]
    variables = {name: values[text.strip("${} ")] for step in scripts for name, text in step["env"].items()}
    variables |= {"RUNNER_TEMP": str(tmp_path), "GITHUB_ACTION_PATH": str(ROOT), "GITHUB_ACTIONS": "true"}
    variables["LD_LIBRARY_PATH"] = "/own"
    assert "::error file=audits/houses.yml,line=3," in build_twice(
        houses, [step["run"] for step in scripts], **variables
    )


def test_actionlint_accepts_the_github_recipe(project):
    actionlint = tool("actionlint")
    subprocess.run(["git", "init", "--quiet"], check=True)
    project.write(".feataudit/action.yml", (ROOT / "action.yml").read_bytes())
    recipe = (RECIPES / "github.yml").read_text()
    for text, code in ((recipe, 0), (recipe.replace("args:", "argz:"), 1)):
        project.write(".github/workflows/features.yml", text)
        assert subprocess.run([actionlint], capture_output=code == 1).returncode == code


@pytest.mark.parametrize("server", ["github", "gitlab"])
def test_a_dbt_project_that_needs_a_package_is_built(project, tmp_path, server):
    project.write("dbt_project.yml", "name: shop\nprofile: shop\nflags: {send_anonymous_usage_stats: false}\n")
    project.write("profiles.yml", "shop: {target: dev, outputs: {dev: {type: duckdb, path: shop.duckdb}}}")
    project.write("packages.yml", "packages: [{local: helpers}]")
    project.write("helpers/dbt_project.yml", "name: helpers")
    project.write("helpers/macros/three.sql", "{% macro three() %}3{% endmacro %}")
    project.write("models/m.sql", "from range({{ helpers.three() }})")
    project.spec({"source": {"dbt_model": "m"}, "checks": [{"row_count": {"min": 3}}]})
    (tmp_path / "dbt").symlink_to(ROOT / ".venv-dbt")  # in place of the lines that install it
    lines = (
        github_step("Build").splitlines() if server == "github" else load(RECIPES / "gitlab.yml")["features"]["script"]
    )
    script = "\n".join(line for line in lines if re.search(r'dbt"? (deps|build)', line))
    shell(script, ROOT / ".venv-dbt" / "bin", RUNNER_TEMP=str(tmp_path))
    project.cli("run", code=0)


def test_github_keeps_one_comment_up_to_date(houses, api, tmp_path):
    def post():
        given = {"GITHUB_API_URL": api.url, "GITHUB_REPOSITORY": "o/r", "NUMBER": "7", "GH_TOKEN": "none"}
        given |= {"GITHUB_SERVER_URL": "https://example.org", "GITHUB_RUN_ID": "9"}
        quiet = {"GH_NO_UPDATE_NOTIFIER": "1", "GH_TELEMETRY": "false", "GH_CONFIG_DIR": str(tmp_path)}
        shell(github_step("Post"), Path(tool("gh")).parent, RUNNER_TEMP=str(tmp_path), **given, **quiet)
        method, path, sent = api.received.pop()
        return (
            method,
            path,
            json.loads(sent)["body"].removesuffix(
                "\n[The run, with report.html](https://example.org/o/r/actions/runs/9)\n"
            ),
        )

    houses.cli("run", code=1)
    summary, bot = (houses.out / "summary.md").read_text(), {"login": "github-actions[bot]"}
    api.comments = [{"id": 1, "user": bot, "body": "coverage"}, {"id": 2, "user": {"login": "quoter"}, "body": summary}]
    assert post() == ("POST", "/repos/o/r/issues/7/comments", summary)
    api.comments.insert(0, {"id": 3, "user": bot, "body": summary})
    assert post() == ("PATCH", "/repos/o/r/issues/comments/3", summary)
    shutil.rmtree(houses.out)
    assert "Did not run" in post()[2]


def test_gitlab_job_uses_no_stored_token():
    job = load(RECIPES / "gitlab.yml")["features"]
    variables = set(re.findall(r"\$\{?(\w+)", json.dumps(job)))
    assert variables == {"FEATAUDIT_GIT_URL", "CI_COMMIT_REF_SLUG", "CI_DEFAULT_BRANCH"}


def get_gitlab_cache_keys(branch):
    """Return the keys that a pipeline of `branch` reads and writes, with the suffixes that GitLab appends."""
    read_keys = set()
    written_keys = set()
    for cache in load(RECIPES / "gitlab.yml")["features"]["cache"]:
        suffix = "protected" if branch == "main" and not cache.get("unprotect") else "non_protected"
        keys = [
            f"{key}-{suffix}".replace("$CI_COMMIT_REF_SLUG", branch).replace("$CI_DEFAULT_BRANCH", "main")
            for key in (cache["key"], *cache.get("fallback_keys", ()))
        ]
        written_keys.add(keys[0])
        if cache.get("policy") != "push":
            read_keys.update(keys)
    return read_keys, written_keys


def test_gitlab_branch_reads_the_default_branch_history_and_cannot_overwrite_it():
    main_read_keys, main_written_keys = get_gitlab_cache_keys("main")
    branch_read_keys, _ = get_gitlab_cache_keys("feature")
    assert main_read_keys & main_written_keys
    assert branch_read_keys & main_written_keys
    assert all(key.endswith("-protected") for key in main_read_keys)


def test_github_write_token_is_limited_to_a_job_that_runs_no_repository_code():
    workflow = load(RECIPES / "github.yml")
    audit_job = workflow["jobs"]["audit"]
    comment_job = workflow["jobs"]["comment"]
    assert audit_job.get("permissions", workflow["permissions"]) == {"contents": "read"}
    assert comment_job["permissions"] == {"pull-requests": "write"}
    (download,) = (step for step in comment_job["steps"] if "uses" in step)
    assert download["uses"].startswith("actions/download-artifact@")
    assert download["with"] == audit_job["steps"][-1]["with"]
