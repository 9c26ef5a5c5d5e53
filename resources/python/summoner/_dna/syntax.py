"""The source text of handlers: finding it, and finding the names that it uses."""

from __future__ import annotations

import ast
import inspect
import linecache
import symtable
from collections.abc import Iterator
from types import CodeType
from typing import Any, Union, get_args

from .._genes import Kind, function_of

Definition = Union[ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef]


def source_of(value: Any) -> str | None:
    """A function or class as it was written, with its decorators."""
    value = function_of(value)
    carried = getattr(value, "__dict__", {}).get("__dna_source__")
    try:
        return carried or inspect.getsource(value)
    except (OSError, TypeError):
        return None


def parse(source: str) -> list[ast.stmt]:
    """Parses code from any depth of indentation. Dedenting it instead would alter multi-line strings."""
    if not source.lstrip("\r\n")[:1].isspace():
        return ast.parse(source).body
    block = ast.increment_lineno(ast.parse(f"if 1:\n{source}"), -1).body[0]
    return block.body if isinstance(block, ast.If) else []


def standalone(source: str) -> ast.Module:
    """The code as it runs outside its module: not registering itself, and with no function around it."""
    body = parse(source)
    for statement in body:
        if isinstance(statement, (ast.FunctionDef, ast.AsyncFunctionDef)):
            decorators = statement.decorator_list
            last = max((at for at, node in enumerate(decorators) if _registers(node)), default=-1)
            statement.decorator_list = decorators[last + 1 :]
            statement.body = [_NonlocalToGlobal().visit(node) for node in statement.body]
    return ast.Module(body, [])


def free_names(tree: ast.AST) -> set[str]:
    """The global names that code reads, in comprehensions and annotations too."""

    def read(table: symtable.SymbolTable) -> Iterator[str]:
        for symbol in table.get_symbols():
            if symbol.is_global() and (symbol.is_referenced() or table.get_type() != "module"):
                yield symbol.get_name()
        for child in table.get_children():
            yield from read(child)

    return set(read(symtable.symtable(ast.unparse(tree), "<gene>", "exec")))


def lambda_as_def(code: CodeType, name: str) -> str | None:
    """A lambda, written as a named function: `inspect` gives only the lines around one."""
    tree = ast.parse("".join(linecache.getlines(code.co_filename)))
    nodes = [n for n in ast.walk(tree) if isinstance(n, ast.Lambda) and n.lineno == code.co_firstlineno]
    if len(nodes) > 1:
        nodes = [node for node in nodes if _fingerprint(_compiled(node)) == _fingerprint(code)]
    return as_def(nodes[0], name) if nodes else None


def as_def(node: ast.Lambda, name: str) -> str:
    return f"def {name}({ast.unparse(node.args)}):\n    return {ast.unparse(node.body)}\n"


def _compiled(node: ast.Lambda) -> CodeType:
    outer = compile(ast.Expression(node), "<lambda>", "eval")
    return next(constant for constant in outer.co_consts if isinstance(constant, CodeType))


def _fingerprint(code: CodeType) -> object:
    constants = [constant for constant in code.co_consts if not isinstance(constant, CodeType)]
    return code.co_varnames, {*code.co_names, *code.co_freevars}, constants


def _registers(decorator: ast.expr) -> bool:
    return isinstance(decorator, ast.Call) and getattr(decorator.func, "attr", None) in get_args(Kind)


class _NonlocalToGlobal(ast.NodeTransformer):
    """What the function around a handler held is global once the handler stands alone."""

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.Nonlocal):
            return ast.copy_location(ast.Global(node.names), node)
        return node if isinstance(node, get_args(Definition)) else self.generic_visit(node)
