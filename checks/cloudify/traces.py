"""Compares the traces that calor's tests expect with those of cloudify-common 7.0.5 in local mode.

Run it with a Python that has that package. With `--write` it stores Cloudify's traces instead.
"""

import difflib
import os
import shutil
import sys
import tempfile
from pathlib import Path

from cloudify.workflows import local

HERE = Path(__file__).resolve().parent
TRACES = HERE.parents[1] / "crates/calor/tests/traces"


def by_instance(lines: list[str]) -> list[str]:
    """Each instance's lines in their order, and the instances in the order of those texts."""
    owners: dict[str, str] = {}
    for line in lines:
        owner, _, rest = line.partition(" ")
        owners[owner] = owners.get(owner, "") + rest
    return sorted(owners.values())


def trace_of(name: str, folder: Path) -> str:
    log = folder / "trace"
    os.environ["TRACE"] = str(log)
    deployment = local.init_env(str(folder / f"{name}.yaml"))
    box = next(it.id for it in deployment.storage.get_node_instances() if it.node_id == "box")
    backup = {"operation": "maintenance.backup", "run_by_dependency_order": True}
    given = {"type_names": ["Traced"], "node_ids": ["app", "db"], "operation_kwargs": {"note": "given"}}
    text = ""
    for workflow, parameters in [
        ("install", {}),
        ("heal", {"node_instance_id": box}),
        ("execute_operation", backup),
        ("execute_operation", backup | given | {"allow_kwargs_override": True}),
        ("uninstall", {}),
    ]:
        log.write_text("")
        deployment.execute(workflow, parameters, task_retries=0, task_thread_pool_size=1)
        lines = log.read_text().splitlines(keepends=True)
        text += "".join(by_instance(lines) if name == "group" else [it.partition(" ")[2] for it in lines]) + "\n"
    return text


def main() -> int:
    differences: list[str] = []
    for name in ("chain", "group"):
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(shutil.copytree(TRACES, Path(temporary) / name))
            (folder / "cloudify/types").mkdir(parents=True)
            shutil.copy(HERE / "types.yaml", folder / "cloudify/types")
            found, stored = trace_of(name, folder), TRACES / f"{name}.trace"
        if "--write" in sys.argv:
            stored.write_text(found)
        differences += difflib.unified_diff(stored.read_text().splitlines(), found.splitlines(), name, "Cloudify")
    print("\n".join(differences) or "The traces are Cloudify's")
    return int(bool(differences))


if __name__ == "__main__":
    sys.exit(main())
