"""Takes each template in a folder up and down on a sandbox, and groups the failures by cause."""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from dataclasses import asdict, dataclass
from pathlib import Path

from corpus_cloud import Cloud, GivenCloud
from corpus_values import generate, load, section

from testkit.loopback import require_no_network
from testkit.program import Calor

PATIENCE_SECONDS = 300
# What makes nothing in a cloud. A template of these alone is passed over.
LOCAL = re.compile(r"OS::Heat::|AWS::(CloudFormation|IAM)::")
MISSING = re.compile(r"no ([a-z_ ]+) has the name or id `([^`]+)`")
PASSED, SKIPPED = "up and down", "skipped"
# These are calor's faults, whatever the template.
FAULTS = ("panic", "leak", "hang", "down failed", "plan not empty", "refused wrongly")
# The largest share of the plans that pass which may fail in `up`.
MOST_SURPRISES = 0.02
SANDBOX = ("--listen=127.0.0.1:5000", "--sandbox-options=boot=0,volume=0,quotas=stock")


@dataclass
class Result:
    template: str
    outcome: str
    cause: str = ""
    detail: str = ""


@dataclass
class Trial:
    calor: Calor
    template: Path
    environments: list[Path]
    # A cloud of `clouds.yaml`, or else the template gets a sandbox.
    cloud: str | None

    def run(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        done = self.calor.run(*arguments, timeout=PATIENCE_SECONDS)
        if "panicked" in done.stderr or done.returncode < 0:
            raise Ended("panic", done.stderr)
        return done

    def source(self) -> list[str]:
        values = self.calor.folder / "values.yaml"
        values.write_text(json.dumps({"parameters": generate(self.template, self.environments)}))
        return [f"--template={self.template}", *(f"--environment={it}" for it in [*self.environments, values])]

    def up_and_down(self) -> None:
        source = self.source()
        # `validate` fetches nothing, and says where `up` would.
        validated = self.run("validate", *source)
        if "URLs are not fetched" in validated.stderr:
            raise Ended(SKIPPED, "error: it names a URL")
        if validated.returncode:
            raise Ended("values refused", validated.stderr)
        self.calor.environment["OS_CLOUD"] = self.cloud or "sandbox"
        if self.cloud:
            self.on(GivenCloud(), source)
            return
        try:
            with self.calor.sandbox(*SANDBOX) as url:
                self.on(Cloud(url), source, "--guests=simulated")
        finally:
            if "panicked" in (printed := self.calor.log("sandbox").read_text()):
                raise Ended("panic", printed)

    def on(self, cloud: Cloud | GivenCloud, source: list[str], *options: str) -> None:
        command = ["up", "trial", "--yes", "--timeout=2", *options, *source]
        provided: set[tuple[str, str]] = set()
        while True:
            before = cloud.inventory()
            up = self.run(*command)
            has_begun = "Stack `trial`: " in up.stderr
            missing = set() if has_begun else set(MISSING.findall(up.stderr)) - provided
            provided |= missing
            made = [cloud.provide(kind.replace("_", " "), name) for kind, name in sorted(missing)]
            if not any(made):
                break
        # What the checks refuse must fail without them.
        refusal = "" if has_begun else up.stderr
        if "--skip-checks" in refusal:
            up = self.run(*command, "--skip-checks")
        if "Stack `trial`: " not in up.stderr:
            raise Ended("plan refused", up.stderr)
        plan = None if up.returncode or refusal else self.run("plan", "trial", "--format=json")
        down = self.run("down", "trial", "--yes", "--timeout=2")
        if down.returncode:
            raise Ended("down failed", down.stderr)
        left = {kind: count - before[kind] for kind, count in cloud.inventory().items() if count != before[kind]}
        if left and "left in the cloud" not in down.stderr:
            raise Ended("leak", f"error: {left}")
        if refusal:
            errors = refusal[max(refusal.find("error: "), 0) :][:3000]
            raise Ended("refused rightly" if up.returncode else "refused wrongly", errors + up.stderr[-1000:])
        if plan is None:
            raise Ended("up failed", up.stderr)
        changes = json.loads(plan.stdout)["changes"] if plan.stdout else [plan.stderr]
        if changes and not re.search("REPLACE_ALWAYS|new in every update", plan.stdout):
            raise Ended("plan not empty", f"error: {changes[0]}")


class Ended(Exception):
    """Its arguments are the outcome, and what calor printed."""


def candidates(folder: Path) -> list[tuple[Path, list[Path]]]:
    """The templates that make something in a cloud, each with its environments."""
    index = folder / "index.jsonl"
    if index.exists():
        entries = [it for it in map(json.loads, index.read_text().splitlines()) if it["valid"]]
    else:
        paths = [it for it in sorted(folder.rglob("*")) if it.suffix in {".yaml", ".yml", ".json", ".template"}]
        entries = [{"path": it, "environments": [], "types": types_in(it)} for it in paths]
    return [
        (folder / entry["path"], [folder / it for it in entry["environments"]])
        for entry in entries
        if any(re.match("(OS|AWS)::(?!TripleO)", it) and not LOCAL.match(it) for it in entry["types"])
    ]


def types_in(template: Path) -> list[str]:
    resources = section(load(template), "resources").values()
    return [str(it.get("type") or it.get("Type")) for it in resources if isinstance(it, dict)]


def attempt(calor: Path, template: Path, environments: list[Path], cloud: str | None) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        try:
            Trial(Calor(calor, Path(folder)), template, environments, cloud).up_and_down()
        except subprocess.TimeoutExpired as expired:
            return Result(str(template), "hang", str(expired.cmd[1]))
        except Ended as ended:
            outcome, printed = ended.args
            errors = re.findall(r"^(?:error: |thread )(.*)", printed, re.MULTILINE) or [printed[:200]]
            return Result(str(template), outcome, generalised(errors[0]), printed[-4000:])
    return Result(str(template), PASSED)


def generalised(message: str) -> str:
    """The message without what is particular to one template."""
    message = re.sub(r"\(request [^)]*\)|^could not \w+ `[^`]*`: ", "", message)
    message = re.sub(r'`(?!(OS|AWS)::)[^`]*`|"[^"]*"|\'[^\']*\'', "…", message)
    return re.sub(r"[0-9a-f]{8}-[0-9a-f-]{27}|\b\d+([.:/]\d+)+", "…", message)[:150].strip()


def summary(results: list[Result]) -> str:
    groups: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for result in results:
        groups[result.outcome][result.cause].append(result.template)
    lines = []
    for outcome, causes in sorted(groups.items()):
        lines.append(f"{sum(map(len, causes.values())):4} {outcome}")
        ranked = sorted(causes.items(), key=lambda entry: -len(entry[1]))
        lines += [f"     {len(paths):4} {cause} ({paths[0]})" for cause, paths in ranked if cause]
    failed, planned = surprises(results)
    return "\n".join([*lines, f"{failed} of the {planned} plans that passed failed in `up`", ""])


def surprises(results: list[Result]) -> tuple[int, int]:
    """How many plans passed and then failed, and how many passed."""
    outcomes = [result.outcome for result in results]
    return outcomes.count("up failed"), outcomes.count("up failed") + outcomes.count(PASSED)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("calor", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", default="", metavar="REGEX", help="take only the paths that match")
    parser.add_argument("--log", type=Path, metavar="FILE", help="append each result, as a line of JSON")
    parser.add_argument("--cloud", metavar="NAME", help="use this cloud of the lab as it is, and no sandbox")
    options = parser.parse_args()
    require_no_network("checks/corpus")
    folder, results = options.folder.resolve(), []
    for template, environments in candidates(folder):
        if re.search(options.only, str(template)):
            result = attempt(options.calor.resolve(), template, environments, options.cloud)
            result.template = str(template.relative_to(folder))
            results.append(result)
            if options.log:
                with options.log.open("a") as log:
                    log.write(json.dumps(asdict(result)) + "\n")
    sys.stdout.write(summary(results))
    failed, planned = surprises(results)
    return int(any(result.outcome in FAULTS for result in results) or failed > MOST_SURPRISES * planned)


if __name__ == "__main__":
    sys.exit(main())
