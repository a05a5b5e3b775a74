"""`fleet` with its state in Swift and in S3, beside a folder, on the lab."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial

import workloads
from meter import Cost, on_lab
from report import Bench, Row, medians
from workloads import CLOUD

from testkit.buckets import in_s3, in_swift

SERVERS = 8


def fleet(bench: Bench) -> Iterator[Row]:
    template = bench.write(workloads.fleet(SERVERS)) / "stack.yaml"
    with ExitStack() as stack:
        places = {"Swift": stack.enter_context(in_swift(CLOUD)), "S3": stack.enter_context(in_s3())}
        calors = [bench.calor() for _ in range(1 + len(places))]
        for calor, (url, variables) in zip(calors[1:], places.values(), strict=True):
            calor.environment |= {"CALOR_STATE": url, **variables}

        def in_turn() -> list[Cost]:
            commands = [("up", f"--template={template}"), ("down",)]
            return [
                on_lab(partial(calor.cost, *command, "bench", f"--os-cloud={CLOUD}", "--yes"))
                for calor in calors
                for command in commands
            ]

        walls = [cost.wall for cost in medians(in_turn)]
    folder, *others = zip(walls[::2], walls[1::2], strict=True)
    for name, (create, delete) in zip(places, others, strict=True):
        ours, against = f"{create:.1f} + {delete:.1f} s", f"A folder {folder[0]:.1f} + {folder[1]:.1f} s"
        ratio = (create + delete) / sum(folder)
        yield Row(f"`fleet` with its state in {name}, create + delete", ours, against, [ratio], at_most=1.2)
