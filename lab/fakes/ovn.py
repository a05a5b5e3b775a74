"""Plays ovn-controller on hosts with no switch: registers each chassis, and claims the ports that ask for one."""

import itertools
import time
from typing import Any

from ovs import poller
from ovs.db import idl

GATEWAY = {
    "ovn-cms-options": "enable-chassis-as-gw,"
    "resource_provider_bandwidths=br-physnet1:1000000:1000000,resource_provider_hypervisors=br-physnet1:lab",
    "ovn-bridge-mappings": "public:br-ex,physnet1:br-physnet1",
}
# The second is Blazar's.
HOSTS = {"lab": ("127.0.0.1", GATEWAY), "reserved": ("127.0.0.2", {})}


def register(change: idl.Transaction) -> None:
    for host, (address, settings) in HOSTS.items():
        tables = change.idl.tables
        encap, chassis, private = (change.insert(tables[it]) for it in ("Encap", "Chassis", "Chassis_Private"))
        encap.type, encap.ip, encap.chassis_name = "geneve", address, host
        chassis.name, chassis.hostname, chassis.encaps = host, host, [encap]
        chassis.other_config = {"datapath-type": "system", **settings}
        private.name, private.chassis = host, [chassis]


def step(change: idl.Transaction) -> None:
    def rows(table: str) -> list[Any]:
        return list(change.idl.tables[table].rows.values())

    if not rows("Chassis"):
        return register(change)
    for state, private in itertools.product(rows("SB_Global"), rows("Chassis_Private")):
        if private.nb_cfg != state.nb_cfg:
            private.nb_cfg, private.nb_cfg_timestamp = state.nb_cfg, int(time.time() * 1000)
    gateway = [chassis for chassis in rows("Chassis") if chassis.name == "lab"]
    for port in rows("Port_Binding"):
        wanted = {"chassisredirect": gateway, "": port.requested_chassis}.get(port.type, [])
        if wanted != port.chassis:
            port.chassis, port.up = wanted, [bool(wanted)]


def main() -> None:
    schema = idl.SchemaHelper("/usr/share/ovn/ovn-sb.ovsschema")
    for table in ("SB_Global", "Encap", "Chassis", "Chassis_Private", "Port_Binding"):
        schema.register_table(table)
    south, seen = idl.Idl("tcp:127.0.0.1:26642", schema, probe_interval=0), 0
    while True:
        south.run()
        if south.has_ever_connected() and south.change_seqno != seen:
            seen, change = south.change_seqno, idl.Transaction(south)
            step(change)
            change.commit_block()
            continue
        waiting = poller.Poller()
        south.wait(waiting)
        waiting.block()


if __name__ == "__main__":
    main()
