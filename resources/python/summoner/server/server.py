"""`SummonerServer`: runs `conclave relay` with the script's address and config."""

from __future__ import annotations

import json
import os
import signal
import subprocess
import tempfile
import threading
from pathlib import Path
from typing import Any

from .._files import FilePath
from .._missing import leaves_out, module_getattr, not_provided
from ..logger import get_logger
from ..utils import load_config

__all__ = ["SummonerServer"]

__getattr__ = module_getattr(__name__, "ClientDisconnected")

_INTERNALS = (
    "handle_client run_server wait_for_tasks_to_finish loop clients clients_lock active_tasks tasks_lock"
)


@leaves_out(_INTERNALS)
class SummonerServer:
    def __init_subclass__(cls) -> None:
        # The relay would never call these, and a server that seemed to filter messages would pass them all.
        for name in {"handle_client", "run_server"} & vars(cls).keys():
            raise TypeError(not_provided(f"SummonerServer.{name}"))

    def __init__(self, name: str | None = None) -> None:
        self.name = name if isinstance(name, str) else "<server:no-name>"
        self.logger = get_logger(self.name)
        self._relay: subprocess.Popen[bytes] | None = None
        self._stopping = False

    def run(
        self,
        host: str = "127.0.0.1",
        port: int = 8888,
        config_path: FilePath | None = None,
        config_dict: dict[str, Any] | None = None,
    ) -> None:
        """Blocks until the relay stops."""
        if not isinstance(config_dict, (dict, type(None))):
            raise TypeError(f"config_dict is a dict, not {type(config_dict).__name__}.")
        config = load_config(config_path, debug=True) if config_dict is None else config_dict
        # Summoner's Rust server takes the config's address, and its Python server ignores that.
        if str(config.get("version")).startswith("rust"):
            host, port = config.get("host") or host, config.get("port") or port
        if str(port) == os.environ.get("CONCLAVE_PORT") and "CONCLAVE_FOREGROUND" not in os.environ:
            print(f"The workspace's relay is on port {port} already, so {self.name} has nothing to do.")
            return

        command = json.loads(os.environ.get("CONCLAVE_COMMAND", '["conclave"]'))
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "server_config.json")
            file.write_text(json.dumps({**config, "host": host, "port": int(port)}), encoding="utf-8")
            self._relay = subprocess.Popen(
                [*command, "relay", "--no-record", "--config", str(file)],
                stdin=subprocess.DEVNULL,
                env={**os.environ, "ELECTRON_RUN_AS_NODE": "1"},
            )
            self.set_termination_signals()
            code = self._relay.wait()
        if code != 0 and not self._stopping:
            raise SystemExit(f"{self.name} could not serve {host}:{port}. The line above says why.")

    def set_termination_signals(self) -> None:
        """Makes SIGINT and SIGTERM call `shutdown()`. Does nothing off the main thread."""
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, lambda *_: self.shutdown())

    def shutdown(self) -> None:
        self._stopping = True
        if self._relay:
            self._relay.terminate()
