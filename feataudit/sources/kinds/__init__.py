"""One file a kind of source, named as the key that marks it in a spec. Adding a file adds the kind."""

import re
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any, Union

from pydantic import BeforeValidator

from feataudit.sources.options import Source

KINDS: dict[str, type[Source]] = {
    file.stem: getattr(import_module(f"{__name__}.{file.stem}"), f"{file.stem.title().replace('_', '')}Source")
    for file in sorted(Path(__file__).parent.glob("[a-z]*.py"))
}


def key_for(text: str) -> str:
    """The kind of a source that is written as one text."""
    return "dbt_model" if re.fullmatch(r"(?s)\s*(ref|source)\(.*\)\s*", text) else "path"


def _of_its_kind(value: Any) -> Any:
    if isinstance(value, str):
        value = {key_for(value): value}
    if not isinstance(value, dict):
        return value
    value = {key: item for key, item in value.items() if item is not None or not _kinds_with(key)}
    marks = [key for key in KINDS if key in value]
    marks = [key for key in marks if not set(_kinds_with(key)) & set(marks) - {key}]  # Iceberg takes a `table`
    if len(marks) > 1:
        raise ValueError(f"give only one of {' and '.join(marks)}.")
    kind = KINDS[marks[0]] if marks else Source
    for key in value:
        if key not in kind.model_fields and (owners := _kinds_with(key)):
            raise ValueError(f"{key} needs a {' or a '.join(owners)} beside it.")
    return kind.model_validate(value)


def _kinds_with(key: str) -> list[str]:
    """Those that add this key to the shared ones."""
    return [mark for mark, kind in KINDS.items() if key in kind.model_fields and key not in Source.model_fields]


_WRITTEN_AS: Any = Union[*KINDS.values(), str]
_OR_WHERE_ALONE: Any = _WRITTEN_AS | Source
ReferenceField = Annotated[Source, BeforeValidator(_of_its_kind, json_schema_input_type=_OR_WHERE_ALONE)]
SourceField = Annotated[Source, BeforeValidator(_of_its_kind, json_schema_input_type=_WRITTEN_AS)]
