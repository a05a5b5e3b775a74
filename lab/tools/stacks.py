"""What the checks that drive calor against a cloud share: a template, the command and a census."""

import json
from dataclasses import dataclass
from typing import Any

from testkit.program import Calor
from testkit.templates import PUBLIC_KEYS, Json, reference, resource, template


def core_template(prefix: str) -> Json:
    """One of each core type. The server has a port of the template's and one made for it."""
    resources = {
        "net": resource("Neutron::Net", name=f"{prefix}-net"),
        "subnet": resource("Neutron::Subnet", network=reference("net"), cidr="10.77.0.0/24"),
        "router": resource("Neutron::Router", external_gateway_info={"network": "public"}),
        "interface": resource("Neutron::RouterInterface", router=reference("router"), subnet=reference("subnet")),
        "group": resource("Neutron::SecurityGroup", rules=[{"protocol": "icmp"}]),
        "rule": resource(
            "Neutron::SecurityGroupRule",
            security_group=reference("group"),
            protocol="tcp",
            port_range_min=22,
            port_range_max=22,
        ),
        "port": resource(
            "Neutron::Port",
            network=reference("net"),
            fixed_ips=[{"subnet": reference("subnet"), "ip_address": "10.77.0.200"}],
            security_groups=[reference("group")],
        ),
        "floating": resource("Neutron::FloatingIP", floating_network="public"),
        "association": resource(
            "Neutron::FloatingIPAssociation", floatingip_id=reference("floating"), port_id=reference("port")
        ),
        "key": resource("Nova::KeyPair", name=f"{prefix}-key", public_key=PUBLIC_KEYS[0]),
        "script": resource("Heat::SoftwareConfig", config="#!/bin/sh\necho first\n"),
        "server": resource(
            "Nova::Server",
            image="cirros",
            flavor="m1.tiny",
            key_name=reference("key"),
            networks=[{"port": reference("port")}, {"subnet": reference("subnet"), "fixed_ip": "10.77.0.201"}],
            user_data_format="RAW",
            user_data=reference("script"),
        ),
        "volume": resource("Cinder::Volume", size=1),
        "attachment": resource(
            "Cinder::VolumeAttachment", instance_uuid=reference("server"), volume_id=reference("volume")
        ),
    }
    # Heat does not see this edge.
    resources["association"]["depends_on"] = "interface"
    return template(resources)


@dataclass
class Commands:
    """The arguments that take one stack up and down."""

    calor: Calor
    cloud: str
    stack: str

    def up(self, content: Json) -> list[str]:
        path = self.calor.folder / "template.json"
        path.write_text(json.dumps(content, indent=1))
        return ["up", self.stack, "--os-cloud", self.cloud, "-y", "-t", str(path)]

    def down(self) -> list[str]:
        return ["down", self.stack, "--os-cloud", self.cloud, "-y"]

    def exists(self) -> bool:
        return self.stack in self.calor.output("list")


def census(connection: Any) -> dict[str, set[str]]:
    """The ids of all that the project holds, by kind, as the cloud's own API lists them."""
    own = {"project_id": connection.current_project_id}
    kinds = ["networks", "subnets", "routers", "ports", "floatingips", "security_groups", "security_group_rules"]
    listed = {kind: connection.network.get(f"/{kind.replace('_', '-')}", params=own).json()[kind] for kind in kinds}
    # Nova lists a server for a moment after it has deleted it.
    servers = connection.compute.get("/servers/detail").json()["servers"]
    listed["servers"] = [server for server in servers if server["status"] != "DELETED"]
    listed["volumes"] = connection.block_storage.get("/volumes").json()["volumes"]
    found = {kind: {item["id"] for item in items} for kind, items in listed.items()}
    found["keypairs"] = {item["keypair"]["name"] for item in connection.compute.get("/os-keypairs").json()["keypairs"]}
    return found
