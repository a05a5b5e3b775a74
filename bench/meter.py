"""What one phase costs: time, processor time, memory, and requests to the lab."""

import os
import statistics
import time
from collections.abc import Callable, Iterable
from dataclasses import astuple, dataclass

import psutil

from testkit.lab import REQUESTS, STATE


@dataclass
class Cost:
    wall: float
    cpu: float = 0
    mib: float = 0
    requests: float = 0


def median(costs: Iterable[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*map(astuple, costs), strict=True)))


def heat_processes() -> list[psutil.Process]:
    leaders = [psutil.Process(int(path.read_text().split()[0])) for path in STATE.glob("run/heat*.pid")]
    return [process for leader in leaders for process in (leader, *leader.children(recursive=True))]


def resident_mib(processes: list[psutil.Process]) -> float:
    return float(sum(process.memory_info().rss for process in processes)) / 2**20


def cpu_seconds(processes: list[psutil.Process]) -> float:
    """From each process's own clock, as the ticks that `psutil` counts are too coarse for calor."""
    return sum(time.clock_gettime((~process.pid << 3) | 2) for process in processes)


def of_service(processes: list[psutil.Process], phase: Callable[[], object]) -> Cost:
    started, used = time.monotonic(), cpu_seconds(processes)
    phase()
    return Cost(time.monotonic() - started, cpu_seconds(processes) - used, resident_mib(processes))


def on_lab(phase: Callable[[], Cost]) -> Cost:
    """Adds the requests to every public endpoint but the orchestration service's own."""
    with REQUESTS.open() as log:
        log.seek(0, os.SEEK_END)
        cost = phase()
        cost.requests = sum(fields[2] not in ("heat", "calor") for fields in map(str.split, log))
    return cost
