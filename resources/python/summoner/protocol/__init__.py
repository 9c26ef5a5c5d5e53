"""Routes, nodes and triggers, for agents that use them before `run()`."""

from .._missing import module_getattr
from .flow import Flow
from .process import Direction, Node, ParsedRoute
from .triggers import Action, Event, Move, Signal, Stay, Test

__all__ = ["Action", "Direction", "Event", "Flow", "Move", "Node", "ParsedRoute", "Signal", "Stay", "Test"]

__getattr__ = module_getattr(__name__, "Receiver", "Sender", "StateTape")
