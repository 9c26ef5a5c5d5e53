"""Runs one of Summoner's relays on loopback, with no logging and no limits.

Usage: summoner_relay.py python|rust PORT
"""

import sys

from summoner.server import SummonerServer

version, port = sys.argv[1], int(sys.argv[2])
policy = {"enable_throttle": False, "enable_flow_control": False, "enable_disconnect": False}
config = {
    "version": version,
    "logger": {"log_level": "ERROR", "enable_console_log": False},
    "hyper_parameters": {
        "rate_limit_msgs_per_minute": 2**32 - 1,
        "client_timeout_secs": None,
        "backpressure_policy": policy,
    },
}
SummonerServer(name="bench").run(host="127.0.0.1", port=port, config_dict=config)
