"""What the pages say of a stack is true, and can be read."""

import json
import re

from browsing import HOT, Check
from playwright.sync_api import expect

GROWING = f"""{HOT}
parameters:
  count: {{type: number, default: 1}}
resources:
  servers:
    type: OS::Heat::ResourceGroup
    properties:
      count: {{get_param: count}}
      resource_def:
        type: OS::Nova::Server
        properties: {{image: cirros, flavor: m1.tiny, networks: [{{network: private}}]}}
  config:
    type: OS::Heat::StructuredConfig
    properties: {{config: {{peers: {{get_attr: [servers, refs]}}}}}}
"""
HIDDEN_WAITS = f"""{HOT}
resources:
  net: {{type: OS::Neutron::Net}}
  slow: {{type: OS::Heat::TestResource, properties: {{wait_secs: 1}}}}
  subnet: {{type: OS::Neutron::Subnet, depends_on: slow, properties: {{network: {{get_resource: net}}, cidr: 10.1.0.0/24}}}}
  port: {{type: OS::Neutron::Port, properties: {{network: {{get_resource: net}}}}}}
  rolling:
    type: OS::Heat::ResourceGroup
    depends_on: port
    update_policy: {{batch_create: {{max_batch_size: 1}}}}
    properties: {{count: 2, resource_def: {{type: OS::Heat::TestResource, properties: {{wait_secs: 0.1}}}}}}
"""
LONG = "the_deployment_that_configures_a_controller_in_step"
REVISED = f"""{HOT}
parameters:
  tier: {{type: string, default: test}}
  password: {{type: string, hidden: true, default: first-secret}}
resources:
  motd: {{type: OS::Heat::Value, properties: {{value: {{get_file: motd.txt}}}}}}
"""
BLUEPRINT = """tosca_definitions_version: cloudify_dsl_1_3
imports: [cloudify/types/types.yaml]
inputs:
  greeting: {type: string, description: What it says}
node_templates:
  site:
    type: cloudify.nodes.Root
    interfaces:
      cloudify.interfaces.lifecycle:
        create:
          implementation: say.sh
          executor: central_deployment_agent
          inputs: {text: {get_input: greeting}, token: {get_secret: token}}
      maintenance:
        backup: {implementation: say.sh, executor: central_deployment_agent, inputs: {text: nothing}}
"""


