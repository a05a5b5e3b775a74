#!/usr/bin/env python3
"""Three replicas create, update and delete stacks while they and their PostgreSQL are disturbed.

Everything runs on loopback, in a temporary folder. It fails unless every operation completes, every take-over
is in time, and after each phase the cloud holds exactly what the templates say.
"""

import argparse
import http.client
import itertools
import json
import math
import random
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).resolve().parents[1]))

from testkit.loopback import DIRECT
from testkit.postgres import Postgres
from testkit.program import Calor, log_in
from testkit.templates import Json, reference, resource, template
from testkit.waiting import until

TAKEOVER_LIMIT_SECONDS = 10
PATIENCE_SECONDS = 600
# The requests of a phase are spread over this time, so that each fault meets fresh work.
SPREAD_SECONDS = 60
COLLECTIONS = {
    "networks": "/network/v2.0/networks",
    "subnets": "/network/v2.0/subnets",
    "ports": "/network/v2.0/ports",
    "servers": "/compute/v2.1/servers",
    "volumes": "/volume/v3/{project}/volumes",
}


def stack_template(version: int) -> Json:
    """The second version replaces the subnet, the port and the server, and adds a volume."""
    net, address = reference("net"), {"subnet": reference("subnet")}
    resources = {
        "net": resource("Neutron::Net"),
        "subnet": resource("Neutron::Subnet", network=net, cidr=f"10.{version}.0.0/24"),
        f"port{version}": resource("Neutron::Port", network=net, fixed_ips=[address]),
        f"server{version}": resource(
            "Nova::Server", image="cirros", flavor="m1.tiny", networks=[{"port": reference(f"port{version}")}]
        ),
        "handle": resource("Heat::WaitConditionHandle"),
        "ready": resource("Heat::WaitCondition", handle=reference("handle"), timeout=PATIENCE_SECONDS),
    }
    resources |= {f"volume{number}": resource("Cinder::Volume", size=1) for number in range(version)}
    return template(resources)


class Replica:
    def __init__(self, process: subprocess.Popen[bytes], log: Path) -> None:
        self.process, self.log = process, log
        self.url = "http://" + until("a replica to listen", lambda: self.said("listening"))[0]["address"]

    def said(self, message: str) -> list[dict[str, Any]]:
        lines = self.log.read_text().splitlines(keepends=True)
        return [json.loads(line) for line in lines if f'"message":"{message}"' in line and line.endswith("\n")]


class Deployment:
    """The sandbox, PostgreSQL and the replicas."""

    def __init__(self, calor: Path, folder: Path, cleanup: ExitStack) -> None:
        self.calor, self.cleanup = Calor(calor, folder), cleanup
        self.postgres = cleanup.enter_context(Postgres())
        self.calor.environment |= {"CALOR_STATE": self.postgres.url, "CALOR_SERVE_LOG_FORMAT": "json"}
        self.cloud = cleanup.enter_context(self.calor.sandbox("--sandbox-options=latency=200ms,boot=6s,volume=2s"))
        self.token, described = log_in(self.cloud, "sandbox")
        self.project = described["project"]["id"]
        self.ever: list[Replica] = []
        self.healthy: list[Replica] = []
        for _ in range(3):
            self.add_replica()

    def spawn(self, log_name: str, *arguments: str) -> subprocess.Popen[bytes]:
        return self.cleanup.enter_context(self.calor.started(log_name, *arguments))

    def add_replica(self) -> None:
        name = f"replica{len(self.ever)}"
        process = self.spawn(name, "serve", "--os-cloud", "sandbox-admin", "--listen", "127.0.0.1:0")
        replica = Replica(process, self.calor.log(name))
        self.ever.append(replica)
        self.healthy.append(replica)

    def call(self, method: str, url: str, body: Any = None) -> tuple[int, Any]:
        """The status is 0 if there is no answer."""
        headers = {"X-Auth-Token": self.token, "Content-Type": "application/json"}
        data = None if body is None else json.dumps(body).encode()
        try:
            with DIRECT.open(urllib.request.Request(url, data, headers, method=method), timeout=120) as reply:
                return reply.status, json.loads(reply.read() or "null") if method == "GET" else None
        except urllib.error.HTTPError as refusal:
            return refusal.code, refusal.read().decode()
        except (OSError, http.client.HTTPException):
            return 0, None

    def ask(self, method: str, path: str, body: Any = None) -> tuple[int, Any]:
        """Tries replicas until one gives a verdict, as a client behind a load balancer would."""

        def attempt() -> tuple[int, Any] | None:
            status, reply = self.call(method, f"{random.choice(self.healthy).url}/v1/{self.project}{path}", body)
            return None if status in (0, 503) or "ActionInProgress" in str(reply) else (status, reply)

        verdict: tuple[int, Any] = until(f"{method} {path}", attempt, 1)
        return verdict

    def inventory(self) -> Counter[tuple[str, str]]:
        """How many things of each kind bear each stack's name."""
        found: Counter[tuple[str, str]] = Counter()
        for kind, path in COLLECTIONS.items():
            _, reply = self.call("GET", self.cloud + path.format(project=self.project))
            found.update((kind, (thing["name"] or "").split("-")[0]) for thing in reply[kind])
        return found


