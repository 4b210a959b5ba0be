"""Fills a pydantic model from a tree, and words each of its faults with the line."""

from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from feataudit.documents.tree import Location, Node
from feataudit.errors import Problem
from feataudit.text import credentials
from feataudit.text.hiding import shown
from feataudit.text.words import quoted, suggest


def validate[M: BaseModel](model: type[M], value: Any, root: Node, at: Location, problems: list[Problem]) -> M | None:
    """Build `model` from `value`, or add what is wrong with it to `problems`."""
    try:
        return model.model_validate(value)
    except ValidationError as error:
        for detail in error.errors():
            location = (*at, *detail["loc"])
            problems.append(root.at(location).problem(_describe(detail, model, location)))
        return None


def _describe(detail: ErrorDetails, model: type[BaseModel], location: Location) -> str:
    key = next((step for step in reversed(location) if isinstance(step, str)), "the file")
    kind, given, bounds = detail["type"], detail["input"], detail.get("ctx", {})
    if kind == "extra_forbidden":
        return f"unknown key {quoted(key)}. {suggest(key, _keys(model, detail['loc'][:-1]))}"
    if kind == "missing":
        return f"{quoted(key)} is required. Add it."
    if kind == "value_error":
        cause = str(bounds["error"]).replace(f"'{given}'", quoted(given)) if isinstance(given, str) else bounds["error"]
        return f"{key}: {cause}" if location else str(cause)
    written = credentials.redacted(shown(given) if isinstance(given, str) else str(given))
    if given in ("", None):
        return f"{quoted(key)} has no value. Give it one, or remove it."
    if kind == "literal_error":
        choices = bounds["expected"].replace(" or ", ", ").replace("'", "").split(", ")
        return f"{key} cannot be {quoted(written)}. {suggest(written, choices)}"
    rule = {
        "tuple_type": "must be a list",
        "dict_type": "must be a mapping of names to values",
        "model_type": "must be a mapping of keys to values",
        "string_type": "must be one value",
        "float_parsing": "must be a number",
        "int_parsing": "must be a whole number",
        "too_short": f"needs {bounds.get('min_length')} or more entries",
        "less_than_equal": "must be within 0 and 1" if bounds.get("le") == 1 else None,
    }.get(kind) or detail["msg"].replace("Input should", "must").replace("String should", "must")
    return f"{key} {rule}, not {quoted(written)}."


def _keys(model: Any, location: Location) -> list[str]:
    """The keys allowed at `location` inside `model`."""
    for index, step in enumerate(location):
        field = model.model_fields.get(step)
        if inner := _model_in(field.annotation if field else model.__annotations__.get("__pydantic_extra__")):
            kinds = (inner, *inner.__subclasses__())  # a source may be of any kind
            return [key for kind in kinds for key in _keys(kind, location[index + 1 :])]
    spellings = ((field.validation_alias or name) for name, field in model.model_fields.items())
    return [key for spelt in spellings for key in getattr(spelt, "choices", [spelt])]


def _model_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_in, get_args(annotation))), None)


def salvage[M: BaseModel](model: type[M], value: dict[str, Any]) -> M | None:
    """`model` from those keys of `value` that have no fault."""
    try:
        return model.model_validate(value)
    except ValidationError as error:
        faulty = {detail["loc"][0] for detail in error.errors() if detail["loc"]}
        sound = {key: item for key, item in value.items() if key not in faulty}
        return salvage(model, sound) if len(sound) < len(value) else None
