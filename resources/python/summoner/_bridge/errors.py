"""Exceptions as the agent's author needs them: at their own lines, without this package's frames."""

from __future__ import annotations

import contextlib
import json
import os
import re
import sys
import traceback
from pathlib import Path
from typing import Any

from .._asking import AskError
from .._files import BadFileError

_OURS = str(Path(__file__).parents[2]) + os.sep
# A dataclass's generated methods are in "<string>".
_HIDDEN = (_OURS, "<string>", "<frozen")
# The agent that Conclave writes to serve a project's object.
_SERVING_FILE = "conclave_serve.py"
# How Python refuses source that was saved as UTF-16, or in a Windows code page.
_NOT_UTF8 = re.compile(r"^(source code( string)? cannot contain null|\(unicode error\) 'utf-8'|Non-UTF-8)")


def describe(error: BaseException) -> dict[str, Any]:
    """The runtime's `ErrorInfo`."""
    info: dict[str, Any] = {"code": "python_error", "message": _summary(error)}
    if where := _place(error):
        info["where"] = where
    if isinstance(error, (SyntaxError, ValueError)) and _NOT_UTF8.search(str(error)):
        info.update(
            code="bad_encoding",
            message=f"This file, or one that it imports, is not UTF-8 text. {info['message']}.",
            hint="Save it as UTF-8.",
            where=where or {"file": sys.argv[0]},
        )
    elif isinstance(error, SyntaxError):
        info.update(code="syntax_error", message=f"{type(error).__name__}: {error.msg}")
    elif isinstance(error, BadFileError) and error.path.exists():
        where = {"file": str(error.path), **({"line": error.line} if error.line else {})}
        info.update(code="bad_file", message=error.reason, where=where)
    elif isinstance(error, AskError):
        info.update(error.info)
    elif isinstance(error, SystemExit):
        info.update(_reason_for_leaving(error))
    elif isinstance(error, EOFError) and str(error) in ("", "EOF when reading a line"):
        info.update(_end_of_input())
    elif isinstance(error, KeyError) and _came_from_environ(error):
        info["context"] = {"variable": str(error.args[0])}
    elif isinstance(error, ModuleNotFoundError) and _is_installable(error.name):
        info.update(_missing_package(str(error.name).partition(".")[0]))
    return info


def _came_from_environ(error: KeyError) -> bool:
    lookup = type(os.environ).__getitem__.__code__
    return any(frame.f_code is lookup for frame, _ in traceback.walk_tb(error.__traceback__))


def _end_of_input() -> dict[str, str]:
    # A terminal's input ends only when its user asks for that.
    if os.isatty(0):
        return {"code": "input_ended", "message": "Ended with Ctrl+D."}
    return {
        "code": "stdin_closed",
        "message": "Standard input has ended.",
        "hint": "Run the agent in a terminal.",
    }


def in_handler(error: BaseException) -> dict[str, Any]:
    """With its traceback, which the runtime logs."""
    info = describe(error)
    return {**info, "context": {**info.get("context", {}), "traceback": _traceback(error).rstrip()}}


def show(error: BaseException) -> None:
    # If the terminal has gone, the runtime still gets the error.
    with contextlib.suppress(OSError):
        sys.stderr.write(_traceback(error))


def came_from_run(error: BaseException) -> bool:
    codes = (frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__))
    return any(code.co_name == "run" and code.co_filename.startswith(_OURS) for code in codes)


def _traceback(error: BaseException) -> str:
    report = traceback.TracebackException.from_exception(error)
    link: traceback.TracebackException | None = report
    while link:
        link.stack[:] = [frame for frame in link.stack if not _is_hidden(frame.filename)]
        link = link.__cause__ or link.__context__
    return "".join(report.format())


def _is_hidden(file: str) -> bool:
    return file.startswith(_HIDDEN) or os.path.basename(file) == _SERVING_FILE


def _summary(error: BaseException) -> str:
    text = str(error)[:2000]
    return f"{type(error).__name__}: {text}" if text else type(error).__name__


def _place(error: BaseException) -> dict[str, Any] | None:
    """The innermost line that is neither ours nor a library's."""
    if isinstance(error, SyntaxError) and error.filename and os.path.exists(error.filename):
        return {"file": error.filename, "line": error.lineno or 1}
    import sysconfig

    libraries = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        file = frame.f_code.co_filename
        if not _is_hidden(file) and not file.startswith(libraries) and "-packages" + os.sep not in file:
            return {"file": file, "line": line}
    return None


def _reason_for_leaving(leaving: SystemExit) -> dict[str, str]:
    import argparse

    for frame, _ in traceback.walk_tb(leaving.__traceback__):
        if frame.f_code is argparse.ArgumentParser.error.__code__:
            return {
                "code": "bad_arguments",
                "message": f"The agent refused its arguments: {frame.f_locals.get('message')}.",
                "hint": 'Set "args" in agent.json, or pass them to `conclave run` after `--`.',
            }
    if isinstance(leaving.code, int):
        return {"code": "exit_failure", "message": f"The agent exited with code {leaving.code}."}
    return {"code": "exit_failure", "message": str(leaving.code)}


def _missing_package(module: str) -> dict[str, Any]:
    # The packages that are not named after the module that they provide.
    renamed = json.loads(Path(_OURS, "packages.json").read_bytes())
    package = renamed.get(module, module.replace("_", "-"))
    subject = "which" if package == module else f"and the package {package}"
    return {
        "code": "missing_package",
        "message": f"The agent imports {module}, {subject} is not installed.",
        "hint": f"Add {package} to its requirements.txt.",
        "retry": "after_user_action",
        "context": {"module": module, "package": package},
    }


def _is_installable(module: str | None) -> bool:
    """Not a part of a package that is already here, nor of Python itself."""
    top = (module or "").partition(".")[0]
    return bool(top) and top not in sys.modules and top not in getattr(sys, "stdlib_module_names", ())
