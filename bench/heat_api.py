"""A small client of Heat's API, for Heat and for `calor serve` alike."""

import http.client
import json
import time
import uuid
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from workloads import Json


class Api:
    def __init__(self, endpoint: str, token: str, poll_seconds: float) -> None:
        self.url, self.token, self.poll_seconds = urlsplit(endpoint), token, poll_seconds
        self.connection = http.client.HTTPConnection(self.url.netloc)

    def send(self, method: str, path: str, body: Json | None = None) -> bytes:
        headers = {"X-Auth-Token": self.token, "Content-Type": "application/json"}
        self.connection.request(method, self.url.path + path, json.dumps(body).encode() if body else None, headers)
        reply = self.connection.getresponse()
        content = reply.read()
        if reply.status >= 300:
            raise RuntimeError(f"{method} {path}: {reply.status} {content[:2000]!r}")
        return content

    def call(self, method: str, path: str, body: Json | None = None) -> Any:
        return json.loads(self.send(method, path, body))


class Stack:
    def __init__(self, api: Api, folder: Path) -> None:
        files = {path.name: path.read_text() for path in folder.glob("*.yaml")}
        self.api, self.body = api, {"template": files.pop("stack.yaml"), "files": files}
        self.name, self.id = f"bench-{uuid.uuid4().hex[:8]}", ""

    @property
    def path(self) -> str:
        return f"/stacks/{self.name}/{self.id}"

    def create(self) -> None:
        self.id = self.api.call("POST", "/stacks", {"stack_name": self.name, **self.body})["stack"]["id"]
        self.wait("CREATE")

    def update(self) -> None:
        self.api.send("PUT", self.path, self.body)
        self.wait("UPDATE")

    def delete(self) -> None:
        self.api.send("DELETE", self.path)
        self.wait("DELETE")

    def wait(self, action: str) -> None:
        while True:
            stack = self.api.call("GET", f"/stacks?id={self.id}&show_deleted=true")["stacks"][0]
            if stack["stack_status"] == f"{action}_COMPLETE":
                return
            if stack["stack_status"].endswith("FAILED"):
                raise RuntimeError(f"{self.name}: {stack['stack_status_reason']}")
            time.sleep(self.api.poll_seconds)
