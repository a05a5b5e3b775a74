"""A Cinder driver whose volumes are database rows and nothing else."""

import time
from typing import Any

from cinder import exception, objects
from cinder.volume import driver

from lab import knobs


def nothing(*_args: object, **_kwargs: object) -> None:
    pass


class NoStorage(driver.VolumeDriver):
    VERSION = "1"

    check_for_setup_error = delete_volume = extend_volume = nothing
    create_snapshot = delete_snapshot = revert_to_snapshot = nothing
    copy_image_to_volume = copy_volume_to_image = nothing
    create_export = ensure_export = remove_export = terminate_connection = nothing

    def create_volume(self, volume: Any, *_source: object) -> None:
        if knobs.take_one(volume.project_id, "failing-volumes"):
            raise exception.VolumeBackendAPIException(data="the lab was told to fail this build")

    create_cloned_volume = create_volume_from_snapshot = create_volume

    def clone_image(self, _context: object, volume: Any, *_args: object, **_kwargs: object) -> tuple[None, bool]:
        time.sleep(knobs.read(volume.project_id, "volume-seconds"))
        self.create_volume(volume)
        return None, True

    def retype(self, *_args: object, **_kwargs: object) -> tuple[bool, None]:
        return True, None

    def initialize_connection(self, *_args: object, **_kwargs: object) -> dict[str, object]:
        return {"driver_volume_type": "fake", "data": {}}

    def get_volume_stats(self, refresh: bool = False) -> dict[str, object]:
        return {
            "volume_backend_name": "lab",
            "vendor_name": "lab",
            "driver_version": self.VERSION,
            "storage_protocol": "iSCSI",
            "total_capacity_gb": 10**7,
            "free_capacity_gb": 10**7,
            "reserved_percentage": 0,
            "multiattach": True,
        }


def back_up_nothing() -> None:
    """Keeps the backup service from attaching volumes to this machine, or looking at its disks."""
    objects.register_all()
    from cinder.backup.manager import BackupManager
    from cinder.volume import volume_utils

    volume_utils.brick_get_connector_properties = lambda *_args, **_kwargs: {}
    BackupManager._attach_device = lambda *_args, **_kwargs: {"device": {"path": None}}
    BackupManager._detach_device = nothing
