"""`calor test`, with servers that boot."""

import json
import tempfile
import unittest
from pathlib import Path

from harness import CALOR, IMAGE, PATIENCE_SECONDS

from testkit.program import Calor

TEMPLATE = """
heat_template_version: 2021-04-16
resources:
  web:
    type: OS::Nova::Server
    properties:
      image: cirros
      flavor: m1.tiny
      networks: [{network: private}]
      user_data_format: RAW
      user_data: "#!/bin/sh\\necho welcome >/etc/greeting\\n"
"""

TEST = """
template: web.yaml
guests: boot
steps:
  - run: up
  - {run: shell, server: web, command: cat /etc/greeting, within: 120, expect: {output: welcome}}
  - {run: shell, server: web, command: exit 1, expect: {status: 1}}
  - {run: shell, server: nowhere, command: exit 1, expect: {status: 1}}
"""


class Commands(unittest.TestCase):
    def test_they_run_in_the_server_and_nothing_is_left(self) -> None:
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (folder / "web.yaml").write_text(TEMPLATE)
        (folder / "web.test.yaml").write_text(TEST)
        benches = set(Path(tempfile.gettempdir()).glob("calor-test-*"))
        done = Calor(CALOR, folder).run("test", folder, f"--image=cirros={IMAGE}", "-fjson", timeout=PATIENCE_SECONDS)
        results = [step["result"] for step in json.loads(done.stdout)["tests"][0]["steps"]]
        self.assertEqual(results, ["passed", "passed", "passed", "failed"], done.stderr)
        self.assertIn("the command could not be run", done.stderr)
        self.assertLessEqual(set(Path(tempfile.gettempdir()).glob("calor-test-*")), benches)
