"""Finding and reading the text files of an agent."""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path
from typing import Any, Union

FilePath = Union[str, "os.PathLike[str]"]

MIB = 1024 * 1024


class BadFileError(ValueError):
    """A fault in a file of data. It is reported at that file's line, not at the code that read it."""

    def __init__(self, path: FilePath, line: int | None, reason: str) -> None:
        super().__init__(f"{path}{f':{line}' if line else ''}: {reason}")
        self.path = Path(path).absolute()
        self.line = line
        self.reason = reason


def agent_folder() -> Path:
    """The folder of the script that was started."""
    script = getattr(sys.modules["__main__"], "__file__", None)
    return Path(script).absolute().parent if script else Path.cwd()


def locate(path: FilePath) -> Path:
    """Looks in the working folder, beside the script, then in the repository that holds `agents/`."""
    folder = agent_folder()
    roots = [Path.cwd(), folder, *([folder.parents[1]] if folder.parent.name == "agents" else [])]
    return next((root / path for root in roots if (root / path).exists()), Path(path))


def read_text(path: Path, max_bytes: int = MIB) -> str:
    """Reads UTF-8, UTF-16 or UTF-32 as the standard library reads JSON, which honours a byte-order mark."""
    with path.open("rb") as file:
        data = file.read(max_bytes + 1)
    if len(data) > max_bytes:
        raise BadFileError(
            path, None, f"It is larger than {max_bytes} bytes. Check that it is the right file."
        )
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise BadFileError(path, line, "This is not UTF-8 text. Save the file as UTF-8.") from None


def read_json(path: Path, max_bytes: int = MIB) -> Any:
    try:
        return json.loads(read_text(path, max_bytes))
    except json.JSONDecodeError as error:
        raise BadFileError(path, error.lineno, f"This is not valid JSON: {error.msg}.") from None
    except RecursionError:
        raise BadFileError(path, None, "The JSON is nested too deeply to read.") from None
