"""`SummonerClient`: collects an agent's handlers, and serves them to Conclave's runtime."""

from __future__ import annotations

import asyncio
import functools
import inspect
import json
from collections.abc import Collection
from typing import Any, Callable, TypeVar, cast

from .._asking import TextListener, approve, ask
from .._bridge.session import Session, Usage, cancel_tasks
from .._files import FilePath, locate
from .._genes import Answering, Gene, Genome, Guard, Handler, Kind, Sending, checked_priority, checked_route
from .._missing import leaves_out, module_getattr
from .._version import __version__
from ..logger import configure_logger, get_logger
from ..protocol import Direction, Event, Flow, Signal
from ..utils import load_config

__all__ = ["SummonerClient"]

__getattr__ = module_getattr(__name__, "SendInvocation", "ServerDisconnected", "TimedSenderRuntime")

H = TypeVar("H", bound=Handler)
M = TypeVar("M", bound=Callable[..., Any])


def _written_as(arguments: str) -> Callable[[M], M]:
    """Refuses a decorator without its parentheses, which gets the handler as its argument."""

    def guard(method: M) -> M:
        @functools.wraps(method)
        def checked(*args: Any, **kwargs: Any) -> Any:
            if len(args) == 2 and callable(args[1]) and not isinstance(args[1], type):
                name = method.__name__
                raise TypeError(f"@{name} needs its parentheses. Write @client.{name}({arguments}).")
            return method(*args, **kwargs)

        return cast(M, checked)

    return guard


