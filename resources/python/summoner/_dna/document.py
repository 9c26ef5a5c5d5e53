"""Reads a DNA array into strands, and refuses one that is malformed, before any of its code runs."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, get_args

from .._genes import Kind
from .export import FORMAT_VERSION, Entry

_CONTEXT_FIELDS = {"var_name": str, "imports": list, "globals": dict, "recipes": dict, "definitions": dict}
_JSON_NAMES = {str: "text", list: "a list", dict: "an object", int: "a whole number"}


@dataclass
class Strand:
    name: str
    context: Entry
    styles: list[Entry]
    triggers: Entry
    # Each handler's entry, after the words that name it in an error.
    entries: list[tuple[str, Entry]] = field(default_factory=list)


def read_strands(dna: object, label: str) -> list[Strand]:
    if not isinstance(dna, list):
        raise TypeError(f"{label} is not DNA: that is a list of entries, such as json.loads(client.dna()).")
    for at, entry in enumerate(dna, 1):
        if not isinstance(entry, dict):
            raise ValueError(f"{label}, entry {at}: an entry is an object, not {type(entry).__name__}.")
    header: Entry = next((entry for entry in dna if entry.get("type") == "__context__"), {})
    trailer: Entry = next((entry for entry in dna if entry.get("type") == "__conclave__"), {})
    _check_version(header, f"{label}, __context__")
    _check_version(trailer, f"{label}, __conclave__")
    for described in optional(trailer, "strands", list, f"{label}, __conclave__"):
        if isinstance(described, dict) and described.get("language") == "typescript":
            raise ValueError(f"{label} has a TypeScript strand. Merge it with `conclave dna merge` instead.")
    scopes = optional(header, "scopes", list, f"{label}, __context__")
    strands = [_strand(scope, label) for scope in scopes or [header]]

    for at, entry in enumerate(dna, 1):
        if entry.get("type") not in get_args(Kind):
            continue
        where = f"{label}, entry {at}"
        required(entry, "source", str, where)
        required(entry, "fn_name", str, where)
        if entry["type"] in ("receive", "send"):
            required(entry, "route", str, where)
        # With no context there is no list of scopes, but their globals must still be kept apart.
        scope = optional(entry, "scope", int, where)
        while not header and len(strands) <= min(scope, len(dna)):
            strands.append(_strand({}, f"{label}_{len(strands) + 1}"))
        if not 0 <= scope < len(strands):
            raise ValueError(f'{where}: "scope" is {scope}, which __context__ does not list.')
        strands[scope].entries.append((f"{where} ({entry['fn_name']})", entry))
    return strands


def required(entry: Entry, key: str, kind: type, where: str) -> Any:
    if not isinstance(entry.get(key), kind):
        fault = "is missing" if entry.get(key) is None else f"must be {_JSON_NAMES[kind]}"
        raise ValueError(f'{where}: the field "{key}" {fault}. Export the DNA again.')
    return entry[key]


def optional(entry: Entry, key: str, kind: type, where: str) -> Any:
    return kind() if entry.get(key) is None else required(entry, key, kind, where)


def _check_version(entry: Entry, where: str) -> None:
    if optional(entry, "version", int, where) > FORMAT_VERSION:
        raise ValueError(f'{where}: "version" is {entry["version"]}, so a newer Conclave wrote it. Update.')


def _strand(scope: object, label: str) -> Strand:
    where = f"{label}, __context__"
    if not isinstance(scope, dict):
        raise ValueError(f'{where}: "scopes" must be a list of objects. Export the DNA again.')
    flow = optional(scope, "flow", dict, where)
    return Strand(
        name=optional(scope, "name", str, where) or label,
        context={key: optional(scope, key, kind, where) for key, kind in _CONTEXT_FIELDS.items()},
        styles=optional(flow, "styles", list, where),
        triggers=optional(flow, "triggers", dict, where),
    )
