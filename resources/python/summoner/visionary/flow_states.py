"""`ClientFlowVisualizer`. It opens no port and no browser."""

from __future__ import annotations

import logging
from typing import Any, Callable

from .._bridge.session import ShownStates
from .._missing import module_getattr

__all__ = ["ClientFlowVisualizer"]

__getattr__ = module_getattr(__name__, "dna_to_graph")


class ClientFlowVisualizer:
    """Shows an agent in the Flow view, and its log in its terminal."""

    def __init__(self, *, title: str = "Summoner Graph", port: int = 8765) -> None:
        self.title = title
        self.port = port
        self._started = False

    def start(self, *, open_browser: bool = True) -> None:
        """Says where the graph is, since the agent's author expects a page to open."""
        if not self._started:
            print(f"{self.title} is in Conclave's Flow view.")
        self._started = True

    def set_graph_from_dna(
        self, dna: list[dict[str, Any]], *, parse_route: Callable[[str], Any] | None = None
    ) -> None:
        """Has nothing to do: the view draws the routes of the handlers that the agent runs."""

    def push_states(self, states: Any) -> None:
        """Lights a state, a list of them, or a dict of either. An `upload_states` takes precedence."""
        groups = states.values() if isinstance(states, dict) else [states]
        ShownStates.show([str(state).strip() for group in groups for state in _listed(group)])

    def push_log(self, line: Any) -> None:
        if text := str(line).strip():
            print(text)

    def push_logs(self, lines: Any) -> None:
        for line in _listed(lines):
            self.push_log(line)

    def attach_logger(
        self,
        logger: logging.Logger,
        *,
        level: int = logging.DEBUG,
        formatter: logging.Formatter | None = None,
    ) -> logging.Handler:
        """The terminal has the logger's lines already, so the handler that is returned drops them."""
        handler = logging.NullHandler(level)
        handler.setFormatter(formatter)
        return handler


def _listed(value: Any) -> list[Any]:
    if value is None:
        return []
    return list(value) if isinstance(value, (list, tuple)) else [value]
