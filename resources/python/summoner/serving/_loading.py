"""Imports the object that is to be served."""

from __future__ import annotations

import asyncio
import inspect
from typing import Any

from conclave_script import import_script

from ._adapters import ServeError, framework_adapter


def load(file: str, name: str) -> Any:
    loop = asyncio.get_event_loop()
    value: Any = import_script(file)
    # A module that calls `asyncio.run()` as it loads leaves the thread with no loop.
    asyncio.set_event_loop(loop)
    for part in name.split("."):
        if not hasattr(value, part):
            raise ServeError(f"There is no {name} in this file once it is imported.")
        value = getattr(value, part)
    if framework_adapter(value) or not _is_factory(value):
        return value
    made = value(**{each: {"configurable": {}} for each in inspect.signature(value).parameters})
    if hasattr(made, "__aenter__") and not framework_adapter(made):
        # The manager is kept, since collecting it would close what it opened.
        _open_managers.append(made)
        made = made.__aenter__()
    made = loop.run_until_complete(made) if inspect.isawaitable(made) else made
    if made is None or not (framework_adapter(made) or callable(made)):
        raise ServeError(f"{name}() takes no question, and returns no agent.")
    return made


_open_managers: list[Any] = []


def _is_factory(value: Any) -> bool:
    """A function that takes no question makes the agent. LangGraph's may take a `config`."""
    return inspect.isfunction(value) and set(inspect.signature(value).parameters) <= {"config"}
