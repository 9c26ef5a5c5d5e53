"""`client.dna()`: Summoner's array of handlers, with a few more keys that Summoner ignores."""

from __future__ import annotations

import dataclasses
import math
from typing import TYPE_CHECKING, Any

from .._genes import Gene, Guard, name_of
from ..protocol import Flow
from ..protocol.triggers import loaded_triggers
from .context import Context, namespace_of
from .syntax import function_of, lambda_as_def, source_of

if TYPE_CHECKING:
    from ..client import SummonerClient

Entry = dict[str, Any]

# Of the keys that we add to `__context__`, and of the `__conclave__` entry that the app adds.
FORMAT_VERSION = 1

_ORDER = ("upload_states", "download_states", "receive", "send", "hook")


def export_dna(client: SummonerClient, include_context: bool) -> list[Entry]:
    genome = client._genome
    # Each module's handlers are a scope, so that merged agents can use one name for different things.
    scopes: dict[int, Context] = {}
    for gene in sorted(genome.all, key=lambda gene: gene.origin.position if gene.origin else math.inf):
        name = gene.origin.name if gene.origin else client.name
        scopes.setdefault(id(namespace_of(gene.handler)), Context(name, client))

    entries = []
    for gene in sorted(genome.all, key=lambda gene: _ORDER.index(gene.kind)):
        scope = id(namespace_of(gene.handler))
        entry = _entry(gene, client.flow())
        entries.append(entry)
        if len(scopes) > 1:
            entry["scope"] = list(scopes).index(scope)
        if gene not in genome.active:
            entry["overridden"] = True
        if include_context:
            scopes[scope].add(gene.handler, entry["source"])
            for option in ("run_while", "when_data"):
                if entry.get(f"{option}_source"):
                    scopes[scope].add(getattr(gene.sending, option), entry[f"{option}_source"])
    if not include_context:
        return entries
    return [_header([*scopes.values()] or [Context(client.name, client)], client.flow()), *entries]


def route_key(route: str, flow: Flow) -> str:
    """Two receivers with one key replace each other."""
    try:
        return str(flow.parse_route(route)) if flow.in_use else route
    except ValueError:
        return route


def _header(contexts: list[Context], flow: Flow) -> Entry:
    styles = [dataclasses.asdict(style) for style in flow.arrows]
    settings = {"active": flow.in_use, "styles": styles, "triggers": loaded_triggers or None}
    scopes = [{**context.to_json(), "flow": settings} for context in contexts]
    header: Entry = {"type": "__context__", "version": FORMAT_VERSION, **scopes[0]}
    if len(scopes) > 1:
        # Summoner reads only one set of globals. There, the first scope to use a name keeps it.
        for key in ("imports", "missing"):
            header[key] = sorted({item for scope in scopes for item in scope[key]})
        for key in ("globals", "recipes"):
            header[key] = {name: value for scope in reversed(scopes) for name, value in scope[key].items()}
        header["scopes"] = scopes
    return header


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
    function = function_of(gene.handler)
    return {**entry, "source": source, "module": function.__module__, "fn_name": name_of(function)}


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
