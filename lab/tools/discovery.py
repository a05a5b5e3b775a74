"""Makes a project with `openstack`, discovers and adopts it, and builds its template again with calor and with Heat."""

import argparse
import os
import re
import tempfile
from pathlib import Path
from typing import Any

import openstack
import yaml
from openstack.connection import Connection

from lab.tools.clients import Shell
from lab.tools.tally import check, conclude
from testkit.program import Calor

ZONE = "discovered.example."
SERVER = "server create --wait --flavor m1.tiny"
POOL = "--allocation-pool start=10.61.0.100,end=10.61.0.200"
BY_HAND = f"""
network create --description 'the front: "public"' front
subnet create --network front --subnet-range 10.61.0.0/24 {POOL} --dns-nameserver 192.0.2.53 front-v4
network create --disable-port-security back
subnet create --network back --subnet-range 10.62.0.0/24 --gateway none --no-dhcp back-v4
router create edge
router set --external-gateway public edge
router add subnet edge front-v4
router set --route destination=10.63.0.0/24,gateway=10.61.0.9 edge
security group create web
security group create db
security group rule create --protocol tcp --dst-port 443 web
security group rule create --protocol icmp --remote-group web web
security group rule create --protocol tcp --dst-port 8080 --remote-group db web
security group rule create --protocol tcp --dst-port 5432 --remote-group web db
port create --network front --fixed-ip ip-address=10.61.0.20 --security-group db --allowed-address ip-address=10.61.0.99 db
port create --network back --fixed-ip ip-address=10.62.0.20 db-back
server group create --policy soft-anti-affinity spread
volume create --size 1 --image cirros root
volume create --size 2 --property tier=gold data
{SERVER} --image cirros --network front --security-group web --property digest=abc web
{SERVER} --volume root --port db --port db-back --hint group=SPREAD db
server add volume db data
loadbalancer create --wait --name lb --vip-subnet-id front-v4 --vip-address 10.61.0.5
loadbalancer listener create --wait --name http --protocol HTTP --protocol-port 80 lb
loadbalancer pool create --wait --name webs --listener http --protocol HTTP --lb-algorithm ROUND_ROBIN
loadbalancer healthmonitor create --wait --delay 5 --timeout 3 --max-retries 2 --type HTTP webs
zone create --email hostmaster@discovered.example {ZONE}
container create uploads
container create calor-state-lab
"""
SEEDED = ["--exclude=private", "--exclude=router"]
MARKER = re.compile(r" ?\[calor-.*\]")
OF_A_STACK = "heat_template_version: wallaby\nresources: {net: {type: 'OS::Neutron::Net'}}"


def make_by_hand(shell: Shell, cloud: Connection) -> None:
    for line in BY_HAND.strip().splitlines():
        if "SPREAD" in line:
            line = line.replace("SPREAD", cloud.compute.find_server_group("spread").id)
        shell.text(line)
    lead_in(shell, cloud)


def lead_in(shell: Shell, cloud: Connection) -> None:
    web = cloud.compute.find_server("web").addresses["front"][0]["addr"]
    shell.text(f"loadbalancer member create --wait --address {web} --protocol-port 80 --subnet-id front-v4 webs")
    ports = {ip["ip_address"]: port.id for port in cloud.network.ports() for ip in port.fixed_ips}
    for address in [web, "10.61.0.20", "10.61.0.5"]:
        floating = shell.json(f"floating ip create --port {ports[address]} public")["floating_ip_address"]
    shell.text(f"recordset create --type A --record {floating} {ZONE} www")


def shape(cloud: Connection) -> dict[str, Any]:
    """What the project holds, with no id and nothing that the cloud chooses."""
    own, network, balancing = {"project_id": cloud.current_project_id}, cloud.network, cloud.load_balancer
    groups, ports = list(network.security_groups(**own)), list(network.ports(**own))
    names = {it.id: it.name for it in [*network.networks(), *groups, *cloud.block_storage.volumes()]}
    leads_to = {it.floating_ip_address: it.fixed_ip_address for it in network.ips(**own)}

    def fields(items: Any, *keys: str) -> list[str]:
        def named(value: Any) -> Any:
            return sorted(map(named, value), key=str) if isinstance(value, list) else names.get(str(value), value)

        return sorted(str([named(item[key]) for key in keys]) for item in items)

    rule = ["security_group_id", "direction", "ether_type", "protocol", "port_range_min", "remote_group_id"]
    pools, zones = list(balancing.pools()), list(cloud.dns.zones())
    addressed = [
        {**port.to_dict(), "at": port.fixed_ips[0]["ip_address"], "pairs": len(port.allowed_address_pairs)}
        for port in ports
        if port.device_owner.startswith(("compute:", "network:router_interface"))
    ]
    servers = [
        {**it.to_dict(), "flavor": it.flavor.original_name, "volumes": [volume["id"] for volume in it.attached_volumes]}
        for it in cloud.compute.servers()
    ]
    records = [
        {"name": it.name, "to": [leads_to.get(address) for address in it.records]}
        for zone in zones
        for it in cloud.dns.recordsets(zone, type="A")
    ]
    networks = [{**it.to_dict(), "description": MARKER.sub("", it.description)} for it in network.networks(**own)]
    routers = [{**it.to_dict(), "out": bool(it.external_gateway_info)} for it in network.routers(**own)]
    return {
        "networks": fields(networks, "name", "description", "is_port_security_enabled"),
        "subnets": fields(network.subnets(**own), "name", "network_id", "cidr", "gateway_ip", "dns_nameservers"),
        "routers": fields(routers, "name", "routes", "out"),
        "rules": fields(
            [it for it in network.security_group_rules(**own) if names[it.security_group_id] != "default"], *rule
        ),
        "ports": fields(addressed, "at", "network_id", "security_group_ids", "pairs"),
        "floating IPs": sorted(map(str, leads_to.values())),
        "servers": fields(servers, "name", "flavor", "metadata", "volumes"),
        "server groups": sorted((it.name, len(it.member_ids)) for it in cloud.compute.server_groups()),
        "volumes": fields(cloud.block_storage.volumes(), "name", "size", "is_bootable", "status"),
        "balancers": fields(balancing.load_balancers(), "name", "vip_address"),
        "listeners": [(it.name, it.protocol_port, bool(it.default_pool_id)) for it in balancing.listeners()],
        "members": fields([it for pool in pools for it in balancing.members(pool)], "address", "protocol_port"),
        "monitors": fields(balancing.health_monitors(), "type", "delay", "timeout", "max_retries"),
        "zones": fields(zones, "name", "email"),
        "records": fields(records, "name", "to"),
        # Swift's list of containers lags.
        "containers": cloud.object_store.head("uploads").ok,
    }


