"""What the checks of `calor serve` share: the service as the lab's orchestration endpoint, and a small client."""

import json
import os
import signal
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import openstack

HEAT_URL = "http://127.0.0.1:28004"
CALOR_URL = "http://127.0.0.1:28014"
PATIENCE_SECONDS = 600

outcomes: list[bool] = []


def check(what: str, got: Any, wanted: Any) -> None:
    outcomes.append(got == wanted)
    print(f"ok    {what}" if outcomes[-1] else f"FAIL  {what}: got {got!r}, not {wanted!r}", flush=True)


def conclude() -> None:
    print(f"{sum(outcomes)} of {len(outcomes)} checks passed")
    sys.exit(0 if all(outcomes) else 1)


def until(what: str, look: Callable[[], Any]) -> Any:
    """The first answer that is true."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (answer := look()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"still waiting for {what}")
        time.sleep(2)
    return answer


def calor_environment(folder: Path) -> dict[str, str]:
    return {**os.environ, "CALOR_STATE": str(folder / "state"), "CALOR_KEY_FILE": str(folder / "key")}


@contextmanager
def calor_as_endpoint(program: str, folder: Path) -> Iterator[str]:
    """Runs the service as a Keystone user with no role, and gives that user's id."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("terminated"))
    admin = openstack.connect(cloud="lab-admin")
    identity = admin.identity
    with ExitStack() as undo:
        user = identity.find_user("calor") or identity.create_user(name="calor", password="lab")
        undo.callback(identity.delete_user, user)
        auth = {"auth_url": admin.auth["auth_url"], "user_id": user.id, "password": "lab"}
        clouds = folder / "clouds.yaml"
        clouds.write_text(json.dumps({"clouds": {"calor": {"region_name": "RegionOne", "auth": auth}}}))
        service = subprocess.Popen(
            [program, "serve", "--os-cloud", "calor", "--listen", CALOR_URL.removeprefix("http://")],
            env={**calor_environment(folder), "OS_CLIENT_CONFIG_FILE": str(clouds)},
            stderr=undo.enter_context((folder / "serve.log").open("w")),
        )
        undo.callback(service.wait)
        undo.callback(service.terminate)
        until("calor to answer", lambda: is_ready(service, folder))

        heat = next(identity.services(type="orchestration"))
        endpoint = next(identity.endpoints(service_id=heat.id, interface="public"))
        undo.callback(identity.update_endpoint, endpoint, url=f"{HEAT_URL}/v1/%(project_id)s")
        identity.update_endpoint(endpoint, url=f"{CALOR_URL}/v1/%(project_id)s")
        yield user.id


def is_ready(service: "subprocess.Popen[bytes]", folder: Path) -> bool:
    if service.poll() is not None:
        raise RuntimeError(f"calor stopped: {(folder / 'serve.log').read_text()}")
    try:
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{CALOR_URL}/readyz").close()
    except OSError:
        return False
    return True


class Orchestration:
    """Heat's API at a URL, or else wherever the catalog says."""

    def __init__(self, cloud: str, url: str | None = None) -> None:
        self.connection = openstack.connect(cloud=cloud)
        self.project = self.connection.current_project_id
        catalog = self.connection.session.get_endpoint(service_type="orchestration", interface="public")
        self.root = f"{url}/v1/{self.project}" if url else catalog

    def send(self, method: str, path: str, body: Any = None) -> Any:
        reply = self.connection.session.request(self.root + path, method, json=body, raise_exc=False)
        if not reply.ok:
            raise RuntimeError(f"{method} {path}: {reply.status_code} {reply.text}")
        return reply.json() if reply.content and method != "PATCH" else None

    def get(self, path: str) -> Any:
        return self.send("GET", path)

    def create(self, name: str, **body: Any) -> str:
        """Gives the stack's path."""
        return f"/stacks/{name}/" + str(self.send("POST", "/stacks", {"stack_name": name, **body})["stack"]["id"])

    def reach(self, path: str, status: str, meanwhile: Callable[[], None] = lambda: None) -> None:
        def ended() -> Any:
            stack = self.get(f"{path}?resolve_outputs=false")["stack"]
            if stack["stack_status"].startswith(status.split("_")[0]) and "PROGRESS" not in stack["stack_status"]:
                return stack
            meanwhile()
            return None

        stack = until(status, ended)
        if stack["stack_status"] != status:
            raise RuntimeError(f"{path} is {stack['stack_status']}: {stack['stack_status_reason']}")
        print(f"      {stack['stack_name']} is {status}", flush=True)

    def resources(self, path: str) -> list[dict[str, Any]]:
        """At every depth, each with its own `path`."""
        listed: list[dict[str, Any]] = self.get(f"{path}/resources?nested_depth=5")["resources"]
        for resource in listed:
            own = next(link["href"] for link in resource["links"] if link["rel"] == "self")
            resource["path"] = own[own.index("/stacks/") :]
        return listed
