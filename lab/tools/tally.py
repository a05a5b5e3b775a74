"""A line for each thing that a check finds, and its exit status."""

import sys
from typing import Any

outcomes: list[bool] = []


def check(what: str, got: Any, wanted: Any) -> None:
    outcomes.append(got == wanted)
    print(f"ok    {what}" if outcomes[-1] else f"FAIL  {what}: got {got!r}, not {wanted!r}", flush=True)


def conclude() -> None:
    print(f"{sum(outcomes)} of {len(outcomes)} checks passed")
    sys.exit(0 if all(outcomes) else 1)
