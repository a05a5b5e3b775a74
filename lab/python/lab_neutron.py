"""An ML2 mechanism driver for a cloud with no network agents."""

# OpenStack's packages carry no types.
# mypy: disable-error-code="import", allow-subclassing-any

from neutron.services.trunk.drivers.base import DriverBase
from neutron_lib.plugins.ml2 import api


class AcceptTrunks(DriverBase):
    """The trunk plug-in starts only if some driver claims trunks."""

    is_loaded = True


class BindEverything(api.MechanismDriver):
    """Binds each port that has a host, and reports it ACTIVE."""

    connectivity = "l2"

    def initialize(self) -> None:
        self.trunks = AcceptTrunks("lab", ["ovs"], ["vlan"], can_trunk_bound_port=True)

    def bind_port(self, context: api.PortContext) -> None:
        segment = context.segments_to_bind[0][api.ID]
        context.set_binding(segment, "ovs", {"port_filter": True, "connectivity": "l2"}, status="ACTIVE")
