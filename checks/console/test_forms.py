"""The launch form gives a stack what the user chose and typed, and nothing else."""

from browsing import HOT, Check
from playwright.sync_api import expect

PEM = "-----BEGIN CERTIFICATE-----\nMIIB  two spaces\n-----END CERTIFICATE-----\n"
TEXTS = f"""{HOT}
parameters:
  plain: {{type: string}}
  secret: {{type: string, hidden: true}}
outputs:
  both: {{value: {{list_join: ["|", ["", {{get_param: plain}}, {{get_param: secret}}, ""]]}}}}
"""
FLEET = f"""{HOT}
parameters:
  count: {{type: number, default: 1}}
  flavor: {{type: string, default: small}}
  word: {{type: string, hidden: true, default: unsaid}}
resources:
  fleet:
    type: OS::Heat::ResourceGroup
    properties: {{count: {{get_param: count}}, resource_def: {{type: OS::Heat::None}}}}
  label: {{type: OS::Heat::Value, properties: {{value: {{get_param: flavor}}}}}}
outputs:
  word: {{value: {{get_param: word}}}}
"""
# The stub comes first by name, and only a registry names it.
REGISTERED = {
    "a-post.yaml": HOT + "description: " + "A stub that does nothing. " * 20,
    "cloud.yaml": HOT + "resources: {post: {type: My::Post}, kept: {type: OS::Heat::None}}",
    "registry.yaml": "resource_registry:\n  My::Post: a-post.yaml\n",
}


class Forms(Check):
    def setUp(self) -> None:
        super().setUp()
        self.open_local()

    def test_pasted_lines_stay_lines(self) -> None:
        self.begin({"main.yaml": TEXTS})
        self.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
        self.page.evaluate("text => navigator.clipboard.writeText(text)", PEM)
        for name in ["plain", "secret"]:
            self.field(name).press("ControlOrMeta+v")
        self.plan()
        self.accept("Create complete")
        self.assertEqual(self.value_of("both"), f"|{PEM}|{PEM}|")

    def test_a_string_can_be_left_empty_but_not_by_oversight(self) -> None:
        self.begin({"main.yaml": TEXTS})
        self.field("secret").fill("at first")
        expect(self.page.locator("textarea:invalid")).to_have_count(1)
        self.page.locator("[data-empty=plain]").check()
        self.plan()
        self.accept("Create complete")
        self.assertEqual(self.value_of("both"), "||at first|")
        self.change()
        self.page.locator("[data-empty=secret]").check()
        self.plan()
        self.accept("Update complete")
        self.assertEqual(self.value_of("both"), "|||")

    def test_a_change_keeps_the_environments_until_they_are_unticked(self) -> None:
        folder = self.begin({"main.yaml": FLEET, "env/big.yaml": "parameter_defaults: {count: 3}"})
        self.tick("env/big.yaml")
        self.plan()
        self.accept("Create complete")
        self.change()
        self.choose(folder)
        expect(self.plan()).to_contain_text("No resource changes")

        self.redraw(self.page.get_by_role("button", name="Clear").click)
        self.redraw(lambda: self.page.get_by_label("Choose files").set_input_files(folder / "main.yaml"))
        expect(self.page.get_by_label("as the stack has it")).to_be_checked()
        expect(self.plan()).to_contain_text("No resource changes")
        self.tick("env/big.yaml", False)
        expect(self.plan()).to_contain_text("2 to delete")

    def test_a_typed_value_goes_on_beating_an_environment_that_has_not_changed(self) -> None:
        folder = self.begin({"main.yaml": FLEET, "env.yaml": "parameters: {count: 2}"})
        self.tick("env.yaml")
        self.field("count").fill("4")
        self.plan()
        self.accept("Create complete")
        self.change()
        self.choose(folder)
        expect(self.plan()).to_contain_text("No resource changes")
        self.choose(self.write({"env.yaml": "parameters: {count: 5}"}))
        expect(self.plan()).to_contain_text("1 to create")

    def test_a_form_left_open_undoes_nothing_of_anothers(self) -> None:
        self.launch({"main.yaml": FLEET})
        self.change()
        self.calor("up", "app", "--yes", "--parameter=count=4")
        self.field("flavor").fill("large")
        expect(self.plan().locator(".diff b")).to_have_text(["label"])

    def test_what_is_typed_outlasts_a_choice_of_environment_or_files(self) -> None:
        folder = self.begin({"main.yaml": FLEET, "env.yaml": "parameters: {count: 2}"})
        self.field("flavor").fill("large")
        self.field("word").fill("said aloud")
        self.tick("env.yaml")
        self.choose(folder)
        expect(self.field("count")).to_have_value("2")
        expect(self.field("flavor")).to_have_value("large")
        expect(self.plan()).to_contain_text('value: "large"')
        self.accept("Create complete")
        self.assertEqual(self.value_of("word"), "said aloud")

    def test_the_template_is_never_one_that_a_registry_names(self) -> None:
        self.begin(REGISTERED)
        template = self.page.locator("[name=template]")
        expect(template).to_have_value("cloud.yaml")
        self.tick("registry.yaml")
        self.plan()
        self.accept("Create complete")

        self.change()
        self.choose(self.write({"another.yaml": FLEET}))
        expect(template).to_have_value("cloud.yaml")
        expect(self.plan()).to_contain_text("No resource changes")
        self.redraw(lambda: template.select_option("another.yaml"))
        expect(self.page.locator("#source")).to_contain_text("The stack's own template is cloud.yaml")

    def test_a_missing_file_stops_only_its_own_template_and_can_be_added(self) -> None:
        broken = FLEET.replace("{get_param: flavor}", "{get_file: motd.txt}") + "# the longer\n"
        self.begin({"broken.yaml": broken, "main.yaml": FLEET})
        template = self.page.locator("[name=template]")
        expect(self.page.locator("#source .problem")).to_contain_text("cannot read motd.txt")
        self.redraw(lambda: template.select_option("main.yaml"))
        expect(self.plan()).to_contain_text("to create")

        self.redraw(lambda: template.select_option("broken.yaml"))
        motd = self.write({"motd.txt": "welcome"}) / "motd.txt"
        self.redraw(lambda: self.page.get_by_label("Choose files").set_input_files(motd))
        expect(self.page.locator("#chosen")).to_contain_text("3 files")
        expect(self.plan()).to_contain_text('value: "welcome"')
