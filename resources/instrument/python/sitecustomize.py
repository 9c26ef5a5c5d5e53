"""Python runs this at start-up, since Conclave puts its folder on PYTHONPATH when `instrument` is on."""

import importlib
import os
import sys

from conclave_instrument.start import watch_imports

watch_imports()

# The environment may have a sitecustomize of its own, which this one would otherwise hide.
_here = os.path.dirname(__file__)
sys.path[:] = [folder for folder in sys.path if os.path.abspath(folder) != _here]
_this = sys.modules.pop(__name__)
try:
    importlib.import_module(__name__)
except ModuleNotFoundError as error:
    if error.name != __name__:
        raise
finally:
    sys.modules.setdefault(__name__, _this)
