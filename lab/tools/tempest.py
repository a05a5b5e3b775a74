"""Runs heat-tempest-plugin against Heat or calor: its API and functional tests, or those that are named."""

import argparse
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from lab.tools.in_heats_place import calor_as_endpoint
from testkit.lab import ETC
from testkit.program import Calor

PACKAGE = "heat_tempest_plugin.tests"


def main() -> None:
    parser = argparse.ArgumentParser("lab tempest", description=__doc__)
    parser.add_argument("--calor", type=Path, help="the program to put in Heat's place")
    parser.add_argument("tests", nargs="*", help="such as functional.test_preview")
    options = parser.parse_args()
    runs = [[f"{PACKAGE}.api.test_heat_api"], ["discover", "-s", f"{PACKAGE}.functional"]]
    if options.tests:
        runs = [[f"{PACKAGE}.{test}" for test in options.tests]]
    settings = {**os.environ, "TEMPEST_CONFIG_DIR": str(ETC)}
    unittest = [f"{os.environ['SHARE']}/tempest/bin/python", "-m", "unittest"]
    with tempfile.TemporaryDirectory() as folder, ExitStack() as undo:
        if options.calor:
            undo.enter_context(calor_as_endpoint(Calor(options.calor.resolve(), Path(folder))))
        done = [subprocess.run([*unittest, *run, "-v"], cwd=folder, env=settings, check=False) for run in runs]
    sys.exit(max(run.returncode for run in done))


if __name__ == "__main__":
    main()
