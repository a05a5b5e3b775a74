#!/usr/bin/python3
"""Answers IPMI for Nova servers, on one UDP port each. Its argument is a JSON file of settings."""

import json
import logging
import os
import socket
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import openstack
from pyghmi.ipmi.bmc import Bmc

# Nova has no boot order. Clouds that are patched for virtual bare metal read this key.
PXE_FIRST = "libvirt:pxe-first"
TASK_SECONDS = 300

log = logging.getLogger("rack-bmc")


class Machine:
    """A Nova server, with the controls of a physical one."""

    def __init__(self, compute: Any, server_id: str, pxe_image: str | None) -> None:
        self.compute = compute
        self.id = server_id
        self.pxe_image = pxe_image
        self.boots_from_network = bool(compute.get_server(server_id).metadata.get(PXE_FIRST))

    def is_on(self) -> bool:
        return bool(self.compute.get_server(self.id).status != "SHUTOFF")

    def save_boot_device(self) -> None:
        # Nova refuses new metadata during a rescue, so the end of one saves it again.
        if self._settled_status() != "RESCUE":
            self.compute.set_server_metadata(self.id, **{PXE_FIRST: "1" if self.boots_from_network else ""})

    def turn_on(self) -> None:
        if self._settled_status() != "SHUTOFF":
            return
        if self.pxe_image and self.boots_from_network:
            # A rescue is the one way to boot another image and keep the disk.
            self.compute.rescue_server(self.id, image_ref=self.pxe_image)
        else:
            self.compute.start_server(self.id)

    def turn_off(self) -> None:
        if self._settled_status() == "RESCUE":
            self.compute.unrescue_server(self.id)
            self.save_boot_device()
        if self._settled_status() != "SHUTOFF":
            self.compute.stop_server(self.id)

    def restart(self) -> None:
        self.turn_off()
        self.turn_on()

    def _settled_status(self) -> str:
        """Nova refuses an action while another is under way."""
        deadline = time.monotonic() + TASK_SECONDS
        while (server := self.compute.get_server(self.id)).task_state:
            if time.monotonic() > deadline:
                raise TimeoutError(f"the server is still {server.task_state}")
            time.sleep(1)
        return str(server.status)


class Controller(Bmc):  # type: ignore[misc]  # pyghmi has no types.
    """One machine's BMC. Like a real one, it accepts a command and then carries it out."""

    def __init__(self, machine: Machine, users: dict[str, str], address: str, port: int) -> None:
        super().__init__(users, port=port, address=address)
        self.machine = machine
        self.commands = ThreadPoolExecutor(max_workers=1)

    def get_power_state(self) -> str:
        return "on" if self.machine.is_on() else "off"

    def power_on(self) -> None:
        self._queue(self.machine.turn_on)

    def power_off(self) -> None:
        self._queue(self.machine.turn_off)

    def power_reset(self) -> None:
        self._queue(self.machine.restart)

    # Nova's stop asks the guest to shut down before it cuts the power.
    power_shutdown = power_off
    power_cycle = power_reset

    def get_boot_device(self) -> str:
        return "network" if self.machine.boots_from_network else "hd"

    def set_boot_device(self, bootdevice: str) -> None:
        if bootdevice not in ("network", "hd", "default"):
            raise NotImplementedError
        self.machine.boots_from_network = bootdevice == "network"
        self._queue(self.machine.save_boot_device)

    def _queue(self, command: Callable[[], None]) -> None:
        def run() -> None:
            log.info("%s: %s", self.machine.id, command.__name__)
            try:
                command()
            except (openstack.exceptions.SDKException, TimeoutError):
                log.exception("%s: %s failed", self.machine.id, command.__name__)

        self.commands.submit(run)


def tell_systemd_ready() -> None:
    if path := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
            systemd.sendto(b"READY=1", path.replace("@", "\0", 1))


def main() -> None:
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    settings = json.loads(Path(sys.argv[1]).read_text())
    cloud = openstack.connect(load_yaml_config=False, load_envvars=False, **settings["cloud"])
    name = settings["pxe_image"]
    pxe_image = cloud.image.find_image(name, ignore_missing=False).id if name else None
    for port, server_id in enumerate(settings["servers"], settings["first_port"]):
        machine = Machine(cloud.compute, server_id, pxe_image)
        controller = Controller(machine, settings["users"], settings["address"], port)
        log.info("%s is %s, on port %d", server_id, controller.get_power_state(), port)
    tell_systemd_ready()
    log.info("ready")
    Bmc.listen()


if __name__ == "__main__":
    main()
