"""Serves the agents of the OpenAI Agents SDK, Pydantic AI and Google's ADK.

Each adapter runs the agent on the conversation's history, streams its text, and adds the exchange only once
it has succeeded. A structured result is not streamed, since half of it is of no use.
"""

from __future__ import annotations

import dataclasses
import json
from importlib import import_module
from typing import Any

from ._conversations import Question
from ._threads import closing


async def ask_openai_agent(agent: Any, question: Question) -> Any:
    history = question.conversation.history
    start: Any = [*history, {"role": "user", "content": question.text}]
    while True:
        run = import_module("agents").Runner.run_streamed(agent, start)
        try:
            async for event in run.stream_events():
                is_text = (
                    event.type == "raw_response_event" and event.data.type == "response.output_text.delta"
                )
                if is_text and run.current_agent.output_type in (None, str):
                    question.stream(event.data.delta)
        except BaseException:
            # The run is a task of its own, which would go on to call its tools.
            run.cancel()
            raise
        if not getattr(run, "interruptions", None):
            break
        start = run.to_state()
        for call in run.interruptions:
            allowed = await question.approve(call.name, json.loads(call.arguments or "{}"))
            (start.approve if allowed else start.reject)(call)
    question.conversation.add(run.to_input_list()[len(history) :])
    return run.final_output


async def ask_pydantic_agent(agent: Any, question: Question) -> Any:
    conversation = question.conversation

    async def stream_text(_: Any, events: Any) -> None:
        async for event in events:
            if event.event_kind == "part_start" and event.part.part_kind == "text":
                question.stream(event.part.content)
            elif event.event_kind == "part_delta" and event.delta.part_delta_kind == "text":
                question.stream(event.delta.content_delta)

    history = conversation.history
    # Pydantic AI keeps a system prompt in the first message alone, which a long conversation forgets.
    if history and conversation.state and not _system_parts(history[0]):
        history[0] = dataclasses.replace(history[0], parts=[*conversation.state, *history[0].parts])
    handler = stream_text if agent.output_type is str else None
    result = await agent.run(question.text, message_history=history, event_stream_handler=handler)
    conversation.state = _system_parts(result.all_messages()[0])
    conversation.add(result.new_messages())
    return result.output


def _system_parts(message: Any) -> list[Any]:
    return [part for part in message.parts if part.part_kind == "system-prompt"]


async def ask_adk(agent: Any, question: Question) -> Any:
    conversation = question.conversation
    types, settings = import_module("google.genai.types"), import_module("google.adk.agents.run_config")
    runner = import_module("google.adk.runners").InMemoryRunner(agent=agent, app_name=agent.name)
    sessions = runner.session_service
    names = {"app_name": agent.name, "user_id": "user", "session_id": conversation.id}
    session = await sessions.create_session(**names, state=conversation.state)
    history = conversation.history
    for event in history:
        await sessions.append_event(session, event)

    answer = ""
    events = runner.run_async(
        user_id="user",
        session_id=session.id,
        new_message=types.Content(role="user", parts=[types.Part(text=question.text)]),
        run_config=settings.RunConfig(streaming_mode=settings.StreamingMode.SSE),
    )
    async with closing(events):
        async for event in events:
            if event.error_code and not event.content:
                raise RuntimeError(f"{event.error_code}: {event.error_message}")
            parts = (event.content and event.content.parts) or []
            text = "".join(part.text for part in parts if part.text and not part.thought)
            if event.partial:
                question.stream(text)
            elif text and event.is_final_response():
                answer = text
    session = await sessions.get_session(**names)
    conversation.state = session.state
    conversation.add(session.events[len(history) :])
    return answer
