"""The two things that a merger takes genes from: a live client, and a strand of DNA."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from typing import Any, Union

from .._bridge.session import cancel_tasks
from .._dna.context import namespace_of
from .._dna.document import Strand, optional, read_strands
from .._dna.export import Entry
from .._dna.sandbox import ReplayOptions, Sandbox
from .._files import MIB, locate, read_json
from .._genes import ACTIONS, Answering, Gene, Kind, Sending, checked_priority
from ..protocol import Direction, Signal
from ..protocol.process import ArrowStyle
from ..protocol.triggers import load_triggers
from .client import SummonerClient

MAX_DNA_BYTES = 20 * MIB


class LiveSource:
    """Its handlers keep their module, where the client's name now stands for the merger."""

    def __init__(self, client: SummonerClient, var_name: str | None) -> None:
        self.name = client.name
        self.styles = client.flow().arrows
        self._client = client
        self._var_name = var_name

    def bind(self, merger: SummonerClient, options: ReplayOptions) -> None:
        for gene in self._client._genome.all:
            module = namespace_of(gene.handler)
            names = [self._var_name] if self._var_name else [k for k in module if module[k] is self._client]
            module.update(dict.fromkeys(names, merger), **options.rebind_globals)
        # A handler may also hold its client as `self`, or in a closure.
        self._client._bridge.forward_to(merger._bridge)

    def genes(self, kind: Kind) -> Iterator[tuple[Gene, bool]]:
        """Each with whether it still runs in its source."""
        genome = self._client._genome
        return ((gene, gene in genome.active) for gene in genome.all if gene.kind == kind)

    def close(self) -> None:
        loop = self._client.loop
        if not loop.is_running() and not loop.is_closed():
            cancel_tasks(loop)
            loop.close()


class DnaSource:
    def __init__(self, strand: Strand, var_name: str | None) -> None:
        self.name = strand.name
        self._strand = strand
        self._var_name = var_name or strand.context["var_name"] or "agent"
        try:
            self.styles = [ArrowStyle(**{**s, "brackets": tuple(s["brackets"])}) for s in strand.styles]
        except (KeyError, TypeError) as error:
            raise ValueError(f'{self.name}: "styles" is malformed. Export the DNA again.') from error

    def bind(self, merger: SummonerClient, options: ReplayOptions) -> None:
        self._logger = merger.logger
        self._sandbox = Sandbox(self.name, {self._var_name: merger, **options.rebind_globals}, merger.logger)
        self._sandbox.apply(self._strand.context, options)

    def genes(self, kind: Kind) -> Iterator[tuple[Gene, bool]]:
        for where, entry in self._strand.entries:
            if entry["type"] != kind:
                continue
            try:
                gene = self._gene(kind, entry)
            except SyntaxError as error:
                raise ValueError(
                    f"{where}: line {error.lineno} of its source has a syntax error: {error.msg}."
                ) from None
            except (NameError, TypeError, ValueError) as error:
                raise ValueError(f"{where}: {error}") from error
            yield gene, not entry.get("overridden")

    def _gene(self, kind: Kind, entry: Entry) -> Gene:
        if "Trigger" in entry["source"]:
            with contextlib.suppress(FileNotFoundError):
                self._triggers()
        handler = self._sandbox.define(entry["fn_name"], entry["source"])
        direction = None
        if kind == "hook":
            direction = Direction.__members__.get(str(entry.get("direction")))
            if direction is None:
                raise ValueError('the field "direction" must be SEND or RECEIVE.')
        priority = checked_priority(entry.get("priority", ()))
        sending = self._sending(entry) if kind == "send" else Sending()
        if unbound := ", ".join(sorted(self._sandbox.unbound(entry["source"]))):
            advice = "Nothing defines that, so it will fail there. Supply it in rebind_globals."
            self._logger.warning("%s.%s uses %s. %s", self.name, entry["fn_name"], unbound, advice)
        schema = eval(entry["schema"], self._sandbox.names) if entry.get("schema") else None
        answering = Answering(schema, entry.get("concurrency"))
        return Gene(
            kind, handler, entry.get("route", "").strip(), priority, direction, sending, None, answering
        )

    def _sending(self, entry: Entry) -> Sending:
        actions = [str(name).capitalize() for name in optional(entry, "on_actions", list, "sender")]
        if unknown := set(actions) - set(ACTIONS):
            raise ValueError(f'"on_actions" names {min(unknown)}. The actions are Move, Stay and Test.')
        triggers = {self._signal(name) for name in optional(entry, "on_triggers", list, "sender")}
        # In DNA, an empty filter stands for none.
        return Sending(
            multi=entry.get("multi", False),
            on_triggers=triggers or None,
            on_actions={ACTIONS[name] for name in actions} or None,
            use_data=entry.get("use_data", False),
            data_mode=entry.get("data_mode"),
            every=entry.get("every"),
            run_while=self._sandbox.guard(entry, "run_while"),
            when_data=self._sandbox.guard(entry, "when_data"),
        )

    def _signal(self, name: str) -> Signal:
        try:
            signal: Signal = getattr(self._triggers(), name)
        except (AttributeError, FileNotFoundError) as error:
            raise ValueError(
                f'"on_triggers" names {name}. {error} Or put Trigger in rebind_globals.'
            ) from None
        return signal

    def _triggers(self) -> Any:
        """The strand's `Trigger`: the one supplied, else the tree in its DNA, else the TRIGGERS file."""
        names = self._sandbox.names
        if "Trigger" not in names:
            names["Trigger"] = load_triggers(json_dict=self._strand.triggers or None)
        return names["Trigger"]


Source = Union[LiveSource, DnaSource]


def open_source(given: object, label: str) -> list[Source]:
    """DNA of several strands gives a source for each."""
    var_name = None
    if isinstance(given, dict):
        keys = [key for key in ("client", "dna_list", "dna_path") if key in given]
        if len(keys) != 1:
            raise ValueError(f'{label} needs exactly one of "client", "dna_list" and "dna_path".')
        given, var_name = given[keys[0]], given.get("var_name")
    if not isinstance(var_name, (str, type(None))):
        raise TypeError(f'{label}: "var_name" is the name of a variable, not {var_name!r}.')
    if isinstance(given, SummonerClient):
        return [LiveSource(given, var_name)]
    if isinstance(given, (str, os.PathLike)):
        path = locate(given)
        given, label = read_json(path, MAX_DNA_BYTES), path.name
    elif not isinstance(given, list):
        raise TypeError(f"{label} is a client, a DNA list or a DNA file's path, not {type(given).__name__}.")
    return [DnaSource(strand, var_name) for strand in read_strands(given, label)]
