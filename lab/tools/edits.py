"""Makes the same edits to a stack of Heat's and one of calor's, and compares which resources survive each."""

import argparse
import copy
import sys
import tempfile
import uuid
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import openstack

from lab.tools.stacks import Commands, core_template
from testkit.heat import Api, Stack
from testkit.program import Calor
from testkit.templates import PUBLIC_KEYS, Json, reference, resource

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
    # Heat cannot replace a port that a floating IP leads to.
    ("an association's port, back", {"association": {"port_id": reference("port")}}),
    ("a port's network", {"spare": {"network": reference("far_net"), "fixed_ips": []}}),
]

# These stand for a link between two things, and their ids are each engine's own invention.
LINKS = {"interface", "association", "attachment"}


class Heat:
    def __init__(self, api: Api, name: str) -> None:
        self.api, self.name = api, name
        self.stack: Stack | None = None

    def apply(self, template: Json) -> dict[str, str]:
        if self.stack:
            self.stack.update(template=template)
        else:
            self.stack = self.api.create(self.name, template=template)
            self.stack.wait("CREATE")
        return {
            ".".join(filter(None, [item.get("parent_resource"), item["resource_name"]])): item["physical_resource_id"]
            for item in self.stack.resources()
        }


def edited(template: Json, edit: Edit, prefix: str) -> Json:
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


def losses(prefix: str, apply: Callable[[Json], dict[str, str]], first: int, last: int) -> list[list[str]]:
    """For each edit, the resources that were there before it and have not kept their ids."""
    template = core_template(prefix)
    for _, edit in EDITS[:first]:
        template = edited(template, edit, prefix)
    ids = apply(template)
    lost = []
    for title, edit in EDITS[first:last]:
        template, old = edited(template, edit, prefix), ids
        ids = apply(template)
        lost.append(sorted(name for name in old.keys() - LINKS if ids.get(name) != old[name]))
        print(f"{prefix}: {title}: {lost[-1]}", file=sys.stderr, flush=True)
    return lost


def main() -> None:
    parser = argparse.ArgumentParser("lab edits", description=__doc__)
    parser.add_argument("calor", type=Path, help="the program")
    parser.add_argument("--cloud", default="lab")
    parser.add_argument("--first", type=int, default=0, help="begin with this many edits already made")
    parser.add_argument("--last", type=int, default=len(EDITS), help="end with this many made")
    options = parser.parse_args()
    name = f"edits-{uuid.uuid4().hex[:6]}"
    heat = Heat(Api(openstack.connect(cloud=options.cloud).session), f"{name}-heat")
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as pool:
        calor = Calor(options.calor.resolve(), Path(folder))
        commands = Commands(calor, options.cloud, f"{name}-calor")

        def apply_with_calor(template: Json) -> dict[str, str]:
            calor.output(*commands.up(template))
            return {item["address"]: item["physical_id"] for item in calor.json("show", commands.stack)["resources"]}

        runs = [
            pool.submit(losses, heat.name, heat.apply, options.first, options.last),
            pool.submit(losses, commands.stack, apply_with_calor, options.first, options.last),
        ]
        errors = [error for done in runs if (error := done.exception())]
        deletes: list[Future[Any]] = [pool.submit(heat.stack.delete)] if heat.stack else []
        deletes += [pool.submit(calor.output, *commands.down())] if commands.exists() else []
        errors += [error for done in deletes if (error := done.exception())]
    if errors:
        sys.exit("\n".join(map(str, errors)))
    edits, agreed = EDITS[options.first : options.last], 0
    for (title, _), by_heat, by_calor in zip(edits, runs[0].result(), runs[1].result(), strict=True):
        agreed += by_heat == by_calor
        print(f"{title:32} Heat loses {by_heat}" + ("" if by_heat == by_calor else f", but calor {by_calor}"))
    print(f"{agreed} of {len(edits)} edits agree")
    sys.exit(agreed != len(edits))


if __name__ == "__main__":
    main()
