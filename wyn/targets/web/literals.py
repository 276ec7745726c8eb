"""Writes strings and plans as JavaScript that cannot end a script element."""

from __future__ import annotations

import json
import re
from typing import Any

_LESS_THAN = "\\u003c"
_LONGEST_REPEATED = 4


def literal(value: Any) -> str:
    return json.dumps(value, separators=(",", ":")).replace("<", _LESS_THAN)


def template(text: str) -> str:
    """A string that keeps its lines, and needs few escapes."""
    escaped = re.sub(r"[\\`$]", r"\\\g<0>", text).replace("\r", "\\r")
    return f"`{re.sub('<(?=[/!]|script)', lambda _: _LESS_THAN, escaped, flags=re.IGNORECASE)}`"


def plan_expression(plan: dict[str, Any]) -> str:
    """It spells out each location and long name, and the keys of each kind of step, only once."""
    locations: dict[str, int] = {}
    names: dict[str, str] = {}
    makers: dict[str, str] = {}

    def expression(data: Any) -> str:
        if isinstance(data, list):
            return f"[{','.join(map(expression, data))}]"
        if isinstance(data, str) and len(data) > _LONGEST_REPEATED:
            return names.setdefault(literal(data), f"${len(names):x}")
        if not isinstance(data, dict):
            return literal(data)
        if isinstance(data.get("line"), int):
            return f"at[{locations.setdefault(literal(data), len(locations))}]"
        if isinstance(op := data.get("op"), str):
            keys = [key for key in data if key != "op"]
            fields = "".join(f",{key}:_{key}" for key in keys)
            maker = f"({','.join(f'_{key}' for key in keys)})=>({{op:{literal(op)}{fields}}})"
            name = makers.setdefault(maker, f"{op}{len(makers)}")
            return f"{name}({','.join(expression(data[key]) for key in keys)})"
        # Computed keys, since a plain `__proto__` would set the prototype.
        pairs = (f"[{expression(key)}]:{expression(value)}" for key, value in data.items())
        return f"{{{','.join(pairs)}}}"

    body = expression(plan)
    lines = [f"const {name} = {maker};" for maker, name in makers.items()]
    strings = f"const [{','.join(names.values())}] = [{','.join(names)}];"
    tables = [f"const at = [{','.join(locations)}];", strings]
    return "\n".join(["(() => {", *tables, *lines, f"return {body};", "})()"])
