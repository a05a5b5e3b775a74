"""What it takes to drive the console in Chromium, against the sandbox. CALOR is the path of the binary."""

import os
import re
import shutil
import subprocess
import tempfile
import unittest
from collections.abc import Callable
from pathlib import Path
from typing import ClassVar

from playwright.sync_api import Browser, ConsoleMessage, Locator, Page, expect, sync_playwright

CALOR = Path(os.environ["CALOR"]).resolve()
SITE = Path(__file__).parent / "site"
PASSWORD = "correct-horse"
HOT = "heat_template_version: 2021-04-16\n"
PATIENCE_MILLISECONDS = 120_000

expect.set_options(timeout=PATIENCE_MILLISECONDS)


class Check(unittest.TestCase):
    browser: ClassVar[Browser]
    cloud = "--sandbox"
    has_own_certificate = False

    @classmethod
    def setUpClass(cls) -> None:
        chromium = shutil.which("chromium") or shutil.which("chromium-browser")
        playwright = cls.enterClassContext(sync_playwright())
        cls.browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])

    def setUp(self) -> None:
        self.folder = self.enterContext(tempfile.TemporaryDirectory())
        self.complaints: list[str] = []
        self.environment = {"HOME": self.folder, "PATH": os.environ["PATH"]}
        self.page = self.new_page()

    def tearDown(self) -> None:
        self.assertEqual(self.complaints, [])

    def new_page(self) -> Page:
        """In a browser of its own. A script's error, a dialog or a breach of the policy fails the check."""

        def hear(message: ConsoleMessage) -> None:
            if message.type == "error" and "Failed to load resource" not in message.text:
                self.complaints.append(message.text)

        page = self.enterContext(self.browser.new_context(ignore_https_errors=self.has_own_certificate)).new_page()
        page.set_default_timeout(PATIENCE_MILLISECONDS)
        page.on("console", hear)
        page.on("pageerror", lambda error: self.complaints.append(error.message))
        page.on("dialog", lambda dialog: self.complaints.append(dialog.message))
        return page

    def start(self, *arguments: str) -> subprocess.Popen[str]:
        """Its stdout and stderr come as one stream."""
        command = [str(CALOR), self.cloud, *arguments]
        process = subprocess.Popen(
            command, cwd=self.folder, env=self.environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def calor(self, *arguments: str) -> str:
        process = self.start(*arguments)
        printed, _ = process.communicate()
        self.assertEqual(process.returncode, 0, printed)
        return printed

    def next_link(self, process: subprocess.Popen[str], path: str = "/") -> str:
        links = (re.search(rf"https?://127\.0\.0\.1:\d+{path}[\w/?=-]*", line) for line in process.stdout or [])
        return next(link for link in links if link)[0]

    def press(self, key: str, url: str) -> None:
        """For a key that leads to another page, whose scripts must load before it takes keys."""
        self.page.keyboard.press(key)
        self.page.wait_for_url(url)

    def box(self, name: str) -> Locator:
        return self.page.locator(".box", has=self.page.locator(".name").get_by_text(name, exact=True))

    def plan_site(self, workers: int = 2) -> None:
        self.page.get_by_role("link", name="Launch a stack").click()
        self.page.wait_for_url("**/launch")
        self.page.get_by_label("Choose a folder").set_input_files(SITE)
        self.page.get_by_label("Stack name").fill("site")
        self.page.get_by_role("spinbutton", name="Workers").fill(str(workers))
        self.page.get_by_label("tier").select_option("live")
        self.page.get_by_role("textbox", name="Database password").fill(PASSWORD)
        self.page.keyboard.press("Enter")
        expect(self.page.locator("#plan h2")).to_contain_text("to create")

    def launch_site(self, workers: int = 2) -> None:
        self.plan_site(workers)
        self.page.get_by_role("button", name="Launch site").click()
        self.page.wait_for_url("**/stacks/*")
        expect(self.page.locator("#status")).to_contain_text("Create")

    def open_local(self, *arguments: str) -> None:
        self.console = self.start("console", *arguments)
        self.link = self.next_link(self.console)
        self.page.goto(self.link)
        self.home = self.page.url

    def open_service(self, *arguments: str) -> None:
        self.console = self.start("serve", "--listen=127.0.0.1:0", *arguments)
        self.home = self.next_link(self.console)
        self.sign_in(self.page, "sandbox", "sandbox")

    def sign_in(self, page: Page, user: str, password: str, project: str = "sandbox") -> None:
        page.goto(self.home)
        for field, value in [("User", user), ("Password", password), ("Project", project)]:
            page.get_by_label(field, exact=True).fill(value)
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", level=1)).to_have_text("Stacks")

    def write(self, files: dict[str, str]) -> Path:
        """Gives the folder that holds them."""
        folder = Path(self.folder) / "files"
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        return folder

    def go(self, name: str) -> None:
        """Follows a link to another page."""
        with self.page.expect_navigation():
            self.page.get_by_role("link", name=name, exact=True).click()

    def redraw(self, action: Callable[[], object]) -> None:
        """For what makes the launch form be drawn again."""
        with self.page.expect_response("**/form"):
            action()
        expect(self.page.locator("#plan")).not_to_contain_text("Reading the template")

    def choose(self, folder: Path) -> None:
        self.redraw(lambda: self.page.get_by_label("Choose a folder").set_input_files(folder))

    def tick(self, environment: str, is_ticked: bool = True) -> None:
        self.redraw(lambda: self.page.locator(f"[name=environment][value='{environment}']").set_checked(is_ticked))

    def field(self, parameter: str) -> Locator:
        return self.page.locator(f"[data-parameter='{parameter}']")

    def begin(self, files: dict[str, str], name: str = "app") -> Path:
        self.page.goto(self.home)
        self.go("Launch a stack")
        folder = self.write(files)
        self.choose(folder)
        self.page.get_by_label("Stack name").fill(name)
        return folder

    def change(self) -> None:
        self.go("Plan a change")
        expect(self.page.locator("#show-plan")).to_be_visible()

    def plan(self) -> Locator:
        self.page.get_by_role("button", name="Show the plan").click()
        expect(self.page.locator("#review, .problem").first).to_be_visible()
        expect(self.page.locator(".problem")).to_have_count(0, timeout=1000)
        return self.page.locator("#review")

    def accept(self, status: str | None, name: str = "") -> None:
        if name:
            self.page.get_by_label("Type the stack's name").fill(name)
        with self.page.expect_navigation():
            self.page.locator("#accept button").click()
        if status:
            self.wait_for(status)

    def wait_for(self, status: str) -> None:
        expect(self.page.locator("#status")).to_have_text(status)
        if "progress" not in status and "interrupted" not in status:
            expect(self.page.locator("main")).not_to_have_attribute("data-version", "")

    def launch(self, files: dict[str, str], status: str = "Create complete") -> Path:
        folder = self.begin(files)
        self.plan()
        self.accept(status)
        return folder

    def value_of(self, name: str) -> str:
        return self.calor("output", "app", name, "--show-secrets").removesuffix("\n")
