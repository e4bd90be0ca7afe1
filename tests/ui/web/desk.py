"""The pages, as a reader at a browser uses them."""

import re
import shutil
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from tests.ui.web.servers import PATIENCE, ProcessServer, wait_for
from ui.workflow.access import Reader

ANYONE = Reader("checker")
NO_TOUR = "localStorage.setItem('tour-seen', 'true')"


def study_of(server, search):
    """The id of the latest study that a search finds."""
    return server.workspace.worklist.page(ANYONE, search=search).rows[0].id


def stored(server, search):
    """What the database holds of that study."""
    return server.workspace.reading.get(ANYONE, study_of(server, search))


def until_prepared(server):
    worklist = server.workspace.worklist
    wait_for(lambda: all(row.status != "new" for row in worklist.page(ANYONE).rows), "the background drafts")


@contextmanager
def demo_desk(url=None):
    """Outside pytest: a desk at 1440 x 900, once the shipped bundle has drafted the demo patients.

    Without `url`, it starts `suremed serve` on fresh data, without the demo's downloaded films.
    """
    with ExitStack() as stack:
        if url is None:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            server = ProcessServer(folder / "data", {"reader": "Demo reader", "films_dir": folder})
            server.start()
            stack.callback(server.stop)
            url = server.link
        chromium = stack.enter_context(sync_playwright()).chromium
        browser = chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-quic"])
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.set_default_timeout(1000 * PATIENCE)
        expect.set_options(timeout=1000 * PATIENCE)
        page.add_init_script(NO_TOUR)
        page.goto(url)
        desk = Desk(page)
        demo = desk.rows.filter(has_text="Fictional")
        expect(demo).not_to_have_count(0)
        expect(demo.get_by_text("New", exact=True)).to_have_count(0, timeout=5000 * PATIENCE)
        yield desk


class Desk:
    def __init__(self, page):
        self.page = page
        self.findings = page.locator("#findings textarea")
        self.impression = page.locator("#impression textarea")
        self.status = page.locator("#save-status")
        self.patient = page.locator("#read .patient")
        self.rows = page.locator(".studies tbody tr")
        self.dialog = page.locator("dialog[open]")
        self.ready()

    def ready(self):
        self.page.wait_for_selector("body[data-study]", timeout=1000 * PATIENCE)

    def reload(self):
        self.page.reload()
        self.ready()

    def tab(self, name):
        self.page.get_by_role("tab", name=name, exact=True).click()

    def click(self, name, within=None):
        (within or self.page).get_by_role("button", name=name, exact=True).click()

    def choose(self, name):
        """Click a patient's latest study in the worklist."""
        self.tab("Worklist")
        self.rows.filter(has_text=name).first.click()

    def keep(self, words):
        """Keep a prior's sentence as evidence, which redrafts."""
        self.tab("Priors")
        self.click("Keep", self.page.locator("#read .priors .sentence", has_text=words).first)

    def open(self, name):
        self.choose(name)
        expect(self.patient).to_contain_text(name)
        self.drafted()

    def drafted(self):
        expect(self.page.locator("body")).to_have_attribute("data-draft", "ready")

    def append(self, text, box=None):
        box = box or self.findings
        box.press("Control+End")
        self.page.keyboard.insert_text(text)

    def saved(self):
        expect(self.status).to_have_text(re.compile("^Saved"))

    def sign(self):
        self.click("Sign…")
        self.click("Sign", self.dialog)
        expect(self.page.locator(".record")).to_contain_text("Signed by")

    def hold(self, action):
        """Delay the page's calls of one action. Returns a list to which each is added; see `release`."""
        held = []

        def intercept(route):
            if route.request.post_data_json["data"]["name"] == action and None not in held:
                held.append(route)
            else:
                route.fallback()

        self.page.route("**/component_server/", intercept)
        return held

    def until(self, condition, what):
        """Wait while letting Playwright deliver its events."""
        wait_for(lambda: self.page.wait_for_timeout(10) or condition(), what)

    def release(self, held):
        """Let the held calls through, and wait until the page has had their answers."""
        self.until(lambda: held, "a call to hold")
        routes, held[:] = held[:], [None]
        for route in routes:
            route.continue_()
            route.request.response().finished()
        self.settle()

    def settle(self):
        """A round trip and a frame, after which whatever had already arrived has been handled."""
        self.page.evaluate("suremed.bridge.call('macros', {}).then(() => new Promise(requestAnimationFrame))")
