"""Collects what the handlers of one module need in order to run somewhere else."""

from __future__ import annotations

import ast
import builtins
import contextlib
import inspect
import linecache
import sys
from collections.abc import Iterator
from typing import Any

from .._genes import function_of
from ..protocol.triggers import TriggerSet
from .syntax import free_names, source_of, standalone
from .values import NotPortableError, expression, holds_secret, is_exact_json

_UNBOUND = object()


class Context:
    def __init__(self, client: object) -> None:
        self._client = client
        self._seen: dict[str, Any] = {}
        self._var_name: str | None = None
        self._imports: set[str] = set()
        self._globals: dict[str, Any] = {}
        self._recipes: dict[str, str] = {}
        self._definitions: dict[str, str] = {}
        self._missing: set[str] = set()

    def to_json(self) -> dict[str, Any]:
        return {
            "var_name": self._var_name or "agent",
            "imports": sorted(self._imports),
            "globals": self._globals,
            "recipes": self._recipes,
            # Summoner knows nothing of definitions, so its user must still supply those names.
            "missing": sorted({*self._missing, *self._definitions}),
            "definitions": self._definitions,
        }

    def add(self, code: Any, source: str) -> None:
        """Takes in every name that a function or a class uses, and what those use in turn."""
        module = namespace_of(code)
        visible = {**module, **_closure(code)}
        self._var_name = self._var_name or next((k for k, v in visible.items() if v is self._client), None)
        for name in sorted(free_names(standalone(source))):
            if name not in visible and hasattr(builtins, name):
                continue
            value = visible.get(name, _UNBOUND)
            if name not in self._seen:
                self._seen[name] = value
                try:
                    self._add_name(name, value, module)
                except (NotPortableError, RecursionError):
                    self._missing.add(name)
            elif name in _closure(code) and self._seen[name] is not value:
                # Closures of one factory each have their own value, and DNA has room for only one.
                for table in (self._globals, self._recipes, self._definitions):
                    table.pop(name, None)
                self._missing.add(name)

    def _add_name(self, name: str, value: Any, module: dict[str, Any]) -> None:
        if value is _UNBOUND or holds_secret(name, value):
            raise NotPortableError
        if value is self._client:
            if name != self._var_name:
                self._recipes[name] = str(self._var_name)
        elif is_exact_json(value):
            self._globals[name] = value
        elif isinstance(value, TriggerSet):
            self._definitions[name] = (
                "from summoner.protocol.triggers import load_triggers\n"
                f"{name} = load_triggers(json_dict={value._tree!r})\n"
            )
        elif imports := list(_imports_of(name, value, module)):
            self._imports.update(imports)
        elif inspect.isfunction(value) or inspect.isclass(value) or hasattr(value, "__wrapped__"):
            source = source_of(value)
            if source is None or getattr(value, "__name__", None) != name:
                raise NotPortableError
            # What it uses goes first, since a base class or a default is needed when it is defined.
            self.add(value, source)
            self._definitions[name] = source
        else:
            self._recipes[name] = expression(value, self._imports)


def namespace_of(code: Any) -> dict[str, Any]:
    """The globals that a function or a class runs in."""
    code = function_of(code)
    if hasattr(code, "__globals__"):
        namespace: dict[str, Any] = code.__globals__
        return namespace
    return getattr(sys.modules.get(code.__module__), "__dict__", {})


def _closure(code: Any) -> dict[str, Any]:
    function = function_of(code)
    values = {}
    for at, cell in enumerate(getattr(function, "__closure__", None) or ()):
        with contextlib.suppress(ValueError):  # a variable that is not yet assigned
            values[function.__code__.co_freevars[at]] = cell.cell_contents
    return values


def _imports_of(name: str, value: Any, module: dict[str, Any]) -> Iterator[str]:
    """The statements that bind the name to this very value: the module's own, or else one made for it."""
    written = module.get("__dna_imports__") or linecache.getlines(module.get("__file__", ""))
    found = False
    for node in ast.walk(ast.parse("".join(written))):
        for statement in _binding(node, name, value):
            found = True
            yield statement
    if found:
        return
    if inspect.ismodule(value):
        yield f"import {value.__name__}" + f" as {name}" * (name != value.__name__)
        return
    home, original = getattr(value, "__module__", None), getattr(value, "__name__", "")
    elsewhere = isinstance(home, str) and home not in ("__main__", module.get("__name__"))
    if elsewhere and not str(home).startswith("_dna_") and _attribute(home, original) is value:
        yield f"from {home} import {original}" + f" as {name}" * (name != original)


def _binding(node: ast.AST, name: str, value: Any) -> Iterator[str]:
    if isinstance(node, ast.Import):
        for alias in node.names:
            bound = alias.name if alias.asname else alias.name.partition(".")[0]
            if (alias.asname or bound) == name and sys.modules.get(bound) is value:
                yield ast.unparse(ast.Import([alias]))
    elif isinstance(node, ast.ImportFrom) and not node.level:
        for alias in node.names:
            named = ast.alias(name, None) if alias.name == "*" else alias
            if (named.asname or named.name) == name and _attribute(node.module, named.name) is value:
                yield ast.unparse(ast.ImportFrom(node.module, [named], 0))


def _attribute(module: str | None, name: str) -> Any:
    return getattr(sys.modules.get(module or ""), "__dict__", {}).get(name, _UNBOUND)
