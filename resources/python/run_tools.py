"""Runs the functions of one package for a cantrip's Python gates: run_tools.py FOLDER

Each line of input names a function and its arguments, and each line of output is its result or its error.
"""

from __future__ import annotations

import asyncio
import dataclasses
import datetime
import enum
import importlib
import importlib.machinery
import importlib.util
import inspect
import json
import os
import sys
import traceback
import typing
from typing import Any

PACKAGE = "grafted_tools"
MAX_REPLY_BYTES = 16_000_000


def converted(value: Any, annotation: Any) -> Any:
    """Makes the object that a parameter's type names from its JSON, as the function's framework did."""
    arguments = typing.get_args(annotation)
    if value is None:
        return None
    if isinstance(value, list) and typing.get_origin(annotation) is list and arguments:
        return [converted(item, arguments[0]) for item in value]
    if type(None) in arguments and len(arguments) == 2:
        return converted(value, next(each for each in arguments if each is not type(None)))
    if arguments or not inspect.isclass(annotation):
        return value
    if hasattr(annotation, "model_validate"):
        return annotation.model_validate(value)
    if dataclasses.is_dataclass(annotation):
        return annotation(**converted_fields(value, annotation))
    if issubclass(annotation, datetime.date):
        return annotation.fromisoformat(value)
    return annotation(value) if issubclass(annotation, (enum.Enum, float)) else value


def converted_fields(values: dict[str, Any], owner: Any) -> dict[str, Any]:
    hints = typing.get_type_hints(owner)
    return {name: converted(value, hints.get(name)) for name, value in values.items()}


def field_defaults(function: Any) -> dict[str, Any]:
    """The defaults written as Pydantic's `Field(3)`, for which a plain call would pass that object."""
    defaults = {name: each.default for name, each in inspect.signature(function).parameters.items()}
    return {
        name: field.get_default(call_default_factory=True)
        for name, field in defaults.items()
        if type(field).__name__ == "FieldInfo"
    }


def json_default(value: Any) -> Any:
    """What `json.dumps` writes for a value that JSON lacks.

    The `summoner` package has such a conversion too, but importing it would install its import hook here.
    """
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    if isinstance(value, enum.Enum):
        return value.value
    return list(value) if isinstance(value, (set, frozenset)) else str(value)


def reply_to(request: dict[str, Any], loop: asyncio.AbstractEventLoop) -> str:
    try:
        module, name = request["target"].split(":")
        function = getattr(importlib.import_module(f"{PACKAGE}.{module}"), name)
        value = function(**{**field_defaults(function), **converted_fields(request["input"], function)})
        if inspect.isawaitable(value):
            value = loop.run_until_complete(value)
        reply = json.dumps({"value": value}, default=json_default, allow_nan=False)
        if len(reply) > MAX_REPLY_BYTES:
            raise ValueError(
                f"The result has {len(reply):,} bytes as JSON, and the limit is {MAX_REPLY_BYTES:,}."
            )
        return reply
    except Exception as error:
        traceback.print_exc()
        return json.dumps({"error": f"{type(error).__name__}: {error}"})


def main() -> None:
    # The requests and replies get descriptors of their own, so that a tool may print and cannot read them.
    requests = os.fdopen(os.dup(0), encoding="utf-8")
    replies = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)

    # The folder is imported under a fixed name, since its own may be no Python name.
    spec = importlib.machinery.ModuleSpec(PACKAGE, None, is_package=True)
    spec.submodule_search_locations = [sys.argv[1]]
    sys.modules[PACKAGE] = importlib.util.module_from_spec(spec)
    loop = asyncio.new_event_loop()
    for line in requests:
        print(reply_to(json.loads(line), loop), file=replies, flush=True)


if __name__ == "__main__":
    main()
