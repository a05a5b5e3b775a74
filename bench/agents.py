#!/usr/bin/env python3
"""Measures the delay between the steps of a deployment to many machines.

The first run has a real `calor-agent` for each machine. They share this machine's processors with calor, so their own
work is in the figures. The second has probes that speak the protocol and run nothing, which leaves calor's own delay.
"""

import argparse
import asyncio
import json
import os
import subprocess
import tempfile
import time
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

TEMPLATE = Path(__file__).with_name("steps.yaml")
STEPS = 5


class Stack:
    """Machines that have their URLs, and have not been given their steps."""

    def __init__(self, calor: Path, folder: Path, count: int) -> None:
        self.folder = folder
        self.options = ["bench", "--sandbox", f"--state={folder}", "--format=json", "--show-secrets"]
        self.calor = calor
        self.start("-t", str(TEMPLATE), f"--parameter=count={count}", "--guests=real")
        self.wait()
        self.urls = [collector["request"]["metadata_url"] for collector in self.output("collectors")]

    def start(self, *arguments: str) -> None:
        with (self.folder / "log").open("w") as log:
            self.up = subprocess.Popen([self.calor, "up", *self.options, "-y", *arguments], stdout=log, stderr=log)

    def wait(self) -> None:
        if self.up.wait():
            raise RuntimeError((self.folder / "log").read_text())

    def processor_seconds(self) -> float:
        """Of all calor's threads so far. Unlike a delay, it holds on a busy machine."""
        threads = Path(f"/proc/{self.up.pid}/task").glob("*/schedstat")
        return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9

    def output(self, key: str) -> Any:
        return json.loads(subprocess.check_output([self.calor, "output", *self.options, key]))


class Probe:
    """One machine's connection."""

    def __init__(self, url: str) -> None:
        self.url = urlsplit(url)
        self.tag = '""'
        self.seen: set[str] = set()
        self.signal_path = ""

    async def connect(self) -> None:
        while True:
            try:
                self.reader, self.writer = await asyncio.open_connection(self.url.hostname, self.url.port)
                return
            except ConnectionRefusedError:
                await asyncio.sleep(0.2)

    async def next_step(self) -> float:
        """Gives the time at which the step arrived."""
        while True:
            body = await self.ask(f"GET {self.url.path}", f"If-None-Match: {self.tag}\r\nPrefer: wait=60")
            arrived = time.monotonic()
            for deployment in json.loads(body)["deployments"] if body else []:
                if deployment["id"] not in self.seen:
                    self.seen.add(deployment["id"])
                    inputs = {given["name"]: given["value"] for given in deployment["inputs"]}
                    self.signal_path = urlsplit(inputs["deploy_signal_id"]).path
                    return arrived

    async def signal(self) -> None:
        await self.ask(f"POST {self.signal_path}", "Content-Length: 2", "{}")

    async def ask(self, request: str, headers: str, body: str = "") -> bytes:
        self.writer.write(f"{request} HTTP/1.1\r\nHost: {self.url.netloc}\r\n{headers}\r\n\r\n{body}".encode())
        status, *lines = (await self.reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
        if status.split()[1] not in ("200", "304"):
            raise RuntimeError(status)
        fields = dict(line.split(": ", 1) for line in lines)
        self.tag = fields.get("etag", self.tag)
        return await self.reader.readexactly(int(fields.get("content-length", 0)))


def with_agents(stack: Stack) -> None:
    with ExitStack() as agents:
        for index, url in enumerate(stack.urls):
            root = stack.folder / f"guest{index}"
            root.mkdir()
            command = [str(stack.calor.with_name("calor-agent")), f"--root={root}", f"--url={url}", "--interval=1"]
            agent = subprocess.Popen(command, env={"PATH": os.environ["PATH"]}, stderr=subprocess.DEVNULL)
            agents.callback(agents.enter_context(agent).kill)
        stack.start("--parameter=run=true")
        stack.wait()
    steps = [sorted(map(float, times.values())) for times in stack.output("times")]
    print(f"{len(stack.urls)} agents: from a step's last script to the next step's")
    for step, (before, after) in enumerate(pairwise(steps), 2):
        print(summary(step, before[-1], after))


async def with_probes(stack: Stack) -> None:
    stack.start("--parameter=run=true")
    *others, last = probes = [Probe(url) for url in stack.urls]
    await asyncio.gather(*(probe.connect() for probe in probes))
    await asyncio.gather(*(probe.next_step() for probe in probes))
    print(f"{len(probes)} probes: from a step's last signal to the next step's arrival")
    for step in range(2, STEPS + 1):
        await asyncio.gather(*(probe.signal() for probe in others))
        waiting = [asyncio.create_task(probe.next_step()) for probe in others]
        # One machine is the slowest, and the others are polling again by the time it ends.
        await asyncio.sleep(0.5)
        used, sent = stack.processor_seconds(), time.monotonic()
        await last.signal()
        times = sorted(await asyncio.gather(last.next_step(), *waiting))
        print(f"{summary(step, sent, times)}; calor computed for {(stack.processor_seconds() - used) * 1000:.1f} ms")
    await asyncio.gather(*(probe.signal() for probe in probes))
    stack.wait()


def summary(step: int, since: float, times: list[float]) -> str:
    first, median, last = ((times[index] - since) * 1000 for index in (0, len(times) // 2, -1))
    return f"  step {step}: first {first:6.1f} ms, median {median:6.1f} ms, last {last:6.1f} ms"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("calor", type=Path, help="a release build, with calor-agent beside it")
    parser.add_argument("--count", type=int, default=200)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        with_agents(Stack(options.calor.resolve(), Path(folder), options.count))
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(with_probes(Stack(options.calor.resolve(), Path(folder), options.count)))


if __name__ == "__main__":
    main()
