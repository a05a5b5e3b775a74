"""Octavia's worker, for a cloud whose load balancers carry no traffic."""

# OpenStack's packages carry no types.
# mypy: disable-error-code="import"

from typing import Any

from octavia.network.drivers.neutron.allowed_address_pairs import AllowedAddressPairsDriver
from octavia.network.drivers.noop_driver.driver import NoopNetworkDriver
from oslo_config import cfg


def plug_nothing() -> None:
    """Leaves the worker one real call to Neutron: deleting the port that the API made."""

    def deallocate_vip(_driver: object, vip: Any) -> None:
        AllowedAddressPairsDriver().deallocate_vip(vip)

    NoopNetworkDriver.deallocate_vip = deallocate_vip
    cfg.CONF.set_override("network_driver", "network_noop_driver", "controller_worker")
