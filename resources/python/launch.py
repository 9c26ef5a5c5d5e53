"""Runs an agent's script as `python SCRIPT ARGS` would, tied to the runtime that started this process."""

from __future__ import annotations

import ast
import asyncio
import atexit
import gc
import sys
import threading

from conclave_script import main_module

from summoner._bridge import errors, parent
from summoner._bridge.session import Usage


def main() -> None:
    del sys.argv[0]
    script = sys.argv[0]
    link = parent.connect()
    atexit.register(_close_idle_loops)
    threading.excepthook = lambda failure: _thread_failed(link, failure.exc_value)

    try:
        module = main_module(script)
        with open(script, "rb") as file:
            source = file.read()
        code = compile(source, script, "exec", dont_inherit=True)
        exec(code, vars(module))
    except KeyboardInterrupt:
        sys.exit(130)
    except SystemExit as leaving:
        if leaving.code:
            link.report(errors.describe(leaving))
        raise
    except BaseException as error:
        info = errors.describe(error)
        # A missing package is an offer to install it, and its report already names the line.
        if info["code"] != "missing_package":
            errors.show(error)
        link.report(info)
        sys.exit(1)
    if _forgot_to_run():
        _explain_missing_run(link, script, ast.parse(source))


def _explain_missing_run(link: parent.Parent, script: str, tree: ast.AST) -> None:
    """It is a failure, unless the script may have skipped `run()` on purpose, as for --keygen."""

    def is_run(node: ast.AST) -> bool:
        return isinstance(node, ast.Attribute) and node.attr == "run"

    nodes = list(ast.walk(tree))
    uncalled = next((node for node in nodes if isinstance(node, ast.Expr) and is_run(node.value)), None)
    has_call = any(isinstance(node, ast.Call) and is_run(node.func) for node in nodes)
    if not uncalled and (has_call or len(sys.argv) > 1):
        print(f"{script} made an agent, and ended without calling its run().", file=sys.stderr)
        return
    link.report(
        {
            "code": "never_ran",
            "message": "This made an agent, and never called run().",
            "hint": "Add the parentheses: run()." if uncalled else "End it with: agent.run()",
            "where": {"file": script, **({"line": uncalled.lineno} if uncalled else {})},
        }
    )
    sys.exit(1)


def _close_idle_loops() -> None:
    """Python prints a traceback at exit if it happens to collect an open loop after that loop's sockets."""
    for each in gc.get_objects():
        if issubclass(type(each), asyncio.BaseEventLoop) and not each.is_running():
            each.close()


def _forgot_to_run() -> bool:
    # Another thread may be about to run it.
    alone = all(thread.daemon or thread is threading.main_thread() for thread in threading.enumerate())
    return alone and Usage.has_handlers and not Usage.put_to_use


def _thread_failed(link: parent.Parent, error: BaseException | None) -> None:
    if error is None or isinstance(error, SystemExit):
        return
    errors.show(error)
    if errors.came_from_run(error):
        link.report(errors.describe(error))


if __name__ == "__main__":
    main()
