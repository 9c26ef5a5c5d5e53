"""Loads an extension that this package lacks, such as `summoner.curl_tools`, from the user's own copy."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

from ._missing import not_provided

_OURS = Path(__file__).parent
#: Where Summoner's build script puts the extensions, and where their own repositories have them.
_LAYOUTS = (
    "summoner-sdk/summoner",
    "tooling",
    "venv/lib/python*/site-packages/summoner",
    ".venv/lib/python*/site-packages/summoner",
    "venv/Lib/site-packages/summoner",
    ".venv/Lib/site-packages/summoner",
)


class ExtensionFinder:
    """Last on `sys.meta_path`, so it is asked only for modules that this package does not have."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        top, *parts = name.split(".")
        if top != "summoner" or not parts:
            return None
        # The rest of the SDK's client, protocol and server would not work with ours.
        if len(parts) > 1 and parts != ["aurora", "identity"]:
            if _OURS.joinpath(parts[0]).is_dir():
                raise ModuleNotFoundError(not_provided(name), name=name)
            return None
        for copy in _copies():
            if copy.joinpath(*parts, "__init__.py").is_file():
                # In their own repositories, extensions import each other as `tooling.NAME`.
                if copy.name == "tooling" and str(copy.parent) not in sys.path:
                    sys.path.append(str(copy.parent))
                return PathFinder.find_spec(name, [str(copy.joinpath(*parts[:-1]))])
        raise ModuleNotFoundError(
            f"Conclave's summoner package does not provide {name}, and no copy of yours has it. "
            f"If it is an extension, put it in tooling/{'/'.join(parts)}, "
            "in the agent's folder or the workspace.",
            name=name,
        )


def _copies() -> Iterator[Path]:
    """The folders that may hold extensions, the nearest first."""
    script = Path(sys.argv[0]).absolute().parent if sys.argv else Path.cwd()
    homes = [
        script,
        Path.cwd(),
        *list(script.parents)[:2],
        Path(os.environ.get("CONCLAVE_WORKSPACE", script)),
    ]
    for home in dict.fromkeys(homes):
        yield from (copy for layout in _LAYOUTS for copy in sorted(home.glob(layout)) if _is_own(copy))
    yield from (Path(entry, "summoner") for entry in sys.path)


def _is_own(folder: Path) -> bool:
    """A folder above the agent's may be one that others can write to, such as /tmp."""
    return not hasattr(os, "getuid") or folder.stat().st_uid == os.getuid()
