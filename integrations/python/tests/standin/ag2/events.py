import json
from dataclasses import dataclass
from functools import cached_property
from types import SimpleNamespace


@dataclass
class TextInput:
    content: str


@dataclass
class DataInput:
    data: object


@dataclass
class ToolCallEvent:
    name: str
    arguments: str

    @cached_property
    def serialized_arguments(self):
        return json.loads(self.arguments)


class EventType(type):
    def __or__(cls, other):
        """As in AG2, `|` on an event class gives nothing that isinstance accepts."""
        return object()


class ToolResultEvent(metaclass=EventType):
    def __init__(self, value):
        self.result = SimpleNamespace(parts=[TextInput(value) if isinstance(value, str) else DataInput(value)])

    @classmethod
    def from_call(cls, call, result):
        return cls(result)


class ToolErrorEvent(ToolResultEvent):
    @classmethod
    def from_call(cls, call, error):
        return cls(str(error))
