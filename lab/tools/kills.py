"""Kills calor at random moments of create, update and delete, and counts what the cloud then holds.

The project must be otherwise idle.
"""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import openstack
from lab_stacks import PUBLIC_KEYS, Calor, Template, census, core_template, run

KILLS_IN_A_ROW = 3


def updated_template() -> Template:
    """Replaces the server, the key pair and the rule, and changes the port and the volume in place."""
    template = core_template("killed")
    properties = {name: item["properties"] for name, item in template["resources"].items()}
    properties["script"]["config"] = "#!/bin/sh\necho second\n"
    properties["key"]["public_key"] = PUBLIC_KEYS[1]
    properties["rule"]["port_range_max"] = 23
    properties["port"]["name"] = "renamed"
    properties["volume"]["name"] = "renamed"
    return template


def was_killed(command: list[str], seconds: float) -> bool:
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        process.wait(seconds)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
        return True
    return False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("calor", help="the program")
    parser.add_argument("--cloud", default="lab-other")
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    chance = random.Random(options.seed)
    connection = openstack.connect(cloud=options.cloud)
    # The first listing of groups makes the project's default one.
    census(connection)
    before = census(connection)

    def gained() -> dict[str, int]:
        now = census(connection)
        if lost := {kind: ids - now[kind] for kind, ids in before.items() if ids - now[kind]}:
            sys.exit(f"resources from before are gone: {lost}")
        return {kind: len(ids - before[kind]) for kind, ids in now.items()}

    with tempfile.TemporaryDirectory() as folder:
        calor = Calor(options.calor, options.cloud, Path(folder), "killed")
        phases = {
            "create": lambda: calor.up(core_template("killed")),
            "update": lambda: calor.up(updated_template()),
            "delete": calor.down,
        }
        seconds: dict[str, float] = {}
        expected: dict[str, dict[str, int]] = {}
        for phase, command in phases.items():
            start = time.monotonic()
            run(command())
            seconds[phase], expected[phase] = time.monotonic() - start, gained()
            print(f"undisturbed {phase}: {seconds[phase]:.1f} s, {expected[phase]}", flush=True)
        if any(expected["delete"].values()):
            sys.exit("an undisturbed `down` leaks")

        kills: Counter[str] = Counter()
        while kills.total() < options.kills:
            is_abandoned = False
            for phase, command in phases.items():
                if is_abandoned and phase != "delete":
                    continue
                for attempt in range(chance.randint(1, KILLS_IN_A_ROW)):
                    kills[phase] += was_killed(command(), chance.uniform(0, seconds[phase] / (1 + attempt)))
                # Sometimes a stack is deleted straight from where it was killed.
                is_abandoned = phase != "delete" and chance.random() < 0.2
                if is_abandoned:
                    continue
                if phase != "delete" or "killed" in run([calor.program, "list", "--state", folder]):
                    run(command())
                if (found := gained()) != expected[phase]:
                    sys.exit(f"after a killed {phase} the cloud holds {found}, not {expected[phase]}")
            print(f"{kills.total()} kills so far", flush=True)
        print(f"{kills.total()} kills ({dict(kills)}): nothing leaked, nothing duplicated")


if __name__ == "__main__":
    main()
