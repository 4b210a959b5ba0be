"""Puts the manifest and the profile together, and makes sure that they speak of the same table."""

import os
import re
from functools import partial
from pathlib import Path

from feataudit.errors import FeatauditError
from feataudit.sources.dbt.artifacts import Artifacts, LastCommand, Node
from feataudit.sources.dbt.builds import BuildHistory
from feataudit.sources.dbt.environment import DbtEnvironment
from feataudit.sources.dbt.profile import Profile, read_profile, read_yaml, render
from feataudit.sources.locations import Catalog, Home, Query, Remote, StoredTable, absolute
from feataudit.sources.remote.database import Selection
from feataudit.sources.remote.postgres import Postgres
from feataudit.text.hiding import Filled, like, shown
from feataudit.text.words import fold, quoted

_NOT_A_FILE = re.compile(r":memory:.*|\w{2,}:.*")


def resolve(model: str, project: str | None, target: str | None, home: Home) -> StoredTable | Query | Remote:
    found = _Project(project, home)
    try:
        return found.locate(model, target)
    except FeatauditError as error:
        raise FeatauditError(found.shown(str(error))) from None  # the first may show the folder


class _Project:
    def __init__(self, written: str | None, home: Home) -> None:
        self.written, self.home = written, home
        self.folder = _find_project(written, home)
        self.repository = _repository(self.folder, home)

    def shown(self, text: str) -> str:
        """The project's folder may come from the environment, and then so do the paths in it."""
        return text.replace(str(self.folder), self.written.shown) if isinstance(self.written, Filled) else text

    def locate(self, model: str, asked_target: str | None) -> StoredTable | Query | Remote:
        config, templates = read_yaml(self.folder / "dbt_project.yml"), self.home.templates

        # The artifacts show where dbt ran, and so which .env file it read, but that file may say where they are.
        environment = DbtEnvironment([self.folder, Path.cwd()])

        def configured(key: str) -> str:
            return render(config.get(key), "dbt_project.yml", templates, environment)

        def get_configured_path(setting: str, key: str, default: str) -> str:
            return environment.get_setting(setting) or configured(key) or default

        artifacts = Artifacts(self.folder, get_configured_path("TARGET_PATH", "target-path", "target"))
        environment = self._load_environment(artifacts)
        node, own_profile = artifacts.node(model, config.get("name", "")), configured("profile")
        profile_name = environment.get_setting("PROFILE") or own_profile
        profile = read_profile(profile_name, self.folder, artifacts.last, templates, environment)
        target = asked_target or environment.get_setting("TARGET") or _get_default_target(profile, artifacts.last)
        databases = profile.databases(target)
        if doubt := _other_target(node, artifacts, profile, own_profile, target):
            raise FeatauditError(
                f"{doubt}. Run `dbt build` for that target; or set `dbt_target` on the source, and dbt's environment "
                "variables, to those of the build."
            )
        log_directory = self.folder / get_configured_path("LOG_PATH", "log-path", "logs")
        BuildHistory(artifacts, log_directory / "dbt.log", target, profile.default_target).require_complete_build(node)

        table = node["relation_name"]
        if server := profile.postgres(target):
            notice = f"dbt target {shown(target)}, in the database {shown(server['dbname'])}."
            stream = partial(Postgres, _connection_string(server), "postgresql", Selection(Filled(table, shown(model))))
            return Remote(stream, f"{shown(model)} of dbt target {shown(target)}", notice)

        settings = {**node.get("meta", {}), **node.get("config", {})}
        if node["resource_type"] == "source" and "external_location" in settings:
            query = f"FROM {node['relation_name']}"
            if isinstance(model, Filled) or isinstance(self.written, Filled):
                query = Filled(query, f"FROM {shown(model)}")
            return Query(query, Catalog(self._ran_in(artifacts.last), self.repository))

        if _NOT_A_FILE.fullmatch(databases[node["database"]]):
            raise FeatauditError(f"dbt target {quoted(target)} keeps no local file. Give it a `path` in profiles.yml.")
        catalog = self._catalog(databases, node["database"], artifacts.last)
        if "env_var" in (profile.output(target).get("schema") or "") or isinstance(model, Filled):
            table = Filled(table, shown(model))
        notice = f"dbt target {shown(target)}, in {shown(catalog.databases[node['database']])}."
        return StoredTable(table, catalog, notice)

    def _load_environment(self, artifacts: Artifacts) -> DbtEnvironment:
        """Return the environment of the command that wrote `artifacts`."""
        last = artifacts.last
        working_directory = last.folder(self.folder) if last and last.has_all_options else None
        candidates = [working_directory] if working_directory else [self.folder, Path.cwd()]
        return DbtEnvironment(candidates, artifacts.dbt_version)

    def _ran_in(self, last: LastCommand | None) -> Path:
        return (last.folder(self.folder) or Path.cwd()) if last else self.folder

    def _catalog(self, databases: dict[str, str], own: str, last: LastCommand | None) -> Catalog:
        is_absolute = os.path.isabs(os.path.expanduser(databases[own]))
        folder = self._ran_in(last) if is_absolute else _folder_of(databases[own], self.folder, self.repository, last)

        def file(written: str) -> str:
            path = absolute(written, folder)
            return like(written, path) if isinstance(written, Filled) else Filled(path, self.shown(path))

        files = {name: file(written) for name, written in databases.items() if not _NOT_A_FILE.fullmatch(written)}
        return Catalog(folder, self.repository, files, default=own, from_writers_folder=True)


