"""Writes values as JSON where that keeps them exact, and otherwise as Python expressions."""

from __future__ import annotations

import argparse
import asyncio
import collections
import math
import os
import re
from collections.abc import Iterable
from pathlib import PurePath
from typing import Any

from ..protocol import Node

_SECRET_NAME = re.compile(r"(?:^|_)(?:api_?key|key|token|secret|password|passwd|credentials?)$", re.I)
_SHORTEST_SECRET = 8


class NotPortableError(Exception):
    """The value cannot be written down."""


def is_exact_json(value: Any) -> bool:
    """Whether JSON gives the same value back: it does not for tuples, integer keys or NaN."""
    if type(value) is dict:
        return all(type(key) is str and is_exact_json(item) for key, item in value.items())
    if type(value) is list:
        return all(map(is_exact_json, value))
    return math.isfinite(value) if type(value) is float else value is None or type(value) in (str, int, bool)


def holds_secret(name: str, value: Any) -> bool:
    """Whether text in the value is named like a credential, or is one from the environment."""
    if isinstance(value, argparse.Namespace):
        value = vars(value)
    if isinstance(value, dict):
        return any(holds_secret(str(key), item) for key, item in value.items())
    if isinstance(value, (list, tuple, set, frozenset, collections.deque)):
        return any(holds_secret(name, item) for item in value)
    if not isinstance(value, (str, bytes)) or len(value) < _SHORTEST_SECRET:
        return False
    secrets = (v for k, v in os.environ.items() if len(v) >= _SHORTEST_SECRET and _SECRET_NAME.search(k))
    return bool(_SECRET_NAME.search(name)) or any(secret in str(value) for secret in secrets)


def expression(value: Any, imports: set[str]) -> str:
    """Code that builds the value again. Locks and queues come back idle and empty."""

    def call(module: str, name: str, *arguments: str) -> str:
        imports.add(f"import {module}")
        return f"{module}.{name}({', '.join(arguments)})"

    def each(items: Iterable[Any]) -> list[str]:
        return [expression(item, imports) for item in items]

    kind = type(value)
    if kind is float and not math.isfinite(value):
        return f"float('{value}')"
    if value is None or kind in (str, bytes, int, float, bool):
        return repr(value)
    if kind is list:
        return f"[{', '.join(each(value))}]"
    if kind is tuple:
        return f"({', '.join(each(value))}{',' * (len(value) == 1)})"
    if kind in (set, frozenset):
        return f"{kind.__name__}([{', '.join(sorted(each(value)))}])"
    if kind is dict:
        return f"{{{', '.join(map(': '.join, zip(each(value), each(value.values()))))}}}"
    if kind is Node:
        imports.add("from summoner.protocol import Node")
        return repr(value)
    if isinstance(value, PurePath):
        return call("pathlib", "Path", repr(str(value)))
    if kind is re.Pattern:
        return call("re", "compile", repr(value.pattern), str(value.flags))
    if kind is argparse.Namespace:
        return call("argparse", "Namespace", f"**{expression(vars(value), imports)}")
    if kind is collections.deque:
        return call("collections", "deque", *each([list(value), value.maxlen]))
    if kind in (collections.Counter, collections.OrderedDict):
        return call("collections", kind.__name__, *each([dict(value)]))
    if kind is collections.defaultdict and value.default_factory in (list, dict, set, int, float, str):
        return call("collections", "defaultdict", value.default_factory.__name__, *each([dict(value)]))
    if kind in (asyncio.Lock, asyncio.Event, asyncio.Condition):
        return call("asyncio", kind.__name__)
    if kind in (asyncio.Queue, asyncio.LifoQueue, asyncio.PriorityQueue):
        return call("asyncio", kind.__name__, str(value.maxsize))
    raise NotPortableError
