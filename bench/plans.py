"""The default plan of an unchanged stack, beside `tofu plan`, on the lab."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import workloads
from meter import Cost, median, on_lab
from peers import opentofu, timed
from report import RUNS, Bench, Row, figures
from workloads import CLOUD

SERVERS = 8
MOST_REQUESTS = 20


def unchanged(bench: Bench) -> Iterator[Row]:
    folder = bench.write(workloads.estate(bench.ports, SERVERS))
    work, ours = f"Planning {bench.ports} ports and {SERVERS} servers", by_command(bench, folder)
    requests, share = f"{ours.requests:.0f}", ours.requests / MOST_REQUESTS
    yield Row(f"{work}, requests", requests, f"at most {MOST_REQUESTS}", [share], at_most=1)
    if not bench.tofu:
        yield Row(work, figures([ours.wall], "s"), "", [])
        return
    theirs = by_tofu(bench, folder)
    against = f"OpenTofu {figures([theirs.wall], 's')}, with {theirs.requests:.0f} requests"
    yield Row(work, figures([ours.wall], "s"), against, [theirs.wall / ours.wall], at_least=10)


def by_command(bench: Bench, folder: Path) -> Cost:
    """Like OpenTofu's, a plan fails if it has a change."""
    calor, common = bench.calor(), ("estate", f"--os-cloud={CLOUD}")
    template = f"--template={folder / 'stack.yaml'}"
    try:
        calor.cost("up", *common, template, "--yes")
        return median(on_lab(partial(calor.cost, "plan", *common, template, "--exit-code")) for _ in range(RUNS))
    finally:
        calor.cost("down", *common, "--yes")


def by_tofu(bench: Bench, folder: Path) -> Cost:
    tofu = opentofu(bench, folder)
    try:
        tofu("apply", "-auto-approve")
        return median(timed(partial(tofu, "plan", "-detailed-exitcode")) for _ in range(RUNS))
    finally:
        tofu("destroy", "-auto-approve")
