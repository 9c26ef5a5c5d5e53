"""Takes messages through their genes one after another, without waiting for the runtime between calls.

The runtime still decides which calls follow an upload or a group of receivers. We keep each decision, and
halt where we lack one. The runtime follows behind: it gets a reply to each call as if it had made it, and
makes the rest of a message's calls itself once we have halted.

It sends `[0, "batch", last, hooks, upload, messages, may_send]`, and we number our calls from `last` down.
Our `["halted", 0, last, unplanned]` shares a line with the last reply, unless that call is a sender that
waits. So a reply without it tells the runtime that the next call has begun. `[0, "learn", key, calls]` gives
us a decision.
"""

from __future__ import annotations

import asyncio
import time
from collections.abc import Coroutine
from typing import Any, Protocol

from . import tracing
from .realm import Realm, Result, Work
from .requests import Call

# No call begins later than this, so that a pause, a stop and the script's other tasks never wait for long.
_LONGEST_SECONDS = 0.005
_KEPT_PLANS = 4096
_LONGEST_KEY = 4096


class BatchChannel(Protocol):
    """What a batch needs of the channel that started it. Importing that class would make a cycle."""

    notices: int

    def post(self, message: list[Any]) -> None: ...

    def report(self) -> None: ...

    async def answer(self, call: Call, work: Coroutine[Any, Any, Any]) -> tuple[bool, Any]: ...


class Plans(dict[str, list[list[Any]]]):
    """The calls that the runtime makes next, by a message's states and its receivers' events so far."""

    def learn(self, key: str, calls: list[list[Any]]) -> None:
        # States that are kept for each peer never run out.
        if len(self) >= _KEPT_PLANS:
            self.clear()
        self[key] = calls


class _Halted(Exception):  # noqa: N818
    """Leaves the batch, from however deep in a message."""


class Batch:
    def __init__(
        self,
        channel: BatchChannel,
        realm: Realm,
        plans: Plans,
        last: int,
        hooks: list[int],
        upload: int | None,
        messages: list[tuple[int, str | None, bool]],
        may_send: bool,
    ) -> None:
        self._channel = channel
        self._realm = realm
        self._plans = plans
        self._last = last
        self._hooks = hooks
        self._upload = upload
        self._messages = messages
        self._may_send = may_send
        self._deadline = time.monotonic() + _LONGEST_SECONDS
        self._notices = channel.notices
        self._halted = False
        self._in_sender = False
        self._watching = False

    async def run(self) -> None:
        try:
            for handle, trace, shows_state in self._messages:
                tracing.enter(trace)
                await self._handle(handle, shows_state)
        except _Halted:
            pass
        self._halt()

    async def _handle(self, handle: int, shows_state: bool) -> None:
        realm = self._realm
        filtered = await self._call(realm.filter(self._hooks, handle, self._upload))
        if "value" not in filtered or "error" in filtered:
            return
        value = filtered["value"]
        groups: list[list[Result]] = []
        key = repr((filtered.get("states"), filtered.get("keyed")))
        while (calls := self._plans.get(key)) is not None:
            for call in calls:
                kind = call[0]
                if kind == "receive":
                    groups.append(await self._call(realm.receive(call[1], value)))
                    key += repr([(outcome.get("action"), outcome.get("trigger")) for outcome in groups[-1]])
                    break
                if kind == "download":
                    await self._call(realm.download(*call[1:]))
                elif kind == "emit":
                    await self._emit(groups, *call[1:])
                elif kind == "halt":
                    raise _Halted
                elif kind == "read_back" and shows_state:
                    await self._call(realm.filter([], value, self._upload))
            else:
                return
        self._halt(
            {"key": key, "filtered": filtered, "outcomes": groups} if len(key) <= _LONGEST_KEY else None
        )
        raise _Halted

    async def _emit(self, groups: list[list[Result]], sender: int, event: int, hooks: list[int]) -> None:
        # The runtime decides whether a busy sender's event waits, merges or overlaps.
        if not self._may_send or self._realm.is_sending(sender):
            raise _Halted
        events = [outcome for group in groups for outcome in group if outcome["type"] == "event"]
        if not self._watching:
            self._watching = True
            asyncio.get_running_loop().call_soon(self._on_turn)
        self._in_sender = True
        await self._call(self._realm.emit(sender, events[event].get("data"), hooks))
        self._in_sender = False

    def _on_turn(self) -> None:
        """Runs only once a gene waits. If that is a sender the batch ends, so no message waits for it."""
        self._watching = False
        if self._in_sender:
            self._halt()

    async def _call(self, work: Work) -> Any:
        self._channel.report()
        self._last -= 1
        succeeded, result = await self._channel.answer(Call(self._last), work)
        # A gene that has told the runtime something, such as to quit, may have changed what comes next.
        has_told = self._channel.notices != self._notices
        if not succeeded or has_told or self._halted or time.monotonic() > self._deadline:
            raise _Halted
        return result

    def _halt(self, unplanned: Result | None = None) -> None:
        if not self._halted:
            self._halted = True
            self._channel.post(["halted", 0, self._last, unplanned])
