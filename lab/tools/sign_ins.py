"""Signs in to the lab's Keystone in each way, and takes a stack up and down with it."""

import argparse
import json
import os
import pty
import re
import subprocess
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import yaml

from lab import sign_in
from lab.accounts import PASSWORD, client, signed_in
from lab.tools.tally import check, conclude
from testkit.heat import Api
from testkit.lab import ETC
from testkit.loopback import free_port
from testkit.program import Calor
from testkit.templates import Json, resource, template
from testkit.waiting import until

CLOUDS: Json = yaml.safe_load((ETC / "clouds.yaml").read_text())["clouds"]
TEMPLATE = template({"group": resource("Nova::ServerGroup")})
PLAIN: Json = CLOUDS["lab"]
NO_CA = {key: value for key, value in PLAIN.items() if key != "cacert"}


def with_auth(cloud: Json, **changes: object) -> Json:
    """None removes a setting."""
    return cloud | {"auth": {key: value for key, value in (cloud["auth"] | changes).items() if value is not None}}


def only_auth(auth_type: str, **auth: object) -> Json:
    return PLAIN | {"auth_type": auth_type, "auth": {"auth_url": PLAIN["auth"]["auth_url"], **auth}}


def use(calor: Calor, cloud: Json) -> None:
    calor.clouds.write_text(json.dumps({"clouds": {"tried": cloud}}))


def at_terminal(calor: Calor, *arguments: str) -> tuple[int, str]:
    """Runs a command, and plays the person who answers its questions and approves its device code."""
    pid, terminal = pty.fork()
    if not pid:
        os.execve(calor.program, [str(calor.program), *arguments], calor.environment | {"NO_COLOR": "1"})
    shown, answered = "", 0
    # Reading fails when the command has ended.
    with suppress(OSError):
        while piece := os.read(terminal, 4096):
            shown += piece.decode(errors="replace")
            if found := re.search(r"Enter a (password|passcode) .*:|the code (\S+)\s", shown[answered:]):
                answered = len(shown)
                if found[2]:
                    sign_in.approve(found[2])
                else:
                    os.write(terminal, f"{PASSWORD if found[1] == 'password' else sign_in.passcode()}\n".encode())
    os.close(terminal)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), shown


def works(calor: Calor, way: str, cloud: Callable[[], Json], *questions: str) -> None:
    """The cloud's entry is made for each command, as a passcode is soon stale."""
    name, path = f"sign-in-{uuid.uuid4().hex[:6]}", calor.folder / "template.json"
    path.write_text(json.dumps(TEMPLATE))

    def held() -> int:
        groups = client("compute", "lab").get("/os-server-groups").json()["server_groups"]
        return sum(name in group["name"] for group in groups)

    for arguments, count in (["up", name, "-y", "-t", str(path)], 1), (["down", name, "-y"], 0):
        use(calor, cloud())
        status, shown = at_terminal(calor, *arguments)
        asked = re.findall(r"Enter a (password|passcode)|the (code) ", shown)
        found = (status and shown, held(), "project `lab`" in shown, ["".join(question) for question in asked])
        check(f"{way}: {arguments[0]}", found, (0, count, True, list(questions)))


def is_refused(calor: Calor, way: str, cloud: Json, cause: str) -> None:
    use(calor, cloud)
    done = calor.run("plan", "refused", "-t", calor.folder / "template.json")
    check(f"{way} is refused, for `{cause}`", done.returncode == 1 and cause in done.stderr or done.stderr, True)


@contextmanager
def application_credential() -> Iterator[Json]:
    keystone, path = client("identity", "lab"), f"/users/{signed_in('lab').get_user_id()}/application_credentials"
    made = keystone.post(path, json={"application_credential": {"name": uuid.uuid4().hex}}).json()
    try:
        yield made["application_credential"]
    finally:
        keystone.delete(f"{path}/{made['application_credential']['id']}")


