"""The base of every spec model, and the field types that they share."""

from collections.abc import Callable
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, WrapValidator

from feataudit.text import hiding


class Model(BaseModel):
    # Deferred, so that a run pays only for the checks that it uses.
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


def _one_or_many(value: Any) -> Any:
    return [value] if isinstance(value, str) and value else value


def _yaml_infinity(value: Any) -> Any:
    return value.lower().replace(".inf", "inf") if isinstance(value, str) else value


def _keep_filled(value: Any, validate: Callable[[Any], str]) -> str:
    hiding.keep_secret(value)
    return hiding.like(value, validate(value))


def _keep_address(value: Any, validate: Callable[[Any], str]) -> str:
    return hiding.address(_keep_filled(value, validate))


Text = Annotated[str, Field(min_length=1)]
_ONE_OR_MANY = BeforeValidator(_one_or_many, json_schema_input_type=tuple[str, ...] | str)
Texts = Annotated[tuple[str, ...], _ONE_OR_MANY]
TextGroups = Annotated[tuple[Texts, ...], BeforeValidator(_one_or_many, json_schema_input_type=tuple[Texts, ...] | str)]
Private = Annotated[str, WrapValidator(_keep_filled)]
"""For a source or for SQL: what `env_var` puts into it stays out of outputs."""
PrivateText = Annotated[Text, WrapValidator(_keep_filled)]
Address = Annotated[Text, WrapValidator(_keep_address)]
"""A path, or a URL that may hold a password or a signature."""
PrivateTexts = Annotated[tuple[Private, ...], _ONE_OR_MANY]
Fraction = Annotated[float, Field(ge=0, le=1)]
Number = Annotated[float, BeforeValidator(_yaml_infinity)]
