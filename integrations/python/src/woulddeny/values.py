"""Turns a call's arguments and result into JSON that a replay reads as TealTiger read the originals."""

import json
import math
from collections.abc import Mapping
from typing import Any

from ag2.events import DataInput, TextInput

# woulddeny rejects records nested deeper than 200.
_MAX_DEPTH = 190


def dumps(value: object) -> str:
    """Compact JSON in ASCII, so that lone surrogates survive and length is size."""
    return json.dumps(value, separators=(",", ":"), allow_nan=False)


def is_json(value: object, depth: int = 0) -> bool:
    """Whether the value comes back from JSON with the same `str()`, which is what the rules scan."""
    if depth > _MAX_DEPTH:
        return False
    if type(value) is dict:
        return all(type(key) is str and is_json(item, depth + 1) for key, item in value.items())
    if type(value) is list:
        return all(is_json(item, depth + 1) for item in value)
    if type(value) is float:
        return math.isfinite(value)
    return value is None or type(value) in (str, int, bool)


def arguments_json(call: Any) -> str | None:
    """The arguments of a tool call event, or None if JSON cannot hold them exactly."""
    try:
        arguments = call.serialized_arguments
        return dumps(arguments) if arguments is not None and is_json(arguments) else None
    except Exception:
        return None


def result_json(event: Any) -> str | None:
    """A result event's one part, or the list of its parts; None if it cannot be read."""
    try:
        parts = [_part(part) for part in event.result.parts]
        # A bare null would say that the result is unknown.
        return dumps(parts[0] if len(parts) == 1 and parts[0] is not None else parts)
    except Exception:
        return None


def _part(part: Any) -> object:
    if isinstance(part, TextInput):
        return _scanned(part.content, 0)
    return _scanned(part.data, 0) if isinstance(part, DataInput) else None


def _scanned(value: object, depth: int) -> object:
    """Keeps exactly the strings that an output scan sees. It does not look into objects, so they become null."""
    if depth > _MAX_DEPTH:
        raise ValueError("nested too deeply")
    if isinstance(value, Mapping):
        items = [_scanned(item, depth + 1) for item in value.values()]
        named = dict(zip(map(str, value), items, strict=True))
        return named if len(named) == len(items) else items
    if isinstance(value, list | tuple | set):
        return [_scanned(item, depth + 1) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if isinstance(value, str | int) else None
