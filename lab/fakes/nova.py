"""Nova's fake driver, with the knobs of `lab set` and a memory of its servers."""

import time
from typing import Any

from nova import context, objects
from nova.compute import api, vm_states

from lab import knobs


def obey_knobs() -> None:
    """Nova loads drivers only from its own package, so this changes the one that is there."""
    from nova.virt.fake import FakeDriver, FakeInstance

    plain_spawn, plain_init_host = FakeDriver.spawn, FakeDriver.init_host

    def spawn(driver: Any, request: Any, instance: Any, *arguments: Any, **options: Any) -> None:
        fails = instance.vm_state == vm_states.BUILDING and knobs.take_one(instance.project_id, "failing-servers")
        time.sleep(knobs.read(instance.project_id, "server-seconds"))
        if fails:
            raise RuntimeError("the lab was told to fail this build")
        plain_spawn(driver, request, instance, *arguments, **options)

    def init_host(driver: Any, host: str) -> None:
        plain_init_host(driver, host)
        for it in objects.InstanceList.get_by_host(context.get_admin_context(), host, ["info_cache", "flavor"]):
            driver.instances[it.uuid] = FakeInstance(it.name, it.power_state, it.uuid)
            driver.resources.claim(vcpus=it.flavor.vcpus, mem=it.flavor.memory_mb, disk=it.flavor.root_gb)
            driver._interfaces |= {vif["id"]: vif for vif in it.get_network_info()}

    FakeDriver.spawn, FakeDriver.init_host = spawn, init_host


def soft_delete_by_project() -> None:
    plain_soft_delete = api.API.soft_delete

    def soft_delete(compute: Any, request: Any, instance: Any) -> None:
        delete = plain_soft_delete if knobs.read(instance.project_id, "soft-delete") else api.API.delete
        delete(compute, request, instance)

    api.API.soft_delete = soft_delete
