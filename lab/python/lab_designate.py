"""Designate's worker, for a cloud with no name servers."""

# OpenStack's packages carry no types.
# mypy: disable-error-code="import"

from typing import NoReturn

from designate import dnsutils, exceptions
from designate.worker.tasks import zone


def send_no_dns() -> None:
    """Each change counts as served at once. A secondary zone's masters are never asked."""

    def refuse(*_arguments: object, **_options: object) -> NoReturn:
        raise exceptions.XFRFailure("the lab sends no DNS messages")

    dnsutils.send_dns_message = dnsutils.do_axfr = refuse
    zone.SendNotify.__call__ = lambda _task: True
    zone.PollForZone._get_serial = lambda task: task.zone.serial
