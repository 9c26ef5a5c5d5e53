"""Finds the functions that an event loop is running or waiting in. It works while that loop is blocked."""

from __future__ import annotations

import asyncio
import sys
from collections.abc import Iterator
from types import FrameType
from typing import Any

# The file and first line of a function, as a gene's shape has them.
Place = tuple[str, int]


def awaiting(loop: asyncio.AbstractEventLoop) -> list[Place]:
    return [_place(frame) for task in asyncio.all_tasks(loop) for frame in _awaited_frames(task.get_coro())]


def executing(thread: int) -> list[Place]:
    places = []
    frame = sys._current_frames().get(thread)
    while frame:
        places.append(_place(frame))
        frame = frame.f_back
    return places


def _awaited_frames(coroutine: Any) -> Iterator[FrameType]:
    while frame := getattr(coroutine, "cr_frame", None):
        yield frame
        coroutine = coroutine.cr_await


def _place(frame: FrameType) -> Place:
    return frame.f_code.co_filename, frame.f_code.co_firstlineno
