"""From `feataudit init`'s argument to a spec's source, and to the spec's name."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from feataudit.disk import relative
from feataudit.documents.templates import Templates
from feataudit.sources.databases import is_postgres
from feataudit.sources.kinds import key_for
from feataudit.text import credentials


class Start(NamedTuple):
    path: Path
    source: dict[str, Any]
    to_export: dict[str, str]
    """A variable that the spec names in place of an address with a secret, if the environment has none."""


def start(data: str, folder: Path, options: Mapping[str, Any]) -> Start:
    given = {key: value for key, value in options.items() if value not in (None, ())}
    key = (
        "iceberg" if given.pop("iceberg", False) else "database" if given.keys() & {"table", "query"} else key_for(data)
    )
    address = str(Templates({}).render(data))
    stem = given.get("table") or ("query" if "query" in given else _stem(address, key, is_hidden=address != data))
    name = re.sub(r"[^A-Za-z0-9_-]+", "_", stem).strip("_")[:80] or "audit"

    to_export = {}
    if credentials.secrets_in(data):
        variable = next((variable for variable, value in sorted(os.environ.items()) if value == data), None)
        if variable is None:
            variable = f"FEATAUDIT_{name.upper().replace('-', '_')}_URL"
            to_export = {variable: address}
        data = f"{{{{ env_var('{variable}') }}}}"
    elif (
        key in ("path", "database")
        and address == data
        and not ("://" in data or "driver" in given or _is_settings(data))
    ):
        data = data if os.path.isabs(data) and not Path(data).is_relative_to(Path.cwd()) else relative(data, folder)
    elif data.startswith("sqlite:///"):
        return start(data.removeprefix("sqlite:///"), folder, options)
    if key == "dbt_model" and Path("dbt_project.yml").is_file():
        given["dbt_project"] = relative(".", folder)
    return Start(folder / f"{name}.yml", {key: data} | given, to_export)


def _is_settings(data: str) -> bool:
    return is_postgres(data) and not os.path.exists(data)


def _stem(address: str, key: str, is_hidden: bool) -> str:
    if is_hidden:
        return ""
    if key == "dbt_model":
        return ["", *re.findall(r"""['"]([^'"]+)['"]""", address)][-1]
    address = credentials.redacted(address).replace(credentials.HIDDEN, "") if "://" in address else address
    parts = Path(address).absolute().parts if os.path.exists(address) else Path(re.split(r"[*?]", address)[0]).parts
    return re.sub(r"(\.\w+)?(\.gz)?$", "", parts[-1] if parts else "")
