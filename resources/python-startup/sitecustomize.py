"""Python runs this at start-up, in a program and in its children, since Conclave puts it on PYTHONPATH."""

import importlib
import os
import sys

_here = os.path.dirname(__file__)


def _add_import_roots(roots: str) -> None:
    """They follow the libraries, as an editable install's do, so that a `src/types.py` hides nothing.

    They precede what `.pth` files have added, since those may name another copy of the project.
    """
    libraries = (n + 1 for n, folder in enumerate(sys.path) if folder.endswith("-packages"))
    place = max(libraries, default=len(sys.path))
    sys.path[place:place] = roots.split(os.pathsep)


def _start_instrumentors() -> None:
    sys.path.append(os.path.join(os.path.dirname(_here), "instrument", "python"))
    start = importlib.import_module("conclave_instrument.start")
    sys.path.pop()
    start.watch_imports()


if os.environ.get("CONCLAVE_IMPORT_ROOTS"):
    _add_import_roots(os.environ["CONCLAVE_IMPORT_ROOTS"])
if os.environ.get("CONCLAVE_INSTRUMENT"):
    _start_instrumentors()

# The environment may have a sitecustomize of its own, which this one would otherwise hide.
sys.path[:] = [folder for folder in sys.path if os.path.abspath(folder) != _here]
_this = sys.modules.pop(__name__)
try:
    importlib.import_module(__name__)
except ModuleNotFoundError as error:
    if error.name != __name__:
        raise
finally:
    sys.modules.setdefault(__name__, _this)
