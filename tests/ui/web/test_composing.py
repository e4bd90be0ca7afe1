"""Reporting by chips, keys and a few letters."""

import re

import pytest
from playwright.sync_api import expect

from suremed.domain.case import Case, Prior
from tests.fakes import OPENING, FakePipeline, radiograph
from tests.ui.web.desk import ANYONE, Desk, stored

pytestmark = pytest.mark.browser


@pytest.fixture
def serve(serve):
    """With two more patients: Echo has no priors, and Foxtrot has one with three findings."""

    def start(**options):
        server = serve(**options)
        prior = Prior(
            "Left pleural effusion. There is a 9 mm nodule in the left lung. The heart is enlarged."
        )
        server.workspace.imports.case(ANYONE, Case([radiograph(1)]), patient_name="Echo")
        server.workspace.imports.case(ANYONE, Case([radiograph(2)], [prior]), patient_name="Foxtrot")
        return server

    return start


def press(desk, *keys):
    for key in keys:
        desk.page.keyboard.press(key)


def test_signing_names_a_serious_suggestion_until_it_is_answered(serve, browse):
    server = serve(pipeline=FakePipeline(hedges=("Possible scoliosis.", "Possible left pneumothorax.")))
    desk = Desk(page := browse(server))
    desk.open("Echo")
    desk.click("Sign…")
    expect(desk.dialog.locator(".checks")).to_contain_text("neither taken nor dropped: Left pneumothorax.")
    expect(desk.dialog.locator(".checks")).not_to_contain_text(re.compile("scoliosis|found nothing", re.I))
    desk.click("Back")
    desk.click("Drop", page.locator("#rows .row", has_text="pneumothorax"))
    desk.click("Sign…")
    expect(desk.dialog).to_be_visible()
    expect(desk.dialog.locator(".checks")).not_to_contain_text("neither taken")


def test_fast_keys_take_drop_change_and_add_and_undo_takes_it_all_back(serve, browse):
    server = serve(pipeline=FakePipeline(hedges=("Possible pulmonary edema.", "Possible pneumothorax.")))
    desk = Desk(page := browse(server))
    desk.open("Echo")
    expect(page.locator("#rows .row")).to_have_count(3)
    opening = desk.findings.input_value()
    assert not re.search("edema|pneumothorax", opening)

    press(desk, "ArrowDown")
    expect(page.locator(".pane-heat")).to_contain_text("Pneumothorax")
    press(desk, "ArrowDown", "x", "ArrowUp", "y", "l", "2", "/", *"sm r eff", "Enter")
    expect(desk.impression).to_have_value(
        "1. Small left pneumothorax.\n2. Patchy opacity in the right lung.\n3. Small right pleural effusion."
    )
    expect(desk.findings).not_to_have_value(re.compile("edema|No pleural effusion"))
    expect(page.locator(".pane-heat")).to_have_text("")
    desk.saved()

    press(desk, *["Control+z"] * 5)
    expect(desk.findings).to_have_value(opening)
    expect(page.locator("#rows [data-state=suggested]")).to_have_count(2)
    press(desk, "Control+y")
    expect(page.locator("#rows [data-state=dropped]")).to_have_count(1)
    desk.saved()
    desk.settle()
    desk.reload()
    expect(page.locator("#rows [data-state=dropped]")).to_have_count(1)

    press(desk, "Control+Enter")
    expect(desk.dialog).to_contain_text("Not yet said: No pneumothorax.")
    press(desk, "Alt+Enter")
    expect(desk.patient).not_to_contain_text("Echo")
    assert stored(server, "Echo").editor.findings == OPENING


def test_typed_text_becomes_chips_and_the_impression_follows_until_it_is_typed(serve, browse):
    desk = Desk(page := browse(serve()))
    desk.open("Echo")
    desk.append(" Loculated left effusion.")
    row = page.locator("#rows .row", has_text="Loculated")
    desk.click("Right", row)
    expect(desk.impression).to_have_value(
        "1. Patchy opacity in the right lung.\n2. Loculated right effusion."
    )
    expect(desk.findings).not_to_have_value(re.compile("No pleural effusion"))
    desk.append(" RML scar.")
    desk.click("Left", page.locator("#rows .row", has_text="RML"))
    expect(page.locator("#alert-refused")).to_contain_text("Change it in the text")
    assert desk.findings.evaluate("box => box.value.slice(0, box.selectionEnd)").endswith(" RML")
    desk.click("Remove", page.locator("#rows .row", has_text="RML"))
    expect(page.locator("#alert-refused")).to_be_hidden()

    desk.append(" Ward told.", desk.impression)
    desk.click("Remove", page.locator("#rows .row", has_text="opacity"))
    expect(desk.findings).to_have_value(re.compile("The lungs are clear"))
    desk.saved()
    desk.reload()
    desk.click("Left", row)
    expect(desk.findings).to_have_value(re.compile("Loculated left"))
    expect(desk.impression).to_have_value(re.compile(r"Loculated right effusion\. Ward told\.$"))


