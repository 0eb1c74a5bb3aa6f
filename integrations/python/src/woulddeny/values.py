"""Turns a call's arguments and result into JSON that a replay reads as TealTiger read the originals."""

import dataclasses
import json
import math
from collections.abc import Callable, Mapping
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
    """A result event's one part, or the list of its parts; None if it cannot be read.

    It has exactly the strings that TealTiger's output scan sees. That does not look into objects, so they become null.
    """
    return _parts_json(event, lambda value: _plain(value, 0, lambda _: None))


def readable_result_json(event: Any) -> str | None:
    """Like `result_json`, with all that a model may get to read of objects."""
    return _parts_json(event, _readable)


def _parts_json(event: Any, convert: Callable[[object], object]) -> str | None:
    try:
        parts = [_part(part, convert) for part in event.result.parts]
        # A bare null would say that the result is unknown.
        return dumps(parts[0] if len(parts) == 1 and parts[0] is not None else parts)
    except Exception:
        return None


def _part(part: Any, convert: Callable[[object], object]) -> object:
    if isinstance(part, TextInput):
        return convert(part.content)
    return convert(part.data) if isinstance(part, DataInput) else None


def _readable(value: object) -> object:
    try:
        return _plain(value, 0, _opened)
    except ValueError:
        return str(value)


def _opened(value: Any) -> object:
    """An object's fields, or else its text."""
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if hasattr(value, "model_dump"):  # Pydantic
        return value.model_dump()
    if isinstance(value, bytes | bytearray):
        return value.decode(errors="replace")
    return str(value)


def _plain(value: object, depth: int, opened: Callable[[object], object]) -> object:
    """The value in JSON's types, with what `opened` makes of any other."""
    if depth > _MAX_DEPTH:
        raise ValueError("nested too deeply")
    if isinstance(value, Mapping):
        items = [_plain(item, depth + 1, opened) for item in value.values()]
        named = dict(zip(map(str, value), items, strict=True))
        return named if len(named) == len(items) else items
    if isinstance(value, list | tuple | set):
        return [_plain(item, depth + 1, opened) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    return _plain(opened(value), depth, opened)
