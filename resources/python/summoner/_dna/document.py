"""Reads a DNA array into strands, and refuses one that is malformed, before any of its code runs."""

from __future__ import annotations

import warnings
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
    styles: list[Entry] = field(default_factory=list)
    triggers: Entry | None = None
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
    context = _checked_context(header, f"{label}, __context__")
    strands = _listed(trailer, context, f"{label}, __conclave__") if trailer else []

    for at, entry in enumerate(dna, 1):
        where = f"{label}, entry {at}"
        if entry.get("type") not in get_args(Kind):
            if "source" in entry:
                warnings.warn(f'{where} is left out: its "type" is {entry.get("type")!r}.', stacklevel=1)
            continue
        required(entry, "source", str, where)
        required(entry, "fn_name", str, where)
        if entry["type"] in ("receive", "send"):
            required(entry, "route", str, where)
        name = optional(entry, "strand", str, where) or (strands[0].name if strands else label)
        if name not in [strand.name for strand in strands]:
            if trailer:
                raise ValueError(f'{where}: "strand" is {name!r}, which __conclave__ does not list.')
            strands.append(Strand(name, context))
        strand = next(strand for strand in strands if strand.name == name)
        strand.entries.append((f"{where} ({entry['fn_name']})", entry))
    return strands


def required(entry: Entry, key: str, kind: type, where: str) -> Any:
    if not isinstance(entry.get(key), kind):
        fault = "is missing" if entry.get(key) is None else f"must be {_JSON_NAMES[kind]}"
        raise ValueError(f'{where}: the field "{key}" {fault}. Export the DNA again.')
    return entry[key]


def optional(entry: Entry, key: str, kind: type, where: str) -> Any:
    return kind() if entry.get(key) is None else required(entry, key, kind, where)


def _checked_context(context: Entry, where: str) -> Entry:
    return {key: optional(context, key, kind, where) for key, kind in _CONTEXT_FIELDS.items()}


def _listed(trailer: Entry, shared: Entry, where: str) -> list[Strand]:
    version = required(trailer, "version", int, where)
    if version > FORMAT_VERSION:
        raise ValueError(f'{where}: "version" is {version}, so a newer Conclave wrote it. Update Conclave.')
    strands = []
    for strand in required(trailer, "strands", list, where):
        if not isinstance(strand, dict):
            raise ValueError(f'{where}: "strands" must be a list of objects. Export the DNA again.')
        name = required(strand, "name", str, where)
        if strand.get("language") != "python":
            raise ValueError(f"{where}: the strand {name} is not Python. Merge it with `conclave dna merge`.")
        context = optional(strand, "context", dict, where)
        strands.append(
            Strand(
                name,
                _checked_context(context, where) if context else shared,
                optional(strand, "styles", list, where),
                optional(strand, "triggers", dict, where),
            )
        )
    return strands
