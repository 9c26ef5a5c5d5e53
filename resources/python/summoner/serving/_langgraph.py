"""Serves a LangGraph graph."""

from __future__ import annotations

import asyncio
import dataclasses
import sys
import uuid
from collections.abc import AsyncIterator
from importlib import import_module
from typing import Any

from ._conversations import Question, as_text
from ._threads import closing, in_thread


@dataclasses.dataclass
class _Carried:
    """What the last ask left: the state without its messages, and the graph if it was interrupted."""

    values: dict[str, Any] = dataclasses.field(default_factory=dict)
    interrupted: Any = None


async def ask_graph(graph: Any, question: Question) -> Any:
    """A graph with a checkpointer keeps its own history. Any other gets a new one for each exchange."""
    _count_streamed_tokens()
    conversation = question.conversation
    carried = conversation.state or _Carried()
    graph = graph if hasattr(graph, "astream") else graph.compile()
    remembers = graph.checkpointer not in (None, True, False)
    history = conversation.history
    stored = graph if remembers else carried.interrupted
    if stored is not None and await _waits(stored, conversation.id):
        graph = stored
        start = import_module("langgraph.types").Command(resume=question.payload)
    else:
        start = _input_of(graph, question.payload)
        if not remembers:
            graph = graph.copy({"checkpointer": _new_checkpointer()})
            start = _with_history(start, carried.values, history)

    state, interrupts = await _run(graph, start, question)
    if interrupts:
        conversation.state = _Carried(carried.values, graph)
        return interrupts[0].value
    values = dict(state) if isinstance(state, dict) else {}
    messages = values.pop("messages", None)
    conversation.state = _Carried(values if messages else {})
    if not messages:
        return state
    if not remembers:
        _remember(question, history, messages)
    structured = values.pop("structured_response", None)
    return _text_of(messages[-1]) if structured is None else structured


async def _run(graph: Any, start: Any, question: Question) -> tuple[Any, list[Any]]:
    config = {"configurable": {"thread_id": question.conversation.id}}
    options: dict[str, Any] = {"stream_mode": ["messages", "values", "updates"], "subgraphs": True}
    if getattr(graph, "context_schema", None):
        options["context"] = _default_context(graph.context_schema)
    state, interrupts = None, []
    async with closing(_events(graph, start, config, options)) as events:
        async for namespace, mode, data in events:
            if mode == "messages" and data[0].type in ("ai", "AIMessageChunk"):
                question.stream(_text_of(data[0]))
            elif mode == "values" and not namespace:
                state = data
            elif mode == "updates" and isinstance(data, dict) and not namespace:
                interrupts += data.get("__interrupt__", ())
    return state, interrupts


async def _events(graph: Any, start: Any, config: Any, options: dict[str, Any]) -> AsyncIterator[Any]:
    try:
        await graph.checkpointer.aget_tuple(config)
    except NotImplementedError:
        # SqliteSaver and PostgresSaver have no async methods.
        async with closing(in_thread(lambda: graph.stream(start, config, **options))) as events:
            async for _, event in events:
                yield event
        return
    async with closing(graph.astream(start, config, **options)) as events:
        async for event in events:
            yield event


def _default_context(schema: Any) -> Any:
    """Nodes read their settings from it. One with a required field cannot be made, and may not be needed."""
    try:
        return schema()
    except (TypeError, ValueError):
        return None


def _input_of(graph: Any, payload: Any) -> Any:
    """An object is the graph's input as it is. Text is the user's message, or fills the first text field."""
    if isinstance(payload, dict) or not hasattr(graph, "builder"):
        return payload
    fields = graph.builder.schemas[graph.builder.input_schema]
    if "messages" in fields:
        message = import_module("langchain_core.messages").HumanMessage
        return {"messages": [message(as_text(payload), id=uuid.uuid4().hex)]}
    first = next((name for name, channel in fields.items() if getattr(channel, "typ", None) is str), None)
    if first is None:
        raise TypeError(f"This graph takes a JSON object with the fields {', '.join(fields)}.")
    return {first: as_text(payload)}


def _with_history(start: Any, values: dict[str, Any], history: list[Any]) -> Any:
    if not isinstance(start, dict) or not isinstance(start.get("messages"), list):
        return start
    return {**values, **start, "messages": [*history, *start["messages"]]}


async def _waits(graph: Any, thread_id: str) -> bool:
    """Only the graph knows: it may have gone on and failed, or have waited through a restart."""
    config = {"configurable": {"thread_id": thread_id}}
    try:
        snapshot = await graph.aget_state(config)
    except NotImplementedError:
        snapshot = await asyncio.to_thread(graph.get_state, config)
    return any(task.interrupts for task in snapshot.tasks)


def _remember(question: Question, history: list[Any], messages: list[Any]) -> None:
    conversation = question.conversation
    if messages[: len(history)] == history:
        conversation.add(messages[len(history) :])
    else:
        # The graph has trimmed or summarised its own history.
        conversation.clear()
        conversation.add(messages)


def _text_of(message: Any) -> str:
    content = message.get("content") if isinstance(message, dict) else getattr(message, "content", message)
    if isinstance(content, tuple):
        content = content[-1]
    if not isinstance(content, list):
        return as_text(content)
    return "".join(block if isinstance(block, str) else block.get("text", "") for block in content)


def _new_checkpointer() -> Any:
    """`interrupt()` needs one. It is dropped with the exchange, so old checkpoints do not pile up."""
    serializer = import_module("langgraph.checkpoint.serde.jsonplus").JsonPlusSerializer(pickle_fallback=True)
    return import_module("langgraph.checkpoint.memory").InMemorySaver(serde=serializer)


def _count_streamed_tokens() -> None:
    """LangChain asks for a stream's token counts only at OpenAI's own address, not at the gateway's."""
    model = getattr(sys.modules.get("langchain_openai.chat_models.base"), "BaseChatOpenAI", None)
    original = getattr(model, "_should_stream_usage", None)
    if model is None or original is None or original.__module__ == __name__:
        return

    def should_stream_usage(self: Any, *args: Any, **kwargs: Any) -> bool:
        return bool(self.stream_usage is None or original(self, *args, **kwargs))

    model._should_stream_usage = should_stream_usage
