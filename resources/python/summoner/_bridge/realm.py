"""Runs genes for the runtime, and keeps their values. The runtime knows a value only by its handle.

A method that the runtime calls is the Python half of the one of that name in `src/runner/bridge`. It looks up
its handles before it returns a coroutine, since the runtime may release them in the same batch.
"""

from __future__ import annotations

import asyncio
import copy
import functools
import inspect
import itertools
from collections.abc import Coroutine
from typing import Any

from .._asking import AnswerContext, as_json
from .._genes import ACTIONS, Gene
from ..protocol import Node, Signal
from ..protocol.payload import payload_of, recover_with_types, wrap_with_types
from . import errors
from .requests import Requests

Work = Coroutine[Any, Any, Any]
Result = dict[str, Any]

# A handler that awaits something cancelled has failed like any other. We cancel a call only when nobody will
# use its result: once its ask has ended, or `run()` is over.
HANDLER_ERRORS = (Exception, asyncio.CancelledError)

_node = functools.lru_cache(maxsize=4096)(Node)


class Realm:
    def __init__(self, genes: list[Gene], requests: Requests) -> None:
        self._genes = genes
        self._requests = requests
        # What a schema made of each message, so that it is not checked twice.
        self._fitted: dict[int, Any] = {}
        # The runtime numbers the values that it brings from 1 up, and we number ours from -1 down.
        self._values: dict[int | None, Any] = {None: None}
        self._handles = itertools.count(-1, -1)
        self._keys: dict[str | None, Any] = {}
        # How many calls of each gene have begun to send and not returned.
        self._sending = [0] * len(genes)

    def from_line(self, handle: int, line: str) -> None:
        try:
            self._values[handle] = recover_with_types(line)
        except ValueError:
            self._values[handle] = None

    def from_envelope(self, handle: int, envelope: str) -> None:
        self._values[handle] = payload_of(envelope)

    def release(self, handles: list[int]) -> None:
        for handle in handles:
            self._values.pop(handle, None)
            self._fitted.pop(handle, None)

    def encode(self, handle: int) -> Work:
        return self._call(_envelope, self._values[handle])

    def copy(self, handle: int) -> Work:
        return self._call(lambda value: self._keep(copy.deepcopy(value)), self._values[handle])

    def filter(self, hooks: list[int], handle: int, upload: int | None) -> Work:
        return self._filter(hooks, self._values[handle], upload)

    def receive(self, receivers: list[int], handle: int) -> Work:
        return self._receive(receivers, self._values[handle])

    async def download(self, gene: int, keyed: bool, proposals: list[Any]) -> None:
        nodes: Any
        if keyed:
            nodes = {self._keys.get(key, key): list(map(_node, texts)) for key, texts in proposals}
        else:
            nodes = list(map(_node, proposals))
        await self._genes[gene].handler(nodes)

    def misfit(self, gene: int, handle: int) -> Work:
        return self._misfit(self._genes[gene], handle, _content(self._values[handle]))

    def answer(self, gene: int, handle: int, details: dict[str, str]) -> Work:
        answerer = self._genes[gene]
        has_schema = answerer.answering.schema is not None
        payload = self._fitted[handle] if has_schema else _content(self._values[handle])
        return self._answer(answerer, payload, details)

    def replied(self, number: int, result: Any, error: dict[str, Any] | None = None) -> None:
        self._requests.replied(number, result, error)

    def streamed(self, number: int, text: str) -> None:
        self._requests.streamed(number, text)

    def produce(self, sender: int, handle: int | None) -> Work:
        return self._produce(sender, self._values[handle])

    def emit(self, sender: int, handle: int | None, hooks: list[int]) -> Work:
        return self._emit(sender, self._values[handle], hooks)

    def is_sending(self, sender: int) -> bool:
        return self._sending[sender] > 0

    def run_while(self, sender: int) -> Work:
        return self._test(self._genes[sender].sending.run_while)

    def when_data(self, sender: int, handle: int | None) -> Work:
        return self._test(self._genes[sender].sending.when_data, self._values[handle])

    def _keep(self, value: Any) -> int:
        handle = next(self._handles)
        self._values[handle] = value
        return handle

    async def _call(self, function: Any, *arguments: Any) -> Any:
        result = function(*arguments)
        return await result if inspect.isawaitable(result) else result

    async def _test(self, guard: Any, *arguments: Any) -> bool:
        return bool(await self._call(guard, *arguments))

    async def _chain(self, hooks: list[int], value: Any) -> tuple[Any, Result]:
        """The value is None once a hook has dropped it or failed."""
        passed = 0
        try:
            for hook in hooks:
                value = await self._genes[hook].handler(value)
                if value is None:
                    break
                passed += 1
        except HANDLER_ERRORS as error:
            return None, {"passed": passed, "error": errors.in_handler(error)}
        return value, {"passed": passed}

    async def _filter(self, hooks: list[int], value: Any, upload: int | None) -> Result:
        value, result = await self._chain(hooks, value)
        if result["passed"] < len(hooks):
            return result
        result["value"] = self._keep(value)
        try:
            uploaded = {} if upload is None else self._states(await self._genes[upload].handler(value))
        except HANDLER_ERRORS as error:
            return {**result, "error": errors.in_handler(error)}
        return {**result, **uploaded}

    def _states(self, uploaded: Any) -> Result:
        if not isinstance(uploaded, dict):
            return {"states": _state(uploaded)}
        # Keys cross as text, and the download gets the originals back.
        self._keys = {key if key is None else str(key): key for key in uploaded}
        return {"keyed": [[text, _state(uploaded[key])] for text, key in self._keys.items()]}

    async def _receive(self, receivers: list[int], value: Any) -> list[Result]:
        if len(receivers) == 1:
            return [await self._outcome(receivers[0], value)]
        return await asyncio.gather(*[self._outcome(receiver, value) for receiver in receivers])

    async def _outcome(self, receiver: int, value: Any) -> Result:
        gene = self._genes[receiver]
        try:
            event = await gene.handler(value)
            if isinstance(event, Signal):
                raise TypeError(
                    f"{gene.name} returned a bare trigger. Return Move(Trigger.{event.name}), say."
                )
            for action, kind in ACTIONS.items():
                if isinstance(event, kind):
                    if not isinstance(event.signal, Signal):
                        raise TypeError(
                            f"{gene.name} returned {event!r}. Give it a trigger: Trigger.ok, say."
                        )
                    outcome: Result = {
                        "type": "event",
                        "action": action.lower(),
                        "trigger": event.signal.name,
                    }
                    return outcome if event.data is None else {**outcome, "data": self._keep(event.data)}
        except HANDLER_ERRORS as error:
            return {"type": "error", "error": errors.in_handler(error)}
        return {"type": "none"}

    async def _misfit(self, gene: Gene, handle: int, payload: Any) -> str | None:
        try:
            self._fitted[handle] = await self._call(gene.answering.parse, payload)
        except Exception as error:
            return " ".join(str(error).split())[:2000] or type(error).__name__
        return None

    async def _answer(self, gene: Gene, payload: Any, details: dict[str, str]) -> Result:
        context = AnswerContext(self._requests, details)
        try:
            result = await (gene.handler(payload, context) if gene.takes_context else gene.handler(payload))
            return {"value": self._keep(as_json(result)), "isNothing": result is None}
        except HANDLER_ERRORS as error:
            return {"error": errors.in_handler(error)}

    async def _produce(self, sender: int, data: Any) -> list[int]:
        self._sending[sender] += 1
        try:
            return [self._keep(payload) for payload in await _payloads(self._genes[sender], data)]
        finally:
            self._sending[sender] -= 1

    async def _emit(self, sender: int, data: Any, hooks: list[int]) -> list[Result]:
        self._sending[sender] += 1
        try:
            return [
                await self._pass(hooks, payload) for payload in await _payloads(self._genes[sender], data)
            ]
        finally:
            self._sending[sender] -= 1

    async def _pass(self, hooks: list[int], payload: Any) -> Result:
        value, result = await self._chain(hooks, payload)
        if value is not None:
            try:
                result["line"] = _envelope(value)
            except Exception as error:
                result["error"] = errors.in_handler(error)
        return result


async def _payloads(gene: Gene, data: Any) -> list[Any]:
    result = await (gene.handler(data) if gene.sending.use_data else gene.handler())
    if result is None:
        return []
    if not gene.sending.multi:
        return [result]
    if not isinstance(result, (list, tuple)):
        raise TypeError(f"{gene.name} has multi=True, so it must return a list, not {type(result).__name__}.")
    return [payload for payload in result if payload is not None]


def _content(value: Any) -> Any:
    """A hook may have taken the content out of its message already."""
    is_message = isinstance(value, dict) and "remote_addr" in value and "content" in value
    return value["content"] if is_message else value


def _envelope(payload: Any) -> str:
    return wrap_with_types(payload)[:-1]


def _state(value: Any) -> Any:
    """Anything that is no state crosses as a value that the runtime will report."""
    if isinstance(value, (list, tuple, set, frozenset)):
        return [_state(item) for item in value]
    if isinstance(value, Node):
        return str(value)
    return value if value is None or isinstance(value, (str, int)) else False
