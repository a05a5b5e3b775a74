"""What the checks that drive calor against a cloud share: a template, the command and a census."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Template = dict[str, Any]

PUBLIC_KEYS = [
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB",
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgIC",
]


def reference(name: str) -> dict[str, str]:
    return {"get_resource": name}


def resource(type_name: str, **properties: Any) -> dict[str, Any]:
    return {"type": f"OS::{type_name}", "properties": properties}


def core_template(prefix: str) -> Template:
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
    return {"heat_template_version": "wallaby", "resources": resources}


@dataclass
class Calor:
    program: str
    cloud: str
    folder: Path
    stack: str

    def command(self, verb: str, *options: str) -> list[str]:
        return [self.program, verb, self.stack, "--os-cloud", self.cloud, "--state", str(self.folder), *options]

    def up(self, template: Template) -> list[str]:
        path = self.folder / "template.json"
        path.write_text(json.dumps(template, indent=1))
        return self.command("up", "-y", "-t", str(path))

    def down(self) -> list[str]:
        return self.command("down", "-y")

    def physical_ids(self) -> dict[str, str]:
        shown = json.loads(run(self.command("show", "-f", "json")))
        return {item["address"]: item["physical_id"] for item in shown["resources"]}


def run(command: list[str]) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"`{' '.join(command[1:3])}` failed: {done.stderr[-2000:]}")
    return done.stdout


def census(connection: Any) -> dict[str, set[str]]:
    """The ids of all that the project holds, by kind, as the cloud's own API lists them."""
    own = {"project_id": connection.current_project_id}
    kinds = ["networks", "subnets", "routers", "ports", "floatingips", "security_groups", "security_group_rules"]
    listed = {kind: connection.network.get(f"/{kind.replace('_', '-')}", params=own).json()[kind] for kind in kinds}
    listed["servers"] = connection.compute.get("/servers").json()["servers"]
    listed["volumes"] = connection.block_storage.get("/volumes").json()["volumes"]
    found = {kind: {item["id"] for item in items} for kind, items in listed.items()}
    found["keypairs"] = {item["keypair"]["name"] for item in connection.compute.get("/os-keypairs").json()["keypairs"]}
    return found
