"""Shows or sets how the fake drivers treat one project. A change holds at once."""

import argparse
from pathlib import Path

from testkit.lab import STATE

KNOBS = {
    "server-seconds": "the time that a server takes to build",
    "volume-seconds": "the time that a volume from an image takes",
    "balancer-seconds": "the time that each change to a load balancer takes",
    "failing-servers": "how many of the next servers end in ERROR",
    "failing-volumes": "how many of the next volumes end in error",
    "soft-delete": "1 keeps a deleted server for an hour, as SOFT_DELETED",
}


def path(project_id: str, knob: str) -> Path:
    return STATE / "knobs" / project_id / knob


def read(project_id: str, knob: str) -> float:
    try:
        return float(path(project_id, knob).read_text())
    except FileNotFoundError:
        return 0


def write(project_id: str, knob: str, number: float) -> None:
    draft = path(project_id, f"{knob}.new")
    draft.parent.mkdir(parents=True, exist_ok=True)
    draft.write_text(str(number))
    draft.replace(path(project_id, knob))


def take_one(project_id: str, knob: str) -> bool:
    """Counts down. Green threads do not switch over a file, so two builds cannot take the same one."""
    left = read(project_id, knob)
    if left >= 1:
        write(project_id, knob, left - 1)
    return left >= 1


def setting(text: str) -> tuple[str, float]:
    knob, _, number = text.partition("=")
    if knob not in KNOBS or not 0 <= float(number) < 1e9:
        raise ValueError
    return knob, float(number)


def main() -> None:
    from lab.accounts import id_of

    parser = argparse.ArgumentParser("lab set", description=__doc__, epilog=f"The knobs are {', '.join(KNOBS)}.")
    parser.add_argument("project")
    parser.add_argument("settings", nargs="*", type=setting, metavar="KNOB=NUMBER")
    options = parser.parse_args()
    project_id = id_of("projects", options.project)
    for knob, number in options.settings:
        write(project_id, knob, number)
    for knob, meaning in KNOBS.items():
        print(f"{knob:17} {read(project_id, knob):<5g} {meaning}")


if __name__ == "__main__":
    main()
