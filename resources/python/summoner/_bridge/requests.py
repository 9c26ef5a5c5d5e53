"""What a handler asks of the runtime and waits for: an ask, a plain message or an approval.

We send `["request", call, number, [method, *arguments]]`, and `["withdraw", 0, number]` once we no longer
wait. The runtime sends `[0, "streamed", number, text]`, and last `[0, "replied", number, result, error]`.
`["stream", call, text]` sends text ahead of the answer that a call is working on.
"""

from __future__ import annotations

import asyncio
import contextlib
import itertools
import threading
from contextvars import ContextVar
from functools import cached_property
from typing import Any, Callable

_STOPPED = {"code": "aborted", "message": "The agent has stopped."}


class Call:
    """One call from the runtime."""

    def __init__(self, number: int) -> None:
        self.number = number

    @cached_property
    def cancelled(self) -> threading.Event:
        return threading.Event()


# The call whose handler is running, so that the runtime knows on whose behalf we ask, quit or travel.
current_call: ContextVar[Call] = ContextVar("current_call", default=Call(0))  # noqa: B039

# A piece of streamed text, or the result with the error.
_Event = tuple[Any, ...]


class Requests:
    """Safe on any thread, and on any event loop."""

    def __init__(self, send: Callable[[list[Any]], None]) -> None:
        self.send = send
        self._numbers = itertools.count(1)
        self._waiting: dict[int, tuple[asyncio.AbstractEventLoop, asyncio.Queue[_Event]]] = {}
        self._closed = False

    async def make(
        self, call: Call, request: list[Any], on_text: Callable[[str], Any] | None = None
    ) -> tuple[Any, dict[str, Any] | None]:
        """Returns the result and the error. `on_text` may be async."""
        if self._closed:
            return None, _STOPPED
        number = next(self._numbers)
        events: asyncio.Queue[_Event] = asyncio.Queue()
        self._waiting[number] = asyncio.get_running_loop(), events
        self.send(["request", call.number, number, request])
        try:
            while len(event := await events.get()) == 1:
                if on_text and asyncio.iscoroutine(listening := on_text(event[0])):
                    await listening
        except BaseException:
            self.send(["withdraw", 0, number])
            raise
        finally:
            del self._waiting[number]
        return event[0], event[1]

    def streamed(self, number: int, text: str) -> None:
        self._put(number, (text,))

    def replied(self, number: int, result: Any, error: dict[str, Any] | None) -> None:
        self._put(number, (result, error))

    def open(self) -> None:
        self._closed = False

    def close(self) -> None:
        self._closed = True
        for number in list(self._waiting):
            self.replied(number, None, _STOPPED)

    def _put(self, number: int, event: _Event) -> None:
        if waiting := self._waiting.get(number):
            loop, events = waiting
            # The loop of another thread may have been closed meanwhile.
            with contextlib.suppress(RuntimeError):
                loop.call_soon_threadsafe(events.put_nowait, event)
