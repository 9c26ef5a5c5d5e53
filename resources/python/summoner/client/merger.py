"""Clients made from the handlers of other clients, or from DNA. DNA is code: use only what you trust."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from .._dna.export import route_key
from .._dna.sandbox import ReplayOptions
from .._genes import Gene, Kind, Origin
from .._missing import leaves_out, module_getattr
from . import _sources as sources
from .client import SummonerClient

__all__ = ["ClientMerger", "ClientTranslation"]

__getattr__ = module_getattr(__name__)


class _Replay(SummonerClient):
    """Fuses sources into one flow with one state. Nothing is registered until it is initiated."""

    def __init__(self, opened: list[sources.Source], name: str | None, options: ReplayOptions) -> None:
        super().__init__(name)
        #: One sentence for each handler that a later source's has replaced. Each is also logged.
        self.overrides: list[str] = []
        self._sources = opened
        self._initiated: set[Kind] = set()
        for source in opened:
            source.bind(self, options)

    def initiate_all(self) -> None:
        self.initiate_upload_states()
        self.initiate_download_states()
        self.initiate_hooks()
        self.initiate_receivers()
        self.initiate_senders()
        self.initiate_answers()

    def initiate_upload_states(self) -> None:
        self._initiate("upload_states")

    def initiate_download_states(self) -> None:
        self._initiate("download_states")

    def initiate_hooks(self) -> None:
        self._initiate("hook")

    def initiate_receivers(self) -> None:
        self._initiate("receive")

    def initiate_senders(self) -> None:
        self._initiate("send")

    def initiate_answers(self) -> None:
        self._initiate("answer")

    def _initiate(self, kind: Kind) -> None:
        """Adds all the genes of a kind, or none. Doing it again adds nothing."""
        if kind in self._initiated:
            return
        genes = [
            (dataclasses.replace(gene, origin=Origin(position, source.name)), active)
            for position, source in enumerate(self._sources)
            for gene, active in source.genes(kind)
        ]
        for gene, _ in genes:
            self._require_flow(gene.sending, f"The sender {_title(gene)}")
        arrows = self._flow.arrows
        arrows += dict.fromkeys(s for source in self._sources for s in source.styles if s not in arrows)
        self._initiated.add(kind)
        for gene, active in genes:
            if active:
                self._fuse(gene)
            else:
                self._genome.all.append(gene)

    def _fuse(self, gene: Gene) -> None:
        """The last source wins a clash. Within one source, genes get on as they did before."""
        slot = self._slot(gene)
        rivals = [other for other in self._genome.active if slot and other.origin != gene.origin]
        losers = [other for other in rivals if other.kind == gene.kind and self._slot(other) == slot]
        for loser in losers:
            self.overrides.append(f"{_title(gene)} overrides {_title(loser)} as {slot}.")
            self.logger.warning(self.overrides[-1])
        self._genome.add(gene, overriding=losers)

    def _slot(self, gene: Gene) -> str | None:
        """What only one source can hold."""
        if gene.kind == "receive":
            return f"the receiver on {route_key(gene.route, self._flow)!r}"
        if gene.direction:
            return f"the {gene.direction.name.lower()} hook of priority {gene.priority}"
        return None if gene.kind in ("send", "answer") else f"the {gene.kind} handler"


@leaves_out("sources")
class ClientMerger(_Replay):
    """One client from several.

    A source is a client, a DNA list, a DNA file's path, or a dict that holds one of those under `client`,
    `dna_list` or `dna_path`, with the `var_name` by which its handlers call their client.
    """

    def __init__(
        self,
        named_clients: Sequence[Any],
        name: str | None = None,
        rebind_globals: Mapping[str, Any] | None = None,
        allow_context_imports: bool = True,
        verbose_context_imports: bool = False,
        close_subclients: bool = True,
    ) -> None:
        if not isinstance(named_clients, (list, tuple)):
            raise TypeError("ClientMerger takes a list of sources, as in ClientMerger([a, b]).")
        opened = [
            source
            for number, given in enumerate(named_clients, 1)
            for source in sources.open_source(given, f"source_{number}")
        ]
        options = ReplayOptions(rebind_globals or {}, allow_context_imports, verbose_context_imports)
        super().__init__(opened, name, options)
        for source in opened:
            if close_subclients and isinstance(source, sources.LiveSource):
                source.close()


class ClientTranslation(_Replay):
    """A client rebuilt from one DNA list. The modules that the DNA came from are never imported."""

    def __init__(
        self,
        dna_list: list[dict[str, Any]],
        name: str | None = None,
        var_name: str | None = None,
        rebind_globals: Mapping[str, Any] | None = None,
        allow_context_imports: bool = True,
        verbose_context_imports: bool = False,
    ) -> None:
        if not isinstance(dna_list, list):
            raise TypeError("ClientTranslation takes a DNA list, such as json.loads(client.dna()).")
        opened = sources.open_source({"dna_list": dna_list, "var_name": var_name}, name or "DNA")
        options = ReplayOptions(rebind_globals or {}, allow_context_imports, verbose_context_imports)
        super().__init__(opened, name, options)


def _title(gene: Gene) -> str:
    return f"{gene.origin.name}.{gene.name}" if gene.origin else gene.name
