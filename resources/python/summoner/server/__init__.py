"""Summoner's server, which here runs Conclave's relay."""

from .._missing import module_getattr
from .server import SummonerServer

__all__ = ["SummonerServer"]

__getattr__ = module_getattr(__name__)
