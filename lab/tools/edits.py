"""Makes the same edits to a stack of Heat's and one of calor's, and compares which resources survive each."""

import argparse
import copy
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import openstack
from lab_stacks import PUBLIC_KEYS, Calor, Template, core_template, reference, resource, run

SPARE_PORT = {"network": reference("net"), "fixed_ips": [{"subnet": reference("subnet"), "ip_address": "10.77.0.210"}]}
MEMBER = {"type": "OS::Neutron::Net", "properties": {"name": "member"}}

# Each edit builds on the last. It sets properties, or with a type adds a resource.
Edit = dict[str, dict[str, Any]]
EDITS: list[tuple[str, Edit]] = [
    ("rename a network", {"net": {"name": "edited"}}),
    ("a subnet's name servers", {"subnet": {"dns_nameservers": ["192.0.2.1"]}}),
    ("a subnet's host routes", {"subnet": {"host_routes": [{"destination": "10.1.0.0/16", "nexthop": "10.77.0.9"}]}}),
    ("rename a router", {"router": {"name": "edited"}}),
    ("a rule's port", {"rule": {"port_range_max": 23}}),
    ("a port's address pairs", {"port": {"allowed_address_pairs": [{"ip_address": "10.77.0.250"}]}}),
    ("a port's security groups", {"port": {"security_groups": []}}),
    (
        "add resources",
        {
            "spare": resource("Neutron::Port", **SPARE_PORT),
            "far_net": resource("Neutron::Net"),
            "far_subnet": resource("Neutron::Subnet", network=reference("far_net"), cidr="10.78.0.0/24"),
            "far_group": resource("Neutron::SecurityGroup", rules=[{"protocol": "icmp"}]),
            "far_key": resource("Nova::KeyPair", name="PREFIX-far-key", public_key=PUBLIC_KEYS[0]),
            "random": resource("Heat::RandomString"),
            "members": resource("Heat::ResourceGroup", count=2, resource_def=MEMBER),
        },
    ),
    ("a group's rules", {"far_group": {"rules": [{"protocol": "udp"}]}}),
    ("a subnet's range", {"far_subnet": {"cidr": "10.79.0.0/24"}}),
    ("a port's address", {"spare": {"fixed_ips": [{"subnet": reference("subnet"), "ip_address": "10.77.0.211"}]}}),
    ("a port that is always replaced", {"spare": {"replacement_policy": "REPLACE_ALWAYS"}}),
    ("and no longer", {"spare": {"replacement_policy": "AUTO"}}),
    ("an association's port", {"association": {"port_id": reference("spare")}}),
    ("a floating IP's value_specs", {"floating": {"value_specs": {"description": "edited"}}}),
    ("a key pair's name", {"far_key": {"name": "PREFIX-other-key"}}),
    ("a random string's length", {"random": {"length": 10}}),
    ("grow a group", {"members": {"count": 3}}),
    ("remove a member", {"members": {"count": 2, "removal_policies": [{"resource_list": ["0"]}]}}),
    ("rename a server", {"server": {"name": "edited"}}),
    ("a server's metadata", {"server": {"metadata": {"role": "web"}}}),
    ("a server's flavor", {"server": {"flavor": "m1.small"}}),
    ("drop an interface", {"server": {"networks": [{"port": reference("port")}]}}),
    ("add an interface", {"server": {"networks": [{"port": reference("port")}, {"subnet": reference("far_subnet")}]}}),
    ("user data, ignored", {"server": {"user_data_update_policy": "IGNORE", "user_data": "second"}}),
    ("user data, replacing", {"server": {"user_data_update_policy": "REPLACE", "user_data": "third"}}),
    ("a flavor, replacing", {"server": {"flavor_update_policy": "REPLACE", "flavor": "m1.tiny"}}),
    ("a server's key", {"server": {"key_name": reference("far_key")}}),
    ("a config's body", {"script": {"config": "#!/bin/sh\necho second\n"}}),
    ("rename a volume", {"volume": {"name": "edited"}}),
    ("add a volume", {"loose": resource("Cinder::Volume", size=1)}),
    ("grow a volume", {"loose": {"size": 2}}),
    ("an attachment's volume", {"attachment": {"volume_id": reference("loose")}}),
    (
        "a port's network",
        {"association": {"port_id": reference("port")}, "spare": {"network": reference("far_net"), "fixed_ips": []}},
    ),
]

