#!/usr/bin/env python3
"""Makes fleet.yaml through a `calor serve` of its own, and resizes it by webhook."""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))
PATIENCE_SECONDS = 900


def call(method: str, url: str, token: str = "", body: object = None) -> Any:
    headers = {"Content-Type": "application/json"} | ({"X-Auth-Token": token} if token else {})
    data = None if body is None else json.dumps(body).encode()
    with DIRECT.open(urllib.request.Request(url, data, headers, method=method)) as answer:
        return json.loads(answer.read() or "null")


def openstack(cloud: str, *arguments: str) -> Any:
    return json.loads(subprocess.check_output(["openstack", "--os-cloud", cloud, *arguments, "-f", "json"]))


class Service:
    def __init__(self, calor: str, cloud: str, folder: str) -> None:
        self.port, self.log = 0, Path(folder) / "log"
        self.command = [calor, "serve", "--os-cloud", cloud]
        self.environment = os.environ | {"CALOR_STATE": f"{folder}/state"}
        self.start()

    def start(self) -> None:
        """It picks a free port the first time, and keeps it, since the webhooks name it."""
        command = [*self.command, "--listen", f"127.0.0.1:{self.port}"]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(command, env=self.environment, stderr=log)
        while self.process.poll() is None:
            if listening := re.search(r"listening.*127\.0\.0\.1:(\d+)\D", self.log.read_text()):
                self.port = int(listening[1])
                return
            time.sleep(0.1)
        raise SystemExit(f"the service did not start: {self.log.read_text()}")

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


class Fleet:
    def __init__(self, service: Service, cloud: str) -> None:
        issued = openstack(cloud, "token", "issue")
        endpoints = openstack(cloud, "catalog", "show", "load-balancer")["endpoints"]
        octavia = next(it["url"] for it in endpoints if it["interface"] == "public")
        self.token, self.pools = issued["id"], f"{octavia.rstrip('/').removesuffix('/v2')}/v2/lbaas/pools"
        name = f"scaling-example-{service.port}"
        request = {
            "stack_name": name,
            "template": (HERE / "fleet.yaml").read_text(),
            "files": {"member.yaml": (HERE / "member.yaml").read_text()},
        }
        stacks = f"http://127.0.0.1:{service.port}/v1/{issued['project_id']}/stacks"
        self.url = f"{stacks}/{name}/{call('POST', stacks, self.token, request)['stack']['id']}"

    def outputs(self) -> dict[str, Any]:
        """Waits until the stack is at rest."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while (stack := call("GET", self.url, self.token)["stack"])["stack_status"].endswith("PROGRESS"):
            if time.monotonic() > deadline:
                break
            time.sleep(1)
        if not stack["stack_status"].endswith("COMPLETE"):
            raise SystemExit(f"{stack['stack_status']}: {stack['stack_status_reason']}")
        return {it["output_key"]: it["output_value"] for it in stack.get("outputs", [])}

    def expect(self, step: str, size: int) -> list[str]:
        """Checks that Octavia's pool holds just the group's members, and gives their addresses."""
        outputs = self.outputs()
        members = call("GET", f"{self.pools}/{outputs['pool']}/members", self.token)["members"]
        addresses: list[str] = outputs["addresses"]
        if len(addresses) != size or sorted(addresses) != sorted(it["address"] for it in members):
            raise SystemExit(f"{step}: the group has {addresses}, and the pool {members}")
        sys.stdout.write(f"{step}: {' '.join(addresses)}\n")
        return addresses


def exercise(service: Service, fleet: Fleet) -> None:
    fleet.expect("created", 1)
    outputs = fleet.outputs()
    call("POST", outputs["grow_url"])
    grown = fleet.expect("grown by two", 3)
    call("POST", outputs["shrink_url"])
    if fleet.expect("shrunk by one", 2) != grown[1:]:
        raise SystemExit("it was not the oldest member that went")
    call("POST", outputs["grow_url"])
    service.kill()
    service.start()
    fleet.expect("grown by two, with the service killed at once", 4)
    call("PATCH", fleet.url, fleet.token, {})
    fleet.expect("updated", 4)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("calor", help="the program")
    parser.add_argument("--cloud", default="lab", help="the user's entry in clouds.yaml")
    parser.add_argument("--service-cloud", default="lab-other", help="the service's own")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        service = Service(options.calor, options.service_cloud, folder)
        try:
            fleet = Fleet(service, options.cloud)
            try:
                exercise(service, fleet)
            finally:
                call("DELETE", fleet.url, fleet.token)
                fleet.outputs()
                sys.stdout.write("deleted\n")
        finally:
            service.kill()


if __name__ == "__main__":
    main()
