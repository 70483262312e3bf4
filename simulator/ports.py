"""Ports for servers that start later, or are killed and started again."""

import socket
import sys
from collections import deque

MOST_KEPT = 64

_kept = deque[socket.socket]()


def free_port() -> int:
    """On loopback. Linux gives a bound port to nobody who asks for any, and to a server that asks for this one."""
    _kept.append(keeper := socket.socket())
    keeper.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    keeper.bind(("127.0.0.1", 0))
    port: int = keeper.getsockname()[1]
    if len(_kept) > MOST_KEPT or sys.platform != "linux":
        _kept.popleft().close()
    return port
