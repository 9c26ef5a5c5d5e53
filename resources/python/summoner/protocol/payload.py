"""The typed envelope. Python encodes and decodes its own payloads, so `10.0` and big integers survive."""

from __future__ import annotations

import json
from typing import Any

from .._missing import module_getattr
from .._version import __version__
from ..utils import fully_recover_json, remove_last_newline

__all__ = ["recover_with_types", "wrap_with_types"]

__getattr__ = module_getattr(
    __name__, "RelayedMessage", "cast_v0_0_1", "parse_v0_0_1", "register_envelope_version"
)

MAX_DEPTH = 200

_LEAF_NAMES: dict[type, str] = {str: "str", bool: "bool", int: "int", float: "float", type(None): "null"}
_ENVELOPE_KEYS = frozenset(("_version", "_payload", "_type"))
_encode = json.JSONEncoder(check_circular=False).encode


def wrap_with_types(payload: Any, version: str = __version__) -> str:
    """The line that carries a payload, with its LF. A value that JSON lacks is sent as its text."""
    plain, types = _describe(payload, 1)
    return _encode({"_version": version, "_payload": plain, "_type": types}) + "\n"


def recover_with_types(text: str) -> Any:
    """What a relayed line delivers to the receive hooks. Raises ValueError when it is nested too deeply."""
    try:
        message = _decode(text)
    except RecursionError:
        raise _too_deep() from None
    if text.count("[") + text.count("{") > MAX_DEPTH and _deeper_than(message, MAX_DEPTH + 1):
        raise _too_deep()
    return message


def payload_of(envelope: str) -> Any:
    """The inverse of `wrap_with_types`."""
    fields = json.loads(envelope)
    return _cast(fields["_payload"], fields["_type"])


def _too_deep() -> ValueError:
    return ValueError(f"The payload is nested more than {MAX_DEPTH} levels deep, or contains itself.")


def _deeper_than(value: Any, levels: int) -> bool:
    if not isinstance(value, (dict, list)):
        return False
    items = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(_deeper_than(item, levels - 1) for item in items)


def _describe(value: Any, depth: int) -> tuple[Any, Any]:
    name = _LEAF_NAMES.get(type(value))
    if name:
        return value, name
    if depth > MAX_DEPTH:
        raise _too_deep()
    if isinstance(value, dict):
        plain, types = {}, {}
        for key, item in value.items():
            plain[key], types[key] = _describe(item, depth + 1)
        return plain, types
    if isinstance(value, list):
        pairs = [_describe(item, depth + 1) for item in value]
        return [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    for leaf, name in _LEAF_NAMES.items():
        if isinstance(value, leaf):
            return value, name
    return str(value), "str"


def _unquote(value: Any) -> Any:
    """Parses a string for as long as it is JSON, and leaves the strings inside the result alone."""
    while isinstance(value, str):
        try:
            value = json.loads(value)
        except ValueError:
            break
    return value


def _decode(text: str) -> Any:
    message = _unquote(text)
    if isinstance(message, str):
        return remove_last_newline(message)
    if isinstance(message, dict) and "remote_addr" in message:
        envelope = _unquote(message.get("content"))
        if isinstance(envelope, dict) and envelope.keys() >= _ENVELOPE_KEYS:
            content = _cast(envelope["_payload"], envelope["_type"])
            return {"remote_addr": message["remote_addr"], "content": content}
    return fully_recover_json(message)


def _cast(value: Any, described: Any) -> Any:
    """Trusts `_type` where it fits the value; only what it does not describe is parsed again."""
    if described is not None and _LEAF_NAMES.get(type(value)) == described:
        return value
    value = _unquote(value)
    if isinstance(value, dict) and isinstance(described, dict):
        cast = {key: _cast(value[key], kind) for key, kind in described.items() if key in value}
        if len(cast) < len(value):
            cast.update({key: fully_recover_json(item) for key, item in value.items() if key not in cast})
        return cast
    if isinstance(value, list) and isinstance(described, list):
        return [*map(_cast, value, described), *fully_recover_json(value[len(described) :])]
    value = fully_recover_json(value)
    for leaf in (str, bool, int, float):
        if described == leaf.__name__:
            try:
                return leaf(value)
            except (TypeError, ValueError, OverflowError):
                break
    return value
