"""Picks the adapter for an object by its class. So only the project's own framework is imported."""

from __future__ import annotations

from collections.abc import Awaitable
from typing import Any, Callable

from ._conversations import Question
from ._frameworks import ask_adk, ask_openai_agent, ask_pydantic_agent
from ._functions import ask_function
from ._langgraph import ask_graph

Adapter = Callable[[Any, Question], Awaitable[Any]]

# By top-level package and the name of a class or of one of its bases.
_ADAPTERS: dict[tuple[str, str], Adapter] = {
    ("agents", "Agent"): ask_openai_agent,
    ("langgraph", "Pregel"): ask_graph,
    ("langgraph", "StateGraph"): ask_graph,
    ("pydantic_ai", "AbstractAgent"): ask_pydantic_agent,
    ("pydantic_ai", "Agent"): ask_pydantic_agent,
    ("google", "BaseAgent"): ask_adk,
}


class ServeError(Exception):
    """The object cannot be served."""


def framework_adapter(value: Any) -> Adapter | None:
    keys = ((each.__module__.partition(".")[0], each.__name__) for each in type(value).__mro__)
    return next((_ADAPTERS[key] for key in keys if key in _ADAPTERS), None)


def adapter_for(value: Any, name: str) -> Adapter:
    if adapter := framework_adapter(value):
        return adapter
    if callable(value) and not isinstance(value, type):
        return ask_function
    kind = "class" if isinstance(value, type) else type(value).__name__
    raise ServeError(
        f"{name} is a {kind}, which cannot be served. Name a function that takes the question, "
        "or an agent of the OpenAI Agents SDK, LangGraph, Pydantic AI or Google's ADK."
    )
