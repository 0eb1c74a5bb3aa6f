"""Writes the little YAML that a policy needs. Strings are always quoted, so none is taken for a number."""

import re
from typing import Any


def document(value: dict[str, Any]) -> str:
    """The mapping as YAML. It must hold only JSON values."""
    return "\n".join(_block(value)) + "\n"


def _block(value: Any) -> list[str]:
    lines: list[str] = []
    if isinstance(value, dict):
        for key, item in value.items():
            if _inline(item):
                lines.append(f"{_key(key)}: {_flow(item)}")
            else:
                lines += [f"{_key(key)}:", *("  " + line for line in _block(item))]
    else:
        for item in value:
            first, *rest = [_flow(item)] if _inline(item) else _block(item)
            lines += ["- " + first, *("  " + line for line in rest)]
    return lines


def _inline(value: Any) -> bool:
    if isinstance(value, list):
        return not any(isinstance(item, dict | list) for item in value) and len(_flow(value)) <= 80
    return not isinstance(value, dict) or not value


def _key(key: str) -> str:
    plain = re.fullmatch(r"(?!(?:null|true|false|yes|no|on|off|y|n)\Z)[a-z_][a-z0-9_]*", key)
    return key if plain else _flow(key)


def _flow(value: Any) -> str:
    if isinstance(value, list):
        return "[" + ", ".join(map(_flow, value)) + "]"
    if isinstance(value, str):
        if value.isprintable():
            return "'" + value.replace("'", "''") + "'"
        return '"' + "".join(c if c.isprintable() and c not in '"\\' else f"\\U{ord(c):08x}" for c in value) + '"'
    return "null" if value is None else repr(value).lower()
