"""Asking and answering, as a handler sees them. The runtime keeps the asks, their deadlines and the wire."""

from __future__ import annotations

import dataclasses
import enum
import json
import threading
from typing import Any, Callable

from ._bridge.requests import Call, Requests, current_call
from .protocol.payload import payload_of, wrap_with_types

TextListener = Callable[[str], Any]

_LONGEST_TIMEOUT_SECONDS = 7 * 24 * 3600


class AskError(Exception):
    """An ask got no answer. A handler may raise one too, to give its asker a code to branch on."""

    def __init__(self, code: str, message: str, hint: str | None = None) -> None:
        super().__init__(f"{message} {hint}" if hint else message)
        #: The answerer's own, or one such as `no_answerer`, `answerer_gone`, `bad_payload` or `timeout`.
        self.code = code
        #: As the runtime's `ErrorInfo`.
        self.info: dict[str, Any] = {"code": str(code), "message": str(message)}
        if hint:
            self.info["hint"] = str(hint)


class AnswerContext:
    """The second argument of an `@answer` handler. It may be handed to other threads."""

    def __init__(self, requests: Requests, details: dict[str, str]) -> None:
        """:meta private: Only the runtime makes one."""
        self._requests = requests
        self._call = current_call.get()
        #: The id that all of one outside request shares.
        self.request: str = details["request"]
        #: The asker's id for the conversation that this ask continues.
        self.conversation: str | None = details.get("conversation")
        #: The name that the asker gives itself.
        self.sender: str | None = details.get("from")
        #: Set when the asker gives up. The handler's task is cancelled too, but a thread has only this.
        self.cancelled: threading.Event = self._call.cancelled

    def stream(self, text: str) -> None:
        """Sends the asker a piece of text ahead of the answer."""
        self._requests.send(["stream", self._call.number, str(text)])

    async def ask(
        self,
        agent: str,
        payload: Any = None,
        *,
        timeout: float | None = None,
        conversation: str | None = None,
        on_text: TextListener | None = None,
    ) -> Any:
        """As the client's `ask`."""
        return await ask(self._requests, agent, payload, timeout, conversation, on_text, self._call)

    async def approve(self, action: str, details: Any = None) -> bool:
        """As the client's `approve`."""
        return await approve(self._requests, action, details, self._call)

    async def send(self, payload: Any) -> None:
        """Sends a plain message, through the send hooks."""
        if payload is not None:
            await _request(self._requests, self._call, ["send", _envelope(payload)])


async def ask(
    requests: Requests,
    agent: str,
    payload: Any,
    timeout: float | None,
    conversation: str | None,
    on_text: TextListener | None,
    call: Call | None = None,
) -> Any:
    if not isinstance(agent, str):
        raise TypeError(f'The first argument of ask is an agent\'s name, such as "Triage", not {agent!r}.')
    options: dict[str, Any] = {} if conversation is None else {"conversation": str(conversation)}
    if timeout is not None:
        if not isinstance(timeout, (int, float)) or not 0 < timeout <= _LONGEST_TIMEOUT_SECONDS:
            raise ValueError(f"timeout is a number of seconds above zero, up to a week, not {timeout!r}.")
        options["timeoutMs"] = timeout * 1000
    return payload_of(await _request(requests, call, ["ask", agent, _envelope(payload), options], on_text))


async def approve(requests: Requests, action: str, details: Any, call: Call | None = None) -> bool:
    text = json.dumps({} if details is None else as_json(details), default=str, ensure_ascii=False)
    return await _request(requests, call, ["approve", str(action), text]) is True


def as_json(value: Any) -> Any:
    """Turns models, dataclasses, sets and enums into JSON's values. The wire would send their text."""
    if isinstance(value, dict):
        return {key: as_json(item) for key, item in value.items()}
    if isinstance(value, (list, tuple, set, frozenset)):
        return [as_json(item) for item in value]
    if isinstance(value, enum.Enum):
        return as_json(value.value)
    if isinstance(value, type):
        return value
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if dataclasses.is_dataclass(value):
        return {field.name: as_json(getattr(value, field.name)) for field in dataclasses.fields(value)}
    return value


def _envelope(payload: Any) -> str:
    return wrap_with_types(as_json(payload))[:-1]


async def _request(
    requests: Requests, call: Call | None, request: list[Any], on_text: TextListener | None = None
) -> Any:
    result, info = await requests.make(call or current_call.get(), request, on_text)
    if info is None:
        return result
    error = AskError(info["code"], info["message"], info.get("hint"))
    error.info = info
    raise error
