"""Tags the requests that a handler makes to the model gateway with the trace of the message that it handles.

The gateway then links the turn to that message. Nothing is patched until the first traced message, and an
HTTP library only once the agent has imported it. Each patch sits where a single request goes out, below
redirects, so the tag reaches no other host.
"""

from __future__ import annotations

import functools
import os
import sys
import threading
from contextvars import ContextVar
from importlib.machinery import ModuleSpec
from typing import Any, Callable
from urllib.parse import urlsplit

HEADER = "x-conclave-trace"

_trace: ContextVar[str | None] = ContextVar("trace", default=None)
_gateway = urlsplit(os.environ.get("CONCLAVE_GATEWAY", ""))
_installing = threading.Lock()


def enter(trace: str | None) -> None:
    """Makes `trace` that of the running task, and of the tasks and threads that it starts."""
    if not _gateway.port:
        return
    _trace.set(trace)
    if trace is None:
        return
    with _installing:
        if _PatchOnImport not in sys.meta_path:
            sys.meta_path.insert(0, _PatchOnImport)
            for name, patch in _PATCHES.items():
                if name in sys.modules:
                    patch(sys.modules[name])


def _trace_for(scheme: str, host: str | None, port: int | None) -> str | None:
    is_gateway = (scheme, host, port) == (_gateway.scheme, _gateway.hostname, _gateway.port)
    return _trace.get() if is_gateway else None


def _tag(request: Any) -> None:
    """Takes a request of httpx or aiohttp. After a redirect it may have the header already."""
    request.headers.pop(HEADER, None)
    if trace := _trace_for(request.url.scheme, request.url.host, request.url.port):
        request.headers[HEADER] = trace


def _with_current_trace(function: Callable[..., Any]) -> Callable[..., Any]:
    trace = _trace.get()

    def run(*args: Any, **kwargs: Any) -> Any:
        token = _trace.set(trace)
        try:
            return function(*args, **kwargs)
        finally:
            _trace.reset(token)

    return run


def _wraps_method(cls: type, name: str) -> Callable[[Callable[..., Any]], None]:
    """Replaces a method with the decorated function, which is given the original as its first argument."""

    def replace(wrapper: Callable[..., Any]) -> None:
        original = getattr(cls, name)

        @functools.wraps(original)
        def method(*args: Any, **kwargs: Any) -> Any:
            return wrapper(original, *args, **kwargs)

        setattr(cls, name, method)

    return replace


def _patch_threading(module: Any) -> None:
    @_wraps_method(module.Thread, "start")
    def start(original: Any, thread: Any) -> None:
        if _trace.get():
            thread.run = _with_current_trace(thread.run)
        original(thread)


def _patch_thread_pool(module: Any) -> None:
    # A pool's thread serves many messages, so each piece of work brings its own trace, or the lack of one.
    @_wraps_method(module.ThreadPoolExecutor, "submit")
    def submit(original: Any, pool: Any, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        return original(pool, _with_current_trace(function), *args, **kwargs)


def _patch_http_client(module: Any) -> None:
    """This is under requests, urllib3 and urllib."""

    @_wraps_method(module.HTTPConnection, "endheaders")
    def endheaders(original: Any, connection: Any, *args: Any, **kwargs: Any) -> None:
        scheme = "https" if connection.default_port == module.HTTPS_PORT else "http"
        if trace := _trace_for(scheme, connection.host, connection.port):
            connection.putheader(HEADER, trace)
        original(connection, *args, **kwargs)


def _patch_httpx(module: Any) -> None:
    """This is under the packages of OpenAI, Anthropic and Google."""

    def handle(original: Any, transport: Any, request: Any) -> Any:
        _tag(request)
        return original(transport, request)

    _wraps_method(module.HTTPTransport, "handle_request")(handle)
    _wraps_method(module.AsyncHTTPTransport, "handle_async_request")(handle)


def _patch_aiohttp(module: Any) -> None:
    @_wraps_method(module.ClientRequest, "__init__")
    def initialize(original: Any, request: Any, /, *args: Any, **kwargs: Any) -> None:
        original(request, *args, **kwargs)
        _tag(request)


_PATCHES: dict[str, Callable[[Any], None]] = {
    "threading": _patch_threading,
    "concurrent.futures.thread": _patch_thread_pool,
    "http.client": _patch_http_client,
    "httpx._transports.default": _patch_httpx,
    "httpx2._transports.default": _patch_httpx,
    "aiohttp.client_reqrep": _patch_aiohttp,
}


class _PatchOnImport:
    """First on `sys.meta_path`. It lets the other finders find a module, and patches it once it has run."""

    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in _PATCHES:
            return None
        others = sys.meta_path[sys.meta_path.index(_PatchOnImport) + 1 :]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        loader: Any = spec and spec.loader
        if loader:
            execute = loader.exec_module

            def execute_and_patch(module: Any) -> None:
                execute(module)
                # The loader of a zip file serves all the modules in it.
                if module.__name__ == name:
                    _PATCHES[name](module)

            loader.exec_module = execute_and_patch
        return spec
