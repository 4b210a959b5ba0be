"""The environment variables that dbt sees: those of the process, then those of a .env file."""

import os
from collections.abc import Iterable
from pathlib import Path

from feataudit.errors import FeatauditError

_FIRST_VERSION_WITH_DOTENV = (1, 12)


class DbtEnvironment:
    """Reads .env as `dbt_version` does, without changing `os.environ`.

    `working_directories` has each directory in which dbt may have run. An unknown `dbt_version` counts as 1.12.
    """

    def __init__(self, working_directories: Iterable[Path], dbt_version: tuple[int, ...] | None = None) -> None:
        version = dbt_version or _FIRST_VERSION_WITH_DOTENV
        paths = (_find_dotenv(directory, version) for directory in working_directories)
        self._values_by_path = {path: _read_dotenv(path) for path in paths if path}

    def get_variable(self, name: str) -> str | None:
        """Return the value of the variable `name`, or None if it is not set."""
        if name in os.environ:
            return os.environ[name]
        definitions = {path: values[name] for path, values in self._values_by_path.items() if name in values}
        if len(set(definitions.values())) > 1:
            raise FeatauditError(
                f"{' and '.join(map(str, definitions))} give {name} different values, and dbt left no record of its "
                f"working directory. Export {name} with the value that dbt used."
            )
        return next(iter(definitions.values()), None)

    def get_setting(self, name: str) -> str | None:
        """Return one of dbt's own settings, such as TARGET, under either of its prefixes."""
        return self.get_variable(f"DBT_ENGINE_{name}") or self.get_variable(f"DBT_{name}")


def _find_dotenv(working_directory: Path, dbt_version: tuple[int, ...]) -> Path | None:
    """Return the nearest .env file. dbt 1.12 also searches the parent directories, and dbt 2 does not."""
    if dbt_version < _FIRST_VERSION_WITH_DOTENV:
        return None
    parents = working_directory.parents if dbt_version < (2,) else ()
    paths = (directory / ".env" for directory in (working_directory, *parents))
    return next((path for path in paths if path.is_file()), None)


def _read_dotenv(path: Path) -> dict[str, str | None]:
    from dotenv.main import DotEnv  # dotenv_values() would let the file override the process inside ${NAME}.

    try:
        return DotEnv(path, encoding="utf-8", override=False).dict()
    except (OSError, UnicodeDecodeError) as error:
        raise FeatauditError(f"dbt's {path} cannot be read ({error}). Make it a readable UTF-8 file.") from None