def revisions(cloud: Connection) -> dict[str, Any]:
    """Each changes whenever its resource does."""
    own, network = {"project_id": cloud.current_project_id}, cloud.network
    lists = [network.networks, network.subnets, network.routers, network.ports, network.ips, network.security_groups]
    others = [*cloud.compute.servers(), *cloud.block_storage.volumes(), *cloud.load_balancer.load_balancers()]
    return {it.id: it.revision_number for each in lists for it in each(**own)} | {it.id: it.updated_at for it in others}


def adopt(calor: Calor, stranger: Calor, name: str, shell: Shell, cloud: Connection) -> None:
    Path("other.yaml").write_text(OF_A_STACK)
    shell.text("stack create --wait -t other.yaml heats")
    stranger.output("up", "others", f"--os-cloud={name}", "-y", "-t", "other.yaml")
    found = calor.json("discover", "found", f"--os-cloud={name}", "--out=.", *SEEDED)
    check("no warning", found["warnings"], [])
    text = Path("found.yaml").read_text()
    check("no stack's and no state's", [it for it in ["heats", "others", "calor-state"] if it in text], [])
    shell.text("stack delete --yes --wait heats")
    stranger.output("down", "others", "-y")
    shell.text("container delete calor-state-lab")

    before = revisions(cloud)
    changes = calor.json("up", "found", f"--os-cloud={name}", "-y", "--no-destroy")["changes"]
    check("the plan has them all", len(changes), len(found["resources"]))
    check("and only adopts", [it["address"] for it in changes if it["properties"]], [])
    check("nothing has changed", revisions(cloud), before)
    check("the next plan is empty", calor.json("plan", "found")["changes"], [])
    check("there is no drift", calor.run("drift", "found").returncode, 0)


def compare(title: str, got: dict[str, Any], wanted: dict[str, Any]) -> None:
    for kind, items in wanted.items():
        check(f"{title}: {kind}", got[kind], items)


def main() -> None:
    parser = argparse.ArgumentParser("lab discovery", description=__doc__)
    parser.add_argument("calor", type=Path, help="the program")
    parser.add_argument("--clouds", nargs=2, default=["lab-green", "lab-blue"], help="two empty projects")
    options = parser.parse_args()
    program, (first, second) = options.calor.resolve(), options.clouds
    here, there = (openstack.connect(cloud=name) for name in options.clouds)
    empty = shape(there)
    if shape(here) != empty or len(empty["networks"]) > 1:
        parser.error("both projects must hold only what the lab gives them")
    folder = Path(tempfile.mkdtemp(prefix="discovery-"))
    print(f"working in {folder}", flush=True)
    os.chdir(folder)
    calor, shell = Calor(program, folder), Shell(first)
    make_by_hand(shell, here)
    original = shape(here)
    adopt(calor, Calor(program, folder / "stranger"), first, shell, here)
    # A zone's name is the whole cloud's, so each project must be gone before the next is built.
    calor.output("down", "found", "-y")
    compare("deleted", shape(here), empty)

    parameters = yaml.safe_load(Path("calor.yaml").read_text())["stacks"]["found"]["parameters"]
    Path("env.yaml").write_text(yaml.safe_dump({"parameters": parameters}))
    calor.output("up", "again", f"--os-cloud={second}", "-y", "-t", "found.yaml", "-e", "env.yaml")
    compare("built by calor", shape(there), original)
    calor.output("down", "again", "-y")
    compare("deleted by calor", shape(there), empty)
    shell.text("stack create --wait -t found.yaml -e env.yaml again")
    compare("built by Heat", shape(here), original)
    shell.text("stack delete --yes --wait again")
    compare("deleted by Heat", shape(here), empty)
    conclude()


if __name__ == "__main__":
    main()
