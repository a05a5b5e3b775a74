#!/usr/bin/python3
"""Runs calor beside its peers, and prints a table of figures and ratios."""

import argparse
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))

import alone
import chart
import discovery
import peers
import plans
import states
from report import Bench, Row

PARTS: dict[str, Callable[[Bench], Iterator[Row]]] = {
    "engine": peers.engine,
    "validation": peers.validation,
    "fleet": lambda bench: peers.cloud(bench, "fleet", 8),
    "ports": lambda bench: peers.cloud(bench, "ports", bench.ports),
    "plan": plans.unchanged,
    "state": states.fleet,
    "scale": alone.scale,
    "farm": alone.farm,
    "crowd": alone.crowd,
    "squares": alone.squares,
    "discovery": discovery.growth_with_size,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("calor", type=absolute, help="a release build")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS), help="the parts to run")
    parser.add_argument("--corpus", type=absolute, help="a folder of templates, with an index.jsonl")
    parser.add_argument("--tofu", type=absolute, help="a conda environment with OpenTofu and its provider")
    parser.add_argument("--ports", type=int, default=200, help="the ports of `ports` and `plan`")
    parser.add_argument("--chart", type=Path, help="a picture to write")
    options = parser.parse_args()
    if "validation" in options.only and not options.corpus:
        parser.error("--corpus is needed for validation")

    print("| Work | calor | Against | Ratio | Target |\n|---|---|---|---|---|")
    rows = []
    for part in options.only:
        with tempfile.TemporaryDirectory() as folder:
            for row in PARTS[part](Bench(options.calor, Path(folder), options.corpus, options.tofu, options.ports)):
                print(row.markdown(), flush=True)
                rows.append(row)
    if options.chart:
        chart.draw(rows, options.chart)


def absolute(path: str) -> Path:
    return Path(path).resolve()


if __name__ == "__main__":
    main()
