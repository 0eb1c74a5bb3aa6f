"""The AG2 middleware that follows a rollout."""

import asyncio
import json
import os
import time
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import Any

from ag2.events import DataInput, TextInput, ToolErrorEvent, ToolResultEvent
from ag2.middleware import BaseMiddleware

from .record import names_of, status_of, stream_id
from .sinks import HTTPSink, SinkError
from .values import arguments_json, dumps, readable_result_json
from .writer import log

# How many seconds a question may take while nothing is enforced.
_SHADOW_TIMEOUT = 1.0

# An agent that runs inside a tool gets its request from another agent, and not from a person.
_inside_tool: ContextVar[bool] = ContextVar("woulddeny_inside_tool", default=False)


class PolicyError(Exception):
    """What the agent reads in place of a call's result."""


class Rollout:
    """Asks `woulddeny serve` about each tool call and its result, and does as the rollout's stage says.

    Args:
        url: The http(s) URL of `woulddeny serve`.
        token: The bearer token for that URL.
        ca: A PEM file of the authority that signed that URL's certificate, in place of the system's authorities.
        session: Names a call's session, given AG2's context. By default it is the id of the conversation's stream.
        principal: Names on whose behalf a call is made, given AG2's context.
        timeout: How many seconds an answer may take while a policy is enforced. A held call waits for a person.
        fail_open: Let calls run while serve is away, even if a policy may be enforced.
    """

    def __init__(
        self,
        url: str,
        *,
        token: str | None = None,
        ca: str | os.PathLike[str] | None = None,
        session: Callable[[Any], object] = stream_id,
        principal: Callable[[Any], object] = lambda _: "",
        timeout: float = 600.0,
        fail_open: bool = False,
    ) -> None:
        if not url.lower().startswith(("http://", "https://")):
            raise ValueError("url must start with http:// or https://")
        self._server = HTTPSink(url, token, ca)
        self._session, self._principal = session, principal
        self._timeout, self._fail_open = timeout, fail_open
        # By agent, as of serve's last answer. Before the first, a policy may be enforced.
        self._enforcing: dict[str | None, bool] = {}
        self._unreported = 0

    def __call__(self, event: Any, context: Any) -> Any:
        """Makes one turn's middleware."""
        return _Turn(event, context, self)

    async def _ask(self, action: str, about: dict[str, Any], properties: dict[str, str | None]) -> dict[str, Any]:
        """Takes each property as JSON text. Without an answer, it says what to do while serve is away."""
        agent, unreported = about["context"]["agent"], self._unreported
        enforcing = self._enforcing.get(agent, True)
        self._unreported = 0
        members = ",".join(f'"{key}":{text}' for key, text in properties.items() if text is not None)
        question = dumps(about | {"context": about["context"] | {"dropped": unreported}})
        body = f'{question[:-1]},"action":{{"name":"{action}","properties":{{{members}}}}}}}'
        try:
            timeout = self._timeout if enforcing else _SHADOW_TIMEOUT
            answer = json.loads(await asyncio.to_thread(self._server.ask, body.encode(), timeout))
            said: dict[str, Any] = {"decision": answer["decision"] is True, **answer.get("context", {})}
        except (SinkError, ValueError, KeyError, TypeError) as error:
            log.warning("woulddeny: no decision: %s", error)
            self._unreported += unreported + 1
            return {"decision": self._fail_open or not enforcing, "reason": "Blocked: woulddeny serve gave no decision"}
        self._enforcing[agent] = bool(said.get("enforcing"))
        return said


# Without AG2 installed, its base class is Any to mypy.
class _Turn(BaseMiddleware):  # type: ignore[misc, unused-ignore]
    def __init__(self, event: Any, context: Any, rollout: Rollout) -> None:
        super().__init__(event, context)
        self._rollout = rollout
        parts = () if _inside_tool.get() else getattr(event, "parts", ())
        self._request = "\n".join(part.content for part in parts if isinstance(part, TextInput))

    async def on_tool_execution(self, call_next: Callable[[Any, Any], Awaitable[Any]], event: Any, context: Any) -> Any:
        rollout = self._rollout
        names = {"agent": None} | names_of(context, rollout._session)
        about = {
            "subject": {"type": "identity", "id": str(rollout._principal(context))},
            "resource": {"type": "tool", "id": str(event.name)},
        }
        request, self._request = self._request, ""
        first = names | {"user_request": request, "will_report": True}
        arguments = {"arguments": arguments_json(event)}
        said = await rollout._ask("tools/call", about | {"context": first}, arguments)
        if not said["decision"]:
            return ToolErrorEvent.from_call(event, PolicyError(said.get("reason", "Blocked by policy")))
        if "call_id" not in said:
            return await _as_tool(call_next(event, context))

        ending = about | {"context": names | {"call_id": said["call_id"]}}
        started = time.perf_counter()

        async def report(outcome: object, result: str | None) -> dict[str, Any]:
            took = round((time.perf_counter() - started) * 1000, 3)
            facts = {"status": dumps(status_of(outcome) or "ok"), "result": result, "duration_ms": dumps(took)}
            return await rollout._ask("tools/result", ending, arguments | facts)

        try:
            outcome = await _as_tool(call_next(event, context))
        except Exception as error:
            said = await report(error, dumps(str(error)))
            if said["decision"]:
                raise
            return ToolErrorEvent.from_call(event, PolicyError(said.get("result") or said.get("reason")))
        result = readable_result_json(outcome) if isinstance(outcome, ToolResultEvent) else None
        said = await report(outcome, result)
        if said["decision"]:
            return outcome
        if "result" not in said:
            return ToolErrorEvent.from_call(event, PolicyError(said.get("reason")))
        if isinstance(outcome, ToolErrorEvent):  # it also holds the exception, which is not redacted
            return ToolErrorEvent.from_call(event, PolicyError(said["result"]))
        _replace_parts(outcome.result.parts, said["result"])
        return outcome


async def _as_tool(work: Awaitable[Any]) -> Any:
    mark = _inside_tool.set(True)
    try:
        return await work
    finally:
        _inside_tool.reset(mark)


def _replace_parts(parts: list[Any], redacted: Any) -> None:
    """Undoes `readable_result_json`, which gives a result's one part, or the list of its parts."""
    for part, value in zip(parts, [redacted] if len(parts) == 1 else redacted, strict=True):
        if isinstance(part, TextInput):
            part.content = value
        elif isinstance(part, DataInput):
            part.data = value
