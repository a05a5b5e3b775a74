"""calor beside Heat, OpenTofu and the floor, on the lab."""

import json
import re
import subprocess
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import floor
import openstack
import psutil
import workloads
from heatclient.common import template_utils
from measured import Workload, postgresql
from meter import Cost, heat_processes, median, of_service, on_lab, resident_mib
from report import RUNS, Bench, Row, figures, medians
from workloads import CLOUD

from testkit.heat import Api
from testkit.lab import CALOR_PORT, CALOR_URL, HEAT_URL
from testkit.templates import Json

ENGINE_BOUND = {"values": workloads.values(200), "chain": workloads.chain(100), "nested": workloads.nested(100)}
CLOUD_BOUND: dict[str, tuple[Callable[[int], Json], type[floor.Ports | floor.Fleet]]] = {
    "ports": (workloads.ports, floor.Ports),
    "fleet": (workloads.fleet, floor.Fleet),
}
TEMPLATES = 100
REQUEST_SHARES = {"Heat": 5, "OpenTofu": 3}


def engine(bench: Bench) -> Iterator[Row]:
    heat_idle = resident_mib(heat_processes())
    folders = {name: bench.write(files) for name, files in ENGINE_BOUND.items()}
    by_heat = {name: through_api(client(HEAT_URL, 0.5), heat_processes(), folder) for name, folder in folders.items()}
    heat_peak = max(cost.mib for costs in by_heat.values() for cost in costs)
    for name, folder in folders.items():
        heat = by_heat[name]
        yield from against_heat(f"`{name}`, command", medians(partial(by_command, bench, folder)), heat, 100)
        with service(bench) as serve:
            served = medians(partial(through_api, client(CALOR_URL, 0.01), [serve], folder))
        yield from against_heat(f"`{name}`, API on PostgreSQL", served, heat, 30)

    def sizes() -> list[Cost]:
        with service(bench) as serve:
            stack = Workload(client(CALOR_URL, 0.01), bench.write(workloads.values(1000)))
            idle, full = of_service([serve], lambda: None), of_service([serve], stack.create)
            stack.delete()
            return [idle, full]

    ours, theirs = [cost.mib for cost in medians(sizes)], [heat_idle, heat_peak]
    ratios = [heat / calor for heat, calor in zip(theirs, ours, strict=True)]
    yield Row("Memory: idle / 1,000 resources", figures(ours, "MiB"), f"Heat {figures(theirs, 'MiB')}", ratios, 20)


def cloud(bench: Bench, name: str, size: int) -> Iterator[Row]:
    files, script = CLOUD_BOUND[name]
    folder = bench.write(files(size))

    def in_turn() -> list[Cost]:
        bare = script()
        return [*by_command(bench, folder), timed(partial(bare.create, size)), timed(bare.delete)]

    # The lab's own time varies by more than the floor's target allows, so the floor gets medians too.
    create, _, delete, *by_floor = medians(in_turn)
    peers = {
        "floor": by_floor,
        "Heat": through_api(client(HEAT_URL, 0.5), heat_processes(), folder, with_update=False),
    }
    if bench.tofu:
        peers["OpenTofu"] = by_tofu(bench, folder)
    ours = f"{create.wall:.1f} + {delete.wall:.1f} s"
    for peer, (made, gone) in peers.items():
        ratio = (made.wall + gone.wall) / (create.wall + delete.wall)
        row = partial(Row, f"`{name}`, create + delete", ours, f"{peer} {made.wall:.1f} + {gone.wall:.1f} s")
        yield row([1 / ratio], at_most=1.15) if peer == "floor" else row([ratio], at_least=1.5)
    for peer in sorted(peers.keys() & REQUEST_SHARES):
        share = REQUEST_SHARES[peer]
        for phase, mine, theirs, target in zip(("create", "delete"), (create, delete), peers[peer], (share, 1)):
            against, ratio = f"{peer} {theirs.requests:.0f}", theirs.requests / mine.requests
            yield Row(f"`{name}`, requests to {phase}", f"{mine.requests:.0f}", against, [ratio], target)


