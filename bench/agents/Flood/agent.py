"""Prints one line of 10 MB, and then as much as it can."""

import threading

from summoner.client import SummonerClient


def flood() -> None:
    print("x" * 10_000_000)
    while True:
        print("flood " * 20)


threading.Thread(target=flood).start()
SummonerClient(name="Flood").run()
