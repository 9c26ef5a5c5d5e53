"""One client's time on the runtime: from `run()` until it is told to stop."""

from __future__ import annotations

import asyncio
import contextlib
import signal
import threading
from typing import Any, Callable, ClassVar

from .._genes import Gene
from ..protocol import Flow
from . import parent
from .channel import Channel
from .realm import Realm
from .requests import Requests, current_call
from .shape import describe_client

_CANCEL_SECONDS = 1


class Usage:
    """What the script has done with its clients, so that a forgotten `run()` can be named."""

    has_handlers = False
    #: Run, or exported as DNA.
    put_to_use = False


class ShownStates:
    """The states that the script wants lit in the Flow view, for its clients that upload none."""

    latest: ClassVar[list[str]] = []
    channels: ClassVar[list[Channel]] = []

    @classmethod
    def show(cls, states: list[str]) -> None:
        cls.latest = states
        for channel in cls.channels:
            channel.notify(["show", 0, states])


class Session:
    def __init__(self) -> None:
        self.config: dict[str, Any] = {}
        self.config_file: str | None = None
        self.requests = Requests(self._send)
        self._channel: Channel | None = None
        self._merged_into: Session | None = None
        # What was asked for before there was a runtime to ask.
        self._early: list[list[Any]] = []
        self._signalled = False
        self._signal_handlers: dict[signal.Signals, Any] = {}

    @property
    def serving(self) -> bool:
        return self._channel is not None and not self._channel.ended.done()

    def forward_to(self, merger: Session) -> None:
        self._merged_into = merger
        self.requests = merger.requests

    def quit(self) -> None:
        self._notify("signalled" if self._signalled else "quit")

    def travel(self, host: str | None, port: int | None) -> None:
        if port is not None and not (str(port).isdecimal() and 0 < int(port) < 65536):
            raise ValueError(f"travel_to needs a port from 1 to 65535, not {port!r}.")
        self._notify("travel", host and str(host), port and int(port))

    async def serve(self, name: str, flow: Flow, genes: list[Gene], host: str, port: int) -> None:
        link = parent.current()
        Usage.put_to_use = True
        if self._merged_into:
            self._merged_into, self.requests = None, Requests(self._send)
        self.requests.open()
        loop = asyncio.get_running_loop()
        on_main_thread = threading.current_thread() is threading.main_thread()
        options = {"host": host, "port": port, "config": self.config_file or self.config}
        hello = {**describe_client(name, flow, genes), "options": options}
        channel = Channel(loop, Realm(genes, self.requests), hello)
        await loop.create_connection(lambda: channel, sock=link.open())
        self._channel = channel
        link.loops[loop] = threading.get_ident()
        link.winding_down &= not on_main_thread
        while self._early:
            channel.notify(self._early.pop(0))
        if all(gene.kind != "upload_states" for gene in genes):
            ShownStates.channels = [*ShownStates.channels, channel]
            if ShownStates.latest:
                ShownStates.show(ShownStates.latest)
        try:
            await channel.ended
        finally:
            ShownStates.channels = [other for other in ShownStates.channels if other is not channel]
            link.loops.pop(loop, None)
            link.winding_down |= on_main_thread
            channel.close()
            self.requests.close()

    def catch_signals(self, on_signal: Callable[[], object]) -> None:
        def handle(number: int, frame: object) -> None:
            if parent.current().impatient:
                raise KeyboardInterrupt
            self._signalled = True
            on_signal()

        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                self._signal_handlers.setdefault(number, signal.signal(number, handle))

    def release_signals(self) -> None:
        while self._signal_handlers:
            signal.signal(*self._signal_handlers.popitem())

    def _notify(self, kind: str, *details: Any) -> None:
        self._send([kind, current_call.get().number, *details])

    def _send(self, notice: list[Any]) -> None:
        """Safe on any thread."""
        if self._merged_into:
            self._merged_into._send(notice)
        elif self._channel:
            self._channel.notify(notice)
        else:
            self._early.append(notice)


def cancel_tasks(loop: asyncio.AbstractEventLoop) -> None:
    """Lets every task run its clean-up, but does not wait for ever on one that refuses to end."""
    tasks = asyncio.all_tasks(loop)
    for task in tasks:
        task.cancel()
    if tasks:
        with contextlib.suppress(KeyboardInterrupt):
            loop.run_until_complete(asyncio.wait(tasks, timeout=_CANCEL_SECONDS))
