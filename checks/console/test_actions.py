"""Each action, on local state and in the service, where a reader can do none."""

import re
from urllib.parse import urlsplit

from browsing import HOT, Check
from playwright.sync_api import expect

SHOP = f"""{HOT}
parameters:
  name: {{type: string, default: first}}
resources:
  net: {{type: OS::Neutron::Net, properties: {{name: {{get_param: name}}}}}}
  data: {{type: OS::Cinder::Volume, properties: {{size: 1}}}}
  fleet:
    type: OS::Heat::AutoScalingGroup
    properties: {{min_size: 1, max_size: 5, resource: {{type: OS::Heat::None}}}}
  grow:
    type: OS::Heat::ScalingPolicy
    properties: {{auto_scaling_group_id: {{get_resource: fleet}}, adjustment_type: change_in_capacity, scaling_adjustment: 1}}
"""
HELD = f"""{HOT}
resources:
  data: {{type: OS::Cinder::Volume, properties: {{size: 1}}}}
  held: {{type: OS::Heat::None, depends_on: data}}
"""
HOOKS = "resource_registry: {resources: {held: {hooks: pre-create}}}"
WAITING = f"""{HOT}
resources:
  handle: {{type: OS::Heat::WaitConditionHandle}}
  wait: {{type: OS::Heat::WaitCondition, properties: {{handle: {{get_resource: handle}}, count: 2, timeout: 600}}}}
outputs:
  data: {{value: {{get_attr: [wait, data]}}}}
"""
SERVER = f"""{HOT}
resources:
  web: {{type: OS::Nova::Server, properties: {{image: cirros, flavor: m1.tiny, networks: [{{network: private}}]}}}}
"""
HOST = f"""{HOT}
outputs:
  polled: {{value: {{get_attr: [host, os_collect_config, request, metadata_url]}}}}
resources:
  host: {{type: OS::Heat::DeployedServer}}
"""
DEPLOYMENT = """
  config: {type: OS::Heat::SoftwareConfig, properties: {group: script, config: make}}
  install: {type: OS::Heat::SoftwareDeployment, properties: {server: {get_resource: host}, config: {get_resource: config}}}
"""
ACTIONS = ["cancel", "delete", "resume", "repair", "replace", "return", "scale", "signal", "clear-hook", "run"]


