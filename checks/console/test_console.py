"""The pages, the keys, and signing in."""

import json
import re
import signal

from browsing import PASSWORD, SITE, Check
from playwright.sync_api import expect


class Local(Check):
    def setUp(self) -> None:
        super().setUp()
        self.open_local("--guests=real")

    def answer(self, **outputs: object) -> None:
        self.box("install").click()
        expect(self.page.locator("#panel")).to_contain_text("waiting for")
        self.calor("signal", "site", "install", "--data", json.dumps(outputs))

    def test_a_stack_launched_from_the_form_goes_from_creating_to_complete(self) -> None:
        page = self.page
        self.plan_site()
        expect(page.locator("legend")).to_have_text(["Size", "Access", "Other parameters"])
        expect(self.field("password")).to_have_css("-webkit-text-security", "disc")
        expect(page.locator("#plan")).to_contain_text("workers.1.label")
        self.assertEqual(json.loads(self.calor("list", "--format=json")), [])

        page.get_by_role("button", name="Launch site").click()
        page.wait_for_url("**/stacks/*")
        expect(page.locator("#status")).to_have_text("Create in progress")
        expect(self.box("install")).to_have_class(re.compile("working"))
        expect(self.box("workers")).to_have_class(re.compile("waiting"))
        page.evaluate("window.isSameDocument = true")
        self.answer(deploy_status_code=0)
        expect(page.locator("#status")).to_have_text("Create complete")
        expect(page.locator(".box.complete")).to_have_count(5)
        self.assertTrue(page.evaluate("window.isSameDocument"))

        self.press("2", "**/timeline")
        expect(page.locator("#critical .verdict")).to_contain_text("The longest is install")
        self.press("5", "**/outputs")
        expect(page.locator("#parameters")).to_contain_text(re.compile(r"tier\s+live"))
        self.assertNotIn(PASSWORD, page.content())
        self.assertIn("No resource changes", self.calor("plan", "site", "--existing", "-t", str(SITE / "site.yaml")))

    def test_a_failure_leads_to_the_stderr_of_its_deployment(self) -> None:
        self.launch_site()
        stderr = "<b>first line</b>\n" + "retrying\n" * 30 + f"\x1b[31mlogin with {PASSWORD} refused\x1b[0m"
        self.answer(deploy_status_code=3, deploy_stderr=stderr)
        self.press("s", "**/")
        expect(self.page.locator("tbody")).to_contain_text("Create failed")
        self.page.keyboard.press("j")
        self.press("Enter", "**/stacks/*")
        expect(self.page.locator(".notice.failed")).to_contain_text("exited with status 3")
        self.page.keyboard.press("f")
        log = self.page.locator("#stderr pre")
        expect(log).to_have_text(re.compile(r"^<b>first line</b>\n.*login with \*{6} refused$", re.DOTALL))

    def test_a_script_in_a_name_is_text(self) -> None:
        self.launch_site()
        self.box("<script>alert(1)").click()
        expect(self.page.locator("#panel h2")).to_have_text("<script>alert(1)")
        expect(self.page.locator("#panel")).to_contain_text('<script>document.title = "run"</script>')
        expect(self.page.locator("main script")).to_have_count(0)

    def test_the_keyboard_reaches_into_a_group_and_back(self) -> None:
        page = self.page
        self.launch_site(workers=30)
        self.box("install").focus()
        page.keyboard.press("ArrowRight")
        page.keyboard.press("Enter")
        expect(page.locator(".tile").first).to_be_focused()
        page.keyboard.press("ArrowRight")
        page.keyboard.press("Enter")
        expect(self.box("label")).to_be_focused()
        page.keyboard.press("Enter")
        expect(page.locator("#panel h2")).to_have_text("workers.1.label")
        page.keyboard.press("Tab")
        expect(page.locator("#panel")).to_be_focused()
        page.keyboard.press("Escape")
        expect(self.box("label")).to_be_focused()
        page.keyboard.press("u")
        expect(page.locator(".tile")).to_have_count(30)
        self.press("3", "**/resources")
        page.keyboard.press("/")
        page.keyboard.type("workers.29")
        expect(page.locator("tbody a")).to_have_text(["workers.29.label"])
        page.keyboard.press("Escape")
        page.keyboard.press("t")
        expect(page.locator("html")).to_have_css("color-scheme", "dark")

    def test_a_link_works_once_and_stopping_leaves_a_record(self) -> None:
        other = self.new_page()
        other.goto(self.link)
        expect(other.get_by_role("alert")).to_contain_text("has been used")
        other.goto(self.page.url)
        expect(other.get_by_role("heading", level=1)).to_have_text("Sign in")
        other.goto(self.next_link(self.console))
        expect(other.get_by_role("heading", level=1)).to_have_text("Stacks")

        self.launch_site()
        self.console.send_signal(signal.SIGINT)
        self.assertEqual(self.console.wait(), 0)
        expect(self.page.locator("#offline")).to_be_visible()
        [stack] = json.loads(self.calor("list", "--format=json"))
        self.assertEqual(stack["status"], "CREATE_FAILED")


class Served(Check):
    def test_a_member_signs_in_launches_and_signs_out(self) -> None:
        page = self.page
        self.open_service()
        self.launch_site()
        expect(page.locator("#status")).to_have_text("Create complete")
        stack = page.url
        page.get_by_role("button", name="Sign out").click()
        page.goto(stack)
        expect(page.get_by_role("heading", level=1)).to_have_text("Sign in")
