"""Runs one OpenStack program with the lab's configuration: python3 -m lab_run NAME [ARG...]."""

# OpenStack's packages carry no types.
# mypy: disable-error-code="import"

import gc
import importlib
import logging
import os
import sys
import time
import types
from collections.abc import Iterable
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

LAB_DIR = os.environ["LAB_DIR"]
ETC = f"{LAB_DIR}/etc"
SHARE = os.environ["SHARE"]

MAINS = {
    "keystone-manage": "keystone.cmd.manage",
    "placement-manage": "placement.cmd.manage",
    "glance": "glance.cmd.api",
    "glance-manage": "glance.cmd.manage",
    "neutron": "neutron.cmd.eventlet.server",
    "neutron-db-manage": "neutron.db.migration.cli",
    "nova-api": "nova.cmd.api_os_compute",
    "octavia-worker": "octavia.cmd.octavia_worker",
    "octavia-db-manage": "octavia.db.migration.cli",
}


def logged(app: WSGIApplication, service: str) -> WSGIApplication:
    """Wraps a WSGI application so that each request adds a line to log/requests.log."""
    log = os.open(f"{LAB_DIR}/log/requests.log", os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o644)

    def logging_app(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        # The catalog names the host "localhost" in internal endpoints alone.
        interface = "internal" if environ.get("HTTP_HOST", "").startswith("localhost") else "public"
        request = f"{interface} {service} {environ['REQUEST_METHOD']} {environ['PATH_INFO']}"
        began = time.time()

        def respond(status: str, *rest: Any) -> Any:
            os.write(log, f"{began:.3f} {request} {status[:3]} {time.time() - began:.3f}\n".encode())
            return start_response(status, *rest)

        return app(environ, respond)

    return logging_app


def log_requests(service: str) -> None:
    import eventlet.wsgi

    server = eventlet.wsgi.server
    eventlet.wsgi.server = lambda sock, site, *args, **kw: server(sock, logged(site, service), *args, **kw)


def serve_wsgi(service: str, factory: str, port: int) -> None:
    """For the services that bring no server of their own, or one that takes a request at a time."""
    import eventlet

    eventlet.monkey_patch()
    import eventlet.wsgi

    module, function = factory.split(":")
    app = logged(getattr(importlib.import_module(module), function)(), service)
    eventlet.wsgi.server(eventlet.listen(("127.0.0.1", port), backlog=1024), app, log_output=False)


def load_barbican() -> WSGIApplication:
    """Each of Barbican's modules looks for the configuration by itself, and reads no arguments."""
    from oslo_config import cfg
    from paste import deploy

    cfg.find_config_files = lambda *_, **__: [f"{ETC}/common.conf", f"{ETC}/barbican.conf"]
    app: WSGIApplication = deploy.loadapp(f"config:{SHARE}/usr/share/barbican-common/barbican-api-paste.ini")
    return app


def serve_swift(name: str) -> None:
    from swift.common import utils
    from swift.common.wsgi import run_wsgi

    # Swift has no setting that turns syslog off.
    utils.ThreadSafeSysLogHandler = lambda **_: logging.NullHandler()
    if name == "swift-proxy":
        log_requests("swift")
    sys.exit(run_wsgi(f"{ETC}/{name}.conf", name.removeprefix("swift-") + "-server", verbose=True))


def authenticate_signature_checks() -> None:
    """Debian's Keystone wants a service token on /ec2tokens, and this Heat is too old to send one."""
    from heat.api.aws import ec2token
    from lab_seed import client

    keystone = client("identity", "service")

    def post(url: str, data: str, headers: dict[str, str], **_tls: object) -> object:
        return keystone.post(url, data=data, headers=headers, raise_exc=False)

    ec2token.requests = types.SimpleNamespace(post=post)


def run_main(name: str, project: str, program: str) -> None:
    module = importlib.import_module(MAINS.get(name) or f"{project}.cmd.{program.replace('-', '_')}")
    if program in ("", "api", "api-cfn"):
        log_requests(name.replace("-api", ""))
    if name == "heat-api-cfn":
        authenticate_signature_checks()
    elif name == "octavia-worker":
        importlib.import_module("lab_octavia").plug_nothing()
    elif name == "designate-worker":
        importlib.import_module("lab_designate").send_no_dns()
    sys.exit(module.main())


def main() -> None:
    name, *arguments = sys.argv[1:]
    project, _, program = name.partition("-")
    sys.argv = [name, f"--config-file={ETC}/common.conf", f"--config-file={ETC}/{project}.conf", *arguments]
    if project != "heat":  # Heat is the yardstick, so it runs untuned.
        gc.set_threshold(50_000, 20, 20)
    if name == "keystone":
        serve_wsgi(name, "keystone.server.wsgi:initialize_public_application", 25000)
    elif name == "placement":
        os.environ["OS_PLACEMENT_CONFIG_DIR"] = ETC
        serve_wsgi(name, "placement.wsgi:init_application", 28778)
    elif name == "octavia-api":
        serve_wsgi(project, "octavia.api.app:setup_app", 29876)
    elif name == "barbican":
        serve_wsgi(name, "lab_run:load_barbican", 29311)
    elif project == "swift":
        serve_swift(name)
    else:
        run_main(name, project, program)


if __name__ == "__main__":
    main()
