"""The ways of signing in that need more than a password: their set-up, and what a person would do at each."""

import argparse
import base64
import time

import requests
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.twofactor.totp import TOTP

from lab.accounts import PASSWORD, add_user, client, ensure, id_of, listed
from testkit.lab import public_url
from testkit.templates import Json

TOTP_SECRET = b"the-lab-totp-secret!"
PROVIDER = f"{public_url(24593)}/api"
ISSUER = f"{PROVIDER}/oidc"
DISCOVERY = f"{ISSUER}/.well-known/openid-configuration"
CLIENT, PUBLIC_CLIENT, PERSON = "openstack", "openstack-public", "alice"
SCOPES = ["openid", "profile", "email"]


def add_totp_users() -> None:
    keystone, project = client("identity"), f"/projects/{id_of('projects', 'lab')}"
    rules = {"multi_factor_auth_enabled": True, "multi_factor_auth_rules": [["password", "totp"]]}
    for user in add_user("totp", project, "member"), add_user("mfa", project, "member", options=rules):
        if not listed(keystone, "/credentials", user_id=user):
            secret = base64.b32encode(TOTP_SECRET).decode()
            keystone.post("/credentials", json={"credential": {"type": "totp", "user_id": user, "blob": secret}})


def browser(username: str, password: str) -> requests.Session:
    signed_in = requests.Session()
    signed_in.post(f"{PROVIDER}/auth", json={"username": username, "password": password}).raise_for_status()
    return signed_in


def provider_settings() -> Json:
    key, pem = rsa.generate_private_key(65537, 2048), serialization.Encoding.PEM
    return {
        "iss": ISSUER,
        "jwt-type": "rsa",
        "jwt-key-size": "256",
        "key": key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()).decode(),
        "cert": key.public_key().public_bytes(pem, serialization.PublicFormat.SubjectPublicKeyInfo).decode(),
        "jwks-show": True,
        "access-token-duration": 3600,
        "allowed-scope": SCOPES,
        "additional-parameters": [{"user-parameter": "username", "token-parameter": "preferred_username"}],
        # The password and client grants are OAuth's, not OpenID's.
        "allow-non-oidc": True,
        "pkce-allowed": True,
        "pkce-method-plain-allowed": True,
        "device-authorization-expiration": 600,
        "device-authorization-interval": 2,
        **{f"auth-type-{flow}-enabled": True for flow in ("code", "password", "client", "device", "refresh")},
    }


def discovery() -> Json:
    """haproxy serves this. Glewlwyd's own lists no password or client grant, so clients would try neither."""
    device = "urn:ietf:params:oauth:grant-type:device_code"
    return {
        "issuer": ISSUER,
        "authorization_endpoint": f"{ISSUER}/auth",
        "token_endpoint": f"{ISSUER}/token",
        "device_authorization_endpoint": f"{ISSUER}/device_authorization",
        "userinfo_endpoint": f"{ISSUER}/userinfo",
        "jwks_uri": f"{ISSUER}/jwks",
        "grant_types_supported": ["authorization_code", "password", "client_credentials", "refresh_token", device],
        "response_types_supported": ["code"],
        "subject_types_supported": ["public"],
        "scopes_supported": SCOPES,
        "id_token_signing_alg_values_supported": ["RS256"],
        "token_endpoint_auth_methods_supported": ["client_secret_basic", "client_secret_post"],
        "code_challenge_methods_supported": ["S256", "plain"],
    }


def set_up_provider() -> None:
    # The account that Glewlwyd's empty database has.
    admin = browser("admin", "password")

    def add(path: str, key: str, item: Json) -> None:
        if admin.get(f"{PROVIDER}/{path}/{item[key]}").status_code == 404:
            reply = admin.post(f"{PROVIDER}/{path}/", json=item)
            if not reply.ok:
                raise RuntimeError(f"{path}: {reply.status_code} {reply.text}")

    for scope in SCOPES:
        add("scope", "name", {"name": scope, "display_name": scope, "password_required": True})
    plugin = {"module": "oidc", "name": "oidc", "display_name": "OIDC", "parameters": provider_settings()}
    add("mod/plugin", "name", plugin)
    add("user", "username", {"username": PERSON, "password": PASSWORD, "scope": [*SCOPES, "g_profile"]})
    flows = ["password", "client_credentials", "device_authorization", "refresh_token"]
    common = {"scope": SCOPES, "authorization_type": flows, "enabled": True}
    secret = {"client_secret": PASSWORD, "token_endpoint_auth_method": ["client_secret_basic", "client_secret_post"]}
    add("client", "client_id", {"client_id": CLIENT, "confidential": True, **secret, **common})
    add("client", "client_id", {"client_id": PUBLIC_CLIENT, "confidential": False, **common})


def federate() -> None:
    """Whoever the provider vouches for is a member of the project `lab`, through a group."""
    keystone = client("identity")
    group = ensure(keystone, "/groups", "group", name="federated", domain_id="default")
    keystone.put(f"/projects/{id_of('projects', 'lab')}/groups/{group}/roles/{id_of('roles', 'member')}")
    local = [{"user": {"name": "{0}"}, "group": {"id": group}}]
    is_client = {"type": "OIDC-sub", "any_one_of": [CLIENT]}
    rules = [
        {"local": local, "remote": [{"type": "OIDC-preferred_username"}]},
        {"local": local, "remote": [{"type": "OIDC-client_id"}, is_client]},
    ]
    for path, body in {
        "mappings/lab": {"mapping": {"rules": rules}},
        "identity_providers/lab": {"identity_provider": {"enabled": True, "remote_ids": [ISSUER]}},
        "identity_providers/lab/protocols/openid": {"protocol": {"mapping_id": "lab"}},
    }.items():
        if not keystone.get(f"/OS-FEDERATION/{path}", raise_exc=False).ok:
            keystone.put(f"/OS-FEDERATION/{path}", json=body)


def passcode() -> str:
    return str(TOTP(TOTP_SECRET, 6, hashes.SHA1(), 30).generate(time.time()).decode())


def access_token() -> str:
    form = {"grant_type": "password", "username": PERSON, "password": PASSWORD, "scope": " ".join(SCOPES)}
    reply = requests.post(f"{ISSUER}/token", form, auth=(CLIENT, PASSWORD))
    reply.raise_for_status()
    return str(reply.json()["access_token"])


def approve(user_code: str) -> str:
    """Signs in, consents and enters the code, by the calls that the provider's pages make."""
    person = browser(PERSON, PASSWORD)
    for name in (CLIENT, PUBLIC_CLIENT):
        person.put(f"{PROVIDER}/auth/grant/{name}", json={"scope": " ".join(SCOPES)}).raise_for_status()
    reply = person.get(f"{ISSUER}/device", params={"code": user_code, "g_continue": ""}, allow_redirects=False)
    if "deviceComplete" not in reply.headers.get("Location", ""):
        raise SystemExit(f"the provider did not take the code: {reply.headers.get('Location', reply.status_code)}")
    return "approved"


def main() -> None:
    parser = argparse.ArgumentParser("lab", description=__doc__)
    commands = parser.add_subparsers(required=True)
    commands.add_parser("passcode").set_defaults(act=passcode)
    commands.add_parser("access-token").set_defaults(act=access_token)
    approving = commands.add_parser("approve")
    approving.set_defaults(act=approve)
    approving.add_argument("user_code")
    options = vars(parser.parse_args())
    print(options.pop("act")(**options))


if __name__ == "__main__":
    main()
