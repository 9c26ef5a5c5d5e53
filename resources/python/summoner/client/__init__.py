"""The client, and the two classes that build one from other clients or from DNA."""

from .._missing import module_getattr
from .client import SummonerClient
from .merger import ClientMerger, ClientTranslation

__all__ = ["ClientMerger", "ClientTranslation", "SummonerClient"]

__getattr__ = module_getattr(__name__)