class Faults:
    def __init__(self, deployment: Deployment) -> None:
        self.deployment = deployment
        self.counts: Counter[str] = Counter()
        # When a replica was struck, and the stacks that it was working on.
        self.orphaned: list[tuple[float, list[str]]] = []

    def strike(self, how: signal.Signals) -> Replica:
        healthy = self.deployment.healthy
        victim = max(healthy, key=lambda replica: len(self.stacks_of(replica)))
        healthy.remove(victim)
        victim.process.send_signal(how)
        struck = time.time()
        # A commit that was already sent may still end its operation.
        time.sleep(1)
        self.orphaned.append((struck, self.stacks_of(victim)))
        return victim

    def stacks_of(self, replica: Replica) -> list[str]:
        return self.deployment.postgres.column(
            "SELECT name FROM stacks JOIN leases USING (name) JOIN sessions ON sessions.id = session "
            f"WHERE standing = 'unfinished' AND process LIKE 'process {replica.process.pid} %'"
        )

    def kill(self) -> None:
        self.strike(signal.SIGKILL)
        self.deployment.add_replica()
        time.sleep(TAKEOVER_LIMIT_SECONDS)

    def pause(self, seconds: float = TAKEOVER_LIMIT_SECONDS) -> None:
        victim = self.strike(signal.SIGSTOP)
        time.sleep(seconds)
        victim.process.send_signal(signal.SIGCONT)
        self.deployment.healthy.append(victim)
        time.sleep(2)

    def long_pause(self) -> None:
        """Outlasts the time for which the next holder waits for a request that is still on its way."""
        self.pause(30)

    def restart_postgres(self, seconds: float = 2) -> None:
        self.deployment.postgres.stop(random.choice(["fast", "immediate"]))
        time.sleep(seconds)
        self.deployment.postgres.start()
        time.sleep(5)

    def long_outage(self) -> None:
        """Outlasts the replicas' patience, so that they drop every operation."""
        self.restart_postgres(35)

    def rotate_key(self) -> None:
        """The first try is killed."""
        log = self.deployment.calor.log("rotation")
        first = self.deployment.spawn("rotation", "state", "rotate-key")
        until("a new key", lambda: log.read_text(), 0.02)
        time.sleep(random.random())
        first.kill()
        if self.deployment.spawn("rotation", "state", "rotate-key", "--finish").wait() != 0:
            raise SystemExit(log.read_text())
        keys = Path(self.deployment.calor.environment["CALOR_KEY_FILE"])
        keys.with_suffix(".new").write_text(keys.read_text().split()[0])
        keys.with_suffix(".new").replace(keys)

    def delays(self, message: str) -> list[float]:
        """For each orphan, the seconds until a replica logged this about it."""
        lines = [line for replica in self.deployment.ever for line in replica.said(message)]
        resumed = [(line["stack"], datetime.fromisoformat(line["timestamp"]).timestamp()) for line in lines]
        return [
            min((at - struck for stack, at in resumed if stack == name and at > struck), default=math.inf)
            for struck, names in self.orphaned
            for name in names
        ]


