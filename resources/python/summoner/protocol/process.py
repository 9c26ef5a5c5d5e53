"""Nodes, arrow styles and parsed routes."""

from __future__ import annotations

import re
from dataclasses import dataclass
from enum import Enum
from itertools import permutations

from .._missing import module_getattr
from .triggers import Event, Move, Stay, Test

__all__ = ["ArrowStyle", "Direction", "Node", "ParsedRoute"]

__getattr__ = module_getattr(
    __name__, "ClientIntent", "Receiver", "Sender", "StateTape", "TapeActivation", "TapeType"
)

_NODE = re.compile(r"(?P<name>[A-Za-z_]\w*)|/all|/(?P<kind>not|oneof)\((?P<items>[^)]*)\)")


class Direction(Enum):
    SEND = 1
    RECEIVE = 2


class Node:
    """A state or a gate: a name, `/all`, `/oneof(a,b)` or `/not(a,b)`."""

    __slots__ = ("_text", "expr", "kind", "values")

    kind: str
    values: tuple[str, ...] | None

    def __init__(self, expr: str) -> None:
        match = _NODE.fullmatch(expr.strip())
        if not match:
            raise ValueError(f"{expr!r} is not a node. Use a name, /all, /oneof(a,b) or /not(a,b).")
        self.expr = self._text = match[0]
        if match["name"]:
            self.kind, self.values = "plain", (self._text,)
        elif match["kind"]:
            self.kind = match["kind"]
            self.values = tuple(filter(None, map(str.strip, match["items"].split(","))))
            self._text = f"/{self.kind}({','.join(self.values)})"
        else:
            self.kind, self.values = "all", None

    def accepts(self, state: Node) -> bool:
        """Whether this gate opens for a state."""
        if not isinstance(state, Node):
            raise TypeError(f"accepts() takes a Node, not {type(state).__name__}.")
        if self.values is None or state.values is None:
            return True
        mine, theirs = set(self.values), set(state.values)
        if self.kind == "not":
            return state.kind != "plain" or not mine & theirs
        return bool(mine - theirs if state.kind == "not" else mine & theirs)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Node) and self._text == other._text

    def __hash__(self) -> int:
        return hash(self._text)

    def __str__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return f"Node({self._text!r})"


@dataclass(frozen=True)
class ArrowStyle:
    """The parts of an arrow: `-`, `[ ]`, `,` and `>` give `A --> B` and `A,B --[f]--> C`."""

    stem: str
    brackets: tuple[str, str]
    separator: str
    tip: str

    def __post_init__(self) -> None:
        if not isinstance(self.stem, str) or len(self.stem) != 1:
            raise ValueError(f"An arrow's stem is one character, not {self.stem!r}.")
        if not all(isinstance(part, str) and part for part in (*self.brackets, self.separator, self.tip)):
            raise ValueError("An arrow's brackets, separator and tip must each be text, and not empty.")
        for inner, outer in permutations(dict.fromkeys((self.stem * 2, *self.brackets, self.tip)), 2):
            if inner in outer:
                raise ValueError(f"The arrow parts {inner!r} and {outer!r} overlap. Change one of them.")
        for part in (self.stem, *self.brackets, self.tip, "(", ")", "/"):
            if part in self.separator:
                raise ValueError(f"The separator {self.separator!r} must not contain {part!r}.")


class ParsedRoute:
    """`source --[label]--> target`. Routes are equal when their canonical texts are."""

    __slots__ = ("label", "source", "style", "target")

    def __init__(
        self,
        source: tuple[Node, ...],
        label: tuple[Node, ...],
        target: tuple[Node, ...],
        style: ArrowStyle | None,
    ) -> None:
        self.source = source
        self.label = label
        self.target = target
        self.style = style

    @property
    def has_label(self) -> bool:
        return bool(self.label)

    @property
    def is_arrow(self) -> bool:
        return bool(self.label or self.target)

    @property
    def is_object(self) -> bool:
        return not self.is_arrow

    @property
    def is_initial(self) -> bool:
        return self.is_arrow and not self.source

    def activated_nodes(self, event: Event | None) -> tuple[Node, ...]:
        """The states that a receiver on this route proposes by returning `event`."""
        if isinstance(event, Test):
            return self.label
        if isinstance(event, Stay) or (isinstance(event, Event) and self.is_object):
            return self.source
        return self.label + self.target if isinstance(event, Move) else ()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ParsedRoute) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))

    def __str__(self) -> str:
        style = self.style
        if style is None or self.is_object:
            return ",".join(map(str, self.source))
        source, label, target = (
            style.separator.join(map(str, part)) for part in (self.source, self.label, self.target)
        )
        shaft, (left, right) = style.stem * 2, style.brackets
        return f"{source}{shaft}{left}{label}{right}{shaft}{style.tip}{target}"

    def __repr__(self) -> str:
        return f"ParsedRoute({str(self)!r})"
