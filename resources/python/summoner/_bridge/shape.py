"""A client as the runtime's `StrandShape`. A gene is named in calls by its position in this list."""

from __future__ import annotations

import dataclasses
import os
from typing import Any

from .._genes import Gene, function_of, name_of
from ..protocol import Flow
from ..protocol.triggers import loaded_triggers

_KINDS = {"receive": "receiver", "send": "sender", "upload_states": "upload", "download_states": "download"}


def describe_client(name: str, flow: Flow, genes: list[Gene]) -> dict[str, Any]:
    return {
        "name": name,
        "flow": flow.in_use,
        "styles": [dataclasses.asdict(style) for style in flow.arrows],
        "triggers": loaded_triggers or None,
        "genes": [{key: value for key, value in _describe(g).items() if value is not None} for g in genes],
    }


def _describe(gene: Gene) -> dict[str, Any]:
    shape: dict[str, Any] = {"kind": _KINDS.get(gene.kind, gene.kind), "name": gene.name}
    code = getattr(function_of(gene.handler), "__code__", None)
    if code and os.path.exists(code.co_filename):
        shape["source"] = {"file": code.co_filename, "line": code.co_firstlineno}
    if gene.kind == "receive":
        shape.update(route=gene.route, priority=gene.priority)
    elif gene.direction:
        shape.update(direction=gene.direction.name.lower(), priority=gene.priority)
    elif gene.kind == "answer":
        shape.update(schema=gene.answering.schema is not None or None, concurrency=gene.answering.concurrency)
    elif gene.kind == "send":
        sending = gene.sending
        shape.update(
            route=gene.route,
            multi=sending.multi or None,
            onActions=None if sending.on_actions is None else list(map(str.lower, sending.action_names)),
            onTriggers=None if sending.on_triggers is None else sending.trigger_names,
            useData=sending.use_data or None,
            dataMode=sending.data_mode,
            every=sending.every,
            runWhile=name_of(sending.run_while) if callable(sending.run_while) else sending.run_while,
            whenData=sending.when_data and name_of(sending.when_data),
        )
    return shape
