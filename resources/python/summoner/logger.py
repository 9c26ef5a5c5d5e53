"""`client.logger`, set up from the `logger` section of a config."""

from __future__ import annotations

import contextlib
import copy
import json
import logging
import math
import os
import re
import sys
from collections.abc import Mapping
from datetime import datetime
from logging import Logger
from pathlib import Path
from typing import Any

from ._missing import module_getattr

__all__ = ["Logger", "configure_logger", "get_logger"]

__getattr__ = module_getattr(__name__, "BaseFormatter", "JsonFormatter", "SafeStreamHandler", "TextFormatter")

_LINE = "%(asctime)s - %(name)s - %(levelname)s - %(message)s"
_DATE = "%Y-%m-%d %H:%M:%S.%f"


def get_logger(name: str) -> Logger:
    """A logger that already prints, so that what an agent logs before `run()` is not lost."""
    logger = logging.getLogger(name)
    logger.propagate = False
    if not logger.handlers:
        configure_logger(logger, {"log_level": "INFO"})
    return logger


def configure_logger(logger: Logger, logger_cfg: Mapping[str, Any]) -> None:
    """Replaces the handlers that an earlier call added. The agent's own stay."""
    for handler in [handler for handler in logger.handlers if isinstance(handler.formatter, _Formatter)]:
        logger.removeHandler(handler)
        handler.close()
    for sampler in [each for each in logger.filters if isinstance(each, _Sampler)]:
        logger.removeFilter(sampler)
    logger.addFilter(_Sampler(float(logger_cfg.get("sample_rate", 1))))
    level = logging.getLevelName(str(logger_cfg.get("log_level", "DEBUG")).strip().upper())
    # NOTSET would defer to the root logger, which hides all below a warning.
    logger.setLevel(level if level and isinstance(level, int) else logging.DEBUG)
    if _is_on(logger_cfg.get("enable_console_log", True)):
        console = _Console(sys.stdout)
        console.setFormatter(_Formatter(logger_cfg, "console_log_format", as_json=False))
        logger.addHandler(console)
    if _is_on(logger_cfg.get("enable_file_log")):
        logger.addHandler(_file_handler(logger.name, logger_cfg))


def _is_on(flag: object) -> bool:
    return bool(flag) and flag != "false"


def _file_handler(name: str, config: Mapping[str, Any]) -> logging.Handler:
    from logging.handlers import RotatingFileHandler

    folder = Path(config.get("log_file_path") or ".")
    folder.mkdir(parents=True, exist_ok=True)
    # Instances of one agent are named `Agent#label`, and two that rotated one file would lose lines.
    _, mark, label = os.environ.get("CONCLAVE_AGENT", "").partition("#")
    handler = RotatingFileHandler(
        folder / (re.sub(r'[.<>:"/\\|?*]', "_", name + mark + label) + ".log"),
        maxBytes=int(config.get("max_file_size", 1_000_000)),
        backupCount=int(config.get("backup_count", 3)),
        encoding="utf-8",
        delay=True,
    )
    handler.setFormatter(_Formatter(config, "log_format", as_json=_is_on(config.get("enable_json_log"))))
    return handler


class _Sampler(logging.Filter):
    """Keeps an even share of the lines below a warning, starting with the first."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self._rate = rate
        self._seen = 0

    def filter(self, record: logging.LogRecord) -> bool:
        if record.levelno >= logging.WARNING:
            return True
        self._seen += 1
        return math.ceil(self._seen * self._rate) > math.ceil((self._seen - 1) * self._rate)


class _Console(logging.StreamHandler):  # type: ignore[type-arg]  # not subscriptable before Python 3.11
    def handleError(self, record: logging.LogRecord) -> None:  # noqa: N802
        # aioconsole makes the terminal non-blocking, and a report of a full one would fail the same way.
        with contextlib.suppress(BlockingIOError):
            super().handleError(record)


class _Formatter(logging.Formatter):
    def __init__(self, config: Mapping[str, Any], format_key: str, as_json: bool) -> None:
        super().__init__(config.get(format_key) or _LINE, config.get("date_format") or _DATE)
        self._keys = config.get("log_keys")
        self._as_json = as_json

    def formatTime(self, record: logging.LogRecord, datefmt: str | None = None) -> str:  # noqa: N802
        """`%f` is milliseconds, and `%6f` six digits of the second."""
        moment = datetime.fromtimestamp(record.created)
        digits = f"{moment.microsecond:06d}"
        return moment.strftime(re.sub(r"%(\d*)f", lambda m: digits[: int(m[1] or 3)], datefmt or _DATE))

    def format(self, record: logging.LogRecord) -> str:
        if isinstance(record.msg, dict) and self._keys is not None:
            fields = record.msg
            record = copy.copy(record)
            record.msg = {key: fields[key] for key in self._keys if key in fields}
        if not self._as_json:
            return super().format(record)
        entry = {
            "timestamp": self.formatTime(record, self.datefmt),
            "name": record.name,
            "level": record.levelname,
            "message": record.msg if isinstance(record.msg, dict) else record.getMessage(),
        }
        return json.dumps(entry, default=str)
