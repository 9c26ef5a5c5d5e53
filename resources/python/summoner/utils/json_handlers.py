"""Reading configs, and JSON that is nested in strings."""

from __future__ import annotations

import json
import sys
from typing import Any

from .._files import BadFileError, FilePath, locate, read_json

__all__ = ["fully_recover_json", "is_jsonable", "load_config"]


def load_config(config_path: FilePath | None, debug: bool = False) -> dict[str, Any]:
    """Reads a client config. A missing file gives the defaults; a malformed one is an error."""
    if config_path is None:
        return {}
    path = locate(config_path)
    if not path.exists():
        if debug:
            print(f"There is no config at {config_path}, so the defaults apply.", file=sys.stderr)
        return {}
    config = read_json(path)
    if not isinstance(config, dict):
        raise BadFileError(path, None, "A config is a JSON object.")
    return config


def fully_recover_json(data: Any) -> Any:
    """Parses every string that is itself JSON, at any depth."""
    if isinstance(data, dict):
        return {key: fully_recover_json(value) for key, value in data.items()}
    if isinstance(data, list):
        return list(map(fully_recover_json, data))
    try:
        return fully_recover_json(json.loads(data)) if isinstance(data, str) else data
    except ValueError:
        return data


def is_jsonable(value: Any) -> bool:
    try:
        json.dumps(value)
    except (TypeError, ValueError, RecursionError):
        return False
    return True
