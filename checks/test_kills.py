"""Whatever is killed, and whenever, the next command finds the truth and `down` leaves nothing."""

import json
import os
import random
import signal
import time
from contextlib import suppress
from pathlib import Path

from harness import HERE, Check, Nova

KILLS = 20
SEED = int(os.environ.get("SEED", "1"))


def family(process: int) -> list[int]:
    """With all its descendants."""
    children = []
    with suppress(OSError):
        for task in Path(f"/proc/{process}/task").iterdir():
            children += (task / "children").read_text().split()
    return [process, *(member for child in children for member in family(int(child)))]


def name(process: int) -> str:
    with suppress(OSError):
        return Path(f"/proc/{process}/comm").read_text().strip()
    return ""


class Kills(Check):
    def test_random_kills_leave_nothing_behind(self) -> None:
        chance, self.groups = random.Random(SEED), set[str]()
        for round_ in range(KILLS):
            source = ["-t", HERE / "templates/server.yaml"]
            if round_ % 4 == 3:
                self.up(*source)
                command = self.enterContext(self.program.started("down", "down", "check", "-y"))
            else:
                command = self.start_up(*source)
            self.wait_for(lambda command=command: self.processes() or command.poll() is not None)  # type: ignore[misc]
            time.sleep(chance.random() * (0.2 if round_ % 4 == 3 else 0.8))
            ours = self.processes()
            victims = [[command.pid], ours[:1], ours[1:2], ours[2:3], [command.pid, *ours], ours[3:]][round_ % 6]
            victims = victims if round_ % 6 < 5 or not victims else [chance.choice(victims)]
            with self.subTest(round=round_, victims=[name(victim) for victim in victims]):
                self.note_groups()
                for victim in victims:
                    # A command that has been waited for no longer holds its id.
                    if victim != command.pid or command.poll() is None:
                        with suppress(ProcessLookupError):
                            os.kill(victim, signal.SIGKILL)
                command.wait()
                if round_ % 4 != 3:
                    self.up(*source)
                    self.assert_truthful()
                self.note_groups()
                self.program.run("down", "check", "-y")
                self.program.output("sandbox", "--print-names", "--sandbox")
                self.assert_nothing_is_left()

    def assert_truthful(self) -> None:
        """Nova calls the server active just when its guest runs."""
        with self.program.sandbox("--embedded") as url:
            nova, guest = Nova(url), self.guest("server")
            self.wait_for(lambda: (nova.server("check")["status"] == "ACTIVE") == (guest.attempt("true").returncode == 0))
        self.program.clouds.unlink()

    def assert_nothing_is_left(self) -> None:
        self.assertEqual(self.program.json("list"), [])
        deadline = time.monotonic() + 5
        while self.processes() and time.monotonic() < deadline:
            time.sleep(0.05)
        self.assertEqual([name(process) for process in self.processes()], [])
        self.assertNotIn(str(self.folder), Path("/proc/self/mountinfo").read_text())
        self.assertEqual([*self.guests_folder.glob("servers/*"), *self.guests_folder.glob("volumes/*")], [])
        groups = {path.name for path in Path("/sys/fs/cgroup").rglob("calor-guests-*")}
        self.assertEqual(groups & self.groups, set())
        self.assertEqual(self.members(), [])

    def note_groups(self) -> None:
        with suppress(OSError, ValueError):
            self.groups |= {Path(path).name for path in json.loads((self.guests_folder / "groups").read_text())}

    def processes(self) -> list[int]:
        """The supervisor that this check's commands started, after its parents and before all else of it."""
        for process in self.all_processes():
            with suppress(OSError):
                if name(process) == "unshare" and Path(f"/proc/{process}/cwd").resolve() == self.guests_folder:
                    return family(process)
        return []

    def members(self) -> list[int]:
        """Whatever still works in the folder, or is in one of its groups."""
        found = []
        for process in self.all_processes():
            with suppress(OSError):
                is_in_group = any(group in Path(f"/proc/{process}/cgroup").read_text() for group in self.groups)
                if is_in_group or Path(f"/proc/{process}/cwd").resolve().is_relative_to(self.folder):
                    found.append(process)
        return found

    def all_processes(self) -> list[int]:
        return sorted(int(entry) for entry in os.listdir("/proc") if entry.isdigit())
