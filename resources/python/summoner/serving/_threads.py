"""Runs blocking code beside the event loop, so that asks go on side by side and a cancel is heard."""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import inspect
import threading
from collections.abc import AsyncIterator, Iterator
from typing import Any, Callable


async def in_thread(function: Callable[[], Any]) -> AsyncIterator[tuple[str, Any]]:
    """Gives `("returned", value)`, or `("yielded", value)` for each value of a generator that it returns.

    Python cannot interrupt a thread. Once nobody listens, a generator is closed at its next `yield`, and a
    plain function runs to its end. The thread is a daemon, so that neither holds up the agent's stop.
    """
    loop = asyncio.get_running_loop()
    events: asyncio.Queue[tuple[str, Any]] = asyncio.Queue()
    abandoned = threading.Event()

    def tell(kind: str, value: Any) -> None:
        # The loop has closed if the agent stopped meanwhile.
        with contextlib.suppress(RuntimeError):
            loop.call_soon_threadsafe(events.put_nowait, (kind, value))

    def run() -> None:
        try:
            result = function()
            if not isinstance(result, Iterator):
                return tell("returned", result)
            for value in result:
                if abandoned.is_set():
                    break
                tell("yielded", value)
            if inspect.isgenerator(result):
                result.close()
            return tell("ended", None)
        except SystemExit as leaving:
            return tell("raised", RuntimeError(f"It called sys.exit({leaving.code!r})."))
        except BaseException as error:
            return tell("raised", error)

    threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
    try:
        while True:
            kind, value = await events.get()
            if kind == "raised":
                raise value
            if kind != "ended":
                yield kind, value
            if kind != "yielded":
                return
    finally:
        abandoned.set()


@contextlib.asynccontextmanager
async def closing(events: Any) -> AsyncIterator[Any]:
    """`contextlib.aclosing`, which Python 3.9 lacks. It runs a stream's clean-up at once on a cancel."""
    try:
        yield events
    finally:
        if hasattr(events, "aclose"):
            await events.aclose()