class Run:
    def __init__(self, deployment: Deployment, count: int) -> None:
        self.deployment, self.faults = deployment, Faults(deployment)
        self.names = [f"s{number:03}" for number in range(count)]
        self.ids: dict[str, str] = {}
        self.baseline = deployment.inventory()

    def require(self, statuses: tuple[int, ...], method: str, path: str, body: Any = None) -> Any:
        """The later statuses are those of a request that an unanswered try has already carried out."""
        status, reply = self.deployment.ask(method, path, body)
        if status not in statuses:
            raise SystemExit(f"{method} {path}: {status} {reply}")
        return reply

    def path(self, name: str) -> str:
        return f"/stacks/{name}/{self.ids[name]}"

    def create(self, name: str) -> None:
        self.require((201, 409), "POST", "/stacks", {"stack_name": name, "template": stack_template(1)})

    def send_signal(self, name: str) -> None:
        path, body = f"{self.path(name)}/resources/handle/signal", {"id": "1", "status": "SUCCESS"}
        until(f"the handle of {name}", lambda: self.deployment.ask("POST", path, body)[0] == 200, 1)

    def update(self, name: str) -> None:
        self.require((202,), "PUT", self.path(name), {"template": stack_template(2)})

    def delete(self, name: str) -> None:
        self.require((204, 404), "DELETE", self.path(name))

    def disturb(self, request: Callable[[str], None], spread: float, *faults: Callable[[], None]) -> None:
        """Makes a request for each stack while the faults strike in turn."""
        start = time.monotonic()

        def in_its_time(index: int, name: str) -> None:
            time.sleep(max(0, start + spread * index / len(self.names) - time.monotonic()))
            request(name)

        with ThreadPoolExecutor(32) as pool:
            requests = pool.map(in_its_time, itertools.count(), self.names)
            time.sleep(spread / 10)
            for fault in faults:
                self.faults.counts[fault.__name__] += 1
                fault()
            list(requests)

    def stacks(self) -> list[dict[str, Any]]:
        stacks: list[dict[str, Any]] = self.require((200,), "GET", "/stacks")["stacks"]
        self.ids |= {stack["stack_name"]: stack["id"] for stack in stacks}
        return stacks

    def settle(self, status: str, version: int) -> None:
        until("every operation to end", lambda: all("PROGRESS" not in it["stack_status"] for it in self.stacks()), 2)
        stacks, names = self.stacks(), self.names if version else []
        wrong = [(it["stack_name"], it["stack_status_reason"]) for it in stacks if it["stack_status"] != status]
        if wrong or len(stacks) != len(names):
            raise SystemExit(f"of {len(stacks)} stacks, these are not {status}: {wrong}")
        wanted = self.baseline + Counter(
            {(kind, name): version if kind == "volumes" else 1 for kind in COLLECTIONS for name in names}
        )
        # A replica that was paused looks for its own late requests a little after it wakes.
        deadline = time.monotonic() + 60
        while (found := self.deployment.inventory()) != wanted:
            if time.monotonic() > deadline:
                raise SystemExit(f"too many: {found - wanted}; missing: {wanted - found}")
            time.sleep(2)
        print(f"{len(self.names)} stacks are {status}, with {(found - self.baseline).total()} resources", flush=True)

    def all_phases(self) -> None:
        faults = self.faults
        self.disturb(self.create, SPREAD_SECONDS, faults.long_pause, faults.kill, faults.restart_postgres, faults.pause)
        self.stacks()
        self.disturb(self.send_signal, SPREAD_SECONDS / 3, faults.kill, faults.restart_postgres)
        self.settle("CREATE_COMPLETE", 1)
        self.disturb(self.update, SPREAD_SECONDS, faults.kill, faults.pause, faults.rotate_key, faults.long_outage)
        self.settle("UPDATE_COMPLETE", 2)
        self.disturb(self.delete, SPREAD_SECONDS / 2, faults.pause, faults.restart_postgres, faults.kill)
        self.settle("DELETE_COMPLETE", 0)

    def report(self) -> None:
        faults, deployment = self.faults, self.deployment
        print("faults:", dict(faults.counts))
        for message in ("taking over", "resuming an operation"):
            times = faults.delays(message)
            print(f"{message}: {len(times)} stacks, median {statistics.median(times):.1f} s, most {max(times):.1f} s")
        reminders = "SELECT id FROM documents WHERE kind = 'trust_reminder'"
        until("the last trusts to go", lambda: not deployment.postgres.column(reminders), 2)
        _, reply = deployment.call("GET", f"{deployment.cloud}/identity/v3/OS-TRUST/trusts")
        print(f"trusts left in Keystone: {len(reply['trusts'])}")
        if max(faults.delays("taking over")) >= TAKEOVER_LIMIT_SECONDS:
            raise SystemExit("a take-over was too slow")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("calor", type=Path)
    parser.add_argument("--stacks", type=int, default=200)
    arguments = parser.parse_args()
    folder = Path(tempfile.mkdtemp())
    print(f"logs are in {folder}, which stays if the check fails", flush=True)
    with ExitStack() as cleanup:
        run = Run(Deployment(arguments.calor.resolve(), folder, cleanup), arguments.stacks)
        run.all_phases()
        run.report()
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
