"""Has Heat create and delete a stack, and plays its guest's part: python3 lab_smoke.py TEMPLATE."""

import shlex
import subprocess
import sys
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import openstack
import requests

Found = TypeVar("Found")

heat = openstack.connect(cloud="lab").orchestration


def get(path: str, key: str) -> Any:
    reply = heat.get(path)
    reply.raise_for_status()
    return reply.json()[key]


def until(probe: Callable[[], Found | None]) -> Found:
    deadline = time.monotonic() + 300
    while not (found := probe()):
        if time.monotonic() > deadline:
            sys.exit("timed out")
        time.sleep(0.5)
    return found


def reached(stack: str, status: str) -> bool:
    state: dict[str, str] = get(f"{stack}?resolve_outputs=false", "stack")
    if state["stack_status"].endswith("FAILED"):
        sys.exit(f"{stack}: {state['stack_status_reason']}")
    return state["stack_status"] == status


def resource_in(stack: str, name: str, status: str) -> dict[str, Any] | None:
    reached(stack, "")
    resource = get(f"{stack}/resources/{name}", "resource")
    return resource if resource["resource_status"] == status else None


def signal_wait_condition(stack: str) -> None:
    handle = until(lambda: resource_in(stack, "handle", "CREATE_COMPLETE"))
    curl = shlex.split(handle["attributes"]["curl_cli"])
    body = '{"status": "SUCCESS", "data": "ready"}'
    subprocess.run([*curl, "-fsS", "--data-binary", body], check=True, stdout=subprocess.DEVNULL)


def signal_deployment(stack: str) -> None:
    until(lambda: resource_in(stack, "deployment", "CREATE_IN_PROGRESS"))
    config = until(lambda: get(f"{stack}/resources/server/metadata", "metadata")["deployments"])[0]
    url = next(item["value"] for item in config["inputs"] if item["name"] == "deploy_signal_id")
    requests.post(url, json={"deploy_stdout": "done", "deploy_status_code": 0}).raise_for_status()


def main() -> None:
    name = f"smoke-{uuid.uuid4().hex[:8]}"
    reply = heat.post("/stacks", json={"stack_name": name, "template": Path(sys.argv[1]).read_text()})
    if not reply.ok:
        sys.exit(reply.text)
    stack = f"/stacks/{name}/{reply.json()['stack']['id']}"
    signal_wait_condition(stack)
    signal_deployment(stack)
    until(lambda: reached(stack, "CREATE_COMPLETE"))
    print(name, "CREATE_COMPLETE", {o["output_key"]: o["output_value"] for o in get(stack, "stack")["outputs"]})
    heat.delete(stack).raise_for_status()
    until(lambda: reached(stack, "DELETE_COMPLETE"))
    print(name, "DELETE_COMPLETE")


if __name__ == "__main__":
    main()
