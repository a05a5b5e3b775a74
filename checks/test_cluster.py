"""The Puppet example after its first day, with the real cloud-init, agent and Puppet."""

import shutil

from harness import EXAMPLES, HERE, Check, Guest

STEPS = [
    "setup1-puppet",
    "setup2-hiera",
    "step1-names",
    "step2-identity",
    "step3-trust",
    "step4-upkeep",
    "step5-witness",
]


class Cluster(Check):
    def setUp(self) -> None:
        super().setUp()
        self.example = shutil.copytree(EXAMPLES / "puppet-cluster", self.folder / "example")
        template = self.example / "cluster.yaml"
        more = (HERE / "templates/upkeep.yaml.part").read_text()
        template.write_text(template.read_text().replace("\noutputs:\n", f"\n{more}\noutputs:\n"))
        self.program.output("sandbox", "image", "add", "next", self.image())
        self.nodes = [self.guest(f"nodes.{index}") for index in range(2)]
        self.seen = [0, 0]

    def clear_up(self) -> None:
        super().clear_up()
        self.program.output("sandbox", "image", "remove", "next")

    def source(self, upkeep: str) -> list[object]:
        (self.example / "upkeep.sh").write_text(f'#!/bin/sh -e\necho "$deploy_action" >>/root/upkeep\n{upkeep}\n')
        return ["-t", self.example / "cluster.yaml", "--parameter=count=2"]

    def await_line(self, line: str, times: int = 2) -> None:
        self.wait_for(lambda: self.program.log("check").read_text().count(line) >= times)

    def check_nodes(self, steps: list[str], upkeep: str) -> None:
        """Each node has run these steps since the last check, and knows and trusts all."""
        keys = sorted(node.read("/root/.ssh/id_ed25519.pub") for node in self.nodes)
        self.assertEqual(sorted(self.calor("output", "check", "public_keys").values()), keys)
        for index, node in enumerate(self.nodes):
            started = node.started()
            self.assertEqual(started[self.seen[index] :], steps)
            self.seen[index] = len(started)
            self.assertEqual(sorted(node.read("/root/.ssh/authorized_keys2").splitlines(keepends=True)), keys)
            self.assertEqual(node.read("/etc/hosts").count(" node-"), len(self.nodes))
            self.assertEqual(" ".join(node.read("/root/upkeep").split()), upkeep)

    def test_its_second_day(self) -> None:
        self.up(*self.source(""))
        self.check_nodes(STEPS, "CREATE")
        self.mend_a_typo()
        self.reboot_between_steps()
        self.mend_a_hung_script()
        self.kill_calor()
        self.rebuild()
        self.scale()

    def mend_a_typo(self) -> None:
        trust = self.example / "manifests/trust.pp"
        manifest = trust.read_text()
        trust.write_text("fail('not ready for trust')\n")
        self.assertIn("not ready for trust", self.up(*self.source(""), status=1))
        trust.write_text(manifest)
        self.assertIn("not found", self.up(*self.source("ehco"), status=1))
        self.assertNotIn("with DELETE", self.up(*self.source("echo mended")))
        self.check_nodes([STEPS[4], STEPS[4], STEPS[5], *STEPS[5:]], "CREATE UPDATE UPDATE")

    def reboot_between_steps(self) -> None:
        self.up(*self.source('touch /run/old-boot "$heat_outputs_path.calor-reboot"; echo rebooting'))
        self.check_nodes(STEPS[5:], "CREATE UPDATE UPDATE UPDATE")
        self.assertEqual([node.read("/root/witness") for node in self.nodes], ["rebooting\n"] * 2)

    def mend_a_hung_script(self) -> None:
        def hangs(node: Guest) -> bool:
            return node.can("grep -qas 'sleep.9876[5]' /proc/[0-9]*/cmdline")

        calor = self.start_up(*self.source("setsid sleep 98765 & echo now hanging; sleep 98765"))
        self.await_line("IN_PROGRESS  now hanging")
        self.assertEqual([hangs(node) for node in self.nodes], [True] * 2)
        self.program.output("cancel", "check", "--no-rollback", "--wait")
        calor.wait()
        self.assertEqual([hangs(node) for node in self.nodes], [False] * 2)
        self.up(*self.source("echo no longer"))
        self.check_nodes([STEPS[5], *STEPS[5:]], "CREATE" + " UPDATE" * 5)

    def kill_calor(self) -> None:
        source = self.source("echo at the gate; until [ -e /root/gate ]; do sleep 0.1; done; rm /root/gate")
        calor = self.start_up(*source)
        self.await_line("IN_PROGRESS  at the gate")
        calor.kill()
        calor.wait()
        for node in self.nodes:
            node.write("/root/gate", "")
        self.up(*source)
        self.check_nodes(STEPS[5:], "CREATE" + " UPDATE" * 6)

    def rebuild(self) -> None:
        old_key = self.nodes[0].read("/root/.ssh/id_ed25519.pub")
        self.up(*self.source('echo "$deploy_action on $(hostname)"'), "--parameter=image=next", "--allow-data-loss=all")
        self.seen = [0, 0]
        self.check_nodes(STEPS, "CREATE")
        self.assertNotEqual(self.nodes[0].read("/root/.ssh/id_ed25519.pub"), old_key)

    def scale(self) -> None:
        self.up("--parameter=count=3")
        self.assertEqual(self.guest("nodes.2").started(), STEPS)
        self.assertEqual(self.nodes[0].read("/etc/hosts").count(" node-"), 3)
        self.assertIn("DELETE on node-2", self.up("--parameter=count=2"))
        self.check_nodes([STEPS[2], STEPS[4], STEPS[6]] * 2, "CREATE")
