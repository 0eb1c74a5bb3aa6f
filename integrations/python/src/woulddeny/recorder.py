"""The AG2 middleware that records tool calls."""

import os
from collections.abc import Awaitable, Callable
from typing import Any

from ag2.middleware import BaseMiddleware

from .decisions import collecting, watch
from .record import Record, names_of, stream_id
from .sinks import FileSink, HTTPSink
from .values import dumps
from .writer import Slot, Writer, log

_Next = Callable[[Any, Any], Awaitable[Any]]
_Factory = Callable[[Any, Any], Any]


class Recorder:
    """Writes an agent's tool calls as woulddeny traffic, without ever blocking or failing the agent.

    Put `recorder.around(governance)` in the agent's middleware list in place of `governance`.
    The recorder itself is the middleware for an agent that has no policy.

    Args:
        to: A file to append to, or the http(s) URL of `woulddeny serve`.
        token: The bearer token for that URL.
        ca: A PEM file of the authority that signed that URL's certificate, in place of the system's authorities.
        session: Names a call's session, given AG2's context. By default it is the id of the conversation's stream.
        max_pending: How many records may wait to be written. Further ones are dropped and counted.
        max_hold: How many seconds a running call may hold up later records before it is written without its result.
    """

    def __init__(
        self,
        to: str | os.PathLike[str],
        *,
        token: str | None = None,
        ca: str | os.PathLike[str] | None = None,
        session: Callable[[Any], object] = stream_id,
        max_pending: int = 10_000,
        max_hold: float = 300.0,
    ) -> None:
        if max_pending < 1 or not 0 <= max_hold <= 86_400:
            raise ValueError("max_pending must be at least 1, and max_hold between 0 and 86400 seconds")
        target = os.fspath(to)
        if ca is not None and not target.lower().startswith("https://"):
            raise ValueError("ca needs a URL that starts with https://")
        is_url = target.lower().startswith(("http://", "https://"))
        self._sink = HTTPSink(target, token, ca) if is_url else FileSink(target)
        self._writer = Writer(self._sink, max_pending, max_hold)
        self._session = session

    def __call__(self, event: Any, context: Any) -> Any:
        """Makes one turn's middleware. Its calls are recorded as ungoverned."""
        return _Turn(event, context, self, BaseMiddleware(event, context), None)

    def around(self, governance: Any, *, via: _Factory | None = None) -> "Recorded":
        """The middleware that applies `governance` and records each call with its decision.

        It has to be on both sides: only outside are blocked calls seen, and only inside results before redaction.
        `via` is the middleware to run if that is a wrapper of `governance`, such as a ConditionalMiddleware.
        """
        watch(governance)
        return Recorded(self, governance, via or governance)

    def report_outcome(self, session: object, *, task_success: bool | None = None, handoff: bool | None = None) -> None:
        """Tells `woulddeny serve` how a session ended. It is sent in the background, after the session's calls."""
        if not isinstance(self._sink, HTTPSink):
            raise ValueError("report_outcome needs a Recorder that writes to the URL of woulddeny serve")
        known = {k: bool(v) for k, v in (("task_success", task_success), ("handoff", handoff)) if v is not None}
        if not known:
            raise ValueError("report_outcome needs task_success, handoff or both")
        body = dumps({"session": str(session), **known}).encode()
        slot = Slot(lambda: body, self._sink.write_outcome)
        self._writer.reserve(slot)
        self._writer.fill(slot, body)

    @property
    def dropped(self) -> int:
        """How many records were lost so far."""
        return self._writer.dropped

    def flush(self, timeout: float = 5.0) -> bool:
        """Waits until every record so far is written or dropped. False means that the time ran out."""
        return self._writer.flush(timeout)

    def close(self, timeout: float = 5.0) -> None:
        """Writes what is pending and stops. It runs by itself when the interpreter exits."""
        self._writer.close(timeout)

    def _begin(self, call: Any, context: Any, policy_digest: str | None) -> Record:
        return Record(self._writer, call, names_of(context, self._session), policy_digest)


class Recorded:
    """The middleware factory that `Recorder.around` returns."""

    def __init__(self, recorder: Recorder, governance: Any, factory: _Factory) -> None:
        self._recorder, self._factory = recorder, factory
        self.governance = governance

    def __call__(self, event: Any, context: Any) -> Any:
        watch(self.governance)  # the user may have set a callback since
        digest = getattr(self.governance, "_policy_digest", None)
        return _Turn(event, context, self._recorder, self._factory(event, context), digest)


# Without AG2 installed, its base class is Any to mypy.
class _Turn(BaseMiddleware):  # type: ignore[misc, unused-ignore]
    def __init__(self, event: Any, context: Any, recorder: Recorder, inner: Any, policy_digest: str | None) -> None:
        super().__init__(event, context)
        self._recorder, self._inner, self._policy_digest = recorder, inner, policy_digest
        # Every other hook is the policy's own, so that its kill switch still stops a turn.
        for name in dir(BaseMiddleware):
            if name.startswith("on_") and name != "on_tool_execution":
                setattr(self, name, getattr(inner, name))

    async def on_tool_execution(self, call_next: _Next, event: Any, context: Any) -> Any:
        record = self._recorder._begin(event, context, self._policy_digest)

        async def run_tool(event: Any, context: Any) -> Any:
            record.tool_started()
            # A tool may run another agent, whose decisions are not about this call.
            with collecting(None):
                return await _observed(call_next(event, context), record.tool_ended)

        with collecting(record.decisions):
            return await _observed(self._inner.on_tool_execution(run_tool, event, context), record.finish)


async def _observed(work: Awaitable[Any], ended: Callable[[object], None]) -> Any:
    outcome: object = None
    try:
        outcome = await work
        return outcome
    except BaseException as error:
        outcome = error
        raise
    finally:
        try:
            ended(outcome)
        except Exception:
            log.exception("woulddeny: could not record how a call ended")
