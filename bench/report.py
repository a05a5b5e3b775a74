"""The benchmark's settings, and the rows that it prints."""

import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import workloads
from measured import MeasuredCalor
from meter import Cost, median

from testkit.templates import Json

RUNS = 3


@dataclass
class Bench:
    program: Path
    folder: Path
    corpus: Path | None
    tofu: Path | None
    ports: int

    def calor(self) -> MeasuredCalor:
        return MeasuredCalor(self.program, Path(tempfile.mkdtemp(dir=self.folder)))

    def write(self, files: Json) -> Path:
        return workloads.write(files, Path(tempfile.mkdtemp(dir=self.folder)))


@dataclass
class Row:
    """`ratios` has one entry for each phase, and all must reach the target."""

    work: str
    calor: str
    against: str
    ratios: list[float]
    at_least: float | None = None
    at_most: float | None = None

    @property
    def is_met(self) -> bool:
        return all((self.at_least or 0) <= ratio <= (self.at_most or ratio) for ratio in self.ratios)

    def markdown(self) -> str:
        target = f"≥ {self.at_least:g}" if self.at_least else f"≤ {self.at_most:g}" if self.at_most else ""
        verdict = "" if self.is_met else ", **missed**"
        return f"| {self.work} | {self.calor} | {self.against} | {figures(self.ratios)} | {target}{verdict} |"


def figures(values: Iterable[float], unit: str = "") -> str:
    return " / ".join(f"{value:,.0f}" if value >= 100 else f"{value:.3g}" for value in values) + (unit and f" {unit}")


def medians(run: Callable[[], list[Cost]]) -> list[Cost]:
    """Of each phase, over the runs."""
    return [median(phase) for phase in zip(*(run() for _ in range(RUNS)), strict=True)]
