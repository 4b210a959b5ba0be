import os

import pytest

pytest.register_assert_rewrite("tests.support")

from benchmarks import servers  # noqa: E402
from tests.stores import Stores  # noqa: E402
from tests.support import HOUSES, Project  # noqa: E402


@pytest.fixture(autouse=True)
def _not_on_github(monkeypatch):
    for name in ("GITHUB_ACTIONS", "GITHUB_STEP_SUMMARY", "GITHUB_WORKSPACE", "FEATAUDIT_DEBUG"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def project(tmp_path, monkeypatch):
    folder = tmp_path / "project"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return Project(folder)


@pytest.fixture
def houses(project):
    """A project whose one audit fails on 21 pairs until it has a baseline."""
    project.write("houses.csv", HOUSES.read_bytes())
    project.spec("source: ../houses.csv\ntarget: sale_price\nchecks: [redundancy]\n", "houses")
    return project


@pytest.fixture(scope="session")
def spark():
    """With executors in processes of their own."""
    from feataudit.engines.spark.session import start

    session = start("local-cluster[2,1,1024]")
    session.conf.set("spark.sql.shuffle.partitions", 4)
    yield session
    session.stop()


@pytest.fixture(params=["duckdb", pytest.param("spark", marks=pytest.mark.full)])
def engine(request):
    """The options that run an audit on each engine."""
    if request.param == "spark":
        request.getfixturevalue("spark")
    return {"engine": request.param}


@pytest.fixture
def stores(project, request, monkeypatch):
    return Stores(project, request, monkeypatch)


@pytest.fixture
def web(project):
    """Serves the project's folder."""
    with servers.Web(project.folder) as server:
        yield server


@pytest.fixture(scope="session")
def postgres():
    with servers.postgres() as url:
        yield url


@pytest.fixture(scope="session")
def s3():
    with servers.s3() as environment:
        yield environment


@pytest.fixture
def aws(s3, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
        monkeypatch.delenv(name)
    for name, value in s3.items():
        monkeypatch.setenv(name, value)
