"""The cloud-bound workloads as bare API calls: no state, no validation, bulk wherever the API has it."""

import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import openstack
from workloads import CIDR, CLOUD, RULE_PORTS, rule

from testkit.templates import Json

THREADS = 8
POLL_SECONDS = 0.5


class Floor:
    def __init__(self) -> None:
        self.cloud = openstack.connect(cloud=CLOUD).session
        self.pool = ThreadPoolExecutor(THREADS)
        self.name = f"floor-{uuid.uuid4().hex[:8]}"

    def call(self, service: str, method: str, path: str, body: Json | None = None) -> Json:
        catalog = self.cloud.auth.get_access(self.cloud).service_catalog
        reply = self.cloud.request(catalog.url_for(service, region_name="RegionOne") + path, method, json=body)
        return dict(reply.json()) if reply.content else {}

    def neutron(self, method: str, path: str, body: Json | None = None) -> Json:
        return self.call("network", method, f"/v2.0/{path}", body)

    def make(self, kind: str, **fields: object) -> str:
        key = kind.replace("-", "_")
        return str(self.neutron("POST", f"{kind}s", {key: fields})[key]["id"])

    def make_many(self, kind: str, items: list[Json]) -> list[str]:
        key = kind.replace("-", "_") + "s"
        return [item["id"] for item in self.neutron("POST", f"{kind}s", {key: items})[key]]

    def remove(self, kind: str, *ids: str) -> None:
        list(self.pool.map(lambda item: self.neutron("DELETE", f"{kind}s/{item}"), ids))

    def make_network(self) -> None:
        self.network = self.make("network", name=self.name)
        self.subnet = self.make("subnet", network_id=self.network, cidr=CIDR, ip_version=4)


class Ports(Floor):
    def create(self, size: int) -> None:
        self.group = self.make("security-group", name=self.name)
        rules = [{"security_group_id": self.group, **rule(port)} for port in RULE_PORTS]
        adding_rules = self.pool.submit(self.make_many, "security-group-rule", rules)
        self.make_network()
        adding_rules.result()
        self.ports = self.make_many("port", [{"network_id": self.network, "security_groups": [self.group]}] * size)

    def delete(self) -> None:
        self.remove("port", *self.ports)
        removing_group = self.pool.submit(self.remove, "security-group", self.group)
        self.remove("network", self.network)
        removing_group.result()


class Fleet(Floor):
    def create(self, size: int) -> None:
        image = self.call("image", "GET", "/v2/images?name=cirros")["images"][0]["id"]
        flavor = next(f["id"] for f in self.call("compute", "GET", "/flavors")["flavors"] if f["name"] == "m1.tiny")
        public = self.neutron("GET", "networks?name=public")["networks"][0]["id"]
        router = self.pool.submit(self.make, "router", external_gateway_info={"network_id": public})
        self.make_network()
        self.router = router.result()
        interface = self.pool.submit(self.change_interface, "add")
        self.ports = self.make_many("port", [{"network_id": self.network}] * size)
        servers = self.pool.map(lambda port: self.boot(image, flavor, port), self.ports)
        interface.result()
        addresses = self.pool.map(lambda p: self.make("floatingip", floating_network_id=public, port_id=p), self.ports)
        self.servers, self.addresses = list(servers), list(addresses)
        self.await_statuses(["ACTIVE"] * size)

    def delete(self) -> None:
        list(self.pool.map(lambda server: self.call("compute", "DELETE", f"/servers/{server}"), self.servers))
        self.remove("floatingip", *self.addresses)
        self.change_interface("remove")
        self.remove("router", self.router)
        self.await_statuses([])
        self.remove("port", *self.ports)
        self.remove("network", self.network)

    def change_interface(self, verb: str) -> None:
        self.neutron("PUT", f"routers/{self.router}/{verb}_router_interface", {"subnet_id": self.subnet})

    def boot(self, image: str, flavor: str, port: str) -> str:
        server = {"name": self.name, "imageRef": image, "flavorRef": flavor, "networks": [{"port": port}]}
        return str(self.call("compute", "POST", "/servers", {"server": server})["server"]["id"])

    def await_statuses(self, wanted: list[str]) -> None:
        while True:
            found = [s["status"] for s in self.call("compute", "GET", f"/servers/detail?name={self.name}")["servers"]]
            if found == wanted:
                return
            if "ERROR" in found:
                raise RuntimeError(f"a server named {self.name} failed")
            time.sleep(POLL_SECONDS)
