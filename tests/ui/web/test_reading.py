"""The first job: from the worklist to a signed report."""

import re

import pytest
from playwright.sync_api import expect

from suremed.domain.case import Case, Prior
from suremed.domain.errors import SuremedError
from tests.fakes import OPENING, FakePipeline, radiograph
from tests.ui.web.desk import ANYONE, Desk, stored
from ui.workflow.access import Reader

pytestmark = [pytest.mark.browser, pytest.mark.usefixtures("rich_priors")]


def test_the_real_draft_is_edited_and_the_edit_survives_a_restart(serve, browse):
    server = serve(real=True)
    desk = Desk(browse(server))
    desk.choose("Alpha")
    expect(desk.findings).to_have_value(re.compile(r"(\w+ ){2}.*\.$"), timeout=600_000)
    expect(desk.page.locator(".repair")).to_contain_text(re.compile(r"Tagged LL →\s+(PA|AP)"))
    draft = desk.findings.input_value()
    desk.append(" There are several rounded masses.")
    desk.click("Save")
    desk.saved()

    server.restart()
    again = Desk(browse(server))
    again.open("Alpha")
    expect(again.findings).to_have_value(f"{draft} There are several rounded masses.")


def test_a_study_is_read_on_the_real_pipeline_from_open_to_sign(serve, browse):
    server = serve(real=True)
    desk = Desk(page := browse(server))
    desk.choose("Alpha")
    expect(page.locator("#rows .standing .number").first).to_be_visible(timeout=600_000)
    desk.drafted()
    expect(page.locator("#rows .prior-words").first).to_contain_text("Multiple rounded masses")
    expect(page.locator("#rows .aside", has_text="moderate left pleural effusion")).to_be_in_viewport()
    desk.choose("Bravo")
    expect(page.locator("#rows .row", has_text="The heart is moderately enlarged")).to_contain_text("Pruned")
    desk.drafted()
    desk.tab("Model")
    expect(page.locator(".draft .sentence", has_text="mass").locator(".tag")).to_have_text("supported")
    desk.tab("Observations")
    for key in ("Alt+u", "/", *"sm l ptx", "Enter", "Control+Enter"):
        page.keyboard.press(key)
    expect(desk.dialog).to_contain_text("Critical finding: pneumothorax")
    desk.click("Sign", desk.dialog)
    expect(page.locator(".record")).to_contain_text("Signed by")
    expect(desk.findings).to_have_value(re.compile("several nodules in both lungs, unchanged"))
    expect(desk.impression).to_have_value(re.compile(r"^1\. Small left pneumothorax\.\n2\. "))


def test_a_study_is_overruled_edited_checked_signed_and_amended(serve, browse):
    server = serve()
    desk = Desk(page := browse(server, reader="Ada"))
    expect(page.get_by_text("Research software. Not for diagnosis.")).to_be_visible()
    desk.open("Alpha")
    expect(desk.patient).to_contain_text("18 Jun 2025")
    expect(page.locator(".repair")).to_have_text(re.compile(r"Tagged LL →\s+PA"))
    desk.tab("Model")
    expect(page.locator(".not-assessed")).to_contain_text("lung lesion, fracture, free air")
    expect(page.locator(".draft .sentence", has_text="catheter")).to_have_count(1)

    desk.tab("Priors")
    desk.click("Prune", page.locator("#read .priors .sentence", has_text="catheter"))
    expect(desk.findings).not_to_have_value(re.compile("catheter"))

    desk.findings.press("Control+Home")
    page.keyboard.press("F2")
    page.keyboard.type("left")
    desk.saved()
    desk.tab("Changes")
    expect(page.locator("[data-panel=diff] del")).to_have_text("right")
    expect(page.locator(".edit .tag")).to_have_count(2)  # Pruning changed the text too.
    side = page.locator(".edit", has=page.get_by_text("side", exact=True))
    side.get_by_label("Reason").fill("Wrong side or location")

    desk.append(" Tiny right pneumothorax.")
    desk.click("Sign…")
    expect(desk.dialog).to_contain_text("Fictional, Alpha")
    expect(desk.dialog.locator(".checks")).to_contain_text("nodule or mass is not mentioned")
    expect(desk.dialog).to_contain_text("Critical finding: pneumothorax")
    desk.dialog.get_by_label("Who was told").fill("Ward 4")
    page.keyboard.press("Enter")
    desk.click("Back")
    desk.click("Sign…")
    expect(desk.dialog.get_by_label("Who was told")).to_have_value("Ward 4")
    desk.click("Sign", desk.dialog)
    expect(page.locator(".record")).to_contain_text("Ward 4 was told of pneumothorax")
    expect(desk.findings).not_to_be_editable()

    page.get_by_label("Addendum").fill("The opacity is on the right after all.")
    desk.until(
        lambda: (
            server.workspace.reading.get(Reader("Ada"), stored(server, "Alpha").study.id).unsigned_addendum
        ),
        "the addendum",
    )
    desk = Desk(page := browse(server, reader="Ada"))
    desk.open("Alpha")
    desk.click("Add addendum…")
    desk.click("Sign the addendum")
    expect(page.locator(".record")).to_contain_text("Addendum by Ada")
    with page.expect_download() as download:
        page.get_by_role("link", name="Text").click()
    assert "on the right after all" in download.value.path().read_text()

    reading = stored(server, "Alpha")
    assert reading.editor.findings.count("There is patchy opacity in the left lung.") == 1
    (edit,) = (each for each in server.workspace.reports.edits(ANYONE, reading.study.id) if each.reason)
    assert (edit.kind, edit.reason) == ("side", "Wrong side or location")


