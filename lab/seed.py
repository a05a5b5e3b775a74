"""Waits until a group of processes is ready, and fills it: python3 -m lab.seed GROUP. Each step can be repeated."""

import subprocess
import sys
import time
from collections.abc import Callable

from keystoneauth1 import exceptions

from lab import sign_in
from lab.accounts import MEMBER_PROJECTS, WITHOUT_QUOTAS, add_user, client, ensure, id_of, listed
from testkit.lab import ETC
from testkit.templates import Json
from testkit.waiting import until

FLAVORS = [("m1.tiny", 1, 512, 1), ("m1.small", 1, 2048, 20), ("m1.medium", 2, 4096, 40), ("m1.large", 4, 8192, 80)]
BEGAN = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime())


def await_items(service_type: str, path: str, is_ready: Callable[[list[Json]], object] = bool) -> None:
    """For the processes that listen on no port. A call is lost if it comes before their queue, so each try is short."""

    def look() -> object:
        try:
            return is_ready(listed(client(service_type), path, timeout=10))
        except exceptions.ClientException as error:
            print(path, error)
            return False

    until(f"{service_type} {path}", look, 1, 300)


def manage(*arguments: str) -> None:
    subprocess.run([sys.executable, "-m", "lab.launch", *arguments], check=True)


def lift_quotas(service_type: str, path: str, kind: str, names: str) -> None:
    for project in WITHOUT_QUOTAS:
        client(service_type).put(f"{path}/{id_of('projects', project)}", json={kind: dict.fromkeys(names.split(), -1)})


def keystone() -> None:
    api = client("identity")
    ensure(api, "/roles", "role", name="heat_stack_user")
    scopes = {name: "/projects/" + ensure(api, "/projects", "project", name=name) for name in MEMBER_PROJECTS}
    for name, scope in scopes.items():
        add_user(name, scope, "member")
    add_user("reader", scopes["lab"], "reader")
    add_user("service", "/projects/" + ensure(api, "/projects", "project", name="service"), "admin", "service")
    stack_domain = ensure(api, "/domains", "domain", name="heat")
    add_user("heat_domain_admin", f"/domains/{stack_domain}", "admin", domain_id=stack_domain)
    sign_in.add_totp_users()


def oidc() -> None:
    sign_in.set_up_provider()
    sign_in.federate()


def add_image(name: str, **properties: object) -> None:
    api = client("image")
    fields = {"name": name, "disk_format": "raw", "container_format": "bare", "visibility": "public", **properties}
    image, *_ = listed(api, "/v2/images", name=name) or [api.post("/v2/images", json=fields).json()]
    if image["status"] == "queued":
        headers = {"Content-Type": "application/octet-stream"}
        api.put(f"/v2/images/{image['id']}/file", data=bytes(2**20), headers=headers)


def glance() -> None:
    add_image("cirros")


def await_compute_host(host: str) -> None:
    # A server that is asked for before the host's first report is lost.
    path = f"/os-services?binary=nova-compute&host={host}"
    await_items("compute", path, lambda services: any((it["updated_at"] or "") > BEGAN for it in services))
    await_items("placement", f"/resource_providers?name={host}")
    if host not in [it["hypervisor_hostname"] for it in listed(client("compute"), "/os-hypervisors")]:
        manage("nova-manage", "cell_v2", "discover_hosts")


def nova() -> None:
    await_compute_host("lab")
    for number, (name, vcpus, ram, disk) in enumerate(FLAVORS, 1):
        ensure(client("compute"), "/flavors", "flavor", id=str(number), name=name, vcpus=vcpus, ram=ram, disk=disk)
    for user in ["admin", *MEMBER_PROJECTS]:
        api = client("compute", user)
        if not api.get("/os-keypairs/default", raise_exc=False).ok:
            api.post("/os-keypairs", json={"keypair": {"name": "default"}})
    lift_quotas("compute", "/os-quota-sets", "quota_set", "instances cores ram key_pairs server_groups")


def add_network(project: str, name: str, subnet: Json, **fields: object) -> tuple[str, str]:
    api, common = client("network"), {"project_id": id_of("projects", project)}
    network = ensure(api, "/v2.0/networks", "network", name=name, **common, **fields)
    subnet = {"name": f"{name}-subnet", "network_id": network, "ip_version": 4, **common, **subnet}
    return network, ensure(api, "/v2.0/subnets", "subnet", **subnet)


