"""The JSON Schema of a spec, for editors."""

import ast
import inspect
import textwrap
from itertools import pairwise
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, models_json_schema
from pydantic_core.core_schema import ModelSchema

from feataudit.checks.base import ColumnCheck
from feataudit.checks.registry import Registry
from feataudit.documents.fields import Model
from feataudit.spec.keys import Audit, ColumnSpec

_TEMPLATE = {"type": "string", "pattern": r"\{\{.*\}\}"}


def json_schema(registry: Registry) -> dict[str, Any]:
    models = {name: registry[name] for name in registry.names() if not registry[name].load_error}
    every: tuple[type[Model], ...] = (Audit, ColumnSpec, *models.values())
    refs, whole = models_json_schema(
        [(model, "validation") for model in every], ref_template="#/definitions/{model}", schema_generator=_WithHelp
    )
    titles = {model: ref["$ref"].rpartition("/")[2] for (model, _), ref in refs.items()}
    definitions = {title: _loosen(definition) for title, definition in whole["$defs"].items()}

    def one_check(on_column: bool) -> dict[str, Any]:
        """Its bare name, if it needs no argument; or a mapping of its name to its arguments."""
        bare, keyed = [], {}
        for name, model in models.items():
            if issubclass(model, ColumnCheck) == on_column or model.on_columns_too:
                described = {"description": definitions[titles[model]].get("description", name)}
                keyed[name] = described | {"anyOf": [refs[model, "validation"], {"type": "null"}]}
                if "required" not in definitions[titles[model]]:
                    bare.append(described | {"const": name})
        one_key = {"additionalProperties": False, "minProperties": 1, "maxProperties": 1}
        return {"anyOf": [*bare, {"type": "object", "properties": keyed, **one_key}]}

    audit = definitions.pop(titles[Audit])
    audit["properties"]["checks"]["items"] = one_check(on_column=False)
    audit["properties"]["columns"]["items"] = refs[ColumnSpec, "validation"]
    definitions[titles[ColumnSpec]]["properties"]["checks"]["items"] = one_check(on_column=True)
    draft = "http://json-schema.org/draft-07/schema#"
    return {"$schema": draft, **audit, "title": "feataudit spec", "definitions": definitions}


class _WithHelp(GenerateJsonSchema):
    def model_schema(self, schema: ModelSchema) -> dict[str, Any]:
        definition = super().model_schema(schema)
        for key, text in field_help(schema["cls"]).items():
            definition["properties"][key]["description"] = text
        return definition


def field_help(model: type[BaseModel]) -> dict[str, str]:
    """The string under each field. pydantic can read these too, but would parse the source on every run."""
    found = {}
    for base in (base for base in reversed(model.__mro__) if issubclass(base, Model)):
        definition: Any = ast.parse(textwrap.dedent(inspect.getsource(base))).body[0]
        for line, below in pairwise(definition.body):
            if isinstance(line, ast.AnnAssign) and isinstance(below, ast.Expr):
                found[ast.unparse(line.target)] = ast.literal_eval(below.value)
    return {field.alias or name: found[name] for name, field in model.model_fields.items() if name in found}


def _loosen(schema: Any) -> Any:
    """An editor types YAML scalars itself: it takes the name 2020 for a number, and a template for text."""
    if isinstance(schema, list):
        return [_loosen(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    kind = schema.get("type")
    if kind == "string" and "enum" not in schema:
        return schema | {"type": ["string", "number", "boolean"]}
    if "enum" in schema or kind in ("number", "integer", "boolean"):
        notes = {key: schema[key] for key in ("description", "default") if key in schema}
        return {**notes, "anyOf": [schema, _TEMPLATE]}
    return {key: value if key == "default" else _loosen(value) for key, value in schema.items()}