class Actions(Check):
    """What both back ends must do."""

    def open(self, name: str) -> None:
        self.page.goto(f"{self.page.url.split('?')[0]}?resource={name}")

    def edit_network(self, network: str, name: str) -> None:
        """As someone would by hand."""
        url = self.next_link(self.start("sandbox", "--embedded"), "/identity").removesuffix("/v3")
        named = {"name": "sandbox", "domain": {"name": "Default"}}
        identity = {"methods": ["password"], "password": {"user": {**named, "password": "sandbox"}}}
        asked = {"auth": {"identity": identity, "scope": {"project": named}}}
        token = self.page.request.post(f"{url}/v3/auth/tokens", data=asked)
        [neutron] = [it["endpoints"][0]["url"] for it in token.json()["token"]["catalog"] if it["type"] == "network"]
        headers = {"x-auth-token": token.headers["x-subject-token"]}
        path = f"{neutron.rstrip('/')}/v2.0/networks/{network}"
        expect(self.page.request.put(path, data={"network": {"name": name}}, headers=headers)).to_be_ok()

    def hold(self) -> None:
        self.begin({"main.yaml": HELD, "hooks.yaml": HOOKS})
        self.tick("hooks.yaml")
        self.plan()
        self.accept("Create in progress")
        expect(self.page.locator(".notice")).to_contain_text("It waits at its pre-create hook")

    def test_a_deletion_shows_what_is_lost_and_takes_the_name(self) -> None:
        page = self.page
        self.launch({"main.yaml": SHOP})
        self.go("Delete")
        expect(page.locator("#review h2")).to_contain_text("5 to delete")
        expect(page.locator(".grave")).to_have_text("Data is lost with data")
        page.get_by_label("Type the stack's name").fill("apps")
        expect(page.locator("#accept:invalid")).to_be_visible()
        page.locator("#accept").evaluate("form => form.noValidate = true")
        self.accept(None)
        expect(page.locator(".problem")).to_contain_text("type the stack's name")
        self.accept(None, "app")
        expect(page.locator("main")).to_contain_text(re.compile("(has been|was) deleted"))
        expect(page.locator(".failed, .problem")).to_have_count(0)
        page.goto(self.home)
        expect(page.locator("main")).to_contain_text("There are no stacks yet")

    def test_a_cancel_is_no_failure_and_can_be_resumed_past_its_hook(self) -> None:
        self.hold()
        self.go("Cancel")
        self.accept("Create cancelled")
        expect(self.page.locator(".notice")).to_contain_text("Cancelled")
        for tab in ["Events", "Timeline", "History", "Graph"]:
            self.go(tab)
            expect(self.page.locator("main .failed")).to_have_count(0, timeout=1000)
        self.go("Resume")
        expect(self.page.locator("#review h2")).to_contain_text("1 to create")
        self.accept(None)
        self.go("Clear the hook")
        self.accept(None)
        expect(self.page.locator("#status")).to_contain_text("complete")

    def test_a_cancelled_update_is_rolled_back_once_its_loss_is_agreed_to(self) -> None:
        self.launch({"main.yaml": HOT + "resources: {kept: {type: OS::Heat::None}}"})
        self.change()
        self.choose(self.write({"main.yaml": HELD, "hooks.yaml": HOOKS}))
        self.tick("hooks.yaml")
        self.plan()
        self.accept("Update in progress")
        expect(self.page.locator(".notice")).to_contain_text("Paused")
        self.go("Cancel")
        expect(self.page.locator(".grave")).to_have_text("Data is lost with data")
        self.accept("Rollback complete", "app")
        expect(self.page.locator(".box .name")).to_have_text(["kept"])
        expect(self.page.locator("main .failed")).to_have_count(0)

    def test_a_resource_is_replaced_and_a_revision_returned_to(self) -> None:
        page = self.page
        self.launch({"main.yaml": SHOP})
        self.open("data")
        old = page.locator("#panel .id").inner_text()
        self.go("Replace")
        expect(page.locator(".diff")).to_contain_text("DATA IS LOST")
        self.accept("Update complete", "app")
        self.open("data")
        expect(page.locator("#panel .id")).not_to_have_text(old)

        self.change()
        self.field("name").fill("second")
        self.plan()
        self.accept("Update complete")
        self.go("History")
        self.go("Return to 1")
        expect(page.locator(".diff")).to_contain_text('"second" → "first"')
        self.accept("Update complete")
        self.go("Outputs")
        expect(page.locator("#parameters")).to_contain_text("first")

    def test_a_group_is_scaled_by_hand_and_by_its_policy(self) -> None:
        page = self.page
        self.launch({"main.yaml": SHOP})
        self.open("fleet")
        self.go("Scale")
        expect(page.locator("fieldset")).to_contain_text("fleet has a size of 1")
        page.get_by_label("New size").fill("9")
        page.keyboard.press("Enter")
        expect(page.locator(".problem")).to_contain_text("cannot be scaled to 9")
        page.get_by_label("New size").fill("3")
        with page.expect_navigation():
            page.keyboard.press("Enter")
        expect(page.locator("#review h2")).to_contain_text("2 to create")
        self.accept("Update complete")
        self.open("grow")
        self.go("Signal")
        self.accept("Update complete")
        expect(self.box("fleet")).to_contain_text("4/4")

    def test_a_signal_carries_its_data(self) -> None:
        page = self.page
        self.launch({"main.yaml": WAITING}, "Create in progress")
        for number in [1, 2]:
            self.open("handle")
            self.go("Signal")
            page.get_by_label("The JSON object").fill("[")
            self.accept(None)
            expect(page.locator(".problem")).to_contain_text("not JSON")
            page.get_by_label("The JSON object").fill(
                f'{{"status": "SUCCESS", "id": "{number}", "data": "sent {number}"}}'
            )
            self.accept(None)
        self.wait_for("Create complete")
        self.go("Outputs")
        expect(page.locator("#outputs")).to_contain_text("sent 2")

    def test_drift_is_repaired(self) -> None:
        page = self.page
        self.launch({"main.yaml": SHOP})
        self.open("net")
        self.edit_network(page.locator("#panel .id").inner_text(), "theirs")
        self.go("Drift")
        page.get_by_role("button", name="Compare with the cloud").click()
        self.go("Plan the repair")
        expect(page.locator("#review h2")).to_contain_text("1 to update")
        self.accept("Update complete")
        self.go("Drift")
        page.get_by_role("button", name="Compare with the cloud").click()
        expect(page.locator("main")).to_contain_text("The cloud matches the record")

    def test_a_server_has_a_log(self) -> None:
        self.launch({"main.yaml": SERVER})
        self.open("web")
        self.go("Its log")
        expect(self.page.locator("#guest-log h2")).to_contain_text("The log of web")
        expect(self.page.locator("#guest-log")).to_contain_text("is simulated by the sandbox")