@contextmanager
def self_signed_front(folder: Path) -> Iterator[Json]:
    """Keystone and Nova behind another haproxy, whose certificate is its own CA."""
    certificate, ports = folder / "self.pem", {25000: free_port(), 28774: free_port()}
    request = [
        "openssl",
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-noenc",
        "-subj",
        "/CN=self",
        "-addext",
        "subjectAltName=IP:127.0.0.1",
    ]
    subprocess.run([*request, "-out", certificate, "-keyout", f"{certificate}.key"], check=True, capture_output=True)
    settings = "defaults\n mode http\n timeout connect 10s\n timeout client 1m\n timeout server 1m\n"
    for service, port in ports.items():
        settings += f"listen {port}\n bind 127.0.0.1:{port} ssl crt {certificate}\n server it 127.0.0.1:{service}\n"
    (folder / "haproxy.cfg").write_text(settings)
    with subprocess.Popen(["haproxy", "-db", "-f", folder / "haproxy.cfg"]) as proxy:
        try:
            until("haproxy", lambda: f":{ports[28774]:04X} 00000000:0000 0A" in Path("/proc/net/tcp").read_text())
            cloud = with_auth(PLAIN, auth_url=f"https://127.0.0.1:{ports[25000]}/v3")
            nova = f"https://127.0.0.1:{ports[28774]}/v2.1"
            yield cloud | {"cacert": str(certificate), "compute_endpoint_override": nova}
        finally:
            proxy.kill()


def serve_with_system_scope(calor: Calor) -> None:
    use(calor, CLOUDS["lab-system"])
    port = free_port()
    with calor.serving(port, "--os-cloud=tried"):
        stack = Api(signed_in("lab"), f"http://127.0.0.1:{port}").create("system", template=TEMPLATE)
        stack.wait("CREATE")
        check("a service with the system's scope builds a member's stack", len(stack.resources()), 1)
        stack.delete()


def try_each(calor: Calor) -> None:
    works(calor, "a password", lambda: PLAIN)
    works(calor, "a typed password", lambda: with_auth(PLAIN, password=None), "password")
    is_refused(calor, "a wrong password", with_auth(PLAIN, password="wrong"), "401")
    with application_credential() as made:
        settings = {"application_credential_id": made["id"], "application_credential_secret": made["secret"]}
        works(calor, "an application credential", lambda: only_auth("v3applicationcredential", **settings))
    works(calor, "a token", lambda: only_auth("v3token", token=signed_in("lab").get_token()))

    totp, both = CLOUDS["lab-totp"], CLOUDS["lab-mfa"]
    works(calor, "a passcode", lambda: with_auth(totp, passcode=sign_in.passcode()))
    works(calor, "a typed passcode", lambda: totp, "passcode")
    works(calor, "two factors", lambda: with_auth(both, passcode=sign_in.passcode()))
    works(calor, "two typed factors", lambda: with_auth(both, password=None), "password", "passcode")
    works(calor, "a password, then a receipt", lambda: with_auth(PLAIN, username="mfa"), "passcode")
    is_refused(calor, "a missing passcode with no terminal", both, "OS_PASSCODE")

    by_token, device = CLOUDS["lab-oidc-token"], CLOUDS["lab-oidc-device"]
    works(calor, "OIDC, an access token", lambda: with_auth(by_token, access_token=sign_in.access_token()))
    works(calor, "OIDC, a password", lambda: CLOUDS["lab-oidc-password"])
    works(calor, "OIDC, client credentials", lambda: CLOUDS["lab-oidc-client"])
    works(calor, "OIDC, the device flow", lambda: device, "code")
    public = with_auth(device, client_id=sign_in.PUBLIC_CLIENT, client_secret=None, code_challenge_method="S256")
    works(calor, "OIDC, the device flow of a public client with PKCE", lambda: public, "code")

    works(calor, "`verify` as a path", lambda: NO_CA | {"verify": PLAIN["cacert"]})
    is_refused(calor, "an unknown CA", NO_CA, "certificate")
    with self_signed_front(calor.folder) as cloud:
        works(calor, "a self-signed certificate", lambda: cloud)
        is_refused(calor, "another self-signed certificate", cloud | {"cacert": PLAIN["cacert"]}, "certificate")

    is_refused(calor, "a stack with the system's scope", CLOUDS["lab-system"], "project")
    serve_with_system_scope(calor)


def main() -> None:
    parser = argparse.ArgumentParser("lab sign-ins", description=__doc__)
    parser.add_argument("calor", type=Path, help="the program")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        calor = Calor(options.calor.resolve(), Path(folder))
        calor.environment["OS_CLIENT_CONFIG_FILE"] = str(calor.clouds)
        # Only the cloud's entry may say whom to trust.
        del calor.environment["SSL_CERT_FILE"]
        try_each(calor)
    conclude()


if __name__ == "__main__":
    main()