def test_the_keyboard_writes_with_a_macro_signs_and_moves_on(serve, browse):
    server = serve()
    desk = Desk(page := browse(server))
    desk.open("Bravo")
    desk.tab("Macros")
    page.get_by_label("Macro name").fill("my pna")
    page.get_by_label("Macro text").fill("Suspected [side] pneumonia.")
    desk.click("Save macro")
    expect(page.locator(".macro").last).to_contain_text(".my pna")
    desk.reload()
    desk.drafted()
    desk.settle()

    for key in ("Alt+r", "Tab", "Control+a", *".my pna", "Tab", "F2", *"right", "Control+Enter"):
        page.keyboard.press(key)
    expect(desk.dialog).to_contain_text("Suspected right pneumonia.")
    page.keyboard.press("Control+Enter")
    expect(desk.patient).to_contain_text("Charlie")
    expect(desk.impression).to_have_value("1. Patchy opacity in the right lung.")
    assert stored(server, "Bravo").editor.impression == "Suspected right pneumonia."
    page.keyboard.press("Alt+n")
    expect(desk.patient).to_contain_text("2 May 2025")


def test_read_first_sends_nothing_of_the_draft_until_the_reader_has_written(serve, browse):
    desk = Desk(page := browse(serve()))
    page.get_by_label("Read first").check()
    desk.open("Bravo")
    expect(desk.findings).to_have_value("")
    assert "patchy opacity in the right lung" not in page.content()
    assert "81%" not in page.locator("#read").inner_text()
    desk.click("Show the draft")
    expect(page.locator("#alert-error")).to_contain_text("write your own findings")

    desk.append("Both lungs hold masses.")
    desk.click("Show the draft")
    expect(page.locator("#rows")).to_contain_text("patchy opacities in both lungs")
    expect(page.locator("#rows .standing").first).to_be_visible()
    expect(page.locator("#alert-offer")).to_be_visible()
    expect(desk.findings).to_have_value("Both lungs hold masses.")


def test_an_image_that_is_no_chest_gets_no_draft_until_its_view_is_overridden(serve, browse):
    desk = Desk(page := browse(serve()))
    desk.open("Delta")
    expect(page.locator("[data-panel=notes]")).to_contain_text("No frontal chest radiograph")
    expect(desk.findings).to_have_value("")
    desk.click("AP")
    expect(desk.findings).to_have_value(OPENING)
    desk.click("AP")
    expect(desk.findings).to_have_value("")


def test_a_report_can_be_signed_when_the_model_cannot_load(serve, browse):
    class Missing(FakePipeline):
        def load(self, features):
            raise SuremedError("The encoder is missing.")

    desk = Desk(page := browse(serve(pipeline=Missing())))
    desk.choose("Bravo")
    expect(page.locator("#alert-draft")).to_contain_text("The encoder is missing.")
    expect(page.locator("#rows")).to_contain_text("The heart is moderately enlarged.")
    desk.append("Both lungs hold masses.")
    desk.sign()


def test_markup_shows_as_text_everywhere(serve, browse):
    markup = '"><img src=x id=planted>${1+1}{{x}}'
    server = serve()
    prior = Prior(f"There is a left pleural effusion {markup}.", name=markup)
    case = Case([radiograph(name=f"{markup}.png", tagged="<i id=planted>")], [prior], markup)
    server.workspace.imports.case(ANYONE, case, patient_name=markup)
    desk = Desk(page := browse(server, reader="<b id=planted>"))
    desk.open(markup.partition("=")[0])  # in DICOM, "=" begins another spelling of the name
    expect(page.locator(".repair")).to_contain_text("<i id=planted>")
    expect(page.locator("#rows")).to_contain_text(markup)
    desk.tab("Priors")
    expect(page.locator("#read .priors .sentence")).to_contain_text(markup)
    desk.tab("Inspect the filter")
    expect(page.locator(".scores .sentence")).to_contain_text(markup)
    desk.tab("Read")
    desk.append(f" {markup}")
    desk.tab("Changes")
    expect(page.locator(".edit")).to_contain_text(markup)
    desk.sign()
    expect(page.locator(".record")).to_contain_text("<b id=planted>")
    expect(page.locator("#planted")).to_have_count(0)


@pytest.mark.parametrize(("width", "height"), [(1440, 900), (1280, 720)])
def test_images_priors_and_editor_are_in_view_together(serve, browse, width, height):
    desk = Desk(page := browse(serve(demo=True), viewport={"width": width, "height": height}))
    desk.open("Alpha")
    parts = [".demo-banner", ".notice", "#read .patient", ".pane canvas", "#rows .row >> nth=1", "#heading"]
    for part in [*parts, "#findings textarea", "#impression textarea", "#editor-buttons"]:
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
    assert page.locator(".pane canvas").bounding_box()["height"] > 0.7 * height