def validation(bench: Bench) -> Iterator[Row]:
    if not bench.corpus:
        raise SystemExit("validation needs --corpus")
    # Heat's client would fetch the URLs that templates name.
    opener = urllib.request.OpenerDirector()
    opener.add_handler(urllib.request.FileHandler())
    opener.add_handler(urllib.request.UnknownHandler())
    urllib.request.install_opener(opener)
    api, paths = client(HEAT_URL, 0), sample(bench.corpus)

    def validate(path: Path) -> None:
        files, template = template_utils.get_template_contents(template_file=str(path))
        texts = {name: text.decode() if isinstance(text, bytes) else text for name, text in files.items()}
        api.send("POST", "/validate", {"template": template, "files": texts})

    calor, accepted, heat = bench.calor(), list[Path](), 0.0
    validate(paths[0])
    for path in paths:
        # Only what both accept is timed: the lab's Heat lacks some services, and calor finds more mistakes.
        try:
            calor.cost("validate", path)
            heat += timed(partial(validate, path)).wall
        except (RuntimeError, OSError):
            continue
        accepted.append(path)
        if len(accepted) == TEMPLATES:
            break
    ours = median(calor.cost("validate", *accepted) for _ in range(RUNS)).wall
    tripleo = sum(path.is_relative_to(bench.corpus / "tripleo") for path in accepted)
    work = f"Validating {len(accepted)} templates, {tripleo} of them TripleO's"
    yield Row(work, figures([ours * 1000], "ms"), f"Heat {figures([heat], 's')}", [heat / ours], 100)


def sample(corpus: Path) -> list[Path]:
    """Spread evenly over the templates that Heat accepts with no environment."""
    entries = map(json.loads, (corpus / "index.jsonl").read_text().splitlines())
    paths = [corpus / entry["path"] for entry in entries if entry["valid"] and not entry["environments"]]
    paths = [path for path in paths if not re.search(rb"(get_file|type)\W+https?:", path.read_bytes())]
    stride = max(1, len(paths) // TEMPLATES)
    return [path for start in range(stride) for path in paths[start::stride]]


@contextmanager
def service(bench: Bench) -> Iterator[psutil.Process]:
    """Behind haproxy, as Heat is."""
    calor = bench.calor()
    with postgresql() as state, calor.service("--os-cloud=lab-admin", f"--state={state}", port=CALOR_PORT) as process:
        yield process


def client(url: str, poll_seconds: float) -> Api:
    api = Api(openstack.connect(cloud=CLOUD).session, url, poll_seconds)
    # The service checks the token outside the timed phases.
    api.send("GET", "/build_info")
    return api


def through_api(api: Api, processes: list[psutil.Process], folder: Path, with_update: bool = True) -> list[Cost]:
    stack = Workload(api, folder)
    phases = [stack.create, stack.update, stack.delete] if with_update else [stack.create, stack.delete]
    return [on_lab(partial(of_service, processes, phase)) for phase in phases]


def by_command(bench: Bench, folder: Path) -> list[Cost]:
    calor, common = bench.calor(), ("bench", f"--os-cloud={CLOUD}", "--yes")
    up = partial(calor.cost, "up", *common, "--template", folder / "stack.yaml")
    return [on_lab(up), on_lab(up), on_lab(partial(calor.cost, "down", *common))]


def opentofu(bench: Bench, folder: Path) -> Callable[..., None]:
    """The command, set up in the folder."""

    def tofu(*arguments: str) -> None:
        subprocess.run([f"{bench.tofu}/bin/tofu", *arguments], cwd=folder, check=True, stdout=subprocess.DEVNULL)

    tofu("init", f"-plugin-dir={bench.tofu}/plugins")
    return tofu


def by_tofu(bench: Bench, folder: Path) -> list[Cost]:
    tofu = opentofu(bench, folder)
    return [timed(partial(tofu, verb, "-auto-approve")) for verb in ("apply", "destroy")]


def timed(phase: Callable[[], object]) -> Cost:
    def run() -> Cost:
        started = time.monotonic()
        phase()
        return Cost(time.monotonic() - started)

    return on_lab(run)


def against_heat(work: str, calor: list[Cost], heat: list[Cost], target: float) -> Iterator[Row]:
    for clock in ("wall", "cpu"):
        ours, theirs = ([getattr(cost, clock) for cost in costs] for costs in (calor, heat))
        ratios = [slow / fast for slow, fast in zip(theirs, ours, strict=True)]
        milliseconds = figures((seconds * 1000 for seconds in ours), "ms")
        name = "CPU" if clock == "cpu" else clock
        yield Row(f"{work}, {name}", milliseconds, f"Heat {figures(theirs, 's')}", ratios, target)