def provider(kind: str, physical_network: str) -> Json:
    return {"provider:network_type": kind, "provider:physical_network": physical_network}


def neutron() -> None:
    api = client("network")
    external = {"router:external": True, **provider("flat", "public")}
    public, _ = add_network("admin", "public", {"cidr": "198.18.0.0/16", "enable_dhcp": False}, **external)
    # Nova picks a network for a server only in a project that sees just one, so `other` has none but `guaranteed`.
    for project in set(MEMBER_PROJECTS) - {"other"}:
        _, subnet = add_network(project, "private", {"cidr": "10.0.0.0/20"})
        fields = {"project_id": id_of("projects", project), "external_gateway_info": {"network_id": public}}
        router = ensure(api, "/v2.0/routers", "router", name="router", **fields)
        if not listed(api, "/v2.0/ports", device_id=router, device_owner="network:router_interface"):
            api.put(f"/v2.0/routers/{router}/add_router_interface", json={"subnet_id": subnet})
    policy = ensure(api, "/v2.0/qos/policies", "policy", name="guaranteed", shared=True)
    rules = f"/v2.0/qos/policies/{policy}/minimum_bandwidth_rules"
    if not listed(api, rules):
        api.post(rules, json={"minimum_bandwidth_rule": {"min_kbps": 1000, "direction": "egress"}})
    add_network("other", "guaranteed", {"cidr": "10.0.16.0/20"}, qos_policy_id=policy, **provider("vlan", "physnet1"))
    kinds = "network subnet port router floatingip security_group security_group_rule rbac_policy"
    lift_quotas("network", "/v2.0/quotas", "quota", kinds)


def cinder() -> None:
    await_items("block-storage", "/scheduler-stats/get_pools")
    ensure(client("block-storage"), "/types", "volume_type", name="shared", extra_specs={"multiattach": "<is> True"})
    lift_quotas("block-storage", "/os-quota-sets", "quota_set", "volumes snapshots gigabytes backups backup_gigabytes")


def rings() -> None:
    """Swift needs these before it starts."""
    from swift.common.ring import RingBuilder

    for kind, port in (("object", 26200), ("container", 26201), ("account", 26202)):
        ring = RingBuilder(part_power=4, replicas=1, min_part_hours=0)
        address = {"ip": "127.0.0.1", "port": port, "replication_ip": "127.0.0.1", "replication_port": port}
        ring.add_dev({"region": 1, "zone": 1, "device": "disk", "weight": 1, **address})
        ring.rebalance()
        ring.get_ring().save(f"{ETC}/{kind}.ring.gz")


def heat() -> None:
    await_items("orchestration", "/services")


def designate() -> None:
    # A call that is made before designate-central has declared its queue is lost, so each try is short.
    command = ["env", "OS_DEFAULT__RPC_RESPONSE_TIMEOUT=15", sys.executable, "-m", "lab.launch", "designate-manage"]
    command += ["pool", "update", "--file", str(ETC / "designate-pools.yaml")]
    until("designate-central", lambda: subprocess.run(command, check=False).returncode == 0)


def manila() -> None:
    await_items("sharev2", "/scheduler-stats/pools", lambda pools: len({it["backend"] for it in pools}) == 2)
    api = client("sharev2")
    for name, has_servers in ("default", False), ("with-servers", True):
        specs = {"driver_handles_share_servers": has_servers, "snapshot_support": True}
        ensure(api, "/types", "share_type", name=name, extra_specs=specs)


def magnum() -> None:
    add_image("fedora-coreos", os_distro="fedora-coreos")


def blazar() -> None:
    await_compute_host("reserved")
    ensure(client("compute"), "/os-aggregates", "aggregate", name="freepool")
    await_items("reservation", "/leases", lambda _: True)
    if not listed(client("reservation"), "/os-hosts"):
        client("reservation").post("/os-hosts", json={"name": "reserved"})


def trove() -> None:
    image = listed(client("image"), "/v2/images", name="cirros")[0]["id"]
    manage("trove-manage", "datastore_update", "mysql", "")
    manage("trove-manage", "datastore_version_update", "mysql", "8.0", "mysql", image, "", "1")
    manage("trove-manage", "datastore_update", "mysql", "8.0")


STEPS = [keystone, oidc, glance, nova, neutron, cinder, rings, heat, designate, manila, magnum, blazar, trove]

if __name__ == "__main__":
    for step in STEPS:
        if step.__name__ == sys.argv[1]:
            step()
