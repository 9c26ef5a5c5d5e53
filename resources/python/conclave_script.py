"""Makes a file the main module, in the way that its author would have started it."""

from __future__ import annotations

import importlib
import os
import re
import sys
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec, spec_from_file_location
from types import ModuleType

_RELATIVE_IMPORT = re.compile(rb"^[ \t]*from +\.", re.MULTILINE)


def main_module(script: str) -> ModuleType:
    """The empty `__main__` for `script`. One with relative imports gets its package, as under `python -m`."""
    folder = os.path.dirname(script)
    with open(script, "rb") as file:
        is_relative = _RELATIVE_IMPORT.search(file.read()) is not None
    module = ModuleType("__main__")
    module.__file__ = script
    sys.modules["__main__"] = module

    # In a package, a file such as `agents.py` must not hide the library of that name.
    is_inner = _is_package(folder) and not os.path.samefile(folder, ".") and not script.endswith("agent.py")
    sys.path.insert(len(sys.path) if is_inner else 0, folder)
    if os.path.isdir(os.path.join(folder, "src")) and os.path.exists(os.path.join(folder, "pyproject.toml")):
        sys.path.insert(1, os.path.join(folder, "src"))
    if is_relative:
        module.__package__ = _import_package(folder)
    return module


def _is_package(folder: str) -> bool:
    return os.path.exists(os.path.join(folder, "__init__.py"))


def _import_package(folder: str) -> str:
    """Imports `folder` as a package, and gives its name. The folder above it need not be on the path."""
    parent, name = os.path.split(folder)
    below_root = os.path.relpath(folder).split(os.sep)
    if _is_package(parent) or (len(below_root) > 1 and below_root[0] not in (os.pardir, "src", "agents")):
        return importlib.import_module(f"{_import_package(parent)}.{name}").__name__
    name = name.replace(".", "_")
    if name not in sys.modules:
        spec = (
            spec_from_file_location(name, os.path.join(folder, "__init__.py"))
            if _is_package(folder)
            else None
        )
        spec = spec or ModuleSpec(name, None, is_package=True)
        spec.submodule_search_locations = [folder]
        sys.modules[name] = module_from_spec(spec)
        if _is_package(folder) and spec.loader:
            spec.loader.exec_module(sys.modules[name])
    return name
