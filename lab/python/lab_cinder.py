"""A Cinder driver whose volumes are database rows and nothing else."""

# OpenStack's packages carry no types.
# mypy: disable-error-code="import", allow-subclassing-any

from cinder.volume import driver


def nothing(*_args: object, **_kwargs: object) -> None:
    pass


class NoStorage(driver.VolumeDriver):
    VERSION = "1"

    check_for_setup_error = create_volume = delete_volume = extend_volume = nothing
    create_snapshot = delete_snapshot = revert_to_snapshot = nothing
    create_cloned_volume = create_volume_from_snapshot = nothing
    copy_image_to_volume = copy_volume_to_image = nothing
    create_export = ensure_export = remove_export = terminate_connection = nothing

    def clone_image(self, *_args: object, **_kwargs: object) -> tuple[None, bool]:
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
