"""Never a wrong patient, and never a lost edit."""

import re
import threading

import pytest
from playwright.sync_api import expect

from tests.fakes import FakePipeline
from tests.ui.web.desk import Desk, stored, until_prepared
from tests.ui.web.servers import PATIENCE

pytestmark = [pytest.mark.browser, pytest.mark.usefixtures("rich_priors")]

BRAVO = (
    "The mediastinal contours are normal. There is patchy opacity in the right lung. "
    "No pleural effusion. No pneumothorax. No acute bony abnormality."
)
"""What the page first shows: no denial of what Bravo's priors leave open."""
HEART = re.compile("The heart is enlarged")
EFFUSION = re.compile("There is pleural effusion")


class Stalling(FakePipeline):
    """A redraft after a kept sentence stops after its analysis, until `go` is set."""

    def __init__(self):
        super().__init__()
        self.go = threading.Event()

    def stream(self, case, choices=None):
        for result in super().stream(case, choices):
            yield result
            if choices.sentences and result.sentences is None:
                self.go.wait(PATIENCE)


def test_two_readers_work_at_once_and_nothing_crosses(serve, browse):
    server = serve(pipeline=FakePipeline(delay=0.2))
    ada, ben = (Desk(browse(server, reader=name)) for name in ("Ada", "Ben"))
    ada.open("Alpha")
    ben.open("Bravo")
    ada.keep("moderate left pleural effusion")
    ben.keep("pulmonary edema")
    expect(ada.findings).to_have_value(EFFUSION)
    expect(ben.findings).to_have_value(re.compile("There is edema"))
    for word in ("one", "two", "three"):
        ada.append(f" Ada {word}.")
        ben.append(f" Ben {word}.")

    for desk in (ada, ben):
        desk.tab("Inspect the filter")
    ada.page.locator("#tau input[type=range]").press("End")
    expect(ada.page.locator(".scores .sentence.kept")).to_have_text(
        [re.compile("moderate left pleural effusion")]
    )
    expect(ben.page.locator(".scores .sentence.kept")).to_have_text(
        [re.compile("patchy opacities"), re.compile("pulmonary edema")]
    )
    for desk in (ada, ben):
        desk.tab("Read")
        desk.sign()

    alpha, bravo = stored(server, "Alpha"), stored(server, "Bravo")
    assert (alpha.signature.reader, bravo.signature.reader) == ("Ada", "Ben")
    assert alpha.editor.findings == f"{alpha.editor.baseline} Ada one. Ada two. Ada three."
    assert bravo.editor.findings == f"{bravo.editor.baseline} Ben one. Ben two. Ben three."
    assert "is edema" not in alpha.editor.findings
    assert "is pleural effusion" not in bravo.editor.findings


def test_late_answers_about_one_patient_never_show_beside_another(serve, browse):
    server = serve(pipeline=Stalling())
    until_prepared(server)
    desk = Desk(page := browse(server))

    opening = desk.hold("open")
    desk.choose("Alpha")
    desk.until(lambda: opening, "the first opening")
    opening.append(None)
    desk.open("Bravo")
    opening.pop()
    desk.release(opening)
    expect(desk.patient).to_contain_text("Bravo")
    expect(desk.findings).to_have_value(BRAVO)

    desk.open("Alpha")
    refiltering = desk.hold("refilter")
    desk.tab("Inspect the filter")
    desk.tab("Read")
    desk.keep("moderate left pleural effusion")
    expect(page.locator("body")).to_have_attribute("data-draft", "pending")
    desk.open("Delta")
    server.pipeline.go.set()
    desk.until(lambda: not stored(server, "Alpha").draft_pending, "the abandoned draft")
    desk.release(refiltering)
    expect(desk.patient).to_contain_text("Delta")
    expect(desk.findings).to_have_value("")
    assert not re.search(
        "pleural effusion|subclavian|Alpha",
        page.locator("#read, #inspect").evaluate_all("all => all.map(e => e.textContent).join()"),
    )


