"""Summoner's flow visualiser, with Conclave's Flow view in place of its web page."""

from .._missing import module_getattr
from .flow_states import ClientFlowVisualizer

__all__ = ["ClientFlowVisualizer"]

__getattr__ = module_getattr(__name__)
