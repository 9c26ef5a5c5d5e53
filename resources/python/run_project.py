"""Runs an ordinary project's entry, and reports why it failed: run_project.py REPORT ENTRY [ARGS]

ENTRY is a file, `-m MODULE`, or `NAME=module:function` for a script that the project declares. REPORT is the
file that gets the error, as JSON.
"""

from __future__ import annotations

import importlib
import os
import runpy
import sys
from functools import reduce

from conclave_script import main_module

_OURS = os.path.dirname(os.path.abspath(__file__))


def main() -> None:
    _, report, *sys.argv = sys.argv
    # The project must find its own copy of any package of ours.
    sys.path[:] = [path for path in sys.path if path != _OURS]
    try:
        _run(sys.argv[0])
    except KeyboardInterrupt:
        sys.exit(130)
    except SystemExit as leaving:
        if leaving.code:
            _report(report, leaving)
        raise
    except BaseException as error:
        _report(report, error)
        sys.exit(1)


def _run(entry: str) -> None:
    if entry == "-m":
        del sys.argv[0]
        # This raises the usual error for a package that is missing, which `runpy` would not.
        importlib.import_module(sys.argv[0])
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
        return
    if entry.endswith(".py"):
        module = main_module(entry)
        with open(entry, "rb") as file:
            code = compile(file.read(), entry, "exec", dont_inherit=True)
        exec(code, vars(module))
        return
    sys.argv[0], target = entry.split("=")
    name, attributes = target.split(":")
    function = reduce(getattr, attributes.split("."), importlib.import_module(name))
    sys.exit(function())  # type: ignore[operator]


def _report(file: str, error: BaseException) -> None:
    import json

    # This is loaded only now, so that a start does not wait for it.
    sys.modules.pop("summoner", None)
    sys.path.insert(0, _OURS)
    from summoner._bridge import errors

    if not isinstance(error, SystemExit):
        errors.show(error)
    elif isinstance(error.code, int) and errors.describe(error)["code"] == "exit_failure":
        # The program has printed its reason, which says more than its exit code.
        return
    with open(file, "w", encoding="utf-8") as out:
        json.dump(errors.describe(error), out)


if __name__ == "__main__":
    main()
