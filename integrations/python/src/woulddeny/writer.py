"""A bounded queue that a background thread writes in order, although calls end out of order."""

import atexit
import logging
import os
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from .sinks import Sink, SinkError

log = logging.getLogger("woulddeny")

_MAX_BYTES = 64 << 20
_BATCH_BYTES = 1 << 20
_ATTEMPTS = 8
_FIRST_PAUSE = 0.1


@dataclass
class Slot:
    """A place in the order, held for a call that is still running."""

    # What to write if the call cannot be waited for.
    partial: Callable[[], bytes]
    # How to send the line, if it is no call record.
    send: Callable[[bytes], None] | None = None
    line: bytes | None = None
    taken: bool = False
    since: float = field(default_factory=time.monotonic)


class Writer:
    """No method but `flush` and `close` waits for the sink."""

    def __init__(self, sink: Sink, max_pending: int, max_hold: float) -> None:
        self._sink, self._max_pending, self._max_hold = sink, max_pending, max_hold
        self._closed = False
        self._reset()

    def _reset(self) -> None:
        self._pid = os.getpid()
        self._changed = threading.Condition()
        self._slots: deque[Slot] = deque()
        self._thread: threading.Thread | None = None
        self._bytes = self._sending = self._reported = self.dropped = 0

    def _after_fork(self) -> None:
        if self._pid != os.getpid():  # the parent writes what was pending
            self._reset()

    def reserve(self, slot: Slot) -> None:
        """Puts the slot last in the order, or counts a drop."""
        self._after_fork()
        with self._changed:
            if self._closed or len(self._slots) >= self._max_pending or self._bytes >= _MAX_BYTES:
                slot.taken = True
                self.dropped += 1
                return
            self._slots.append(slot)
            self._changed.notify_all()
            if self._thread is None:
                thread = threading.Thread(target=self._run, name="woulddeny-recorder", daemon=True)
                thread.start()
                self._thread = thread
                atexit.register(self.close)

    def fill(self, slot: Slot, line: bytes) -> None:
        """Gives a reserved slot its line."""
        with self._changed:
            if not slot.taken:
                slot.line = line
                self._bytes += len(line)
                self._changed.notify_all()

    def flush(self, timeout: float) -> bool:
        """Waits until everything is written or dropped."""
        self._after_fork()
        with self._changed:
            return self._changed.wait_for(lambda: not self._slots and not self._sending, timeout)

    def close(self, timeout: float = 5.0) -> None:
        """Writes what is pending, running calls too, and stops the thread."""
        self._after_fork()
        atexit.unregister(self.close)
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        if self._thread is not None:
            self._thread.join(timeout)
        if lost := len(self._slots) + self._sending + self.dropped - self._reported:
            log.warning("woulddeny: %d records were not stored, and the traffic does not say so", lost)

    def _due_in(self) -> float | None:
        """Seconds until the first slot must be written. A slow call may not crowd out the later ones."""
        if not self._slots:
            return None
        crowded = len(self._slots) * 2 > self._max_pending or self._bytes * 2 > _MAX_BYTES
        if self._slots[0].line is not None or self._closed or crowded:
            return 0
        return max(0, self._slots[0].since + self._max_hold - time.monotonic())

    def _take(self) -> list[Slot]:
        """The next batch; empty once closed and drained."""
        with self._changed:
            self._sending = 0
            self._changed.notify_all()
            while (due := self._due_in()) != 0 and not self._closed:
                self._changed.wait(due)
            batch: list[Slot] = []
            size = 0
            while self._due_in() == 0:
                slot = self._slots[0]
                size += len(slot.line or b"")
                if batch and (size > _BATCH_BYTES or slot.send or batch[0].send):
                    break
                slot.taken = True
                self._bytes -= len(slot.line or b"")
                batch.append(self._slots.popleft())
            self._sending = len(batch)
            return batch

    def _run(self) -> None:
        while batch := self._take():
            try:
                self._deliver(batch[0].send or self._sink.write, b"".join(s.line or s.partial() for s in batch))
            except Exception as error:
                log.warning("woulddeny: dropped %d records: %s", len(batch), error)
                with self._changed:
                    self.dropped += len(batch)
            else:
                self._report_drops()
        self._report_drops()

    def _report_drops(self) -> None:
        if new := self.dropped - self._reported:
            try:
                self._deliver(self._sink.write, b'{"dropped": %d}\n' % new)
                self._reported += new
            except Exception as error:
                log.warning("woulddeny: could not report %d dropped records yet: %s", new, error)

    def _deliver(self, send: Callable[[bytes], None], body: bytes) -> None:
        for attempt in range(1, _ATTEMPTS + 1):
            try:
                return send(body)
            except SinkError as error:
                if not error.retry or attempt == _ATTEMPTS or (self._closed and attempt >= 3):
                    raise
            with self._changed:
                if self._closed:
                    self._changed.wait(_FIRST_PAUSE)
                else:
                    self._changed.wait_for(lambda: self._closed, _FIRST_PAUSE * 2 ** (attempt - 1))
