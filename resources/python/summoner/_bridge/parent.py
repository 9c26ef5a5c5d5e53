"""The control socket to the runtime that started this process. It needs no event loop."""

from __future__ import annotations

import _thread
import asyncio
import contextlib
import json
import os
import signal
import socket
import threading
import time
from typing import Any

from . import running

# How long a handler that blocks the loop may hold up a stop, and how long clean-up may outlive the runtime.
_PATIENCE_SECONDS = 0.4
_ORPHAN_SECONDS = 2


class Parent:
    def __init__(self, address: str, token: str) -> None:
        self._address = address
        self._token = token
        #: The loop of each client that is in `run()`, with the id of its thread.
        self.loops: dict[asyncio.AbstractEventLoop, int] = {}
        #: Set once the agent has been told to stop and has not.
        self.impatient = False
        #: Set once `run()` has returned on the main thread, so the script is in its own clean-up.
        self.winding_down = False
        self._control = self.open()
        threading.Thread(target=self._watch, name="conclave-parent", daemon=True).start()

    def open(self) -> socket.socket:
        """The address is a port on loopback, or the path of a local socket."""
        if self._address.isdecimal():
            connection = socket.create_connection(("127.0.0.1", int(self._address)))
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        else:
            connection = socket.socket(socket.AF_UNIX)
            connection.connect(self._address)
        connection.sendall(f"{self._token}\n".encode())
        return connection

    def report(self, error: dict[str, Any]) -> None:
        """Names the error that is ending the agent."""
        self._send({"error": error})

    def _send(self, message: dict[str, Any]) -> None:
        with contextlib.suppress(OSError):
            self._control.sendall(json.dumps(message).encode() + b"\n")

    def _report_running(self) -> None:
        loops = list(self.loops.items())
        blocked = [thread for loop, thread in loops if _is_blocked(loop)]
        awaiting = {place for loop, _ in loops for place in running.awaiting(loop)}
        blocking = [place for thread in blocked for place in running.executing(thread)]
        self._send({"running": {"awaiting": list(awaiting), "blocking": blocking}})

    def _watch(self) -> None:
        """Obeys the runtime's orders, which are one byte each.

        `=` asks what is running. `?` says that the agent is draining. `!` says that it must end, and so does
        the end of the socket.
        """
        with contextlib.suppress(OSError):
            while order := self._control.recv(1):
                if order == b"=":
                    self._report_running()
                    continue
                if order == b"!":
                    time.sleep(_PATIENCE_SECONDS)
                if order == b"!" or any(map(_is_blocked, list(self.loops))):
                    self._interrupt()
        if not self._address.isdecimal():
            with contextlib.suppress(OSError):
                os.unlink(self._address)
        time.sleep(_PATIENCE_SECONDS)
        self._interrupt()
        time.sleep(_ORPHAN_SECONDS)
        os._exit(1)

    def _interrupt(self) -> None:
        if self.winding_down or self.impatient:
            return
        self.impatient = True
        if hasattr(signal, "pthread_kill"):
            # Unlike interrupt_main, a real signal also ends a sleep or a read.
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
        else:
            _thread.interrupt_main()


def _is_blocked(loop: asyncio.AbstractEventLoop) -> bool:
    answered = threading.Event()
    try:
        loop.call_soon_threadsafe(answered.set)
    except RuntimeError:  # it has just been closed
        return False
    return not answered.wait(_PATIENCE_SECONDS)


_parent: Parent | None = None


def connect() -> Parent:
    global _parent
    # Removed, so that a program that the agent starts cannot pass for it.
    token, _, address = os.environ.pop("CONCLAVE_BRIDGE").partition(":")
    _parent = Parent(address, token)
    return _parent


def current() -> Parent:
    if _parent is None:
        raise RuntimeError(
            "This summoner package runs under Conclave. Start the agent with `conclave run FOLDER`."
        )
    return _parent
