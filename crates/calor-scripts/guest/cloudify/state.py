"""`ctx`, read from calor once. Runtime properties go back when the operation ends."""

from __future__ import annotations

import atexit
import copy
import logging
from typing import Any

from calor_link import RefusedError, call

from cloudify.exceptions import HttpException, NonRecoverableError, OperationRetry


class Entries(dict):  # type: ignore[type-arg]
    """A map whose entries are attributes too."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"calor supplies no `{name}` here") from None


class Instance:
    def __init__(self, role: list[str], described: dict[str, Any]) -> None:
        self._role = role
        self.id: str = described["id"]
        self.index: int = described["index"]
        self.host_ip: str | None = described["host_ip"]
        self.runtime_properties: dict[str, Any] = described["runtime_properties"]
        self.relationships = [
            Entries(related, target=_party([], related["target"])) for related in described.get("relationships", [])
        ]
        self._saved = copy.deepcopy(self.runtime_properties)

    def update(self, _on_conflict: Any = None) -> None:
        if _on_conflict is not None:
            self.runtime_properties = _on_conflict(self.runtime_properties, self.runtime_properties)
        for key in {**self._saved, **self.runtime_properties}:
            value = self.runtime_properties.get(key)
            if value != self._saved.get(key):
                call(*self._role, "instance", "runtime-properties", data=([key], value))
        self._saved = copy.deepcopy(self.runtime_properties)

    def refresh(self, *_force: Any, **_options: Any) -> None:
        """No other operation changes an instance while one runs on it."""


class Operation(Entries):
    def retry(self, message: str = "", retry_after: float | None = None) -> None:
        raise OperationRetry(message, retry_after)


class Events(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        call("logger", record.levelname.lower(), data=(self.format(record),))


class Context(Entries):
    def __init__(self, described: dict[str, Any]) -> None:
        super().__init__({key: Entries(it) if isinstance(it, dict) else it for key, it in described.items()})
        self["operation"] = Operation(described["operation"])
        self["logger"] = logging.getLogger("ctx")
        self.logger.setLevel(logging.INFO)
        self.logger.propagate = False
        self.logger.addHandler(Events())
        if "node" in described:
            self.update(_party([], described))
        else:
            self.update({role: _party([role], described[role]) for role in ("source", "target")})

    def save(self) -> None:
        for party in [self] if "node" in self else [self.source, self.target]:
            party.instance.update()

    def get_resource(self, resource_path: str) -> Any:
        return _fetch("get-resource", resource_path)

    def get_resource_and_render(self, resource_path: str, template_variables: Any = None) -> Any:
        self.save()
        return _fetch("get-resource-and-render", resource_path, template_variables=template_variables)

    def download_resource(self, resource_path: str, target_path: str | None = None) -> Any:
        return _fetch("download-resource", resource_path, target_path=target_path)

    def download_resource_and_render(
        self, resource_path: str, target_path: str | None = None, template_variables: Any = None
    ) -> Any:
        self.save()
        named = {"target_path": target_path, "template_variables": template_variables}
        return _fetch("download-resource-and-render", resource_path, **named)

    def abort_operation(self, message: str = "") -> None:
        raise NonRecoverableError(message)

    def retry_operation(self, message: str = "", retry_after: float | None = None) -> None:
        raise OperationRetry(message, retry_after)

    def returns(self, value: Any) -> None:
        call("returns", data=(value,))


def _party(role: list[str], described: dict[str, Any]) -> Entries:
    return Entries(node=Entries(described["node"]), instance=Instance(role, described["instance"]))


def _fetch(verb: str, path: str, **named: Any) -> Any:
    try:
        return call(verb, data=(path, named))
    except RefusedError as error:
        raise HttpException(str(error)) from None


ctx = Context(call())
ctx_parameters = Entries(ctx.operation.inputs)
atexit.register(ctx.save)
