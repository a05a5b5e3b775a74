"""Runs heat-tempest-plugin against calor: its API and functional tests, or those that are named."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from lab_service import calor_as_endpoint

PACKAGE = "heat_tempest_plugin.tests"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("calor")
    parser.add_argument("venv", type=Path, help="a virtual environment with heat-tempest-plugin")
    parser.add_argument("tests", nargs="*", help="such as functional.test_preview")
    options = parser.parse_args()
    runs = [[f"{PACKAGE}.api.test_heat_api"], ["discover", "-s", f"{PACKAGE}.functional"]]
    if options.tests:
        runs = [[f"{PACKAGE}.{test}" for test in options.tests]]
    settings = {**os.environ, "TEMPEST_CONFIG_DIR": str(Path(os.environ["OS_CLIENT_CONFIG_FILE"]).parent)}
    unittest = [str(options.venv.absolute() / "bin/python"), "-m", "unittest"]
    with tempfile.TemporaryDirectory() as folder, calor_as_endpoint(options.calor, Path(folder)):
        done = [subprocess.run([*unittest, *run, "-v"], cwd=folder, env=settings, check=False) for run in runs]
    sys.exit(max(run.returncode for run in done))


if __name__ == "__main__":
    main()
