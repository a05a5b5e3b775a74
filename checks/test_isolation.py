"""What a guest cannot reach. The machine here is a namespace of the check's own, and so is the world beyond it."""

import os
import subprocess
import sys

from harness import CLOUD, HERE, Check

from testkit.loopback import DIRECT

SERVER = HERE / "templates/server.yaml"
FETCH = 'curl --fail --max-time 2 "http://$1:8000/"'
OWN, PUBLIC, PRIVATE, METADATA = "203.0.113.2", "203.0.113.1", "192.168.77.1", "169.254.169.254"


class Isolation(Check):
    def setUp(self) -> None:
        super().setUp()
        self.program.environment["OS_PASSWORD"] = "of-the-machine"
        self.secret = self.folder / "secret"
        self.secret.write_text("of-the-machine")
        self.secret.chmod(0o644)
        self.serve()
        beyond = self.serve("unshare", "--net")
        self.wait_for(lambda: os.readlink(f"/proc/{beyond}/ns/net") != os.readlink("/proc/self/ns/net"))
        self.ip([], f"link add name near up type veth peer name far netns {beyond}", f"addr add {OWN}/24 dev near")
        self.addCleanup(self.ip, [], "link del dev near")
        theirs = [f"addr add {address}/24 dev far" for address in [PUBLIC, PRIVATE, METADATA]]
        self.ip(["nsenter", f"--net=/proc/{beyond}/ns/net"], "link set dev far up", *theirs)
        self.ip([], f"route add default via {PUBLIC}")
        for address in [OWN, PUBLIC, PRIVATE, METADATA]:
            self.wait_for(lambda address=address: self.answers(address))  # type: ignore[misc]

    def test_a_guest_sees_nothing_of_the_machine(self) -> None:
        self.up("-t", SERVER)
        guest = self.guest("server")
        guest.await_user_data()
        self.assertTrue(guest.can(f"curl --fail {CLOUD}/identity/v3"))
        for address in [OWN, PUBLIC, PRIVATE, METADATA, "127.0.0.1", "198.19.255.254", "10.0.0.1", "198.18.0.1"]:
            self.assertFalse(guest.can(FETCH, address), address)
        for root in ["", "/proc/1/root", "/volumes/vdb/../../..", "/config-drive/../.."]:
            self.assertFalse(guest.can('cat "$1"', f"{root}{self.secret}"), root)
        self.assertEqual(guest.run("find / -xdev -name secret -o -name journal.jsonl"), "")
        self.assertFalse(guest.can("grep -a of-the-machine /proc/[0-9]*/environ"))
        self.assertFalse(guest.can("pgrep -f 'http.serve[r]|sandbox supervis[e]'"))
        self.assertFalse(guest.can("mknod /tmp/disk b 254 0"))
        self.assertFalse(guest.can("dmesg"))
        self.assertFalse(guest.can("python3 -c 'import socket; socket.socket(socket.AF_VSOCK)'"))
        guest.write("/volumes/vdb/mine", "")
        owners = {path.stat().st_uid for path in self.guests_folder.glob("volumes/*/files/mine")}
        self.assertEqual((len(owners), owners & {0, os.getuid()}), (1, set()))

    def test_a_way_out_is_only_for_those_who_ask(self) -> None:
        expected = {"none": [], "public": [PUBLIC], "all": [PUBLIC, PRIVATE]}
        for level in expected:
            self.up("-t", SERVER, f"--outbound={level}", stack=level)
        for level, reached in expected.items():
            guest = self.guest("server", level)
            guest.await_user_data()
            tried = [OWN, PUBLIC, PRIVATE, METADATA, "198.19.255.249"]
            self.assertEqual([address for address in tried if guest.can(FETCH, address)], reached, level)

    def serve(self, *prefix: str) -> int:
        command = [*prefix, sys.executable, "-m", "http.server", "--bind", "0.0.0.0", "8000"]
        process = self.enterContext(subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))
        self.addCleanup(process.kill)
        return process.pid

    def ip(self, prefix: list[str], *lines: str) -> None:
        subprocess.run([*prefix, "ip", "-batch", "-"], input="\n".join(lines), text=True, check=True)

    def answers(self, address: str) -> bool:
        try:
            return bool(DIRECT.open(f"http://{address}:8000/", timeout=2).read())
        except OSError:
            return False