def test_switching_study_waits_for_the_save_and_the_text_stays_with_its_patient(serve, browse):
    server = serve()
    desk = Desk(browse(server))
    desk.open("Bravo")
    expect(desk.findings).to_have_value(BRAVO)
    saving = desk.hold("save")
    desk.append(" Only Bravo has this.")
    desk.choose("Charlie")
    desk.settle()
    expect(desk.patient).to_contain_text("Bravo")
    desk.release(saving)
    expect(desk.patient).to_contain_text("Charlie")
    desk.drafted()
    desk.findings.press("Control+z")
    expect(desk.findings).to_have_value(stored(server, "Charlie").editor.baseline)
    assert stored(server, "Bravo").editor.findings == f"{BRAVO} Only Bravo has this."
    assert stored(server, "Charlie").editor.saved_at is None


def test_a_redraft_asks_before_it_replaces_typed_text(serve, browse):
    server = serve(pipeline=Stalling())
    desk = Desk(page := browse(server))
    desk.open("Bravo")
    expect(desk.findings).to_have_value(BRAVO)
    desk.keep("heart is moderately enlarged")
    expect(page.locator("body")).to_have_attribute("data-draft", "pending")
    desk.append(" Typed while it drafted.")
    server.pipeline.go.set()
    desk.click("Keep mine")
    expect(desk.findings).to_have_value(f"{BRAVO} Typed while it drafted.")

    desk.impression.fill("Mine too.")
    desk.keep("pulmonary edema")
    desk.click("Replace my Findings")
    expect(desk.findings).to_have_value(re.compile("There is edema"))
    page.keyboard.press("Control+z")
    expect(desk.findings).to_have_value(re.compile("Typed while it drafted.$"))
    page.keyboard.press("Control+y")
    expect(desk.impression).to_have_value("Mine too.")
    desk.sign()
    editor = stored(server, "Bravo").editor
    assert (editor.typed, editor.impression) == (False, "Mine too.")


def test_text_outlives_a_failed_save_and_a_refresh(serve, browse):
    server = serve()
    desk = Desk(page := browse(server))
    page.on("dialog", lambda dialog: dialog.accept())
    desk.open("Bravo")
    expect(desk.findings).to_have_value(BRAVO)

    def lose_the_answer(route):
        """The first save arrives, the later ones do not, and the page hears of none."""
        if route.request.post_data_json["data"]["name"] != "save":
            return route.fallback()
        if not stored(server, "Bravo").editor.typed:
            route.fetch()
        return route.abort()

    page.route("**/component_server/", lose_the_answer)
    desk.append(" First.")
    expect(page.locator("#alert-unsaved")).to_contain_text("Your text is still here")
    expect(desk.status).to_have_text("Not saved")
    desk.append(" Second.")
    desk.choose("Charlie")
    desk.click("Stay")
    expect(desk.findings).to_be_editable()
    desk.reload()
    expect(desk.findings).to_have_value(f"{BRAVO} First. Second.")

    page.unroute("**/component_server/")
    desk.saved()
    assert stored(server, "Bravo").editor.findings == f"{BRAVO} First. Second."
    assert "Second" not in page.evaluate("JSON.stringify([{...localStorage}, {...sessionStorage}])")


def test_two_readers_on_one_report_are_told_and_keep_both_texts(serve, browse):
    server = serve()
    ada, ben = (Desk(browse(server, reader=name)) for name in ("Ada", "Ben"))
    for desk in (ada, ben):
        desk.open("Bravo")
        expect(desk.findings).to_have_value(BRAVO)
    ada.append(" By Ada.")
    ada.saved()
    ben.append(" By Ben.")
    expect(ben.page.locator("#alert-conflict")).to_contain_text(re.compile("Ada changed.*By Ada", re.S))
    expect(ben.findings).to_have_value(f"{BRAVO} By Ben.")
    ben.click("Keep my text")
    ben.saved()

    ada.append(" Again.")
    ada.click("Take their text")
    expect(ada.findings).to_have_value(f"{BRAVO} By Ben.")
    ben.sign()
    ada.append(" Too late.")
    expect(ada.page.locator("#alert-signed")).to_contain_text("Ben has already signed")
    expect(ada.findings).to_have_value(f"{BRAVO} By Ben. Too late.")
    ada.click("Show the signed report")
    expect(ada.findings).to_have_value(f"{BRAVO} By Ben.")
    ada.tab("Changes")
    for text in ("By Ada. Again.", "Too late.", "Text by Ada"):
        expect(ada.page.locator("[data-panel=kept]")).to_contain_text(text)
