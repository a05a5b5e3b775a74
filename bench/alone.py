"""calor against itself at another size, and against what a cloud's settings allow. None of it needs the lab."""

import multiprocessing
import statistics
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path

import openstack
import shapes
import workloads
import yaml
from measured import Workload, postgresql
from meter import Cost, of_service
from report import RUNS, Bench, Row, figures, medians

from testkit.heat import Api, Stack
from testkit.program import Calor
from testkit.templates import Json

UP = ("up", "bench", "--sandbox", "--yes")
DOWN = ("down", "bench", "--yes")
SQUARES: dict[str, tuple[Callable[[int], Json], int]] = {
    "resources that each index one group": (shapes.indexing, 1000),
    "members that are each handed a group's list": (shapes.passing, 100),
    "members in each of two groups with `depends_on`": (shapes.barrier, 1000),
    "nested stacks of 60 parameters": (shapes.parameters, 500),
    "nested stacks full of secrets": (shapes.secrets, 1000),
}
SERVERS, LATENCY, BOOT, RATE = 1000, 0.05, 5, 100
STACKS = 100


def scale(bench: Bench) -> Iterator[Row]:
    def run(folder: Path) -> list[Cost]:
        calor, source = bench.calor(), f"--template={folder}/stack.yaml"
        commands = [(*UP, source), ("plan", "bench", source), (*UP, source, "--parameter=changed=0"), DOWN]
        return [calor.cost(*command) for command in commands]

    small, large = (medians(partial(run, bench.write(shapes.large(size)))) for size in (10_000, 100_000))
    work = "100,000 resources: create / plan / change one / delete"
    yield growth(work, "10,000", small, large, "wall", "s")
    yield growth("The same, memory", "10,000", small, large, "mib", "MiB")
    peak = max(cost.mib for cost in large)
    yield Row("The same, peak", figures([peak], "MiB"), "1,024 MiB", [peak / 1024], at_most=1)


def squares(bench: Bench) -> Iterator[Row]:
    def run(folder: Path) -> list[Cost]:
        calor, source = bench.calor(), f"--template={folder}/stack.yaml"
        return [calor.cost(*command) for command in [(*UP, source), (*UP, source), DOWN]]

    for name, (shape, size) in SQUARES.items():
        small, large = (medians(partial(run, bench.write(shape(count)))) for count in (size, 10 * size))
        yield growth(f"{10 * size:,} {name}", f"{size:,}", small, large, "wall", "s")

    def listings(size: int) -> list[Cost]:
        calor = bench.calor()
        with calor.service("--sandbox", f"--clouds-file={calor.clouds}") as serve:
            workload = Workload(Api(sandbox_session(calor), poll_seconds=0.05), bench.write(shapes.large(size)))
            workload.create()
            stack = workload.stack
            paths = [f"{stack.path}/{what}?nested_depth=MAX" for what in ("resources", "events")]
            served = [partial(of_service, [serve], partial(stack.api.send, "GET", path)) for path in paths]
            commands = [partial(calor.cost, command, stack.name) for command in ("show", "events")]
            return medians(lambda: [listing() for listing in served + commands])

    work = "Listing 10,000 resources / their events, by API and by command"
    yield growth(work, "1,000", listings(1000), listings(10_000), "wall", "s")


def farm(bench: Bench) -> Iterator[Row]:
    def run() -> list[Cost]:
        calor = bench.calor()
        with calor.sandbox(f"--sandbox-options=latency={LATENCY * 1000:.0f}ms,boot={BOOT}s,rate={RATE}"):
            return [calor.cost("up", "bench", "--os-cloud=sandbox", "--yes", f"--template={folder}/stack.yaml")]

    folder = bench.write(shapes.farm(SERVERS))
    # In turn: a token, the network, its subnet, one call for all ports, the servers, a boot and a look.
    # The first second's requests are allowed at once.
    ideal = 6 * LATENCY + (SERVERS - RATE) / RATE + BOOT
    wall = medians(run)[0].wall
    work = f"{SERVERS:,} servers with ports, at {RATE} requests a second"
    yield Row(work, figures([wall], "s"), f"ideal {figures([ideal], 's')}", [wall / ideal], at_most=1.25)


def crowd(bench: Bench) -> Iterator[Row]:
    def run() -> tuple[float, float]:
        calor = bench.calor()
        with postgresql() as state, calor.service("--sandbox", f"--state={state}", f"--clouds-file={calor.clouds}"):
            session = sandbox_session(calor)
            shown, *stacks = (Workload(Api(session, poll_seconds=0.25), folder) for _ in range(STACKS + 1))
            shown.create()
            idle = show_times(shown.stack, partial(time.sleep, 1))
            with ThreadPoolExecutor(STACKS) as pool:
                busy = show_times(shown.stack, lambda: list(pool.map(Workload.create, stacks)))
        return statistics.median(idle), statistics.quantiles(busy, n=100, method="inclusive")[-1]

    folder = bench.write(workloads.values(200))
    idle, busy = (statistics.median(times) * 1000 for times in zip(*(run() for _ in range(RUNS)), strict=True))
    work = f"A show's p99 while {STACKS} `values` stacks are created at once"
    yield Row(work, figures([busy], "ms"), f"idle median {figures([idle], 'ms')}", [busy / idle], at_most=10)


def show_times(stack: Stack, meanwhile: Callable[[], object]) -> list[float]:
    """From another process, so that this one's threads do not count."""

    def probe(parent: Connection) -> None:
        api, times = Api(stack.api.session), []
        api.send("GET", stack.path)
        parent.send(None)
        while not parent.poll(0.002):
            started = time.monotonic()
            api.send("GET", stack.path)
            times.append(time.monotonic() - started)
        parent.send(times)

    ours, theirs = multiprocessing.Pipe()
    multiprocessing.get_context("fork").Process(target=probe, args=(theirs,), daemon=True).start()
    ours.recv()
    meanwhile()
    ours.send(None)
    return list(ours.recv())


def sandbox_session(calor: Calor) -> object:
    cloud = yaml.safe_load(calor.clouds.read_text())["clouds"]["sandbox"]
    return openstack.connect(load_yaml_config=False, load_envvars=False, **cloud).session


def growth(work: str, tenth: str, small: list[Cost], large: list[Cost], measure: str, unit: str) -> Row:
    before, after = ([getattr(cost, measure) for cost in costs] for costs in (small, large))
    ratios = [more / less for more, less in zip(after, before, strict=True)]
    return Row(work, figures(after, unit), f"{tenth}: {figures(before, unit)}", ratios, at_most=12)
