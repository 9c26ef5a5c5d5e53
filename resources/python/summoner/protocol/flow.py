"""A client's flow settings, and the route parser."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping
from typing import Any

from .._files import FilePath
from .._missing import module_getattr
from .process import ArrowStyle, Node, ParsedRoute
from .triggers import TriggerSet, load_triggers

__all__ = ["Flow", "get_token_list"]

__getattr__ = module_getattr(__name__)


class Flow:
    def __init__(self, triggers_file: FilePath | None = None) -> None:
        self.triggers_file = triggers_file
        self.in_use = False
        # In order of registration: where two styles can read a route, the first does.
        self.arrows: list[ArrowStyle] = []

    def activate(self) -> Flow:
        self.in_use = True
        return self

    def deactivate(self) -> Flow:
        self.in_use = False
        return self

    def add_arrow_style(self, stem: str, brackets: tuple[str, str], separator: str, tip: str) -> None:
        left, right = brackets
        style = ArrowStyle(stem, (left, right), separator, tip)
        if style not in self.arrows:
            self.arrows.append(style)

    def triggers(self, json_dict: Mapping[str, Any] | None = None) -> TriggerSet:
        return load_triggers(self.triggers_file, json_dict=json_dict)

    def compile_arrow_patterns(self) -> None:
        """Agents written for Summoner call this. Routes here need no preparing."""

    def ready(self) -> None:
        warnings.warn("Flow.ready() does nothing. Remove the call.", DeprecationWarning, stacklevel=2)

    def parse_route(self, route: str) -> ParsedRoute:
        try:
            for style in self.arrows:
                parts = _cut_at_arrow(route, style)
                if parts:
                    source, label, target = (_nodes(part, style.separator) for part in parts)
                    return ParsedRoute(source, label, target, style)
            return ParsedRoute(_nodes(route, ","), (), (), None)
        except ValueError as error:
            raise ValueError(f"In the route {route!r}: {error}") from None

    def parse_routes(self, routes: Iterable[str]) -> list[ParsedRoute]:
        return [self.parse_route(route) for route in routes]


def get_token_list(input_string: str, separator: str) -> list[str]:
    """Splits on the separator, except inside parentheses."""
    tokens: list[str] = []
    depth = 0
    for piece in input_string.split(separator):
        tokens.append(tokens.pop() + separator + piece if depth else piece)
        depth = max(0, depth + piece.count("(") - piece.count(")"))
    return [token.strip() for token in tokens if token.strip()]


def _nodes(text: str, separator: str) -> tuple[Node, ...]:
    return tuple(map(Node, get_token_list(text, separator)))


def _cut_at_arrow(route: str, style: ArrowStyle) -> tuple[str, str, str] | None:
    shaft, (left, right) = style.stem * 2, style.brackets
    source, _, rest = route.partition(shaft + left)
    label, arrow, target = rest.partition(right + shaft + style.tip)
    if not arrow:
        label = ""
        source, arrow, target = route.partition(shaft + style.tip)
    # Summoner reads neither an arrow with no ends nor a list that spans lines.
    spans_lines = any("\n" in part.strip() for part in (source, label, target))
    return (source, label, target) if arrow and (source + target).strip() and not spans_lines else None
