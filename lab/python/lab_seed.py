"""Fills a new lab: python3 -m lab_seed rings | identity | ready | cloud | extra NAME."""

# OpenStack's packages carry no types.
# mypy: disable-error-code="import"

import os
import sys
import time
from collections.abc import Callable

from keystoneauth1 import adapter, exceptions, session
from keystoneauth1.identity import v3

LAB_DIR = os.environ["LAB_DIR"]

CATALOG = [
    ("glance", "image", "29292"),
    ("placement", "placement", "28778"),
    ("nova", "compute", "28774/v2.1"),
    ("neutron", "network", "29696"),
    ("cinderv3", "volumev3", "28776/v3/%(project_id)s"),
    ("swift", "object-store", "28080/v1/AUTH_%(project_id)s"),
    ("heat", "orchestration", "28004/v1/%(project_id)s"),
    ("heat-cfn", "cloudformation", "28000/v1"),
]
# Each one's type, its port, and the role that its policy asks of a project's members.
EXTRAS = {
    "octavia": ("load-balancer", "29876", "load-balancer_member"),
    "designate": ("dns", "29001", None),
    "barbican": ("key-manager", "29311", None),
}
FLAVORS = [("m1.tiny", 1, 512, 1), ("m1.small", 1, 2048, 20), ("m1.medium", 2, 4096, 40), ("m1.large", 4, 8192, 80)]


def client(service_type: str, user: str = "admin") -> adapter.Adapter:
    """Each of the lab's users has a project of the same name."""
    auth = v3.Password(
        "http://localhost:25000/v3",
        username=user,
        password="lab",
        project_name=user,
        user_domain_id="default",
        project_domain_id="default",
    )
    return adapter.Adapter(session.Session(auth), service_type, interface="internal")


def create(api: adapter.Adapter, path: str, **fields: object) -> str:
    kind = path.rpartition("/")[2].removeprefix("os-").removesuffix("s")
    created: dict[str, str] = api.post(path, json={kind: fields}).json()[kind]
    return created.get("id", "")


def rings() -> None:
    from swift.common.ring import RingBuilder

    for kind, port in (("object", 26200), ("container", 26201), ("account", 26202)):
        ring = RingBuilder(part_power=4, replicas=1, min_part_hours=0)
        address = {"ip": "127.0.0.1", "port": port, "replication_ip": "127.0.0.1", "replication_port": port}
        ring.add_dev({"region": 1, "zone": 1, "device": "disk", "weight": 1, **address})
        ring.rebalance()
        ring.get_ring().save(f"{LAB_DIR}/etc/{kind}.ring.gz")


def identity() -> None:
    keystone = client("identity")
    for name in ("service", "heat_stack_user"):
        create(keystone, "/roles", name=name)
    roles = {role["name"]: role["id"] for role in keystone.get("/roles").json()["roles"]}

    def add_user(name: str, domain: str, scope: str, *role_names: str) -> None:
        user = create(keystone, "/users", name=name, password="lab", domain_id=domain)
        for role in role_names:
            keystone.put(f"{scope}/users/{user}/roles/{roles[role]}")

    scope = {n: "/projects/" + create(keystone, "/projects", name=n) for n in ("service", "lab", "other")}
    add_user("service", "default", scope["service"], "admin", "service")
    add_user("lab", "default", scope["lab"], "member")
    add_user("reader", "default", scope["lab"], "reader")
    add_user("other", "default", scope["other"], "member")
    stack_domain = create(keystone, "/domains", name="heat")
    add_user("heat_domain_admin", stack_domain, f"/domains/{stack_domain}", "admin")

    for entry in CATALOG:
        add_to_catalog(keystone, *entry)


def add_to_catalog(keystone: adapter.Adapter, name: str, service_type: str, tail: str) -> None:
    for stale in ids(keystone, "services", name):
        keystone.delete(f"/services/{stale}")
    service = create(keystone, "/services", name=name, type=service_type)
    for interface, host in (("public", "127.0.0.1"), ("internal", "localhost")):
        url = f"http://{host}:{tail}"
        create(keystone, "/endpoints", service_id=service, interface=interface, url=url, region_id="RegionOne")


def ids(keystone: adapter.Adapter, plural: str, name: str) -> list[str]:
    return [item["id"] for item in keystone.get(f"/{plural}", params={"name": name}).json()[plural]]


def extra(name: str) -> None:
    """Safe to repeat, as an earlier attempt may have been cut short."""
    keystone = client("identity")
    service_type, port, role_name = EXTRAS[name]
    add_to_catalog(keystone, name, service_type, port)
    if role_name:
        [role] = ids(keystone, "roles", role_name) or [create(keystone, "/roles", name=role_name)]
        for member in ("lab", "other"):
            [project], [user] = ids(keystone, "projects", member), ids(keystone, "users", member)
            keystone.put(f"/projects/{project}/users/{user}/roles/{role}")


def ready() -> None:
    """Waits for the services that listen on no port."""

    def heard(service_type: str, path: str, key: str) -> bool:
        return bool(client(service_type).get(path).json()[key])

    checks = [
        ("placement", "/resource_providers", "resource_providers"),
        ("volumev3", "/scheduler-stats/get_pools", "pools"),
        ("orchestration", "/services", "services"),
    ]
    deadline = time.monotonic() + 300
    while checks:
        try:
            if heard(*checks[0]):
                checks.pop(0)
                continue
        except exceptions.ClientException as error:
            print(checks[0], error)
        if time.monotonic() > deadline:
            sys.exit(f"{checks[0][0]} is not ready")
        time.sleep(1)


def add_image() -> None:
    glance = client("image")
    fields = {"name": "cirros", "disk_format": "raw", "container_format": "bare", "visibility": "public"}
    image = glance.post("/v2/images", json=fields).json()["id"]
    glance.put(f"/v2/images/{image}/file", data=bytes(2**20), headers={"Content-Type": "application/octet-stream"})


def add_public_network() -> str:
    neutron = client("network")
    network = create(neutron, "/v2.0/networks", name="public", **{"router:external": True})
    subnet = {"name": "public-subnet", "cidr": "198.18.0.0/16", "ip_version": 4, "enable_dhcp": False}
    create(neutron, "/v2.0/subnets", network_id=network, **subnet)
    return network


def add_private_network(public: str) -> None:
    neutron = client("network", "lab")
    network = create(neutron, "/v2.0/networks", name="private")
    fields = {"name": "private-subnet", "cidr": "10.0.0.0/20", "ip_version": 4}
    subnet = create(neutron, "/v2.0/subnets", network_id=network, **fields)
    router = create(neutron, "/v2.0/routers", name="router", external_gateway_info={"network_id": public})
    neutron.put(f"/v2.0/routers/{router}/add_router_interface", json={"subnet_id": subnet})


def cloud() -> None:
    add_image()
    nova = client("compute")
    for number, (name, vcpus, ram, disk) in enumerate(FLAVORS, 1):
        create(nova, "/flavors", id=str(number), name=name, vcpus=vcpus, ram=ram, disk=disk)
    add_private_network(add_public_network())
    for user in ("admin", "lab", "other"):
        create(client("compute", user), "/os-keypairs", name="default")


if __name__ == "__main__":
    steps: list[Callable[..., None]] = [rings, identity, ready, cloud, extra]
    {step.__name__: step for step in steps}[sys.argv[1]](*sys.argv[2:])
