"""Has processes race for the stacks of one state in Swift or S3, and kills or stalls whoever holds one.

No two may ever be sure of one stack at once, and each commit that was answered must be stored where its writer expected.
"""

import argparse
import itertools
import os
import random
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE, STDOUT

from testkit.buckets import in_s3, in_swift
from testkit.waiting import until

STACKS = 4
LEASE_SECONDS = 4
STALL_EVERY = 5


class Race:
    def __init__(self, command: list[str], environment: dict[str, str]) -> None:
        self.command, self.environment = command, environment
        self.running: list[subprocess.Popen[str]] = []
        self.readers: list[threading.Thread] = []
        self.lines: list[list[str]] = []
        self.rounds = 0
        # Whoever was last heard of in the middle of a lease.
        self.holder: subprocess.Popen[str] | None = None

    def start(self) -> None:
        process = subprocess.Popen(self.command, env=self.environment, text=True, stdout=PIPE, stderr=STDOUT)
        self.running.append(process)
        self.readers.append(threading.Thread(target=self.listen, args=[process]))
        self.readers[-1].start()

    def listen(self, process: subprocess.Popen[str]) -> None:
        for line in process.stdout or []:
            self.lines.append(line.split())
            if line.startswith("made"):
                self.holder = process

    def kill(self, process: subprocess.Popen[str]) -> None:
        process.kill()
        process.wait()
        self.running.remove(process)

    def next_holder(self) -> subprocess.Popen[str]:
        self.holder = None
        return until("a commit", lambda: self.holder if self.holder in self.running else None, 0.005)

    def run(self, processes: int, rounds: int, spared: int, chance: random.Random) -> None:
        try:
            for _ in range(processes):
                self.start()
            for number in range(1, rounds + 1):
                if number % STALL_EVERY == 0:
                    stalled = self.next_holder()
                    stalled.send_signal(signal.SIGSTOP)
                    threading.Timer(
                        LEASE_SECONDS * chance.uniform(0.5, 2), stalled.send_signal, [signal.SIGCONT]
                    ).start()
                for _ in range(chance.randint(0, spared)):
                    self.next_holder()
                victim = self.next_holder()
                time.sleep(chance.uniform(0, 0.1))
                if ended := [process for process in self.running if process.poll() is not None]:
                    sys.exit(f"{len(ended)} ended by themselves: {self.complaints()}")
                self.kill(victim)
                self.start()
                self.rounds = number
                if number % 20 == 0:
                    print(f"round {number}: {len(self.said('made'))} commits", flush=True)
        finally:
            for process in list(self.running):
                self.kill(process)
            for reader in self.readers:
                reader.join()

    def said(self, word: str) -> list[tuple[int, ...]]:
        return [tuple(map(int, line[1:])) for line in self.lines if line[:1] == [word]]

    def complaints(self) -> Counter[str]:
        return Counter(" ".join(line) for line in self.lines if line[:1] not in (["sure"], ["made"]))

    def judge(self) -> str:
        read = subprocess.run([*self.command, "read"], env=self.environment, capture_output=True, text=True, check=True)
        events = [tuple(map(int, line.split()[1:])) for line in read.stdout.splitlines()]
        if misplaced := [event for event in events if event[1] != event[3]]:
            sys.exit(f"commits were made on a stack that had changed under their lease: {misplaced[:9]}")
        made = self.said("made")
        if lost := set(made) - {(stack, lease, number) for stack, _, lease, number in events}:
            sys.exit(f"commits were answered and are not stored: {sorted(lost)[:9]}")
        times = defaultdict(list)
        for stack, lease, moment in self.said("sure"):
            times[stack, lease].append(moment)
        spans = sorted((stack, min(moments), max(moments)) for (stack, _), moments in times.items())
        for earlier, later in itertools.pairwise(spans):
            if earlier[0] == later[0] and later[1] <= earlier[2]:
                sys.exit(f"two were sure of one stack at once: {earlier} and {later}")
        unanswered = len(events) - len(made)
        return f"{len(spans)} leases, none at once; {len(made)} commits, none lost; {unanswered} more made unanswered"


def main() -> None:
    parser = argparse.ArgumentParser("lab races", description=__doc__)
    parser.add_argument("racer", type=Path, help="what `cargo build -p calor-buckets --example racer` makes")
    parser.add_argument("store", choices=["swift", "s3"])
    parser.add_argument("--cloud", default="lab-red")
    parser.add_argument("--processes", type=int, default=8)
    parser.add_argument("--rounds", type=int, default=200)
    parser.add_argument("--spared", type=int, default=0, help="the most commits that pass between two kills")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    place = in_swift(options.cloud) if options.store == "swift" else in_s3()
    with place as (url, variables), tempfile.TemporaryDirectory() as folder:
        command = [str(options.racer.resolve()), f"{url}&lease={LEASE_SECONDS}", str(STACKS)]
        race, started = Race(command, {**os.environ, **variables, "CALOR_KEY_FILE": f"{folder}/key"}), time.monotonic()
        # What has happened by a Ctrl-C is judged too.
        with suppress(KeyboardInterrupt):
            race.run(options.processes, options.rounds, options.spared, random.Random(options.seed))
        for complaint, count in race.complaints().most_common():
            print(f"{count} times: {complaint}")
        kills, stalls = race.rounds, race.rounds // STALL_EVERY
        print(f"{kills} kills and {stalls} stalls in {time.monotonic() - started:.0f} s: {race.judge()}")


if __name__ == "__main__":
    main()
