"""Finding and reading the text files of an agent."""

from __future__ import annotations

import codecs
import json
import os
import sys
from pathlib import Path
from typing import Any, Union

FilePath = Union[str, "os.PathLike[str]"]

MIB = 1024 * 1024

# UTF-32's little-endian mark starts with UTF-16's, so it is tried first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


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
    """Reads UTF-8, or what a byte-order mark names."""
    with path.open("rb") as file:
        data = file.read(max_bytes + 1)
    if len(data) > max_bytes:
        raise ValueError(f"{path} is larger than {max_bytes} bytes. Check that it is the right file.")
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), "utf-8-sig")
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(f"{path}:{line}: this is not UTF-8 text. Save the file as UTF-8.") from None


def read_json(path: Path, max_bytes: int = MIB) -> Any:
    try:
        return json.loads(read_text(path, max_bytes))
    except json.JSONDecodeError as error:
        raise ValueError(f"{path}:{error.lineno}: this is not valid JSON ({error.msg}).") from None
    except RecursionError:
        raise ValueError(f"{path} is nested too deeply to read.") from None
