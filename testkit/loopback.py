"""Talking to this machine, and to nothing else."""

import socket
import urllib.request

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def require_no_network(script: str) -> None:
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        raise SystemExit(f"start this with {script}, which takes the network away")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])
