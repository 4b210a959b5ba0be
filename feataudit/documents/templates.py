"""dbt's `{{ var(...) }}` and `{{ env_var(...) }}`."""

import os
import re
from collections.abc import Mapping
from typing import Any

from feataudit.errors import FeatauditError
from feataudit.text.hiding import Filled, shown

_STRING = r"""'[^']*'|"[^"]*\""""
_CALL = re.compile(rf"\{{\{{\s*(var|env_var)\(\s*({_STRING})\s*(?:,\s*({_STRING}|[-+.\w]+)\s*)?\)\s*\}}\}}")


class Templates:
    def __init__(self, variables: Mapping[str, Any]) -> None:
        self.variables = variables
        self.environment: dict[str, str] = {}
        """The variables that have been read from it, or that stand in for it."""

    def render(self, text: str) -> Any:
        if "{{" not in text:
            return text
        if re.search(r"\{\{\s*[A-Za-z_]", _CALL.sub("", text)):
            raise FeatauditError("the only templates are {{ var('x', 'default') }} and {{ env_var('X') }}.")
        if whole := _CALL.fullmatch(text):
            return self._value(whole)  # may be a list
        rendered = _CALL.sub(lambda call: str(self._value(call)), text)
        filled = [value for value in map(self._value, _CALL.finditer(text)) if isinstance(value, Filled)]
        if not filled:
            return rendered
        hidden = _CALL.sub(lambda call: str(shown(self._value(call))), text)
        return Filled(rendered, hidden, {name: value for part in filled for name, value in part.values.items()})

    def _value(self, call: re.Match[str]) -> Any:
        function, name, default = call[1], call[2][1:-1], call[3]
        if function == "var" and name in self.variables:
            return self.variables[name]
        if function == "env_var" and (name in self.environment or name in os.environ):
            value = self.environment.setdefault(name, os.environ.get(name, ""))
            return Filled(value, f"${{{name}}}", {name: value})
        if default is not None:
            return default[1:-1] if default[0] in "'\"" else default
        remedy = f"Pass --vars '{{{name}: ...}}'" if function == "var" else "Export it"
        raise FeatauditError(f"{function} '{name}' is not set. {remedy}, or give it a default.")

    def reveal(self, name: str) -> str:
        """A name from a baseline. Version 0.1.0 wrote ${NAME} wherever a name held such a variable's value."""
        return re.sub(r"\$\{(\w+)\}", lambda match: self.environment.get(match[1], match[0]), name)
