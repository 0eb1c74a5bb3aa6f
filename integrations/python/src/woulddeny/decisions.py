"""Joins TealTiger's decisions and receipts to the call that they are about."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any


class Decisions:
    """What TealTiger said about one call."""

    def __init__(self, decided: Callable[[], object] = lambda: None) -> None:
        self._decided = decided
        self._output_codes: list[str] = []
        self._receipt: Any = None
        self.first: Any = None

    def on_decision(self, decision: Any) -> None:
        """Takes the decision on the call, or the later one on its result."""
        if self.first is None:
            self.first = decision
            self._decided()
        else:
            self._output_codes += [code for code in decision.reason_codes if code.startswith("OUTPUT_")]

    def on_receipt(self, receipt: Any) -> None:
        """Keeps the receipt of the decision on the call."""
        if self.first is not None and receipt.decision_id == self.first.decision_id:
            self._receipt = receipt

    def verdict(self) -> dict[str, Any]:
        """The fields that a record's `live` and an engine's answer share."""
        return {
            "action": self.first.action,
            "reason_codes": list(self.first.reason_codes),
            "risk_score": self.first.risk_score,
            "output_reason_codes": list(self._output_codes),
            "evaluation_time_ms": self.first.evaluation_time_ms,
        }

    def live(self, policy_digest: str | None) -> dict[str, Any] | None:
        """A record's `live`, or None for a call that nothing decided."""
        if self.first is None:
            return None
        live = self.verdict() | {
            "mode": self.first.mode,
            "policy_digest": getattr(self._receipt, "policy_digest", policy_digest),
            "decision_id": self.first.decision_id,
            "receipt_id": getattr(self._receipt, "receipt_id", None),
        }
        return {key: value for key, value in live.items() if value not in (None, [])}


_current: ContextVar[Decisions | None] = ContextVar("woulddeny_decisions", default=None)


@contextmanager
def collecting(decisions: Decisions | None) -> Iterator[None]:
    """Sends what watched middleware decides in this task to `decisions`."""
    token = _current.set(decisions)
    try:
        yield
    finally:
        # An abandoned coroutine is closed by the garbage collector, in another context.
        with suppress(ValueError):
            _current.reset(token)


class _Tap:
    """Stands in for one of TealTiger's callbacks and still calls the user's own."""

    def __init__(self, name: str, own: Callable[[Any], None] | None) -> None:
        self._name, self._own = name, own

    def __call__(self, value: Any) -> None:
        if (decisions := _current.get()) is not None:
            with suppress(Exception):
                getattr(decisions, self._name)(value)
        if self._own is not None:
            self._own(value)


def watch(governance: Any) -> None:
    """Taps a TealTigerMiddleware's callbacks, once."""
    for name in ("on_decision", "on_receipt"):
        if not isinstance(own := getattr(governance, name), _Tap):
            setattr(governance, name, _Tap(name, own))
