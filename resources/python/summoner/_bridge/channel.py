"""Calls from the runtime and their answers, as lines of JSON. Each line is a list, to save system calls.

The runtime sends `[id, method, *arguments]`, with an id of 0 when it wants no answer. We send `[id, result]`,
`[id, null, error]`, and notices such as `["quit", id]`.
`[0, "trace", trace]` names the trace of the next call, and `[0, "cancel", id]` cancels a call.
`requests.py` describes what we may ask of the runtime in turn, and `batch.py` the calls that we make unasked.
"""

from __future__ import annotations

import asyncio
import json
import time
from collections.abc import Coroutine
from typing import Any, cast

from . import errors, tracing
from .batch import Batch, Plans
from .realm import HANDLER_ERRORS, Realm
from .requests import Call, current_call

_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False, default=str).encode

_REPORTS_PER_SECOND = 1000
_REPORT_BURST = 2000


class Channel(asyncio.BufferedProtocol):
    def __init__(self, loop: asyncio.AbstractEventLoop, realm: Realm, hello: dict[str, Any]) -> None:
        self.ended: asyncio.Future[None] = loop.create_future()
        #: How many notices have been sent.
        self.notices = 0
        self._loop = loop
        self._realm = realm
        # One buffer for every read: a plain protocol allocates 256 KiB for each.
        self._buffer = memoryview(bytearray(64 * 1024))
        self._partial = bytearray()
        self._outbox: list[Any] = [["hello", 0, hello]]
        self._flush_due = False
        self._next_trace: str | None = None
        self._tasks: dict[int, tuple[asyncio.Task[None], Call]] = {}
        self._plans = Plans()
        self._batches: set[asyncio.Task[None]] = set()
        self._next_report = 0.0

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._flush()

    def connection_lost(self, exc: Exception | None) -> None:
        # The runtime going away is a stop. Anything else is a fault of ours, and must not pass for one.
        self._end(None if isinstance(exc, OSError) else exc)

    def get_buffer(self, sizehint: int) -> memoryview:
        return self._buffer

    def buffer_updated(self, nbytes: int) -> None:
        self._partial += self._buffer[:nbytes]
        # A long line comes in many reads, so only the new bytes are searched.
        if self._partial.find(b"\n", -nbytes) == -1:
            return
        *lines, self._partial = self._partial.split(b"\n")
        for line in lines:
            for number, method, *arguments in json.loads(line.decode()):
                if method == "stop":
                    self._end()
                elif method == "trace":
                    self._next_trace = arguments[0]
                elif method == "cancel":
                    self._cancel(arguments[0])
                elif method == "learn":
                    self._plans.learn(*arguments)
                elif method == "batch":
                    self._start(Batch(self, self._realm, self._plans, *arguments))
                elif number:
                    work = getattr(self._realm, method)(*arguments)
                    call = Call(number)
                    task = self._loop.create_task(self._serve(call, work, self._next_trace))
                    self._tasks[number] = task, call
                    self._next_trace = None
                else:
                    getattr(self._realm, method)(*arguments)
        # Queued behind the new tasks, so those that never wait are answered in this same turn of the loop.
        self._flush_soon()

    def notify(self, notice: list[Any]) -> None:
        """Safe on any thread. It goes out ahead of the answer of the call that made it."""
        self.notices += 1
        self._outbox.append(notice)
        if not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self._flush)

    def post(self, message: list[Any]) -> None:
        self._outbox.append(message)
        self._flush_soon()

    def report(self) -> None:
        """Sends what is waiting, since the next gene may block. In a flood, only every millisecond."""
        now = time.monotonic()
        if self._outbox and now >= self._next_report:
            earliest = now - _REPORT_BURST / _REPORTS_PER_SECOND
            self._next_report = max(self._next_report, earliest) + 1 / _REPORTS_PER_SECOND
            self._write()

    async def answer(self, call: Call, work: Coroutine[Any, Any, Any]) -> tuple[bool, Any]:
        """Does the work of a call and replies to it. Returns whether that went well, and the result."""
        current_call.set(call)
        try:
            result = await work
            self.post([call.number, result])
            return not self.ended.done(), result
        except HANDLER_ERRORS as error:
            if not self.ended.done():
                self.post([call.number, None, errors.in_handler(error)])
        except (KeyboardInterrupt, SystemExit) as leaving:
            self._end(leaving)
        return False, None

    def close(self) -> None:
        # Tells the runtime that `run()` is over, whatever ended it, and that this is no crash.
        self._outbox.append(["quit", 0])
        self._flush()
        self._transport.close()
        for task, call in self._tasks.values():
            call.cancelled.set()
            task.cancel()
        for task in self._batches:
            task.cancel()

    def _start(self, batch: Batch) -> None:
        task = self._loop.create_task(batch.run())
        self._batches.add(task)
        task.add_done_callback(self._on_batch_done)

    def _on_batch_done(self, task: asyncio.Task[None]) -> None:
        self._batches.discard(task)
        if not task.cancelled() and (fault := task.exception()):
            self._end(fault)

    def _cancel(self, number: int) -> None:
        if number in self._tasks:
            task, call = self._tasks[number]
            call.cancelled.set()
            # A task that is cancelled before it has started would never answer the runtime.
            self._loop.call_soon(task.cancel)

    async def _serve(self, call: Call, work: Coroutine[Any, Any, Any], trace: str | None) -> None:
        if trace:
            tracing.enter(trace)
        await self.answer(call, work)
        self._tasks.pop(call.number, None)

    def _end(self, leaving: BaseException | None = None) -> None:
        if self.ended.done():
            return
        if leaving is None or isinstance(leaving, KeyboardInterrupt):
            self.ended.set_result(None)
        else:
            self.ended.set_exception(leaving)

    def _flush_soon(self) -> None:
        if not self._flush_due:
            self._flush_due = True
            self._loop.call_soon(self._flush)

    def _flush(self) -> None:
        self._flush_due = False
        self._write()

    def _write(self) -> None:
        messages = self._outbox[:]
        del self._outbox[: len(messages)]
        if messages and not self._transport.is_closing():
            self._transport.write(f"{_encode(messages)}\n".encode())
