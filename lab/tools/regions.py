"""Kills calor in each phase of a stack that has a part in each region, and counts what the cloud then holds.

The project must be otherwise idle.
"""

import argparse
import json
import shutil
import tempfile
import uuid
from pathlib import Path

import openstack

from lab.tools.stacks import Commands, census
from lab.tools.tally import check, conclude
from testkit.lab import REQUESTS
from testkit.program import Calor
from testkit.templates import Json, reference, resource, template
from testkit.waiting import until

PART = {"networks": 1, "subnets": 1, "ports": 2, "servers": 1, "volumes": 1}


def design(prefix: str, version: int, fails: bool = False) -> Json:
    """Each version replaces both parts' subnet, port and server. A failure comes after all of that."""

    def part(name: str) -> Json:
        addresses = [{"subnet": reference("subnet")}]
        return {
            "net": resource("Neutron::Net", name=f"{prefix}-{name}"),
            "subnet": resource("Neutron::Subnet", network=reference("net"), cidr=f"10.77.{version}.0/24"),
            "port": resource("Neutron::Port", network=reference("net"), fixed_ips=addresses),
            "server": resource(
                "Nova::Server",
                image="cirros",
                flavor="m1.tiny",
                networks=[{"port": reference("port")}],
                user_data=str(version),
            ),
            "volume": resource("Cinder::Volume", size=1, name=f"{prefix}-{name}-{version}"),
        }

    far = resource("Heat::Stack", context={"region_name": "RegionTwo"}, template=json.dumps(template(part("far"))))
    last = resource("Heat::TestResource", value=str(version), fail=fails) | {"depends_on": ["far", "server"]}
    return template({**part("near"), "far": far, "last": last})


def kill_at(calor: Calor, phase: str, arguments: list[str], *events: str) -> None:
    """Kills the command once it has printed these events, in this order. Each is an address and a status."""
    with calor.started(phase, *arguments) as process:

        def has_printed_all() -> bool:
            printed = (" ".join(line.split()[1:3]) for line in calor.log(phase).read_text().splitlines())
            return all(event in printed for event in events)

        until(f"the {phase}", lambda: has_printed_all() or process.poll() is not None, 0.05)
        check(f"calor is killed in the {phase}, at `{events[-1]}`", process.poll(), None)


def main() -> None:
    parser = argparse.ArgumentParser("lab regions", description=__doc__)
    parser.add_argument("calor", type=Path, help="the program")
    parser.add_argument("--cloud", default="lab-other")
    options = parser.parse_args()
    connection = openstack.connect(cloud=options.cloud)
    # The first listing of groups makes the project's default one.
    census(connection)
    before = census(connection)
    folder, name = Path(tempfile.mkdtemp(prefix="calor-regions-")), f"regions-{uuid.uuid4().hex[:6]}"
    print(f"the state, key and logs of `{name}` are in {folder}, which stays if the check cannot finish", flush=True)
    calor = Calor(options.calor.resolve(), folder)
    stack = Commands(calor, options.cloud, name)

    def settled(status: str) -> dict[str, str]:
        shown = calor.json("show", name)
        check("the next command finishes it", shown["status"], status)
        gained = {kind: len(ids - before[kind]) for kind, ids in census(connection).items() if ids - before[kind]}
        check("the cloud holds each part once", gained, {kind: 2 * count for kind, count in PART.items()})
        check("nothing has drifted", calor.run("drift", name).returncode, 0)
        ids = {item["address"]: item["physical_id"] for item in shown["resources"]}
        # Both regions lead to the same services, so only the requests tell where a resource is.
        requests = [line.split() for line in REQUESTS.read_text().splitlines()]
        for address, region in ("server", "RegionOne"), ("far.server", "RegionTwo"):
            asked = {request[1] for request in requests if ids[address] in request[4]}
            check(f"`{address}` was asked for only in {region}", asked, {region})
        return ids

    up = stack.up(design(name, 1))
    kill_at(calor, "create", up, "far.subnet CREATE_IN_PROGRESS")
    kill_at(calor, "create", up, "far.server CREATE_IN_PROGRESS")
    calor.output(*up)
    created = settled("CREATE_COMPLETE")

    up = stack.up(design(name, 2))
    kill_at(calor, "update", up, "far.server CREATE_IN_PROGRESS")
    kill_at(calor, "update's clean-up", up, "far.server DELETE_IN_PROGRESS")
    calor.output(*up)
    updated = settled("UPDATE_COMPLETE")
    check("the far server was replaced", updated["far.server"] == created["far.server"], False)

    up = [*stack.up(design(name, 3, fails=True)), "--enable-rollback"]
    kill_at(calor, "rollback", up, f"{name} ROLLBACK_IN_PROGRESS", "far.server DELETE_IN_PROGRESS")
    calor.run("up", name, "--os-cloud", options.cloud, "-y")
    check("every resource has its old id", settled("ROLLBACK_COMPLETE"), updated)

    kill_at(calor, "delete", stack.down(), "far.server DELETE_IN_PROGRESS")
    kill_at(calor, "delete", stack.down(), "far.subnet DELETE_IN_PROGRESS")
    calor.output(*stack.down())
    check("the project holds what it held before", census(connection), before)
    shutil.rmtree(folder)
    conclude()


if __name__ == "__main__":
    main()
