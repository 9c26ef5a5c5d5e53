"""A gene is one handler with its options. Mistakes in either are refused where it is registered."""

from __future__ import annotations

import inspect
import math
from collections.abc import Awaitable, Collection
from dataclasses import dataclass, field, is_dataclass
from functools import cached_property
from typing import Any, Callable, Literal, NamedTuple, get_origin

from .protocol import Direction, Event, Move, Signal, Stay, Test

Handler = Callable[..., Awaitable[Any]]
Guard = Callable[..., Any]
# The decorators' names, which are also the types of DNA entries.
Kind = Literal["upload_states", "download_states", "hook", "receive", "send", "answer"]

ACTIONS: dict[str, type[Event]] = {"Move": Move, "Stay": Stay, "Test": Test}


@dataclass(frozen=True)
class Sending:
    """The options of `@send`."""

    multi: bool = False
    # None lets every event pass, and an empty filter none.
    on_triggers: Collection[Signal] | None = None
    on_actions: Collection[type[Event]] | None = None
    use_data: bool = False
    data_mode: str | None = None
    every: float | None = None
    run_while: bool | Guard | None = None
    when_data: Guard | None = None

    def __post_init__(self) -> None:
        self._check_types()
        if self.use_data and not self.reactive:
            raise ValueError("use_data needs on_actions or on_triggers, since the data comes from an event.")
        if self.run_while is not None and self.every is None:
            raise ValueError("run_while needs every. Add every=SECONDS.")
        if not self.use_data and (self.data_mode is not None or self.when_data is not None):
            raise ValueError("data_mode and when_data need use_data=True.")

    def _check_types(self) -> None:
        if not isinstance(self.multi, bool) or not isinstance(self.use_data, bool):
            raise TypeError("multi and use_data are True or False.")
        if not _holds(self.on_triggers, lambda item: isinstance(item, Signal)):
            raise TypeError(f"on_triggers is a set such as {{Trigger.ok}}, not {self.on_triggers!r}.")
        if not _holds(self.on_actions, lambda item: item in ACTIONS.values()):
            raise TypeError(f"on_actions is a set such as {{Action.MOVE}}, not {self.on_actions!r}.")
        if self.data_mode not in (None, "live", "snapshot"):
            raise ValueError(f'data_mode is "live" or "snapshot", not {self.data_mode!r}.')
        if isinstance(self.every, bool) or not isinstance(self.every, (int, float, type(None))):
            raise TypeError(f"every is a number of seconds, not {self.every!r}.")
        if self.every is not None and not 0 < self.every < math.inf:
            raise ValueError(f"every is a number of seconds above zero, not {self.every!r}.")
        if not (self.run_while is None or isinstance(self.run_while, bool) or callable(self.run_while)):
            raise TypeError(f"run_while is True, False or a function, not {self.run_while!r}.")
        if self.when_data is not None and (not callable(self.when_data) or _is_async(self.when_data)):
            raise TypeError("when_data is a plain function of the event's data, and cannot be async.")

    @property
    def reactive(self) -> bool:
        return bool(self.on_triggers or self.on_actions)

    @property
    def needs_flow(self) -> bool:
        """Whether the flow must be on already. Other reactive senders can wait for `run()`."""
        return self.use_data or (self.reactive and self.every is not None)

    @property
    def trigger_names(self) -> list[str]:
        return sorted(signal.name for signal in self.on_triggers or ())

    @property
    def action_names(self) -> list[str]:
        return sorted(action.__name__ for action in self.on_actions or ())


@dataclass(frozen=True)
class Answering:
    """The options of `@answer`."""

    schema: Any = None
    concurrency: int | None = None

    def __post_init__(self) -> None:
        if self.schema is not None and not callable(self.schema):
            raise TypeError(
                f"schema is a class, such as a Pydantic model, or a function, not {self.schema!r}."
            )
        if get_origin(self.schema) is not None:
            # Calling `list[str]` would make a list of any text's letters, and check nothing.
            raise TypeError(
                f"schema cannot check {self.schema!r}. Use a Pydantic model, or a function such as "
                "TypeAdapter(…).validate_python."
            )
        if self.concurrency is not None and (type(self.concurrency) is not int or self.concurrency < 1):
            raise ValueError(f"concurrency is a whole number above zero, not {self.concurrency!r}.")

    def parse(self, payload: Any) -> Any:
        """What the schema makes of a payload. It raises for one that does not fit."""
        schema = self.schema
        if hasattr(schema, "model_validate"):
            try:
                return schema.model_validate(payload)
            except ValueError as error:
                raise ValueError(_faults_of(error)) from None
        if is_dataclass(schema) and isinstance(schema, type):
            if not isinstance(payload, dict):
                raise TypeError(f"expected an object, not {type(payload).__name__}")
            return schema(**payload)
        if schema in (str, int, float, bool, list, dict):
            # Calling one of these would convert nearly anything, and check nothing.
            if type(payload) is not schema and (schema, type(payload)) != (float, int):
                raise TypeError(f"expected {schema.__name__}, not {type(payload).__name__}")
            return payload
        return schema(payload)


