"""Makes an object of an ordinary project answer asks. docs/serving.md says what can be served."""

from __future__ import annotations

import os
import sys
from collections.abc import Awaitable
from typing import Any, Callable

from .._asking import AnswerContext
from ._adapters import adapter_for
from ._conversations import Conversations, Question
from ._loading import load

__all__ = ["served"]


def served(target: str) -> Callable[[Any, AnswerContext], Awaitable[Any]]:
    """Loads `FILE:NAME` from the working folder, and gives a handler for `client.answer()`."""
    file, _, name = target.rpartition(":")
    sys.argv[0] = file = os.path.abspath(file)
    value = load(file, name)
    adapter = adapter_for(value, name)
    conversations = Conversations()

    async def reply(payload: Any, context: AnswerContext) -> Any:
        conversation = conversations.open(context.conversation)
        async with conversation.lock:
            question = Question(payload, conversation, context.stream, context.approve)
            return await adapter(value, question)

    return reply
