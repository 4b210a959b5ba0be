"""A dbt project's settings and its profile's target, found and rendered as dbt does it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from feataudit.documents import tree
from feataudit.documents.templates import Templates
from feataudit.errors import FeatauditError
from feataudit.sources.dbt.artifacts import LastCommand
from feataudit.sources.dbt.environment import DbtEnvironment
from feataudit.text import hiding
from feataudit.text.words import quoted, suggest

_FILTERS = {"as_text": str, "as_bool": str, "as_number": str, "as_native": str}
_LIBPQ = {key: key for key in ("host", "port", "user", "password", "dbname", "role", "search_path")}
_LIBPQ |= {key: key for key in ("sslmode", "sslcert", "sslkey", "sslrootcert")} | {
    "pass": "password",
    "database": "dbname",
}
"""By the profile's keys."""


def read_yaml(path: Path) -> dict[str, Any]:
    content = tree.parse(path.read_bytes(), str(path), []).plain()
    return content if isinstance(content, dict) else {}


def render(
    text: str | None,
    file: str,
    templates: Templates,
    environment: DbtEnvironment,
    variables: Mapping[str, Any] | None = None,
) -> str:
    """Jinja may change a value from the environment in any way, so a text that takes one is hidden whole."""
    if not text or not ("{{" in text or "{%" in text):
        return text or ""
    from jinja2 import StrictUndefined, TemplateError
    from jinja2.sandbox import SandboxedEnvironment

    used: dict[str, str] = {}

    def env_var(var: str, default: Any = None) -> Any:
        if (value := environment.get_variable(var)) is not None:
            used[var] = templates.environment[var] = value
        elif default is None:
            raise FeatauditError(f"dbt's {file} needs the environment variable {var}. Export it, as for dbt.")
        return used.get(var, default)

    def var(var_name: str, default: Any = None) -> Any:
        if (value := {**(variables or {}), **templates.variables}.get(var_name, default)) is None:
            raise FeatauditError(f"dbt's {file} needs the variable {quoted(var_name)}. Pass it with --vars, as to dbt.")
        return value

    jinja = SandboxedEnvironment(undefined=StrictUndefined)
    jinja.filters.update(_FILTERS)
    try:
        rendered = jinja.from_string(text).render(env_var=env_var, var=var)
    except (TemplateError, TypeError) as error:
        raise FeatauditError(
            f"dbt's {file} has {quoted(text)}, which cannot be rendered ({error}). Fix it there."
        ) from None
    if used:
        rendered = hiding.Filled(rendered, "".join(f"${{{name}}}" for name in used), used)
        hiding.keep_secret(rendered)
    return rendered


@dataclass
class Profile:
    name: str
    default_target: str
    outputs: dict[str, dict[str, Any]]
    templates: Templates
    environment: DbtEnvironment
    variables: Mapping[str, Any]

    def render(self, text: str | None) -> str:
        return render(text, "profiles.yml", self.templates, self.environment, self.variables)

    def output(self, target: str) -> dict[str, Any]:
        if not isinstance(output := self.outputs.get(target), dict):
            raise FeatauditError(f"dbt's profiles.yml has no target {quoted(target)}. {suggest(target, self.outputs)}")
        if self.render(output.get("type")) not in ("duckdb", "postgres"):
            raise FeatauditError(
                f"dbt target {quoted(target)} is not a duckdb or postgres target. Name the model's table with "
                "`database`, `driver` and `table`."
            )
        return output

    def postgres(self, target: str) -> dict[str, str] | None:
        """libpq's settings, for a target of that type."""
        output = self.output(target)
        if self.render(output.get("type")) != "postgres":
            return None
        found = {_LIBPQ[key]: self.render(value) for key, value in output.items() if key in _LIBPQ}
        hiding.keep_password(found.get("password", ""))
        hiding.make_public(hiding.shown(value) for key, value in found.items() if key != "password")
        return {key: value for key, value in found.items() if value}

    def databases(self, target: str) -> dict[str, str]:
        """Its databases, with the paths of DuckDB's, by the names that models know them by; its own is the first."""
        output = self.output(target)
        if (settings := self.postgres(target)) is not None:
            return {settings.get("dbname", ""): ""}
        path = self.render(output.get("path")) or ":memory:"
        found = {_database_name(path): path}
        for attached in output.get("attach") or ():
            if (attached.get("type") or "duckdb").lower() == "duckdb":
                path = self.render(attached.get("path"))
                found[self.render(attached.get("alias")) or _database_name(path)] = path
        return found


def _database_name(path: str) -> str:
    return "memory" if path == ":memory:" else Path(path.rpartition(":")[2]).name.lstrip(".").partition(".")[0]


def read_profile(
    name: str, project: Path, last: LastCommand | None, templates: Templates, environment: DbtEnvironment
) -> Profile:
    file = _profiles_file(project, last, environment)
    profiles, variables = read_yaml(file), (last and last.options.get("vars")) or {}
    if not isinstance(profile := profiles.get(name), dict):
        raise FeatauditError(f"{file} has no profile {quoted(name)}. {suggest(name, profiles)}")
    default = render(profile.get("target"), file.name, templates, environment, variables) or "default"
    return Profile(name, default, profile.get("outputs") or {}, templates, environment, variables)


def _profiles_file(project: Path, last: LastCommand | None, environment: DbtEnvironment) -> Path:
    chosen, recorded = environment.get_setting("PROFILES_DIR"), []
    if last and (folder := last.options.get("profiles_dir")):
        # The whole project may have been copied since.
        was_in = Path(last.options.get("project_dir") or project)
        moved = was_in.is_absolute() and Path(folder).is_relative_to(was_in)
        ran_in = last.folder(project) or Path.cwd()
        recorded = [project / Path(folder).relative_to(was_in) if moved else ran_in / folder]
    folders = [Path(chosen).expanduser()] if chosen else [Path.cwd(), *recorded, project, Path.home() / ".dbt"]
    files = [folder / "profiles.yml" for folder in folders if (folder / "profiles.yml").is_file()]
    if not files:
        raise FeatauditError(f"no profiles.yml in {folders[0]}. Set DBT_PROFILES_DIR to its folder.")
    for other in (folder / "profiles.yml" for folder in recorded if not chosen):
        if other in files and other.read_bytes() != files[0].read_bytes():
            raise FeatauditError(
                f"dbt's last command read {other}, and from here it would read {files[0]}. Set DBT_PROFILES_DIR to the "
                "folder of the one that is meant."
            )
    return files[0]
