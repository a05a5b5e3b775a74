"""Designate's worker, for a cloud with no name servers."""

from typing import Any, NoReturn

from designate import context, dnsutils, exceptions
from designate.worker.tasks import zone


def send_no_dns() -> None:
    """Each change counts as served at once. A secondary zone's masters are never asked."""

    def refuse(*_arguments: object, **_options: object) -> NoReturn:
        raise exceptions.XFRFailure("the lab sends no DNS messages")

    def stored_serial(task: Any) -> int:
        """The producer passes the zone as it was before it raised the serial."""
        if task.zone.action == "DELETE":
            return 0
        admin = context.DesignateContext.get_admin_context(all_tenants=True)
        return int(task.storage.get_zone(admin, task.zone.id).serial)

    dnsutils.send_dns_message = dnsutils.do_axfr = refuse
    zone.SendNotify.__call__ = lambda _task: True
    zone.PollForZone._get_serial = stored_serial
