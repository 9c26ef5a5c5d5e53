"""Runs or imports a project's file in the way that its author would have."""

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
    module = ModuleType("__main__")
    module.__file__ = script
    sys.modules["__main__"] = module
    _extend_path(script)
    if _has_relative_imports(script):
        module.__package__ = _import_package(os.path.dirname(script))
    return module


def import_script(script: str) -> ModuleType:
    """Imports a file of the project in the working folder, under the name that its other files know it by."""
    sys.path.insert(0, os.getcwd())
    sys.path.extend(filter(os.path.isdir, [os.path.abspath("src")]))
    _extend_path(script)
    folder, name = os.path.split(os.path.splitext(script)[0])
    if not _is_package(folder) and not _has_relative_imports(script):
        return importlib.import_module(name)
    package = _import_package(folder)
    return importlib.import_module(package if name == "__init__" else f"{package}.{name}")


def _has_relative_imports(script: str) -> bool:
    with open(script, "rb") as file:
        return _RELATIVE_IMPORT.search(file.read()) is not None


def _extend_path(script: str) -> None:
    folder = os.path.dirname(script)
    # In a package, a file such as `agents.py` must not hide the library of that name. An `agent.py`
    # is always its folder's program, even when it is started from elsewhere.
    is_inner = _is_package(folder) and not os.path.samefile(folder, ".") and not script.endswith("agent.py")
    sys.path.insert(len(sys.path) if is_inner else 0, folder)
    if os.path.isdir(os.path.join(folder, "src")) and os.path.exists(os.path.join(folder, "pyproject.toml")):
        sys.path.append(os.path.join(folder, "src"))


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
