"""Serves a function: plain or async, returning its answer or yielding it in pieces."""

from __future__ import annotations

import inspect
from collections.abc import AsyncIterable
from typing import Any, Callable

from ._conversations import Question, as_text
from ._threads import closing, in_thread

_NAMED = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)


async def ask_function(function: Callable[..., Any], question: Question) -> Any:
    asked = {"role": "user", "content": question.text}
    args, kwargs = _arguments(function, question, asked)
    pieces: list[Any] = []

    def take(piece: Any) -> None:
        pieces.append(piece)
        if isinstance(piece, str):
            question.stream(piece)

    answer = None
    async with closing(in_thread(lambda: function(*args, **kwargs))) as events:
        async for kind, value in events:
            if kind == "yielded":
                take(value)
            else:
                answer = value
    if inspect.isawaitable(answer):
        answer = await answer
    if isinstance(answer, AsyncIterable):
        async with closing(answer) as stream:
            async for piece in stream:
                take(piece)
        answer = None
    if pieces:
        whole = [piece for piece in pieces if not isinstance(piece, str)]
        answer = whole[-1] if whole else "".join(pieces)
    question.conversation.add([asked, {"role": "assistant", "content": as_text(answer)}])
    return answer


def _arguments(
    function: Callable[..., Any], question: Question, asked: dict[str, str]
) -> tuple[list[Any], dict[str, Any]]:
    """The payload goes first. A parameter that is named for the conversation gets that instead."""
    conversation = question.conversation
    history = [dict(message) for message in conversation.history]
    offered = {"history": history, "messages": [*history, dict(asked)], "conversation_id": conversation.id}
    parameters = inspect.signature(function).parameters.values()
    kwargs = {each.name: offered[each.name] for each in parameters if each.name in offered}
    others = [each for each in parameters if each.name not in offered]
    needed = [each.name for each in others if each.kind in _NAMED and each.default is each.empty]
    payload = question.payload
    if len(needed) > 1:
        if not isinstance(payload, dict) or not payload.keys() >= set(needed):
            raise TypeError(f"This agent takes a JSON object with the fields {', '.join(needed)}.")
        return [], {**payload, **kwargs}
    if not others or ("messages" in kwargs and not needed):
        return [], kwargs
    first = others[0]
    model = first.annotation
    if isinstance(model, str):
        model = getattr(function, "__globals__", {}).get(model)
    if hasattr(model, "model_validate"):
        payload = model.model_validate(payload)
    return ([], {first.name: payload, **kwargs}) if first.kind in _NAMED else ([payload], kwargs)
