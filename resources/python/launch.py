"""Runs an agent's script as `python SCRIPT ARGS` would, tied to the runtime that started this process."""

from __future__ import annotations

import os
import sys
import threading
from types import ModuleType

from summoner._bridge import errors, parent


def main() -> None:
    del sys.argv[0]
    script = sys.argv[0]
    sys.path.insert(0, os.path.dirname(script))
    link = parent.connect()
    threading.excepthook = lambda failure: _thread_failed(link, failure.exc_value)

    module = ModuleType("__main__")
    module.__file__ = script
    sys.modules["__main__"] = module
    try:
        with open(script, "rb") as file:
            code = compile(file.read(), script, "exec", dont_inherit=True)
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


def _thread_failed(link: parent.Parent, error: BaseException | None) -> None:
    if error is None or isinstance(error, SystemExit):
        return
    errors.show(error)
    if errors.came_from_run(error):
        link.report(errors.describe(error))


if __name__ == "__main__":
    main()
