"""A session behind TLS, from the lab's Keystone, on two replicas. Run it through `lab/lab run`."""

import json
import os
import subprocess
from pathlib import Path

from browsing import HOT, Check
from playwright.sync_api import expect

NETWORK = HOT + "resources: {net: {type: OS::Neutron::Net}}"


class Lab(Check):
    cloud = "--os-cloud=lab-other"
    has_own_certificate = True

    def replica(self) -> tuple[subprocess.Popen[str], str]:
        process = self.start("serve", "--listen=127.0.0.1:0", "--config=service.yaml")
        return process, self.next_link(process)

    def test_a_session_outlives_the_replica_that_began_it(self) -> None:
        page, folder = self.page, Path(self.folder)
        self.environment["OS_CLIENT_CONFIG_FILE"] = os.environ["OS_CLIENT_CONFIG_FILE"]
        request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=127.0.0.1 -keyout key.pem -out chain.pem"
        subprocess.run(request.split(), cwd=folder, check=True, capture_output=True)
        (folder / "service.yaml").write_text(json.dumps({"tls": {"certificate": "chain.pem", "key": "key.pem"}}))
        (first, self.home), (_, second) = self.replica(), self.replica()
        self.assertTrue(self.home.startswith("https://"), self.home)

        self.sign_in(page, "other", "lab", "other")
        [cookie] = page.context.cookies()
        self.assertTrue(cookie["secure"] and cookie["httpOnly"])
        self.launch({"main.yaml": NETWORK})
        first.kill()
        first.wait()

        page.goto(second)
        expect(page.locator(".visitor")).to_have_text("other member of other")
        self.go("app")
        self.go("Delete")
        self.accept("Deleted", "app")
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_role("heading", level=1)).to_have_text("Sign in")