def _connection_string(settings: dict[str, str]) -> str:
    """libpq takes the session's own settings as a command line, in which a space needs a backslash."""
    session = {key: re.sub(r"[\\ ]", r"\\\g<0>", settings[key]) for key in ("role", "search_path") if key in settings}
    listed = {key: value for key, value in settings.items() if key not in session}
    if session:
        listed["options"] = " ".join(f"-c {key}={value}" for key, value in session.items())
    return " ".join("{}='{}'".format(key, re.sub(r"[\\']", r"\\\g<0>", value)) for key, value in listed.items())


def _find_project(written: str | None, home: Home) -> Path:
    if written:
        folders = [Path(home.path(written))]
    else:
        folders = [home.folder, *home.folder.parents]
        if project_directory := DbtEnvironment([Path.cwd()]).get_setting("PROJECT_DIR"):
            folders.append(Path(project_directory))
    if found := next((folder for folder in folders if (folder / "dbt_project.yml").is_file()), None):
        return Path(os.path.abspath(found))
    where = f"in {quoted(written)}" if written else "at or above the spec"
    raise FeatauditError(f"no dbt_project.yml {where}. Set `dbt_project` to its folder.")


def _repository(project: Path, home: Home) -> Path:
    """The folder whose files the project's views may read."""
    above = (project, *project.parents)
    if marked := next((folder for folder in above if (folder / ".git").exists()), None):
        return marked
    return next((f for f in reversed(above[:-1]) if f in (home.project.resolve(), Path.cwd())), project)


def _get_default_target(profile: Profile, last: LastCommand | None) -> str:
    """Return the profile's default target, unless dbt may have built another one without recording it."""
    if last and last.get_target(profile.default_target) is None and len(profile.outputs) > 1:
        raise FeatauditError(
            "dbt's run_results.json does not record which target was built. Set `dbt_target` on the source to the "
            f"target of the build: {' or '.join(map(quoted, profile.outputs))}."
        )
    return profile.default_target


def _other_target(node: Node, artifacts: Artifacts, profile: Profile, own_profile: str, target: str) -> str | None:
    """Why the manifest's name for the table may not be this target's. dbt writes it for one target at a time."""
    wanted, name, last = f"target {quoted(target)}", node["name"], artifacts.last
    if last:
        built_with = last.options.get("profile") or own_profile
        built_for = last.get_target(profile.default_target)
        if built_with != profile.name and last.has_all_options:
            return f"dbt's last command used profile {quoted(built_with)}, not {wanted} of {quoted(profile.name)}"
        if built_for not in (target, None):
            return f"dbt's last command was for target {quoted(built_for)}, not {wanted}"
    is_source = node["resource_type"] == "source"
    if node["database"] not in profile.databases(target):
        return f"dbt's manifest has {name} in a database that {wanted} does not have"
    if is_source or artifacts.has_own_schema_names:
        if last or len(profile.outputs) == 1:
            return None
        return f"dbt's last command left no record of its target, so its manifest may not be that of {wanted}"
    try:
        schema = profile.render(profile.output(target).get("schema")) or "main"
    except FeatauditError:  # a variable that only dbt's own step has
        if last:
            return None
        raise
    config = node.get("config", {})
    expected = config.get("target_schema") or "_".join(filter(None, [schema, (config.get("schema") or "").strip()]))
    if fold(expected) != fold(node["schema"]):
        return f"dbt's manifest has {name} in another schema than {wanted} gives it"
    return None


def _folder_of(path: str, project: Path, root: Path, last: LastCommand | None) -> Path:
    """dbt takes a relative path from the folder that it runs in, which need not be the project's."""
    ran_in = last.folder(project) if last else None
    if last and last.built and last.has_all_options and ran_in:
        return ran_in
    within = (folder for folder in project.parents if folder.is_relative_to(root))
    folders = [project, Path.cwd(), *within, ran_in or project]
    found = list({(folder / path).resolve(): folder for folder in folders if (folder / path).is_file()}.values())
    if len(found) > 1:
        raise FeatauditError(
            f"the profile's path {quoted(path)} is relative, and both {found[0]} and {found[1]} have such a file. "
            "Delete the one that dbt did not write, or make the path absolute."
        )
    return found[0] if found else project
