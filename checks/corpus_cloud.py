"""A sandbox of one template's own, which gains whatever that template expects a cloud to have."""

import json
import urllib.error
import urllib.request
from typing import Any

from testkit.loopback import DIRECT
from testkit.program import log_in
from testkit.templates import PUBLIC_KEYS

NEUTRON, NOVA, OCTAVIA = "network", "compute", "load-balancer"
COLLECTIONS = {
    NEUTRON: ["networks", "subnets", "ports", "routers", "floatingips", "security-groups", "trunks", "qos/policies"],
    NOVA: ["servers", "os-keypairs", "os-server-groups", "flavors"],
    "volumev3": ["volumes", "types"],
    "image": ["images"],
    "identity": ["users", "projects", "roles", "groups"],
    "object-store": ["?format=json"],
    OCTAVIA: ["lbaas/loadbalancers"],
    "dns": ["zones"],
    "key-manager": ["secrets", "containers"],
    "alarming": ["alarms"],
}
VERSIONS = {NEUTRON: "/v2.0", "image": "/v2", "identity": "/v3", OCTAVIA: "/v2", "dns": "/v2"}
VERSIONS |= {"key-manager": "/v1", "alarming": "/v2"}


class Cloud:
    def __init__(self, url: str) -> None:
        self.made, self.external = 0, ""
        self.member, self.admin = (account(url, user) for user in ("sandbox", "admin"))

    def call(self, service: str, path: str, body: object = None, method: str = "", *, as_admin: bool = False) -> Any:
        token, endpoints = self.admin if as_admin else self.member
        version = VERSIONS.get(service, "")
        url = f"{endpoints[service].rstrip('/').removesuffix(version)}{version}/{path}".replace("/?", "?")
        headers = {"X-Auth-Token": token, "Content-Type": "application/json"}
        data = None if body is None else json.dumps(body).encode()
        with DIRECT.open(urllib.request.Request(url, data, headers, method=method or None)) as answer:
            return json.loads(answer.read() or "null")

    def inventory(self) -> dict[str, int]:
        """How many of each kind of thing there are."""
        counts = {}
        for service, paths in COLLECTIONS.items():
            for path in paths if service in self.member[1] else []:
                try:
                    listed = self.call(service, path, as_admin=service == "identity") or []
                except urllib.error.HTTPError:
                    continue
                lists = [listed] if isinstance(listed, list) else listed.values()
                counts[f"{service} {path}"] = sum(len(items) for items in lists if isinstance(items, list))
        return counts

    def provide(self, kind: str, name: str) -> bool:
        """Makes something of this kind and name, if it can."""
        self.made += 1
        try:
            match kind:
                case "image":
                    formats = {"disk_format": "raw", "container_format": "bare"}
                    self.upload(self.call("image", "images", {"name": name, **formats})["id"])
                case "flavor":
                    flavor = {"name": name, "ram": 4096, "vcpus": 2, "disk": 40}
                    self.call(NOVA, "flavors", {"flavor": flavor}, as_admin=True)
                case "keypair" | "key pair":
                    self.call(NOVA, "os-keypairs", {"keypair": {"name": name, "public_key": PUBLIC_KEYS[0]}})
                case "network" | "subnet":
                    self.add_network(name)
                case "port":
                    network = self.call(NEUTRON, "networks?name=private")["networks"][0]["id"]
                    self.call(NEUTRON, "ports", {"port": {"name": name, "network_id": network}})
                case "router" | "security group":
                    self.call(NEUTRON, f"{kind.replace(' ', '-')}s", {kind.replace(" ", "_"): {"name": name}})
                case "volume":
                    self.call("volumev3", "volumes", {"volume": {"name": name, "size": 1}})
                case "volume type":
                    self.call("volumev3", "types", {"volume_type": {"name": name}}, as_admin=True)
                case _:
                    return False
        except urllib.error.HTTPError:
            return False
        return True

    def upload(self, image: str) -> None:
        token, endpoints = self.member
        url = f"{endpoints['image'].rstrip('/').removesuffix('/v2')}/v2/images/{image}/file"
        headers = {"X-Auth-Token": token, "Content-Type": "application/octet-stream"}
        DIRECT.open(urllib.request.Request(url, b"disk", headers, method="PUT")).close()

    def add_network(self, name: str) -> None:
        is_external = any(word in name.lower() for word in ("ext", "public", "floating"))
        network = {"name": name} | ({"router:external": True, "shared": True} if is_external else {})
        made = self.call(NEUTRON, "networks", {"network": network}, as_admin=is_external)["network"]
        cidr = f"198.19.{self.made % 256}.0/24" if is_external else "10.0.0.0/8"
        subnet = {"name": name, "network_id": made["id"], "cidr": cidr, "ip_version": 4}
        subnet = self.call(NEUTRON, "subnets", {"subnet": subnet}, as_admin=is_external)["subnet"]
        # Every router leads to the external network that was last asked for.
        if is_external:
            self.external = made["id"]
        else:
            router = self.call(NEUTRON, "routers", {"router": {}})["router"]["id"]
            self.call(NEUTRON, f"routers/{router}/add_router_interface", {"subnet_id": subnet["id"]}, "PUT")
        external = self.external or self.call(NEUTRON, "networks?name=public")["networks"][0]["id"]
        gateway = {"router": {"external_gateway_info": {"network_id": external}}}
        for router in self.call(NEUTRON, "routers")["routers"]:
            self.call(NEUTRON, f"routers/{router['id']}", gateway, "PUT")


class GivenCloud:
    """A cloud that others use too, which is neither counted nor added to."""

    def inventory(self) -> dict[str, int]:
        return {}

    def provide(self, _kind: str, _name: str) -> bool:
        return False


def account(url: str, name: str) -> tuple[str, dict[str, str]]:
    """The user's token, and the services' URLs."""
    token, described = log_in(url, name)
    return token, {it["type"]: it["endpoints"][0]["url"] for it in described["catalog"]}
