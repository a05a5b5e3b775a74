"""What the checks share to talk to a sandbox, and to nothing else."""

import json
import socket
import urllib.request
from typing import Any

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def require_no_network(script: str) -> None:
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        raise SystemExit(f"start this with {script}, which takes the network away")


def log_in(cloud: str, name: str) -> tuple[str, dict[str, Any]]:
    """A token of the user in the project of the same name, and what Keystone says of it."""
    named = {"name": name, "domain": {"name": "Default"}}
    identity = {"methods": ["password"], "password": {"user": {**named, "password": "sandbox"}}}
    body = json.dumps({"auth": {"identity": identity, "scope": {"project": named}}}).encode()
    request = urllib.request.Request(f"{cloud}/identity/v3/auth/tokens", body, {"Content-Type": "application/json"})
    with DIRECT.open(request) as answer:
        return answer.headers["X-Subject-Token"], json.load(answer)["token"]
