"""`SummonerAgent`: a client with keyed receivers."""

from __future__ import annotations

import inspect
import json
from typing import Any, Callable, TypeVar

from .._genes import Gene, Handler, name_of
from .._missing import leaves_out
from ..client import SummonerClient
from ._keyed import KeyedReceiver, Selector

__all__ = ["SummonerAgent"]

H = TypeVar("H", bound=Handler)


@leaves_out("attach_identity detach_identity require_identity has_identity identity_versions")
class SummonerAgent(SummonerClient):
    release_name = "aurora"
    release_version = "1.0.0"

    def __init__(self, name: str | None = None) -> None:
        super().__init__(name)
        self._keyed: dict[Gene, KeyedReceiver] = {}

    def keyed_receive(
        self,
        route: str,
        key_by: Selector,
        priority: int | tuple[int, ...] = (),
        seq_by: Selector | None = None,
        seq_history_max_entries: int | None = None,
    ) -> Callable[[H], H]:
        """Like `receive`, but drops a message with no key, or whose number is not above its key's last."""
        keyed = KeyedReceiver(key_by, seq_by, seq_history_max_entries)
        receive = self.receive(route, priority)

        def register(handler: H) -> H:
            is_async: bool = inspect.iscoroutinefunction(handler)
            if not is_async:
                raise TypeError(f"The @keyed_receive handler {name_of(handler)} must be an `async def`.")
            receive(keyed.around(handler))
            self._keyed[self._genome.all[-1]] = keyed
            return handler

        return register

    def clear_keyed_receive_replay_state(self, route: str | None = None) -> None:
        """Forgets the numbers that were seen, on one route or on all."""
        for gene, keyed in self._keyed.items():
            if route is None or "".join(route.split()) == "".join(gene.route.split()):
                keyed.latest.clear()

    def keyed_receive_replay_stats(self) -> dict[str, int]:
        receivers = self._keyed.values()
        return {
            "routes": sum(bool(keyed.latest) for keyed in receivers),
            "entries": sum(len(keyed.latest) for keyed in receivers),
            "evictions": sum(keyed.evictions for keyed in receivers),
        }

    def dna(self, include_context: bool = False, *, flavor: str = "aurora", allow_lossy: bool = False) -> str:
        if flavor not in ("aurora", "core"):
            raise ValueError(f'flavor is "aurora" or "core", not {flavor!r}.')
        if flavor == "core":
            return self.core_dna(include_context, allow_lossy=allow_lossy)
        return self.aurora_dna(include_context)

    def core_dna(self, include_context: bool = False, *, allow_lossy: bool = False) -> str:
        """With `allow_lossy`, a keyed receiver is written as a plain one."""
        if self._keyed and not allow_lossy:
            raise RuntimeError("Core DNA has no keyed receivers. Use dna(), or pass allow_lossy=True.")
        return super().dna(include_context)

    def aurora_dna(self, include_context: bool = False) -> str:
        entries = json.loads(super().dna(include_context))
        receivers = [gene for gene in self._genome.all if gene.kind == "receive"]
        for gene, entry in zip(receivers, [entry for entry in entries if entry["type"] == "receive"]):
            if keyed := self._keyed.get(gene):
                entry.update(
                    type="aurora:keyed_receive",
                    **_describe("key_by", keyed.key_by),
                    **_describe("seq_by", keyed.seq_by),
                    seq_history_max_entries=keyed.most_keys,
                )
        return json.dumps(entries)


def _describe(option: str, selector: Selector | None) -> dict[str, Any]:
    from .._dna.syntax import source_of

    fields: dict[str, Any] = {"kind": "none", "value": None, "name": None, "source": None}
    if isinstance(selector, str):
        fields.update(kind="field", value=selector)
    elif selector is not None:
        name = f"{getattr(selector, '__module__', '__main__')}:{name_of(selector)}"
        fields.update(kind="callable", name=name, source=source_of(selector))
    return {f"{option}_{key}": value for key, value in fields.items()}
