"""The part of fabric 2 that calor gives to tasks."""

from __future__ import annotations

from typing import Any

from fabric import api
from fabric.api import task

__all__ = ["Connection", "task"]


class Connection:
    """The operation's own host, unless another is named."""

    cd = staticmethod(api.cd)
    prefix = staticmethod(api.prefix)

    def __init__(self, host: str | None = None, **login: Any) -> None:
        self._login = {**login, "host_string": host} if host else login

    def run(self, command: str, **options: Any) -> api.Result:
        with api.settings(**self._login):
            return api.run(command, **options)

    def sudo(self, command: str, **options: Any) -> api.Result:
        with api.settings(**self._login):
            return api.sudo(command, **options)

    def put(self, local: Any, remote: str = "") -> list[str]:
        with api.settings(**self._login):
            return api.put(local, remote, mirror_local_mode=True)

    def get(self, remote: str, local: Any = None) -> list[str]:
        with api.settings(**self._login):
            return api.get(remote, local)
