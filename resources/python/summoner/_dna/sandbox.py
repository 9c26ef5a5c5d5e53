"""A module of its own for the handlers of one strand of DNA."""

from __future__ import annotations
import __future__

import ast
import builtins
import contextlib
import copy
import itertools
import linecache
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from logging import Logger
from types import ModuleType
from typing import Any

from .. import protocol
from .export import Entry
from .syntax import as_def, free_names, parse, standalone

_numbers = itertools.count(1)


@dataclass(frozen=True)
class ReplayOptions:
    rebind_globals: Mapping[str, Any]
    allow_context_imports: bool
    verbose_context_imports: bool


class Sandbox:
    def __init__(self, name: str, bindings: Mapping[str, Any], logger: Logger) -> None:
        """`bindings` beat whatever the DNA says of those names."""
        self._name = name
        self._bindings = bindings
        self._logger = logger
        module = ModuleType(f"_dna_{next(_numbers)}")
        sys.modules[module.__name__] = module
        self.names = vars(module)
        self.names.update({name: getattr(protocol, name) for name in protocol.__all__}, **bindings)

    def apply(self, context: Entry, options: ReplayOptions) -> None:
        """A part that fails is reported and left unbound, since a handler may never reach it."""
        if options.allow_context_imports:
            self.names["__dna_imports__"] = done = []
            for statement in context["imports"]:
                with self._attempt(f"run `{statement}`"):
                    exec(statement, self.names)
                    done.append(f"{statement}\n")
                    if options.verbose_context_imports:
                        self._logger.info("%s: ran `%s`.", self._name, statement)
        self.names.update(copy.deepcopy(context["globals"]))
        self.names.update(self._bindings)
        # Recipes and definitions can import too, so the same switch covers them.
        if not options.allow_context_imports:
            return
        for name, recipe in context["recipes"].items():
            if name not in self._bindings:
                with self._attempt(f"build {name}"):
                    self.names[name] = eval(recipe, self.names)
        for name, source in context["definitions"].items():
            if name not in self._bindings:
                with self._attempt(f"define {name}"):
                    self.names[name] = self.define(name, source)

    def define(self, name: str, source: str) -> Any:
        """Runs a definition and returns what it defines. A name that is already bound keeps its value."""
        file = f"<DNA {next(_numbers)}: {self._name}.{name}>"
        linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
        # Annotations are never evaluated, so DNA with no context can still say `Any`.
        code = compile(standalone(source), file, "exec", __future__.annotations.compiler_flag)
        defined: dict[str, Any] = {}
        exec(code, self.names, defined)
        if name not in defined:
            raise ValueError(f"its source does not define {name}.")
        with contextlib.suppress(AttributeError):
            defined[name].__dna_source__ = source
        self.names.setdefault(name, defined[name])
        return defined[name]

    def guard(self, entry: Entry, option: str) -> Any:
        """`run_while` or `when_data`, built here from its source so that it sees the handlers' globals."""
        if entry.get(f"{option}_kind") != "callable":
            return entry.get(f"{option}_value")
        name = str(entry.get(f"{option}_name")).rpartition(":")[2].rpartition(".")[2]
        source = entry.get(f"{option}_source") or ""
        if name == "<lambda>" and (inline := _find_lambda(option, entry["source"], source)):
            name = f"{entry['fn_name']}_{option}"
            return self.define(name, as_def(inline, name))
        if name not in self._bindings and f"def {name}" in source:
            return self.define(name, source)
        if not callable(self.names.get(name)):
            raise ValueError(f"its {option}, {name}, has no source. Supply it in rebind_globals.")
        return self.names[name]

    def unbound(self, source: str) -> set[str]:
        tree = standalone(source)
        for node in ast.walk(tree):
            for annotation in {"annotation", "returns"} & {*node._fields}:
                if not isinstance(node, ast.AnnAssign):
                    setattr(node, annotation, None)
        return {name for name in free_names(tree) if name not in self.names and not hasattr(builtins, name)}

    @contextlib.contextmanager
    def _attempt(self, action: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._logger.warning("%s: could not %s: %s", self._name, action, error)


def _find_lambda(option: str, handler: str, lines: str) -> ast.Lambda | None:
    """Summoner records the whole lines around a lambda, so the sender's own decorator is the surer place."""
    for node in ast.walk(ast.Module(parse(handler), [])):
        if isinstance(node, ast.keyword) and node.arg == option and isinstance(node.value, ast.Lambda):
            return node.value
    start = lines.find("lambda")
    for end in range(len(lines), start, -1) if start >= 0 else ():
        with contextlib.suppress(SyntaxError):
            found = ast.parse(f"({lines[start:end]})", mode="eval").body
            if isinstance(found, ast.Lambda):
                return found
    return None