def test_a_priors_findings_are_decided_by_one_key_each(serve, browse):
    desk = Desk(page := browse(serve()))
    desk.open("Foxtrot")
    expect(page.locator("#rows .standing")).to_have_text(
        ["✓ Kept 0.450 ≥ 0.300", "? Cannot verify", "✕ Pruned 0.100 < 0.300"]
    )
    press(desk, "ArrowDown", "g", "u", "Control+Enter")
    expect(desk.dialog).to_contain_text("The left pleural effusion has resolved.")
    expect(desk.dialog).to_contain_text("9 mm nodule in the left lung, unchanged.")
    expect(desk.dialog.locator(".checks .alert")).to_have_text(
        [re.compile("changed: “The heart is enlarged"), re.compile(r"not confirmed on this film: 9 mm")]
    )


def test_tab_completes_a_word_and_the_sentence_shows_before_it_is_added(serve, browse):
    desk = Desk(page := browse(serve()))
    desk.open("Echo")
    press(desk, "/", *"l ret", "Tab", *"opac atx vs pna")
    sentence = "Left retrocardiac opacity, atelectasis versus pneumonia."
    expect(page.locator("#completions [aria-selected=true]")).to_have_text(sentence)
    assert sentence not in desk.findings.input_value()
    press(desk, "Enter")
    expect(desk.findings).to_have_value(re.compile(sentence))


def test_the_impression_follows_again_after_an_outage(serve, browse):
    desk = Desk(page := browse(serve()))
    desk.open("Echo")
    page.route("**/component_server/", lambda route: route.abort())
    desk.append(" Left pneumothorax.")
    expect(desk.status).to_have_text("Not saved")
    page.unroute("**/component_server/")
    expect(desk.impression).to_have_value(re.compile(r"^1\. Left pneumothorax"))


def test_two_readers_who_change_the_indication_are_told(serve, browse):
    server = serve()
    ada, ben = (Desk(browse(server, reader=name)) for name in ("Ada", "Ben"))
    for desk in (ada, ben):
        desk.open("Echo")
    ada.page.get_by_label("Indication").fill("Fever")
    ada.until(lambda: stored(server, "Echo").heading.indication == "Fever", "the first save")
    ben.page.get_by_label("Indication").fill("Cough")
    expect(ben.page.locator("#alert-heading")).to_contain_text("Fever")
    ben.click("Keep mine", ben.page.locator("#alert-heading"))
    ben.click("Sign…")
    expect(ben.dialog).to_contain_text("Indication: Cough")


def test_no_key_reaches_a_report_that_is_being_left(serve, browse):
    server = serve()
    desk = Desk(page := browse(server))
    desk.open("Echo")
    expect(desk.findings).to_have_value(OPENING)
    page.get_by_label("Indication").fill("Fever")
    desk.findings.focus()
    leaving = desk.hold("next_study")
    press(desk, "Alt+n", *"for the next")
    desk.release(leaving)
    expect(desk.patient).not_to_contain_text("Echo")
    expect(page.locator("#alert-not-ready")).to_be_visible()
    expect(desk.findings).to_be_focused()
    assert "next" not in desk.findings.input_value()
    reading = stored(server, "Echo")
    assert (reading.editor.findings, reading.heading.indication) == (OPENING, "Fever")
    page.go_back()
    expect(desk.patient).to_contain_text("Echo")


def test_the_template_is_edited_and_a_macro_is_not_overwritten_unasked(serve, browse):
    desk = Desk(page := browse(serve()))
    desk.open("Echo")
    desk.tab("Macros")
    desk.click("Edit normal")
    expect(page.get_by_label("Macro name")).to_have_value("normal")
    page.get_by_label("Macro text").fill("No effusion or pneumothorax.")
    desk.click("Save macro")
    expect(page.get_by_label("Macro name")).to_have_value("")
    page.get_by_label("Macro name").fill("NORMAL")
    page.get_by_label("Macro text").fill("Oops.")
    desk.click("Save macro")
    desk.click("Keep the old one")
    desk.settle()
    desk.reload()
    expect(desk.findings).to_have_value(re.compile(r"lung\. No effusion or pneumothorax\.$"))
