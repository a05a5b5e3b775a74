"""Octavia's worker, for a cloud whose load balancers carry no traffic."""

import time
from typing import Any

from octavia.controller.worker.v2.controller_worker import ControllerWorker
from octavia.controller.worker.v2.tasks.network_tasks import CalculateDelta
from octavia.db import api, repositories
from octavia.network.drivers.neutron.allowed_address_pairs import AllowedAddressPairsDriver
from octavia.network.drivers.noop_driver.driver import NoopNetworkDriver
from oslo_config import cfg

from lab import knobs


def plug_nothing() -> None:
    """Leaves the worker one real call to Neutron: deleting the port that the API made."""

    def deallocate_vip(_driver: object, vip: Any) -> None:
        AllowedAddressPairsDriver().deallocate_vip(vip)

    NoopNetworkDriver.deallocate_vip = deallocate_vip
    # With the no-op driver, this task fails when a member is deleted.
    CalculateDelta.execute = lambda self, loadbalancer, availability_zone: {}
    cfg.CONF.set_override("network_driver", "network_noop_driver", "controller_worker")
    take_time()


def take_time() -> None:
    """Each change is one flow, and its balancer is PENDING until the flow ends."""
    plain_run_flow = ControllerWorker.run_flow

    def run_flow(worker: Any, *arguments: Any, store: Any, **options: Any) -> None:
        balancer_id = store.get("loadbalancer_id") or store["loadbalancer"]["loadbalancer_id"]
        with api.session().begin() as session:
            project_id = repositories.LoadBalancerRepository().get(session, id=balancer_id).project_id
        time.sleep(knobs.read(project_id, "balancer-seconds"))
        plain_run_flow(worker, *arguments, store=store, **options)

    ControllerWorker.run_flow = run_flow
