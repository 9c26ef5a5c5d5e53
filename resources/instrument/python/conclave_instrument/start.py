"""Waits for a framework to be imported, so that a process which uses none loads nothing."""

from __future__ import annotations

import json
import os
import sys
from importlib.machinery import ModuleSpec
from typing import Any, Callable

_waiting: dict[str, Callable[[Any], None]] = {}


def watch_imports() -> None:
    """CONCLAVE_INSTRUMENT names the folder of the instrumentors, and the modules to instrument."""
    settings = json.loads(os.environ.get("CONCLAVE_INSTRUMENT", "{}")).get("python")
    if not settings:
        return
    # The folder comes last, so that each package which the program has keeps its own version.
    sys.path.append(settings["folder"])
    _waiting.update(dict.fromkeys(settings["modules"], _instrument))
    _waiting.update(dict.fromkeys(["httpx._transports.default", "httpx2._transports.default"], _tag_requests))
    sys.meta_path.insert(0, _AfterImport)


def _instrument(module: Any) -> None:
    try:
        from .frameworks import instrument

        instrument(module)
    except Exception as error:
        print(f"conclave: {module.__name__} runs without spans: {error!r}", file=sys.stderr)


def _tag_requests(module: Any) -> None:
    """Names the current span on each request to the gateway, which does not pass that header on."""
    gateway = os.environ.get("CONCLAVE_GATEWAY")

    def tagging(send: Any) -> Any:
        def send_tagged(transport: Any, request: Any) -> Any:
            request.headers.pop("x-conclave-span", None)
            trace = sys.modules.get("opentelemetry.trace")
            if trace and f"{request.url.scheme}://{request.url.host}:{request.url.port}" == gateway:
                span = trace.get_current_span().get_span_context()
                if span.is_valid:
                    request.headers["x-conclave-span"] = f"00-{span.trace_id:032x}-{span.span_id:016x}-01"
            return send(transport, request)

        return send_tagged

    blocking, awaited = module.HTTPTransport, module.AsyncHTTPTransport
    blocking.handle_request = tagging(blocking.handle_request)
    awaited.handle_async_request = tagging(awaited.handle_async_request)


class _AfterImport:
    """Lets the other finders find a module that is waited for, and acts once that module has run."""

    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in _waiting:
            return None
        others = sys.meta_path[sys.meta_path.index(_AfterImport) + 1 :]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        loader: Any = spec and spec.loader
        if loader:
            execute = loader.exec_module

            def execute_and_act(module: Any) -> None:
                execute(module)
                if module.__name__ == name and name in _waiting:
                    _waiting.pop(name)(module)

            loader.exec_module = execute_and_act
        return spec
