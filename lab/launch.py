"""Runs one OpenStack program with the lab's configuration: python3 -m lab.launch NAME [ARG...]."""

import gc
import importlib
import logging
import os
import sys
import types
from pkgutil import resolve_name
from typing import Any

from testkit.lab import ETC

SHARE = os.environ["SHARE"]

# For the programs that are not PROJECT.cmd.PROGRAM:main.
MAINS = {
    "nova-api": "nova.cmd.api_os_compute:main",
    "nova-compute-reserved": "nova.cmd.compute:main",
    "neutron": "neutron.cmd.eventlet.server:main",
    "neutron-db-manage": "neutron.db.migration.cli:main",
    "aodh-dbsync": "aodh.cmd.storage:dbsync",
    "aodh-notifier": "aodh.cmd.alarm:notifier",
    "octavia-worker": "octavia.cmd.octavia_worker:main",
    "octavia-db-manage": "octavia.db.migration.cli:main",
    "blazar-db-manage": "blazar.db.migration.cli:main",
}
# For the services that bring no server of their own, or one that takes a request at a time.
APPLICATIONS = {
    "placement": ("placement.wsgi:init_application", 28778),
    "aodh-api": ("lab.launch:load_aodh", 28042),
    "octavia-api": ("octavia.api.app:setup_app", 29876),
    "magnum-api": ("lab.launch:load_magnum", 29511),
    "barbican": ("lab.launch:load_barbican", 29311),
}
# Each is called between a program's import and its start.
PATCHES = {
    "nova-api": "lab.fakes.nova:soft_delete_by_project",
    "nova-compute": "lab.fakes.nova:obey_knobs",
    "nova-compute-reserved": "lab.fakes.nova:obey_knobs",
    "cinder-backup": "lab.fakes.cinder:back_up_nothing",
    "heat-api-cfn": "lab.launch:authenticate_signature_checks",
    "octavia-worker": "lab.fakes.octavia:plug_nothing",
    "magnum-conductor": "lab.fakes.magnum:build_nothing",
    "trove-taskmanager": "lab.fakes.trove:wake_at_once",
    "designate-worker": "lab.fakes.designate:send_no_dns",
}


def config_files(name: str) -> list[str]:
    files = [ETC / "common.conf", ETC / f"{name.partition('-')[0]}.conf", ETC / f"{name}.conf"]
    return [str(file) for file in dict.fromkeys(files) if file.exists()]


def redirect_config_search(name: str) -> None:
    """For the modules that look for the configuration by themselves, and read no arguments."""
    from oslo_config import cfg

    cfg.find_config_files = lambda *_, **__: config_files(name)


def load_barbican() -> Any:
    from paste import deploy

    redirect_config_search("barbican")
    return deploy.loadapp(f"config:{SHARE}/usr/share/barbican-common/barbican-api-paste.ini")


def load_aodh() -> Any:
    redirect_config_search("aodh")
    return importlib.import_module("aodh.api.app").build_wsgi_app(sys.argv[1:])


def load_magnum() -> Any:
    from magnum.api import app
    from magnum.common import service

    redirect_config_search("magnum")
    service.prepare_service(sys.argv)
    return app.load_app()


def serve_wsgi(factory: str, port: int) -> None:
    import eventlet

    eventlet.monkey_patch()
    import eventlet.wsgi

    app = resolve_name(factory)()
    eventlet.wsgi.server(eventlet.listen(("127.0.0.1", port), backlog=1024), app, log_output=False)


def serve_swift(name: str) -> None:
    from swift.common import utils
    from swift.common.wsgi import run_wsgi

    # Swift has no setting that turns syslog off.
    utils.ThreadSafeSysLogHandler = lambda **_: logging.NullHandler()
    sys.exit(run_wsgi(f"{ETC}/{name}.conf", name.removeprefix("swift-") + "-server", verbose=True))


def authenticate_signature_checks() -> None:
    """Debian's Keystone wants a service token on /ec2tokens, and this Heat is too old to send one."""
    from heat.api.aws import ec2token

    from lab.accounts import client

    keystone = client("identity", "service")

    def post(url: str, data: str, headers: dict[str, str], **_tls: object) -> object:
        return keystone.post(url, data=data, headers=headers, raise_exc=False)

    ec2token.requests = types.SimpleNamespace(post=post)


def main() -> None:
    name, *arguments = sys.argv[1:]
    project, _, program = name.partition("-")
    sys.argv = [name, *(f"--config-file={file}" for file in config_files(name)), *arguments]
    os.environ["OS_PLACEMENT_CONFIG_DIR"] = str(ETC)
    if project != "heat":  # Heat is the yardstick, so it runs untuned.
        gc.set_threshold(50_000, 20, 20)
    if name in APPLICATIONS:
        serve_wsgi(*APPLICATIONS[name])
    elif project == "swift":
        serve_swift(name)
    else:
        start = resolve_name(MAINS.get(name) or f"{project}.cmd.{program.replace('-', '_')}:main")
        if name in PATCHES:
            resolve_name(PATCHES[name])()
        sys.exit(start())


if __name__ == "__main__":
    main()