# The parts of Summoner's own connection and scheduling, which the runtime does instead.
@leaves_out("""
    handle_session message_receiver_loop message_sender_loop receiver_index sender_index receiving_hooks
    sending_hooks receiver_parsed_routes sender_parsed_routes send_queue event_bridge active_tasks
    worker_tasks connection_lock hooks_lock routes_lock tasks_lock writer_lock batch_drain max_bytes_per_line
    max_concurrent_workers read_timeout_seconds retry_delay_seconds primary_retry_limit default_retry_limit
    send_queue_maxsize event_bridge_maxsize DEFAULT_CONCURRENCY_LIMIT DEFAULT_EVENT_BRIDGE_SIZE
    DEFAULT_FAILOVER_RETRY_LIMIT DEFAULT_MAX_BYTES_PER_LINE DEFAULT_MAX_CONSECUTIVE_ERRORS
    DEFAULT_PRIMARY_RETRY_LIMIT DEFAULT_READ_TIMEOUT_SECONDS DEFAULT_RETRY_DELAY
""")
class SummonerClient:
    """An agent. Register its handlers with the decorators, then call `run()`."""

    core_version = __version__

    def __init__(self, name: str | None = None) -> None:
        self.name = name if isinstance(name, str) else "<client:no-name>"
        self.logger = get_logger(self.name)
        self.loop = asyncio.new_event_loop()
        asyncio.set_event_loop(self.loop)
        self.host: str | None = None
        self.port: int | None = None
        self.default_host: str | None = None
        self.default_port: int | None = None
        self._flow = Flow()
        self._genome = Genome()
        self._bridge = Session()

    def flow(self) -> Flow:
        return self._flow

    @_written_as("")
    def upload_states(self) -> Callable[[H], H]:
        """The handler reports the states that a message finds the agent in."""
        return self._decorator("upload_states")

    @_written_as("")
    def download_states(self) -> Callable[[H], H]:
        """The handler is given the states that receivers propose, and commits the ones it wants."""
        return self._decorator("download_states")

    @_written_as("Direction.RECEIVE")
    def hook(self, direction: Direction, priority: int | tuple[int, ...] = ()) -> Callable[[H], H]:
        """The handler sees each payload going one way. It returns a payload, or None to drop it."""
        if not isinstance(direction, Direction):
            raise TypeError(f"A hook's direction is Direction.RECEIVE or Direction.SEND, not {direction!r}.")
        return self._decorator("hook", direction=direction, priority=checked_priority(priority))

    @_written_as('route="ready"')
    def receive(self, route: str, priority: int | tuple[int, ...] = ()) -> Callable[[H], H]:
        """The handler is given each message that its route accepts, and may return an event."""
        return self._decorator("receive", route=checked_route(route), priority=checked_priority(priority))

    @_written_as('route="ready"')
    def send(
        self,
        route: str,
        multi: bool = False,
        on_triggers: Collection[Signal] | None = None,
        on_actions: Collection[type[Event]] | None = None,
        use_data: bool = False,
        data_mode: str | None = None,
        every: float | None = None,
        run_while: bool | Guard | None = None,
        when_data: Guard | None = None,
    ) -> Callable[[H], H]:
        """The handler returns a payload to send, a list of them with `multi`, or None."""
        sending = Sending(multi, on_triggers, on_actions, use_data, data_mode, every, run_while, when_data)
        self._require_flow(sending, f"The sender on {route!r}")
        return self._decorator("send", route=checked_route(route), sending=sending)

    def answer(self, schema: Any = None, concurrency: int | None = None) -> Callable[[H], H]:
        """The handler answers other agents' asks with what it returns, or with the error that it raises.

        It takes the payload, and may take an `AnswerContext` after it. With a `schema` it is given only the
        payloads that fit. It works on up to `concurrency` asks at once.
        """
        if inspect.iscoroutinefunction(schema):
            raise TypeError("@answer needs its parentheses. Write @client.answer().")
        return self._decorator("answer", answering=Answering(schema, concurrency))

    async def ask(
        self,
        agent: str,
        payload: Any = None,
        *,
        timeout: float | None = None,
        conversation: str | None = None,
        on_text: TextListener | None = None,
    ) -> Any:
        """Asks another agent, and returns its answer or raises `AskError`. The timeout is in seconds."""
        return await ask(self._bridge.requests, agent, payload, timeout, conversation, on_text)

    async def approve(self, action: str, details: Any = None) -> bool:
        """Waits for the user to allow or deny `action`. They are shown `details`."""
        return await approve(self._bridge.requests, action, details)

    def dna(self, include_context: bool = False) -> str:
        """The handlers as JSON text. The context adds the imports, values and helpers that they use."""
        from .._dna.export import export_dna

        Usage.put_to_use = True
        return json.dumps(export_dna(self, self.name, self.flow(), self._genome, include_context))

    async def travel_to(self, host: str | None, port: int | None) -> None:
        """Moves to another relay. None stands for the address that the agent started with."""
        self._bridge.travel(host, port)
        self.host, self.port = host, port

    async def quit(self) -> None:
        """Leaves the relay, after which `run()` returns."""
        self._bridge.quit()

    def shutdown(self) -> None:
        """`quit()` for code that is not async, on any thread."""
        self._bridge.quit()

    def initialize(self) -> None:
        """`run()` calls this last before it connects. Subclasses may extend it."""

    def set_termination_signals(self) -> None:
        """Makes SIGINT and SIGTERM call `shutdown()`. Does nothing off the main thread."""
        self._bridge.catch_signals(lambda: self.loop.call_soon_threadsafe(self.shutdown))

    async def run_client(self, host: str = "127.0.0.1", port: int = 8888) -> None:
        """Serves the handlers until the agent stops. `run()` calls this."""
        await self._bridge.serve(self.name, self.flow(), self._genome.active, host, port)

    def run(
        self,
        host: str = "127.0.0.1",
        port: int = 8888,
        config_path: FilePath | None = None,
        config_dict: dict[str, Any] | None = None,
    ) -> None:
        """Connects, and blocks until the agent stops. The config's address beats `host` and `port`."""
        if not isinstance(host, (str, type(None))) or not (port is None or str(port).isdecimal()):
            raise TypeError(f"run() takes a host name and a port number, not {host!r} and {port!r}.")
        self._take_config(config_path, config_dict)
        self.initialize()
        self.set_termination_signals()
        asyncio.set_event_loop(self.loop)
        try:
            self.loop.run_until_complete(self.run_client(host=host, port=port))
        except (asyncio.CancelledError, KeyboardInterrupt):
            pass
        finally:
            self._bridge.release_signals()
            cancel_tasks(self.loop)

    def _take_config(self, path: FilePath | None, config: dict[str, Any] | None) -> None:
        """Reads what the agent's own code can see. The runtime checks the whole, and names any mistake."""
        self._bridge.config_file = None
        if config is None:
            config = load_config(path, debug=True)
            if path is not None and config:
                self._bridge.config_file = str(locate(path).absolute())
        elif not isinstance(config, dict):
            raise TypeError(f"config_dict is a dict, not {type(config).__name__}.")
        try:
            self._bridge.config = json.loads(json.dumps(config, allow_nan=False, default=str))
        except (TypeError, ValueError) as error:
            raise ValueError(f"The config must be JSON; for no limit, use None. {error}.") from None
        reconnection = _section(_section(config, "hyper_parameters"), "reconnection")
        self.host, self.port = config.get("host"), config.get("port")
        self.default_host = reconnection.get("default_host", self.host)
        self.default_port = reconnection.get("default_port", self.port)
        try:
            configure_logger(self.logger, _section(config, "logger"))
        except (TypeError, ValueError) as error:
            raise ValueError(f'A setting in the config\'s "logger" section is wrong: {error}.') from None

    def _require_flow(self, sending: Sending, subject: str) -> None:
        if sending.needs_flow and not self._flow.in_use:
            raise RuntimeError(
                f"{subject} reacts to events, so call client.flow().activate() before it is added."
            )

    def _decorator(self, kind: Kind, **options: Any) -> Callable[[H], H]:
        def register(handler: H) -> H:
            gene = Gene(kind, handler, **options)
            if self._bridge.serving:
                raise RuntimeError(f"The handler {gene.name} comes too late. Register it before run().")
            self._genome.add(gene)
            Usage.has_handlers = True
            return handler

        return register


def _section(config: dict[str, Any], key: str) -> dict[str, Any]:
    section = config.get(key)
    return section if isinstance(section, dict) else {}
