"""`client.dna()`: Summoner's array of handlers, and a last entry of ours that Summoner ignores."""

from __future__ import annotations

import builtins
import dataclasses
import itertools
import math
from collections.abc import Collection
from typing import Any

from .._genes import Gene, Genome, Guard, function_of, name_of
from ..protocol import Flow
from ..protocol.triggers import loaded_triggers
from .context import Context, namespace_of
from .syntax import lambda_as_def, source_of

Entry = dict[str, Any]

# Of the `__conclave__` entry.
FORMAT_VERSION = 1

_ORDER = ("upload_states", "download_states", "receive", "send", "hook", "answer")


def export_dna(client: object, name: str, flow: Flow, genome: Genome, include_context: bool) -> list[Entry]:
    """`client` is only looked for among the handlers' globals, to learn the name that they call it by."""
    strand_of = _name_strands(genome.all, name)
    contexts = {strand: Context(client) for strand in strand_of.values() or [name]}
    entries = []
    for gene in sorted(genome.all, key=lambda gene: _ORDER.index(gene.kind)):
        entry = _entry(gene, flow)
        entries.append(entry)
        if len(contexts) > 1:
            entry["strand"] = strand_of[gene]
        if gene not in genome.active:
            entry["overridden"] = True
        if include_context:
            context = contexts[strand_of[gene]]
            context.add(gene.handler, entry["source"])
            if entry.get("schema"):
                context.add(gene.handler, f"def _(): return {entry['schema']}")
            for option in ("run_while", "when_data"):
                if entry.get(f"{option}_source"):
                    context.add(getattr(gene.sending, option), entry[f"{option}_source"])
    if not include_context:
        return entries
    written = {strand: context.to_json() for strand, context in contexts.items()}
    return [_header(list(written.values())), *entries, _trailer(name, flow, written)]


def route_key(route: str, flow: Flow) -> str:
    """Two receivers with one key replace each other."""
    try:
        return str(flow.parse_route(route)) if flow.in_use else route
    except ValueError:
        return route


def _name_strands(genes: list[Gene], client_name: str) -> dict[Gene, str]:
    """Each module's handlers are a strand, so that merged agents can use one name for different things."""
    names: dict[int, str] = {}
    in_order = sorted(genes, key=lambda gene: gene.origin.position if gene.origin else math.inf)
    for gene in in_order:
        module = id(namespace_of(gene.handler))
        if module not in names:
            names[module] = _unique(gene.origin.name if gene.origin else client_name, names.values())
    return {gene: names[id(namespace_of(gene.handler))] for gene in in_order}


def _unique(name: str, taken: Collection[str]) -> str:
    numbered = (f"{name}_{number}" for number in itertools.count(2))
    return next(free for free in itertools.chain([name], numbered) if free not in taken)


def _header(contexts: list[Entry]) -> Entry:
    """Summoner reads only one set of globals. There, the first strand to use a name keeps it."""
    header: Entry = {"type": "__context__", "var_name": contexts[0]["var_name"]}
    for key in ("imports", "missing"):
        header[key] = sorted({item for context in contexts for item in context[key]})
    for key in ("globals", "recipes"):
        header[key] = {name: value for context in reversed(contexts) for name, value in context[key].items()}
    return header


def _trailer(client_name: str, flow: Flow, contexts: dict[str, Entry]) -> Entry:
    shared = {
        "language": "python",
        "flow": flow.in_use,
        "styles": [dataclasses.asdict(style) for style in flow.arrows],
        "triggers": loaded_triggers or None,
    }
    return {
        "type": "__conclave__",
        "version": FORMAT_VERSION,
        "name": client_name,
        "strands": [{"name": name, **shared, "context": context} for name, context in contexts.items()],
        "fuses": [list(contexts)] if len(contexts) > 1 else [],
    }


def _entry(gene: Gene, flow: Flow) -> Entry:
    source = source_of(gene.handler)
    if source is None:
        raise ValueError(f"The source of {gene.name} cannot be read. Define it in a file to export it.")
    entry: Entry = {"type": gene.kind}
    if gene.kind in ("receive", "send"):
        entry.update(route=gene.route, route_key="".join(route_key(gene.route, flow).split()))
    if gene.direction:
        entry["direction"] = gene.direction.name
    if gene.kind in ("receive", "hook"):
        entry["priority"] = list(gene.priority)
    if gene.kind == "send":
        sending = gene.sending
        entry.update(
            multi=sending.multi,
            use_data=sending.use_data,
            data_mode=sending.data_mode or ("live" if sending.use_data else None),
            every=sending.every,
            **_guard(gene, "run_while", sending.run_while),
            **_guard(gene, "when_data", sending.when_data),
            on_triggers=sending.trigger_names,
            on_actions=sending.action_names,
        )
    if gene.kind == "answer":
        entry.update(schema=_schema_name(gene), concurrency=gene.answering.concurrency)
    function = function_of(gene.handler)
    return {**entry, "source": source, "module": function.__module__, "fn_name": name_of(function)}


def _schema_name(gene: Gene) -> str | None:
    """The expression by which the handler's module knows its schema."""
    schema = gene.answering.schema
    if schema is None:
        return None
    names = {**vars(builtins), **namespace_of(gene.handler)}
    name = next((name for name, value in names.items() if value is schema), None)
    if name is None:
        raise ValueError(f"The schema of {gene.name} has no name in its module. Give it one to export it.")
    return name


def _guard(gene: Gene, option: str, guard: bool | Guard | None) -> Entry:
    kind, value, name, source = "none", None, None, None
    if isinstance(guard, bool):
        kind, value = "bool", guard
    elif guard is not None:
        kind, name = "callable", name_of(guard)
        if name == "<lambda>":
            # As a named function it also loads in Summoner, which cannot replay a lambda.
            name = f"{gene.name}_{option}"
            source = lambda_as_def(function_of(guard).__code__, name)
        else:
            source = source_of(guard)
        name = f"{getattr(guard, '__module__', '__main__')}:{name}"
    fields = {"kind": kind, "value": value, "name": name, "source": source}
    return {f"{option}_{key}": item for key, item in fields.items()}
