"""The record of one call, filled in while the call runs."""

import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timezone
from typing import Any

from ag2.events import ToolErrorEvent, ToolResultEvent
from ag2.utils import AGENT_CONTEXT_DEPENDENCY_KEY

from .decisions import Decisions
from .values import arguments_json, dumps, result_json
from .writer import Slot, Writer, log

# woulddeny rejects records above 16 MiB.
_MAX_SIZE = (16 << 20) - 1024


def stream_id(context: Any) -> object:
    """The session of a call, unless the user names another."""
    return context.stream.id


def names_of(context: Any, session_of: Callable[[Any], object]) -> dict[str, str | None]:
    """A call's agent and session, as far as they can be had."""
    known: dict[str, str | None] = {}
    try:
        agent = context.dependencies.get(AGENT_CONTEXT_DEPENDENCY_KEY)
        known["agent"] = None if agent is None else str(agent.name)
        session = session_of(context)
        known["session"] = None if session is None else str(session)
    except Exception as error:
        log.warning("woulddeny: recording a call without its session: %r", error)
    return known


def status_of(outcome: object) -> str | None:
    """Takes the event that a tool returned, or the exception that it raised."""
    # A tuple, because `|` on an AG2 event class makes a stream condition, not a union.
    if isinstance(outcome, (ToolErrorEvent, Exception)):
        return "tool_error"
    if isinstance(outcome, ToolResultEvent):
        return "ok"
    return "cancelled" if isinstance(outcome, BaseException) else None


class Record:
    """Takes its place in the traffic when the call is decided, and is written when the call has ended."""

    def __init__(self, writer: Writer, call: Any, known: dict[str, str | None], policy_digest: str | None) -> None:
        self._writer, self._policy_digest = writer, policy_digest
        self._fields: dict[str, object] = {
            # Models reuse their call ids, and a retried POST must not count a call twice.
            "id": uuid.uuid4().hex,
            "time": datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
            **{key: value for key, value in known.items() if value},
            "tool": str(call.name),
        }
        # Serialised at once: tools change their arguments, and redaction changes results, in place.
        self._arguments = arguments_json(call)
        self._result: str | None = None
        self._slot: Slot | None = None
        self._started: float | None = None
        self.decisions = Decisions(self._take_place)

    def _take_place(self) -> Slot:
        if self._slot is None:
            self._slot = Slot(self._line)
            with suppress(RuntimeError):  # no thread could be started; the next call tries again
                self._writer.reserve(self._slot)
        return self._slot

    def tool_started(self) -> None:
        """The call has passed the policy."""
        self._take_place()
        self._started = time.perf_counter()

    def tool_ended(self, outcome: object) -> None:
        """Takes the event that the tool returned, or the exception that it raised."""
        if self._started is not None:
            self._fields["duration_ms"] = round((time.perf_counter() - self._started) * 1000, 3)
        if isinstance(outcome, ToolResultEvent):
            self._result = result_json(outcome)
        self._set_status(outcome)

    def finish(self, outcome: object) -> None:
        """Takes what the agent gets, and queues the record."""
        if self._started is None:
            if getattr(self.decisions.first, "action", None) == "DENY" and not isinstance(outcome, BaseException):
                self._fields["status"] = "blocked"
            else:
                self._set_status(outcome)
        slot = self._take_place()
        with suppress(Exception):  # the writer tries again, and counts the drop
            self._writer.fill(slot, self._line())

    def _set_status(self, outcome: object) -> None:
        if status := status_of(outcome):
            self._fields["status"] = status

    def _line(self) -> bytes:
        fields = dict(self._fields)
        if live := self.decisions.live(self._policy_digest):
            fields["live"] = live
        line = dumps(fields)[:-1]
        for key, text in (("arguments", self._arguments), ("result", self._result)):
            if text is not None and len(line) + len(text) < _MAX_SIZE:
                line += f',"{key}":{text}'
        return (line + "}\n").encode()
