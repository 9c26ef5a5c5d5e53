"""Summoner's Aurora agent. Its identities need nothing of the core, and load from the user's own copy."""

from importlib import import_module

from .._missing import module_getattr
from .agentclass import SummonerAgent

__all__ = ["SummonerAgent"]

_OF_IDENTITY = ("SummonerIdentity", "SummonerIdentityControls", "id_fingerprint", "verify_public_id")
_LEFT_OUT = ("AgentMerger", "AgentTranslation", "IdentityHostMixin", "IDENTITY_HOST_VERSION")


def __getattr__(name: str) -> object:
    if name not in _OF_IDENTITY:
        module_getattr(__name__, *_LEFT_OUT)(name)
    return getattr(import_module(f"{__name__}.identity"), name)