# These stand for a link between two things, and their ids are each engine's own invention.
LINKS = {"interface", "association", "attachment"}


@dataclass
class Heat:
    api: Any
    stack: str

    def apply(self, template: Template) -> dict[str, str]:
        exists = self.api.get(f"/stacks/{self.stack}").ok
        body = {"template": template, "stack_name": self.stack}
        reply = self.api.put(self.path(), json=body) if exists else self.api.post("/stacks", json=body)
        reply.raise_for_status()
        self.wait()
        listed = self.api.get(f"{self.path()}/resources", params={"nested_depth": 1}).json()["resources"]
        return {
            ".".join(filter(None, [item.get("parent_resource"), item["resource_name"]])): item["physical_resource_id"]
            for item in listed
        }

    def delete(self) -> None:
        self.api.delete(self.path())
        self.wait()

    def path(self) -> str:
        return f"/stacks/{self.stack}/{self.state()['id']}"

    def state(self) -> dict[str, str]:
        listed = self.api.get("/stacks", params={"name": self.stack}).json()["stacks"]
        return listed[0] if listed else {"stack_status": "DELETE_COMPLETE"}

    def wait(self) -> None:
        time.sleep(2)
        while (state := self.state())["stack_status"].endswith("IN_PROGRESS"):
            time.sleep(2)
        if state["stack_status"].endswith("FAILED"):
            raise RuntimeError(f"Heat failed: {state['stack_status_reason']}")


def edited(template: Template, edit: Edit, prefix: str) -> Template:
    template = copy.deepcopy(template)
    for name, change in copy.deepcopy(edit).items():
        if "type" in change:
            template["resources"][name] = change
        else:
            template["resources"][name]["properties"].update(change)
        properties = template["resources"][name]["properties"]
        if "name" in properties:
            properties["name"] = properties["name"].replace("PREFIX", prefix)
    return template


def losses(prefix: str, apply: Callable[[Template], dict[str, str]], first: int) -> list[list[str]]:
    """For each edit, the resources that were there before it and have not kept their ids."""
    template = core_template(prefix)
    for _, edit in EDITS[:first]:
        template = edited(template, edit, prefix)
    ids = apply(template)
    lost = []
    for title, edit in EDITS[first:]:
        template, old = edited(template, edit, prefix), ids
        ids = apply(template)
        lost.append(sorted(name for name in old.keys() - LINKS if ids.get(name) != old[name]))
        print(f"{prefix}: {title}: {lost[-1]}", file=sys.stderr, flush=True)
    return lost


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("calor", help="the program")
    parser.add_argument("--cloud", default="lab")
    parser.add_argument("--first", type=int, default=0, help="begin with this many edits already made")
    options = parser.parse_args()
    heat = Heat(openstack.connect(cloud=options.cloud).orchestration, "edits-heat")
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as pool:
        calor = Calor(options.calor, options.cloud, Path(folder), "edits-calor")

        def apply_with_calor(template: Template) -> dict[str, str]:
            run(calor.up(template))
            return calor.physical_ids()

        runs = [
            pool.submit(losses, heat.stack, heat.apply, options.first),
            pool.submit(losses, calor.stack, apply_with_calor, options.first),
        ]
        errors = [error for done in runs if (error := done.exception())]
        run(calor.down())
        heat.delete()
    if errors:
        sys.exit("\n".join(map(str, errors)))
    edits, agreed = EDITS[options.first :], 0
    for (title, _), by_heat, by_calor in zip(edits, runs[0].result(), runs[1].result(), strict=True):
        agreed += by_heat == by_calor
        print(f"{title:32} Heat loses {by_heat}" + ("" if by_heat == by_calor else f", but calor {by_calor}"))
    print(f"{agreed} of {len(edits)} edits agree")
    sys.exit(agreed != len(edits))


if __name__ == "__main__":
    main()