def _faults_of(error: Any) -> str:
    """Pydantic's own text repeats the input, and adds a link for each field."""
    if not hasattr(error, "errors"):
        return str(error)
    faults = [(".".join(map(str, fault["loc"])), fault["msg"]) for fault in error.errors()]
    return "; ".join(f"{place}: {message}" if place else message for place, message in faults) + "."


class Origin(NamedTuple):
    """The source that a merger took a gene from."""

    position: int
    name: str


@dataclass(frozen=True, eq=False)
class Gene:
    kind: Kind
    handler: Handler
    route: str = ""
    priority: tuple[int, ...] = ()
    direction: Direction | None = None
    sending: Sending = field(default_factory=Sending)
    origin: Origin | None = None
    answering: Answering = field(default_factory=Answering)

    def __post_init__(self) -> None:
        if not _is_async(self.handler):
            raise TypeError(
                f"The @{self.kind} handler {self.name} must be an `async def` that does not yield."
            )
        takes_value = self.kind != "send" or self.sending.use_data
        if self.kind == "answer":
            if not (self.takes_context or _accepts(self.handler, 1)):
                raise TypeError(
                    f"The @answer handler {self.name} must take a payload, and may take a context."
                )
        elif not _accepts(self.handler, int(takes_value)):
            wanted = "one argument" if takes_value else "no arguments, unless use_data=True"
            raise TypeError(f"The @{self.kind} handler {self.name} must take {wanted}.")

    @cached_property
    def takes_context(self) -> bool:
        """A second parameter that has a default is the handler's own, unless it is named for the context."""
        named = {"context", "ctx"} & inspect.signature(self.handler).parameters.keys()
        return _accepts(self.handler, 2) and (bool(named) or not _accepts(self.handler, 1))

    @property
    def name(self) -> str:
        return name_of(self.handler)


class Genome:
    """A client's genes. Those that a merge overrides stop running, but its DNA still lists them."""

    def __init__(self) -> None:
        self.all: list[Gene] = []
        self.active: list[Gene] = []

    def add(self, gene: Gene, overriding: Collection[Gene] = ()) -> None:
        """A gene that overrides others takes the place of the first."""
        place = min(map(self.active.index, overriding), default=len(self.active))
        self.all.append(gene)
        self.active = [other for other in self.active if other not in overriding]
        self.active.insert(place, gene)


def function_of(handler: Any) -> Any:
    """The function under any decorators and partials."""
    handler = inspect.unwrap(handler)
    return function_of(handler.func) if hasattr(handler, "func") else handler


def name_of(function: Guard) -> str:
    return str(getattr(getattr(function, "func", function), "__name__", type(function).__name__))


def checked_route(route: object) -> str:
    if not isinstance(route, str):
        raise TypeError(f'A route is text, as in @client.receive(route="ready"), not {route!r}.')
    return route.strip()


def checked_priority(priority: object) -> tuple[int, ...]:
    levels = priority if isinstance(priority, (tuple, list)) else (priority,)
    if not all(isinstance(level, int) for level in levels):
        raise ValueError(f"A priority is an integer or a tuple of integers, not {priority!r}.")
    return tuple(map(int, levels))


def _holds(items: object, test: Callable[[object], bool]) -> bool:
    return items is None or (isinstance(items, (set, frozenset, list, tuple)) and all(map(test, items)))


def _accepts(function: Any, count: int) -> bool:
    try:
        inspect.signature(function).bind(*[None] * count)
    except TypeError:
        return False
    return True


def _is_async(function: Any) -> bool:
    return inspect.iscoroutinefunction(function) or (
        callable(function) and inspect.iscoroutinefunction(type(function).__call__)
    )