class Views(Check):
    def critical_path(self) -> list[str]:
        return [step["address"] for step in json.loads(self.calor("events", "app", "--critical-path", "--format=json"))]

    def test_the_critical_path_of_an_update_that_ends_by_deleting_runs_through_the_new_server(self) -> None:
        self.open_local("--sandbox-options=boot=3s")
        self.launch({"main.yaml": GROWING})
        self.change()
        self.field("count").fill("2")
        self.plan()
        self.accept("Update complete")
        self.go("Timeline")
        expect(self.page.locator("#critical .verdict")).to_contain_text("The longest is servers.1")
        path = ["servers.1", "config", "config"]
        expect(self.page.locator("#critical a b")).to_have_text(path)
        self.assertEqual(self.critical_path(), path)
        self.assertRegex(self.calor("events", "app", "--critical-path"), r"servers\.1 +CREATE_COMPLETE")

    def test_the_critical_path_has_the_waits_that_no_template_declares(self) -> None:
        self.calor("up", "app", "--yes", "-t", str(self.write({"main.yaml": HIDDEN_WAITS}) / "main.yaml"))
        self.assertEqual(self.critical_path(), ["slow", "subnet", "port", "rolling.0", "rolling.1"])

    def test_a_narrow_screen_has_room_for_reasons_and_the_ends_of_names(self) -> None:
        page = self.page
        self.open_local()
        steps = f"  {LONG}_1: {{type: OS::Heat::None}}\n  {LONG}_2: {{type: OS::Heat::None, depends_on: {LONG}_1}}"
        self.launch({"main.yaml": f"{HOT}resources:\n{steps}"})
        expect(page.locator(".box .name")).to_have_text([re.compile("^the_.*…?step_1$"), re.compile("step_2$")])
        page.set_viewport_size({"width": 390, "height": 800})
        for tab in ["Timeline", "Resources", "History", "Events"]:
            self.go(tab)
            self.assertEqual(page.evaluate("document.documentElement.scrollWidth"), 390, tab)
        reason = page.locator(".reason").first
        expect(reason).to_contain_text("completed successfully")
        self.assertGreater(reason.evaluate("it => it.offsetWidth"), 300)
        self.assertLess(max(page.locator("tbody tr").evaluate_all("all => all.map(it => it.offsetHeight)")), 150)

    def test_the_history_compares_files_and_parameters_and_tells_no_secret(self) -> None:
        self.open_local()
        self.launch({"main.yaml": REVISED, "motd.txt": "one\ntwo\n"})
        self.change()
        self.choose(self.write({"main.yaml": REVISED.replace("first", "second"), "motd.txt": "one\nthree\n"}))
        self.field("tier").fill("live")
        self.plan()
        self.accept("Update complete")
        self.go("History")
        expect(self.page.locator(".diff b")).to_have_text(["password", "tier", "main.yaml", "motd.txt"])
        expect(self.page.locator(".diff")).to_contain_text('tier: "test" → "live"')
        expect(self.page.locator(".diff")).to_contain_text(re.compile(r"- two\s*\+ three"))
        self.assertNotIn("-secret", self.page.content())
        self.page.get_by_label("From").fill("2")
        expect(self.page.locator("#comparison")).to_contain_text("There is no difference")

    def test_a_projects_stacks_are_drawn_and_what_is_protected_or_read_cannot_go(self) -> None:
        self.write(
            {
                "../calor.yaml": "stacks:\n  net: {template: files/net.yaml}\n"
                "  app: {template: files/app.yaml, protect: [data], parameters: {net: {output: [net, id]}}}\n",
                "net.yaml": HOT
                + "resources: {net: {type: OS::Neutron::Net}}\noutputs: {id: {value: {get_resource: net}}}",
                "app.yaml": HOT + "parameters: {net: {type: string}}\n"
                "resources: {data: {type: OS::Cinder::Volume, properties: {size: 1}}}",
            }
        )
        self.calor("up", "--all", "--yes")
        self.open_local()
        expect(self.page.locator("#project .box")).to_have_count(2)
        expect(self.page.locator("#project .arrow")).to_have_count(1)
        for name, refusal in [("net", "is needed by app"), ("app", "data is protected")]:
            self.page.goto(self.home)
            self.box(name).click()
            self.go("Delete")
            expect(self.page.locator("#refusal")).to_contain_text(refusal)
            expect(self.page.locator("#accept")).to_have_count(0)
        self.go("Back to the stack")
        self.box("data").click()
        expect(self.page.locator("#panel header")).to_contain_text("Protected")
        self.go("Replace")
        expect(self.page.locator("#refusal")).to_contain_text("data is protected")

    def test_a_blueprint_is_launched_changed_scaled_and_run(self) -> None:
        page = self.page
        self.open_local("--allow-local-exec")
        self.begin({"blueprint.yaml": BLUEPRINT, "say.sh": '#!/bin/sh\nctx logger info "it says $text"\n'})
        self.field("greeting").fill("hello")
        self.field("get_secret: token").fill("open-sesame")
        self.plan()
        self.accept("Create complete")
        self.change()
        self.field("greeting").fill("goodbye")
        self.plan()
        self.accept("Update complete")

        self.go("Scale")
        page.get_by_label("Group or node").fill("site")
        page.get_by_label("New size").fill("2")
        expect(self.plan()).to_contain_text("to create")
        self.accept("Update complete")
        self.go("Run an operation")
        page.get_by_label("Operation", exact=True).fill("backup")
        page.get_by_label("Inputs").fill("text=all is saved")
        expect(self.plan()).to_contain_text("2 scripts to run")
        self.accept(None)
        expect(page.get_by_text("it says all is saved")).to_have_count(2)
        page.locator("tr", has_text="it says goodbye").first.get_by_role("link").click()
        expect(page.locator("#output")).to_contain_text("it says goodbye")
        self.assertNotIn("open-sesame", page.content())
