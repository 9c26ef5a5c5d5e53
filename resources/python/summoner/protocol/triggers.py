"""Trigger trees, and the events that receivers return."""

from __future__ import annotations

import keyword
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from .._files import BadFileError, FilePath, agent_folder, read_text
from .._missing import module_getattr

__all__ = [
    "Action",
    "Event",
    "Move",
    "Signal",
    "Stay",
    "Test",
    "build_triggers",
    "extract_signal",
    "load_triggers",
    "parse_signal_tree",
    "parse_signal_tree_lines",
]

__getattr__ = module_getattr(
    __name__, "WORKING_DIR", "is_valid_varname", "preprocess_line", "simplify_leaves", "update_hierarchy"
)

Tree = dict[str, Any]

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_RESERVED = "{!r} is reserved, so it cannot name a trigger. Rename it."

# Every trigger this process has loaded. A handler may return any of them, whichever flow loaded it.
loaded_triggers: Tree = {}


class Signal:
    """One trigger. Signals are equal by name, so those of merged agents meet; an ancestor is greater."""

    __slots__ = ("_lineage", "name", "path")

    def __init__(self, path: tuple[int, ...], name: str, lineage: tuple[str, ...] = ()) -> None:
        self.path = path
        self.name = name
        self._lineage: tuple[object, ...] = tuple(zip(path, lineage)) or path

    def __eq__(self, other: object) -> bool:
        return self.name == other.name if isinstance(other, Signal) else NotImplemented

    def __hash__(self) -> int:
        return hash(self.name)

    def __gt__(self, other: object) -> bool:
        if not isinstance(other, Signal):
            return NotImplemented
        depth = len(self._lineage)
        return depth < len(other._lineage) and other._lineage[:depth] == self._lineage

    def __ge__(self, other: object) -> bool:
        return (self == other or self > other) if isinstance(other, Signal) else NotImplemented

    def __repr__(self) -> str:
        return f"<Signal {self.name!r}>"


class Event:
    """What a receiver returns to a flow: a trigger, and data for the senders that it wakes."""

    __slots__ = ("data", "signal")

    def __init__(self, signal: Signal, data: Any = None) -> None:
        self.signal = signal
        self.data = data

    def __repr__(self) -> str:
        data = "" if self.data is None else f", data={self.data!r}"
        return f"{type(self).__name__}({self.signal!r}{data})"


class Move(Event):
    """Proposes the route's label and target."""


class Stay(Event):
    """Proposes the route's source."""


class Test(Event):
    """Proposes the route's label only."""

    __test__ = False  # pytest would collect it from any module that imports it


class Action:
    MOVE = Move
    STAY = Stay
    TEST = Test


def extract_signal(trigger: Event | Signal | None) -> Signal | None:
    if trigger is None or isinstance(trigger, Signal):
        return trigger
    if isinstance(trigger, Event):
        return trigger.signal
    raise TypeError(f"Expected an event or a trigger, not {type(trigger).__name__}.")


def parse_signal_tree_lines(lines: Iterable[str], tabsize: int = 8, *, file: FilePath = "<text>") -> Tree:
    """Reads indented names into nested dicts whose leaves are None."""
    root: Tree = {}
    levels = [(0, root)]
    previous = None
    for number, line in enumerate(lines, 1):
        text = line.partition("#")[0].expandtabs(tabsize).rstrip()
        name = text.lstrip(" ")
        if not name:
            continue
        if not _NAME.fullmatch(name):
            raise BadFileError(
                file, number, f"{name!r} is not a trigger name. Use ASCII letters, digits and _."
            )
        if _is_reserved(name):
            raise BadFileError(file, number, _RESERVED.format(name))
        indent = len(text) - len(name)
        if previous and indent > levels[-1][0]:
            children: Tree = {}
            levels[-1][1][previous] = children
            levels.append((indent, children))
        while indent < levels[-1][0]:
            levels.pop()
        expected, siblings = levels[-1]
        if indent != expected:
            raise BadFileError(file, number, f"The indent of {name!r} matches no line above it.")
        if name in siblings:
            raise BadFileError(file, number, f"{name!r} is listed twice under one parent.")
        siblings[name] = None
        previous = name
    return root


def parse_signal_tree(filepath: FilePath, tabsize: int = 8) -> Tree:
    return parse_signal_tree_lines(read_text(Path(filepath)).splitlines(), tabsize, file=filepath)


class TriggerSet(type):
    """The type of `Trigger`, whose attributes are its signals."""

    _tree: Tree
    _names: dict[tuple[int, ...], str]

    def name_of(cls, *path: int) -> str | None:
        return cls._names.get(path)

    def __getattr__(cls, name: str) -> Signal:
        known = ", ".join(cls._names.values()) or "none"
        raise AttributeError(f"There is no trigger {name!r}. The triggers are: {known}.")


def build_triggers(tree: Mapping[str, Any]) -> TriggerSet:
    signals = list(_signals(tree, (), ()))
    for signal in signals:
        if _is_reserved(signal.name):
            raise ValueError(_RESERVED.format(signal.name))
    triggers = TriggerSet("Trigger", (), {signal.name: signal for signal in signals})
    triggers._names = {signal.path: signal.name for signal in signals}
    triggers._tree = _graft({}, tree)
    _graft(loaded_triggers, tree)
    return triggers


def load_triggers(
    triggers_file: FilePath | None = "TRIGGERS",
    text: str | None = None,
    json_dict: Mapping[str, Any] | None = None,
) -> TriggerSet:
    """Builds `Trigger` from text, a nested dict, or a file beside the calling module or the script."""
    if text is not None:
        return build_triggers(parse_signal_tree_lines(text.splitlines()))
    if json_dict is not None:
        return build_triggers(json_dict)
    places = [folder / (triggers_file or "TRIGGERS") for folder in (_calling_folder(), agent_folder())]
    for place in places:
        if place.exists():
            return build_triggers(parse_signal_tree(place))
    raise FileNotFoundError(f"There is no triggers file at {places[-1]}. Create it, with one name a line.")


def _is_reserved(name: str) -> bool:
    return keyword.iskeyword(name) or name == "name_of" or name.startswith("_")


def _calling_folder() -> Path:
    """An agent that another imports as a template keeps its own TRIGGERS."""
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("summoner."):
        frame = frame.f_back
    file = frame.f_globals.get("__file__")
    return Path(file).absolute().parent if file else agent_folder()


def _signals(tree: Mapping[str, Any], above: tuple[int, ...], names: tuple[str, ...]) -> Iterator[Signal]:
    for index, (name, children) in enumerate(tree.items()):
        path, lineage = (*above, index), (*names, name)
        yield Signal(path, name, lineage)
        if isinstance(children, Mapping):
            yield from _signals(children, path, lineage)


def _graft(onto: Tree, tree: Mapping[str, Any]) -> Tree:
    for name, children in tree.items():
        known = onto.get(name) or {}
        onto[name] = _graft(known, children if isinstance(children, Mapping) else {}) or None
    return onto
