"""`calor discover` at two sizes, on a sandbox that is filled through its API."""

import json
import tempfile
import urllib.request
from collections.abc import Iterator
from typing import Any

from alone import growth
from meter import Cost
from report import Bench, Row, medians

from testkit.loopback import DIRECT
from testkit.program import log_in

DISCOVER = ("discover", "bench", "--os-cloud=sandbox", "--exclude=private", "--exclude=router")


def fill(sandbox: str, size: int) -> None:
    """In tens: a network, its subnet, five ports, a group, a volume and a server."""
    token, session = log_in(sandbox, "sandbox")
    roots = {service["type"]: service["endpoints"][0]["url"].rstrip("/") for service in session["catalog"]}

    def call(service: str, path: str, body: Any = None) -> Any:
        headers = {"X-Auth-Token": token, "Content-Type": "application/json"}
        request = urllib.request.Request(f"{roots[service]}/{path}", body and json.dumps(body).encode(), headers)
        with DIRECT.open(request) as answer:
            return json.load(answer)

    def make(plural: str, items: list[Any]) -> list[str]:
        return [made["id"] for made in call("network", f"v2.0/{plural}", {plural: items})[plural]]

    image, flavor = call("image", "v2/images")["images"][0]["id"], call("compute", "flavors")["flavors"][0]["id"]
    networks = make("networks", [{"name": f"unit-{number}"} for number in range(size // 10)])
    make("subnets", [{"network_id": network, "cidr": "10.1.0.0/24", "ip_version": 4} for network in networks])
    ports = make("ports", [{"network_id": network, "name": "port"} for network in networks for _ in range(5)])
    for port in ports[::5]:
        call("network", "v2.0/security-groups", {"security_group": {"name": "group"}})
        call("volumev3", "volumes", {"volume": {"size": 1}})
        server = {"name": "server", "imageRef": image, "flavorRef": flavor, "networks": [{"port": port}]}
        call("compute", "servers", {"server": server})


def growth_with_size(bench: Bench) -> Iterator[Row]:
    def run(size: int) -> list[Cost]:
        calor = bench.calor()
        with calor.sandbox("--sandbox-options=boot=0,volume=0") as sandbox:
            fill(sandbox, size)
            found = calor.json(*DISCOVER, f"--out={calor.folder}/all")["resources"]
            if len(found) != size:
                raise RuntimeError(f"{len(found)} of {size} resources were discovered")
            return medians(lambda: [calor.cost(*DISCOVER, f"--out={tempfile.mkdtemp(dir=calor.folder)}")])

    small, large = run(500), run(5000)
    yield growth("Discovering 5,000 resources", "500", small, large, "wall", "s")
    yield growth("The same, processor time", "500", small, large, "cpu", "s")
    yield growth("The same, memory", "500", small, large, "mib", "MiB")
