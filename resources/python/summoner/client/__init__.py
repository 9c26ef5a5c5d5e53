"""The client, and the two classes that build one from other clients or from DNA."""

from importlib import import_module
from typing import TYPE_CHECKING

from .._asking import AnswerContext, AskError
from .._missing import module_getattr
from .client import SummonerClient

if TYPE_CHECKING:
    from .merger import ClientMerger, ClientTranslation

__all__ = ["AnswerContext", "AskError", "ClientMerger", "ClientTranslation", "SummonerClient"]


def __getattr__(name: str) -> object:
    """Imports the mergers on first use, since most agents have none and they are slow to load."""
    if name not in ("merger", "ClientMerger", "ClientTranslation"):
        module_getattr(__name__)(name)
    merger = import_module(".merger", __name__)
    return merger if name == "merger" else getattr(merger, name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
