"""Summoner's client API on Conclave's runtime.

The decorators collect an agent's handlers, and `run()` serves them to the TypeScript runtime, which owns the
connection, the flows and the scheduling. Modules whose names start with `_` are private.
"""

import sys

from ._extensions import ExtensionFinder
from ._missing import module_getattr

__getattr__ = module_getattr(__name__)

sys.meta_path.append(ExtensionFinder)
