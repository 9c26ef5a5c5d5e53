"""What an adapter is asked, and what is remembered between asks."""

from __future__ import annotations

import asyncio
import dataclasses
import json
import uuid
from collections import OrderedDict
from collections.abc import Awaitable
from typing import Any, Callable

from .._asking import as_json

MAX_CONVERSATIONS = 1000
MAX_EXCHANGES = 50
MAX_CHARACTERS = 400_000


class Conversation:
    """An exchange is one question with all that answering it added, as the framework's own messages."""

    def __init__(self, name: str | None) -> None:
        self.id = name or uuid.uuid4().hex
        # Asks of one conversation take turns, so that each sees the answer to the last.
        self.lock = asyncio.Lock()
        # Whatever else an adapter carries from one ask to the next.
        self.state: Any = None
        self._exchanges: list[tuple[list[Any], int]] = []

    @property
    def history(self) -> list[Any]:
        return [message for messages, _ in self._exchanges for message in messages]

    def add(self, messages: list[Any]) -> None:
        """Exchanges are forgotten whole, since a provider refuses a tool's result without its call."""
        kept = self._exchanges
        kept.append((messages, len(str(messages))))
        while len(kept) > MAX_EXCHANGES or (len(kept) > 1 and sum(size for _, size in kept) > MAX_CHARACTERS):
            del kept[0]

    def clear(self) -> None:
        self._exchanges.clear()


class Conversations:
    def __init__(self) -> None:
        self._recent: OrderedDict[str, Conversation] = OrderedDict()

    def open(self, name: str | None) -> Conversation:
        """An ask that names no conversation gets one that is not kept."""
        if not name:
            return Conversation(None)
        conversation = self._recent.setdefault(name, Conversation(name))
        self._recent.move_to_end(name)
        if len(self._recent) > MAX_CONVERSATIONS:
            self._recent.popitem(last=False)
        return conversation


@dataclasses.dataclass
class Question:
    payload: Any
    conversation: Conversation
    stream: Callable[[str], Any]
    approve: Callable[[str, Any], Awaitable[bool]]

    @property
    def text(self) -> str:
        return as_text(self.payload)


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(as_json(value), ensure_ascii=False, default=str)
