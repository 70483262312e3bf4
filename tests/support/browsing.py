"""Somebody at the dashboard, in Chromium. With TIMBERWATCH_SCREENSHOTS=DIR, all that they look at is saved there."""

import os
import re
import shutil
from contextlib import contextmanager
from urllib.parse import urljoin

import pytest
from axe_playwright_python.base import AXE_SCRIPT
from playwright.sync_api import expect, sync_playwright

PATIENCE_MS = 120_000  # the machine is busy with other tests
DESK = {"viewport": {"width": 1360, "height": 900}}
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}

# A finding has the impact of its rule. The page is held still meanwhile, or axe would judge what has been taken off.
SERIOUS_FAULTS = """async () => {
  const slight = axe._audit.rules.filter((rule) => ["minor", "moderate"].includes(rule.impact));
  const rules = Object.fromEntries(slight.map((rule) => [rule.id, { enabled: false }]));
  document.head.toggleAttribute("data-holds");
  const { violations } = await axe.run({ rules, resultTypes: ["violations"] });
  document.head.toggleAttribute("data-holds");
  return violations.map(({ id, nodes }) => [id, nodes[0].html, nodes[0].failureSummary]);
}"""
# A message fades after 3 s, and a busy machine may not look by then. This keeps it until the next form is sent.
KEEP_DONE = """addEventListener("DOMContentLoaded", () => {
  const done = document.getElementById("done");
  if (!done) return;
  new MutationObserver(() => done.innerText && (done.dataset.last = done.innerText)).observe(done, { childList: true });
  addEventListener("submit", () => delete done.dataset.last, true);
})"""

expect.set_options(timeout=PATIENCE_MS)


@contextmanager
def chromium():
    """Its headless shell draws no window round the page, and so takes half the time."""
    if not (program := shutil.which("chromium-headless-shell") or shutil.which("chromium")):
        pytest.skip("needs the program chromium-headless-shell, or chromium")
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=program, args=quiet)


class User:
    def __init__(self, browser, link, device="desk"):
        """The browser's own zone is never the yard's."""
        self.device, self.link, self.errors = device, link, []
        screen = {"desk": DESK, "phone": PHONE}[device] | {"reduced_motion": "reduce"}  # or a wait draws its spinner
        context = browser.new_context(**screen, timezone_id="America/St_Johns")
        self.page = page = context.new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.add_init_script(KEEP_DONE)
        page.on("pageerror", self.errors.append)
        page.on("console", lambda message: message.type == "error" and self.errors.append(message.text))
        own = urljoin(link, "/"), "data:", "blob:"
        page.on("request", lambda request: request.url.startswith(own) or self.errors.append(request.url))
        page.goto(link)

    def __call__(self, selector, **options):
        return self.page.locator(selector, **options)

    def go(self, section, tab=None):
        """By the menus."""
        for menu, name in ((".side nav", section), (".tabs", tab)):
            if name:
                self.follow(self(menu).get_by_role("link", name=name, exact=True))

    def open(self, address):
        self.page.goto(urljoin(self.link, address))

    def follow(self, control):
        """A link or button that leads to another page."""
        with self.page.expect_event("load"):
            (self.control(control) if isinstance(control, str) else control).click()

    def control(self, name, within="main"):
        part = self(within)
        return (
            part.get_by_role("button", name=name, exact=True).or_(part.get_by_role("link", name=name, exact=True)).first
        )

    def press(self, name, within="main"):
        self.control(name, within).click()

    def fill(self, fields, within="dialog[open]"):
        """By their labels. A tuple is a choice from a list."""
        for label, value in fields.items():
            field = self(f'{within} label:visible:has(> span:text-is("{label}"))').locator("input, select")
            if isinstance(value, tuple):
                field.select_option(label=value[0])
            elif isinstance(value, dict):
                field.set_input_files(value)
            else:
                field.fill(str(value))

    def submit(self, title, fields=None, within="main", look=None):
        """Opens a dialog, and sends it."""
        self.press(title, within)
        self.fill(fields or {})
        if look:
            self.look(look)
        dialog = self("dialog[open]").get_attribute("id")
        self("dialog[open] button.primary").click()
        expect(self(f'dialog[id="{dialog}"][open], form[aria-busy]')).to_have_count(0)

    def sees(self, text, within="main"):
        if within == "#done":
            expect(self(within)).to_have_attribute("data-last", re.compile(re.escape(text), re.IGNORECASE))
        else:
            expect(self(within).first).to_contain_text(text, use_inner_text=True, ignore_case=True)

    def download(self, name, within="main"):
        with self.page.expect_download() as started:
            self.press(name, within)
        return started.value.path().read_bytes()

    def api(self, path):
        return self.page.request.get(urljoin(self.link, f"/api/v1/{path}"), fail_on_status_code=True).json()

    def has_loaded(self, selector):
        address = self(selector).first.get_attribute("href") or self(selector).first.get_attribute("src")
        script = "async (address) => (await createImageBitmap(await (await fetch(address)).blob())).width > 100"
        return self.page.evaluate(script, address)

    @contextmanager
    def refused(self, status):
        """A browser logs every refusal as an error."""
        yield
        assert [f"status of {status}" in str(error) for error in self.errors] == [True]
        self.errors.clear()

    def look(self, name):
        """What is shown fits the screen, has caused no error, and has no serious fault of accessibility."""
        if folder := os.environ.get("TIMBERWATCH_SCREENSHOTS"):
            self.page.screenshot(path=f"{folder}/{self.device}-{name}.png", full_page=not self("dialog[open]").count())
        assert self.page.evaluate("document.documentElement.scrollWidth") <= self.page.viewport_size["width"], name
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate(AXE_SCRIPT)
        assert self.page.evaluate(SERIOUS_FAULTS) == [], name
        assert self.errors == [], name
