"""Calls calor from a running operation, as the `ctx` command does."""

import json
import os
import threading
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parent.parent
_TURN = threading.Lock()


class RefusedError(Exception):
    """calor did not do what was asked."""


def call(*words: str, data: "tuple[Any, ...]" = ()) -> Any:
    """Send the words and then the data, and return the answer."""
    arguments = ["-j", *words, *("@" + json.dumps(item) for item in data)]
    number = os.getpid()
    request, reply = FOLDER / f"request.{number}", FOLDER / f"reply.{number}"
    with _TURN:
        request.write_bytes("".join(argument + "\0" for argument in arguments).encode())
        os.mkfifo(reply)
        try:
            for path in (request, reply):
                path.chmod(0o666)
            (FOLDER / "requests").write_text(f"{number}\n")
            status, _, answer = reply.read_bytes().decode().partition("\n")
        finally:
            reply.unlink()
            request.unlink()
    if status != "0":
        raise RefusedError(answer.strip())
    return json.loads(answer)
