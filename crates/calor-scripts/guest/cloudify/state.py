"""`ctx`, read from calor once. Runtime properties go back when the operation ends."""

from __future__ import annotations

import atexit
import base64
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


class RuntimeProperties(dict):  # type: ignore[type-arg]
    """Cloudify must be told of a change inside a value. calor compares."""

    dirty = False

    def _set_changed(self) -> None:
        self.dirty = True


class Capabilities(dict):  # type: ignore[type-arg]
    """The runtime properties of the instances that this one is related to."""

    def get_all(self) -> Any:
        return self.get("get_all()")

    def __getitem__(self, key: str) -> Any:
        found = [properties[key] for properties in self.get_all().values() if key in properties]
        if len(found) != 1:
            raise NonRecoverableError(f"{len(found)} related instances have the capability `{key}`")
        return found[0]


class Instance:
    def __init__(self, role: list[str], described: dict[str, Any], node: Entries) -> None:
        self._role = role
        self.node = node
        self.id: str = described["id"]
        self.index: int = described["index"]
        self.host_ip: str | None = described["host_ip"]
        self.scaling_groups: dict[str, str] = described["scaling_groups"]
        self.runtime_properties: dict[str, Any] = RuntimeProperties(described["runtime_properties"])
        if "relationships" in described:
            self.relationships = [Entries(it, target=_party([], it["target"])) for it in described["relationships"]]
        self._saved: dict[str, Any] = copy.deepcopy(self.runtime_properties)

    def update(self, on_conflict: Any = None) -> None:
        if on_conflict is not None:
            self.runtime_properties = on_conflict(self.runtime_properties, self.runtime_properties)
        now, saved = self.runtime_properties, self._saved
        words = (*self._role, "instance", "runtime-properties")
        for key in saved.keys() - now.keys():
            call(*words, "pop", data=(key, None))
        changed = {key: value for key, value in now.items() if key not in saved or value != saved[key]}
        if changed:
            call(*words, "update", data=(changed,))
        self._saved = copy.deepcopy(now)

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
        self.bootstrap_context["cloudify_agent"] = Entries(self.bootstrap_context.cloudify_agent)
        if "capabilities" in described:
            self["capabilities"] = Capabilities(described["capabilities"])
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

    def send_event(self, event: Any) -> None:
        call("send-event", data=(str(event),))

    def download_directory(self, directory: str, target_path: str | None = None) -> Any:
        return call("download-directory", data=(directory, target_path))

    def get_resource(self, resource_path: str) -> bytes:
        return base64.b64decode(_fetch("get-resource", resource_path, in_base64=True))

    def get_resource_and_render(self, resource_path: str, template_variables: Any = None) -> bytes:
        self.save()
        named = {"template_variables": template_variables, "in_base64": True}
        return base64.b64decode(_fetch("get-resource-and-render", resource_path, **named))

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
    node = Entries(described["node"])
    return Entries(node=node, instance=Instance(role, described["instance"], node))


def _fetch(verb: str, path: str, **named: Any) -> Any:
    try:
        return call(verb, data=(path, named))
    except RefusedError as error:
        raise HttpException(str(error)) from None


ctx = Context(call())
ctx_parameters = Entries(ctx.operation.inputs)
atexit.register(ctx.save)
