"""Loaded into each agent that is checked: keeps it on loopback, and keeps its browser shut."""

import sys
import webbrowser

LOOPBACK = (None, "127.0.0.1", "::1", "localhost", b"127.0.0.1", b"localhost")


def refuse_other_hosts(event, arguments):
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if host not in LOOPBACK:
        raise PermissionError(f"This check keeps agents on loopback, and {host} is not.")


# The installer inherits this file too, and needs its registry.
if any("launch.py" in argument for argument in sys.argv):
    sys.addaudithook(refuse_other_hosts)
    webbrowser.open = lambda *arguments, **options: True