class Local(Actions):
    def setUp(self) -> None:
        super().setUp()
        self.open_local("--guests=real")

    def test_a_running_operation_is_named_and_not_taken_over(self) -> None:
        self.hold()
        self.change()
        expect(self.plan().locator("#refusal")).to_contain_text("create is still running, in calor console")

    def test_an_interrupted_operation_is_cancelled(self) -> None:
        self.hold()
        self.console.kill()
        self.console.wait()
        self.open_local()
        self.go("app")
        self.wait_for("Create interrupted")
        self.go("Cancel")
        self.accept("Create cancelled")


class Served(Actions):
    def setUp(self) -> None:
        super().setUp()
        self.open_service("--guests=real")

    def test_a_running_operation_is_named_before_it_is_taken_over(self) -> None:
        self.hold()
        self.change()
        self.choose(self.write({"main.yaml": HELD.replace("held", "free")}))
        expect(self.plan()).to_contain_text(re.compile("create is still running, in calor serve.*takes over"))
        self.accept("Update complete")

    def test_a_deployments_output_is_shown_as_it_runs(self) -> None:
        page = self.page
        self.launch({"main.yaml": HOST})
        polled = self.value_of("polled")
        self.change()
        self.choose(self.write({"main.yaml": HOST + DEPLOYMENT}))
        self.plan()
        self.accept("Update in progress")
        self.open("install")
        expect(page.locator("#panel")).to_contain_text("waiting for")
        [deployment] = page.request.get(polled).json()["deployments"]
        [signal] = [it["value"] for it in deployment["inputs"] if it["name"] == "deploy_signal_id"]
        for number, line in enumerate(["fetching", "building"]):
            progress = {"first_line": number, "lines": [line]}
            expect(page.request.put(signal.replace("/signal/", "/progress/"), data=progress)).to_be_ok()
            expect(page.locator("#output")).to_contain_text(line)
        self.go("Signal")
        self.accept("Update complete")

    def test_a_reader_can_do_none(self) -> None:
        self.hold()
        stack, reader = self.page.url, self.new_page()
        self.sign_in(reader, "reader", "sandbox")
        for view in ["?resource=data", "/history", "/drift"]:
            reader.goto(stack + view)
            expect(reader.locator(".notice")).to_contain_text("Paused")
            expect(reader.locator("[href*='/actions/'], [href$='/update']")).to_have_count(0)

        self.go("Clear the hook")
        form: dict[str, str | float | bool] = {"plan": self.page.locator("[name=plan]").input_value(), "confirm": "app"}
        origin = {"origin": f"http://{urlsplit(stack).netloc}"}
        for action in ACTIONS:
            url = f"{stack}/actions/{action}?resource=held&revision=1&size=2"
            for reply in [reader.request.get(url), reader.request.post(url, form=form, headers=origin)]:
                self.assertEqual(reply.status, 403, action)
                self.assertIn("takes the role", reply.text())
        self.assertEqual(reader.request.get(f"{stack}/log?server=held").status, 403)
        self.accept("Create complete")


del Actions
