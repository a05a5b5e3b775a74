"""A small client of Heat's API, for Heat and for `calor serve` alike."""

import http.client
import json
import select
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from testkit.templates import Json
from testkit.waiting import until

PATIENCE_SECONDS = 3600


class Api:
    """For one thread. It keeps its connection open, and costs little enough to be timed."""

    def __init__(self, session: Any, url: str | None = None, poll_seconds: float = 1) -> None:
        """Takes a session of keystoneauth's. With no URL, it goes where the catalog says."""
        self.session, self.poll_seconds = session, poll_seconds
        if url:
            self.root = f"{url}/v1/{session.get_project_id()}"
        else:
            self.root = session.get_endpoint(service_type="orchestration", interface="public", region_name="RegionOne")
        scheme, address, self.prefix, *_ = urlsplit(self.root)
        self.connection = (http.client.HTTPSConnection if scheme == "https" else http.client.HTTPConnection)(address)

    def send(self, method: str, path: str, body: Json | None = None) -> bytes:
        # An idle connection has something to read only once the other end has closed it.
        if self.connection.sock and select.select([self.connection.sock], [], [], 0)[0]:
            self.connection.close()
        headers = {"X-Auth-Token": self.session.get_token(), "Content-Type": "application/json"}
        self.connection.request(method, self.prefix + path, json.dumps(body).encode() if body else None, headers)
        reply = self.connection.getresponse()
        content = reply.read()
        if reply.status >= 300:
            raise RuntimeError(f"{method} {path}: {reply.status} {content[:2000]!r}")
        return content

    def get(self, path: str) -> Any:
        return json.loads(self.send("GET", path))

    def create(self, name: str, **body: object) -> "Stack":
        """Does not wait."""
        return Stack(self, name, json.loads(self.send("POST", "/stacks", {"stack_name": name, **body}))["stack"]["id"])


class Stack:
    def __init__(self, api: Api, name: str, stack_id: str) -> None:
        self.api, self.name, self.id, self.path = api, name, stack_id, f"/stacks/{name}/{stack_id}"

    def state(self) -> Json:
        return dict(self.api.get(f"/stacks?id={self.id}&show_deleted=true")["stacks"][0])

    def wait(self, action: str, meanwhile: Callable[[], object] = lambda: None) -> None:
        def is_complete() -> bool:
            state = self.state()
            # Heat answers some requests before it has left the state of the last action, which may have failed.
            if state["stack_status"] == f"{action}_FAILED":
                raise RuntimeError(f"{self.name} is {action}_FAILED: {state['stack_status_reason']}")
            if state["stack_status"] == f"{action}_COMPLETE":
                return True
            meanwhile()
            return False

        until(f"{self.name} to be {action}_COMPLETE", is_complete, self.api.poll_seconds, PATIENCE_SECONDS)

    def update(self, **body: object) -> None:
        self.api.send("PUT", self.path, body)
        self.wait("UPDATE")

    def delete(self) -> None:
        self.api.send("DELETE", self.path)
        self.wait("DELETE")

    def resources(self) -> list[Json]:
        """At every depth, each with its own `path`."""
        listed: list[Json] = self.api.get(f"{self.path}/resources?nested_depth=5")["resources"]
        for resource in listed:
            own = next(link["href"] for link in resource["links"] if link["rel"] == "self")
            resource["path"] = own[own.index("/stacks/") :]
        return listed

    def outputs(self) -> Json:
        return {output["output_key"]: output["output_value"] for output in self.api.get(self.path)["stack"]["outputs"]}
