"""A receiver that takes one message at a time for each key, and drops those that it has seen."""

from __future__ import annotations

import asyncio
import functools
import weakref
from collections import OrderedDict
from collections.abc import Hashable
from typing import Any, Callable, Union

from .._genes import Handler

#: The name of a payload's field, or a function of the payload.
Selector = Union[str, Callable[[Any], Any]]


class KeyedReceiver:
    def __init__(self, key_by: Selector, seq_by: Selector | None, most_keys: int | None) -> None:
        _check_selector("key_by", key_by)
        if seq_by is not None:
            _check_selector("seq_by", seq_by)
        if most_keys is not None and type(most_keys) is not int:
            raise TypeError(f"seq_history_max_entries is a whole number or None, not {most_keys!r}.")
        if most_keys is not None and (most_keys < 1 or seq_by is None):
            raise ValueError("seq_history_max_entries is above zero, and needs seq_by.")
        self.key_by = key_by
        self.seq_by = seq_by
        self.most_keys = most_keys
        #: The highest number that each key has had, with the key that was used last at the end.
        self.latest: OrderedDict[Hashable, int] = OrderedDict()
        self.evictions = 0
        # A lock lasts only while a message holds it or waits for it.
        self._locks: weakref.WeakValueDictionary[Hashable, asyncio.Lock] = weakref.WeakValueDictionary()

    def around(self, handler: Handler) -> Handler:
        @functools.wraps(handler)
        async def receive(payload: Any) -> Any:
            key = _select(self.key_by, payload, _hashable)
            if key is None:
                return None
            lock = self._locks.setdefault(key, asyncio.Lock())
            async with lock:
                return await handler(payload) if self._is_new(key, payload) else None

        return receive

    def _is_new(self, key: Hashable, payload: Any) -> bool:
        """A message with no number is never taken for a repeat."""
        number = None if self.seq_by is None else _select(self.seq_by, payload, int)
        if number is None:
            return True
        before = self.latest.pop(key, None)
        self.latest[key] = number if before is None else max(before, number)
        if self.most_keys is not None and len(self.latest) > self.most_keys:
            self.latest.popitem(last=False)
            self.evictions += 1
        return before is None or number > before


def _check_selector(option: str, selector: object) -> None:
    if selector is None or (isinstance(selector, str) and not selector.strip()):
        raise ValueError(f'@keyed_receive needs {option}, as in {option}="player".')
    if not isinstance(selector, str) and not callable(selector):
        raise TypeError(f"{option} is a field's name or a function of the payload, not {selector!r}.")


def _hashable(value: Any) -> Any:
    hash(value)
    return value


def _select(selector: Selector, payload: Any, convert: Callable[[Any], Any]) -> Any:
    """None where the payload has no usable value. Every peer's messages arrive, so that is no fault."""
    try:
        if not isinstance(selector, str):
            return convert(selector(payload))
        return convert(payload[selector] if isinstance(payload, dict) else getattr(payload, selector))
    except Exception:
        return None
