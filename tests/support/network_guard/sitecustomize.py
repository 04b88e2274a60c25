"""On PYTHONPATH, this blocks lookups and connections outside loopback.

Each blocked attempt is appended to the file NETWORK_GUARD_LOG.
"""

import os
import sys

LOOPBACK_HOSTS = (None, "", "localhost", "127.0.0.1", "::1")


def check_socket_event(event, arguments):
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"):
        host = arguments[0]
    else:
        return
    if (host.decode() if isinstance(host, bytes) else host) not in LOOPBACK_HOSTS:
        with open(os.environ["NETWORK_GUARD_LOG"], "a") as log:  # noqa: PTH123
            print(event, host, sys.argv, file=log)
        raise OSError(f"{host} is not a loopback host")


sys.addaudithook(check_socket_event)
