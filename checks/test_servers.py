"""What Nova and Cinder give a guest, over its life."""

import json
import re
from urllib.request import Request

from harness import HERE, Check

from testkit.loopback import DIRECT, free_port
from testkit.program import log_in

SERVER = HERE / "templates/server.yaml"
BOOT = "cat /proc/1/stat | cut -d ' ' -f 22"


class Servers(Check):
    def test_actions(self) -> None:
        self.up("-t", SERVER)
        guest, nova = self.guest("server"), self.nova()
        guest.await_user_data()
        metadata = json.loads(guest.read("/config-drive/openstack/latest/meta_data.json"))
        self.assertEqual((metadata["meta"]["role"], guest.run("hostname")), ("web", "check\n"))
        self.assertIn(metadata["public_keys"]["default"].split()[1], guest.read("/home/debian/.ssh/authorized_keys"))
        self.assertIn(self.calor("output", "check", "address"), guest.run("ip addr show eth0"))
        self.assertIn("cloud-init", nova.act("check", "os-getConsoleOutput", {})["output"])

        boots = {guest.run(BOOT)}
        for action, arguments in [("reboot", {"type": "SOFT"}), ("reboot", {"type": "HARD"})]:
            nova.act("check", action, arguments)
            guest.await_user_data()
            boots.add(guest.run(BOOT))
        guest.attempt("reboot")
        self.wait_for(lambda: guest.attempt(BOOT).stdout not in {"", *boots})
        guest.await_user_data()
        self.assertEqual((len(boots), guest.read("/root/ran")), (3, "first\n"))

        for halt, status, go in [("pause", "PAUSED", "unpause"), ("os-stop", "SHUTOFF", "os-start")]:
            nova.act("check", halt)
            self.assertEqual(nova.server("check")["status"], status)
            self.assertIn("not running", guest.attempt("true").stderr)
            nova.act("check", go)
            guest.await_user_data()
        guest.attempt("poweroff")
        self.wait_for(lambda: nova.server("check")["status"] == "SHUTOFF")
        self.assertIn("--guests boot", self.program.run("up", "check", "-y", "--guests=simulated").stderr)

    def test_the_flavor_limits_memory(self) -> None:
        self.up("-t", SERVER)
        guest, fill = self.guest("server"), "python3 -c 'b\"x\" * (700 << 20)'"
        guest.await_user_data()
        self.assertFalse(guest.can(fill))
        self.up("--parameter=flavor=m1.small")
        self.assertTrue(guest.can(fill))
        self.assertEqual(guest.read("/root/ran"), "first\n")

    def test_a_volume_outlasts_its_servers_and_is_cloned(self) -> None:
        self.up("-t", SERVER)
        guest = self.guest("server")
        guest.write("/volumes/vdb/data", "kept")
        for word, policy in [("second", "REPLACE"), ("third", "REBUILD")]:
            self.up(f"--parameter=script=#!/bin/sh\necho {word} >>/root/ran\n", f"--parameter=policy={policy}")
            guest.await_user_data()
            self.assertEqual((guest.read("/root/ran"), guest.read("/volumes/vdb/data")), (f"{word}\n", "kept"))

        volume = self.calor("output", "check", "volume")
        self.up("-t", HERE / "templates/copy.yaml", f"--parameter=source={volume}", stack="copy")
        other = self.guest("server", "copy")
        guest.write("/volumes/vdb/data", "changed")
        other.write("/root/own", "on its root volume")
        self.up("--replace=server", stack="copy")
        self.assertEqual((other.read("/root/own"), other.read("/volumes/vdb/data")), ("on its root volume", "kept"))

    def test_a_failure_shows_the_log_even_after_a_rollback(self) -> None:
        printed = self.up("-t", HERE / "templates/failure.yaml", "--enable-rollback", status=1)
        self.assertIn("no-such-program: not found", printed)
        self.assertIn("logging in with", printed)
        self.assertNotIn("correct-horse-battery", printed)
        self.assertNotRegex(printed, r"/guest/signal/\w|(?m:^ +[A-Za-z0-9+/]{64}$)")

    def test_a_stack_of_the_service_has_a_shell(self) -> None:
        port = free_port()
        with self.program.serving(port, "--sandbox", "--guests=boot", f"--clouds-file={self.program.clouds}"):
            self.wait_for(self.program.clouds.exists)
            url = re.findall(r"(http://[^/]+)/identity", self.program.clouds.read_text())[0]
            token, session = log_in(url, "sandbox")
            stacks = f"http://127.0.0.1:{port}/v1/{session['project']['id']}/stacks"
            body = json.dumps({"stack_name": "check", "template": SERVER.read_text()}).encode()
            DIRECT.open(Request(stacks, body, {"X-Auth-Token": token, "Content-Type": "application/json"}))
            self.guest("server").await_user_data()
            self.assertIn("cloud-init", self.program.output("logs", "check", "server"))
            self.wait_for(lambda: self.program.json("list")[0]["status"] == "CREATE_COMPLETE")
        self.program.output("down", "check", "--sandbox", "-y")
