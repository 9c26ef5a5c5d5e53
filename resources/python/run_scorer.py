"""Runs an evaluation's own Python scorer: run_scorer.py FILE NAME MARK

Each line of input is an answered case. Each reply is a line that starts with MARK, and the first
says that the function has loaded.
"""

from __future__ import annotations

import asyncio
import inspect
import json
import os
import runpy
import sys
import traceback
from typing import Any, Callable

FILE, NAME, MARK = sys.argv[1:]
loaded: dict[str, Any] = {}


def load() -> None:
    sys.path[0] = os.path.dirname(FILE)
    name = NAME or "score"
    loaded["score"] = runpy.run_path(FILE, run_name="scorer").get(name)
    if not callable(loaded["score"]):
        raise LookupError(f"{os.path.basename(FILE)} has no function named {name}.")


def call(line: bytes) -> Any:
    value = loaded["score"](json.loads(line))
    return asyncio.run(value) if inspect.iscoroutine(value) else value


def reply(work: Callable[..., Any], *arguments: Any) -> None:
    try:
        # NumPy's numbers and booleans give their plain values through item().
        text = json.dumps({"value": work(*arguments)}, allow_nan=False, default=lambda value: value.item())
    except Exception as error:
        own = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == FILE]
        place = f" ({os.path.basename(FILE)}:{own[-1].lineno})" if own else ""
        text = json.dumps({"error": f"{type(error).__name__}: {error}{place}"})
    sys.stdout.flush()
    with open(1, "w", closefd=False) as output:
        output.write(f"\n{MARK}{text}\n")


reply(load)
for request in sys.stdin.buffer:
    reply(call, request)
