"""Kills calor at random moments of create, update and delete, and counts what the cloud then holds.

The project must be otherwise idle.
"""

import argparse
import random
import shutil
import subprocess
import sys
import tempfile
import time
import uuid
from collections import Counter
from pathlib import Path

import openstack

from lab.tools.stacks import Commands, census, core_template
from testkit.program import Calor
from testkit.templates import PUBLIC_KEYS, Json

KILLS_IN_A_ROW = 3


def updated_template(prefix: str) -> Json:
    """Replaces the server, the key pair and the rule, and changes the port and the volume in place."""
    template = core_template(prefix)
    properties = {name: item["properties"] for name, item in template["resources"].items()}
    properties["script"]["config"] = "#!/bin/sh\necho second\n"
    properties["key"]["public_key"] = PUBLIC_KEYS[1]
    properties["rule"]["port_range_max"] = 23
    properties["port"]["name"] = "renamed"
    properties["volume"]["name"] = "renamed"
    return template


def was_killed(calor: Calor, arguments: list[str], seconds: float) -> bool:
    """What each run prints is kept, for the day that something leaks."""
    name = f"{len(list(calor.folder.glob('*.log'))):03}-{arguments[0]}"
    with calor.started(name, *arguments) as process:
        try:
            process.wait(seconds)
        except subprocess.TimeoutExpired:
            return True
    return False


def counts(held: dict[str, set[str]]) -> dict[str, int]:
    return {kind: len(ids) for kind, ids in held.items()}


def main() -> None:
    parser = argparse.ArgumentParser("lab kills", description=__doc__)
    parser.add_argument("calor", type=Path, help="the program")
    parser.add_argument("--cloud", default="lab-other")
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    chance = random.Random(options.seed)
    connection = openstack.connect(cloud=options.cloud)
    # The first listing of groups makes the project's default one.
    census(connection)
    before = census(connection)

    def gained() -> dict[str, set[str]]:
        now = census(connection)
        if lost := {kind: ids - now[kind] for kind, ids in before.items() if ids - now[kind]}:
            sys.exit(f"resources from before are gone: {lost}")
        return {kind: ids - before[kind] for kind, ids in now.items() if ids - before[kind]}

    folder, name = Path(tempfile.mkdtemp(prefix="calor-kills-")), f"killed-{uuid.uuid4().hex[:6]}"
    print(f"the state, key and logs of `{name}` are in {folder}, which stays if the check fails", flush=True)
    calor = Calor(options.calor.resolve(), folder)
    stack = Commands(calor, options.cloud, name)
    phases = {
        "create": lambda: stack.up(core_template(name)),
        "update": lambda: stack.up(updated_template(name)),
        "delete": stack.down,
    }
    seconds: dict[str, float] = {}
    expected: dict[str, dict[str, int]] = {}
    for phase, command in phases.items():
        start = time.monotonic()
        calor.output(*command())
        seconds[phase], expected[phase] = time.monotonic() - start, counts(gained())
        print(f"undisturbed {phase}: {seconds[phase]:.1f} s, {expected[phase]}", flush=True)
    if expected["delete"]:
        sys.exit(f"an undisturbed `down` leaks {gained()}")

    kills: Counter[str] = Counter()
    while kills.total() < options.kills:
        is_abandoned = False
        for phase, command in phases.items():
            if is_abandoned and phase != "delete":
                continue
            for attempt in range(chance.randint(1, KILLS_IN_A_ROW)):
                kills[phase] += was_killed(calor, command(), chance.uniform(0, seconds[phase] / (1 + attempt)))
            # Sometimes a stack is deleted straight from where it was killed.
            is_abandoned = phase != "delete" and chance.random() < 0.2
            if is_abandoned:
                continue
            if phase != "delete" or stack.exists():
                calor.output(*command())
            if counts(found := gained()) != expected[phase]:
                sys.exit(f"after a killed {phase} the cloud holds {counts(found)}, not {expected[phase]}: {found}")
        print(f"{kills.total()} kills so far", flush=True)
    print(f"{kills.total()} kills ({dict(kills)}): nothing leaked, nothing duplicated")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
