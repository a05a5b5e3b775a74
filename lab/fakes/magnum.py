"""Magnum's driver, for clusters that have no servers. Each change ends at the conductor's next look, within 10 s."""

from typing import Any

from magnum.drivers.k8s_fedora_coreos_v1.driver import Driver


def build_nothing() -> None:
    """Magnum finds drivers only through installed packages, so this changes the one that is there."""

    def nothing(*_arguments: object, **_options: object) -> None:
        pass

    def update_cluster_status(_driver: object, _context: object, cluster: Any, **_options: object) -> None:
        status = cluster.status.replace("IN_PROGRESS", "COMPLETE")
        for number, group in enumerate(cluster.nodegroups):
            group.node_addresses = [f"192.0.2.{100 * number + node + 1}" for node in range(min(group.node_count, 100))]
            group.status = status
            group.save()
        cluster.status, cluster.api_address = status, "https://192.0.2.254:6443"
        cluster.save()

    Driver.update_cluster_status = update_cluster_status
    for change in ("create", "update", "resize", "upgrade", "delete"):
        setattr(Driver, f"{change}_cluster", nothing)
    Driver.get_monitor = Driver.get_scale_manager = nothing
