"""The second job: inspecting the filter."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from playwright.sync_api import expect

from suremed.domain.case import Case, Prior
from suremed.domain.result import Reason
from suremed.domain.vocabulary import Finding
from tests.fakes import FakePipeline, radiograph
from tests.storage.support import add_study, sign
from tests.ui.web.desk import Desk, stored
from ui.web.aligned_priors import align
from ui.web.score_plot import Axis, told_apart


@pytest.mark.browser
def test_the_film_and_the_drafts_stay_in_view_beside_long_priors(serve, browse):
    server = serve()
    findings = "cardiomegaly", "edema", "atelectasis", "pleural effusion", "consolidation", "pneumothorax"
    text = " ".join(f"There is {degree} {each}." for each in findings for degree in ("mild", "severe"))
    priors, name = [Prior(text), Prior(f"{text} Left lung opacity.")], " ".join(["Longname"] * 15)
    study = add_study(server.workspace, "LONG", priors=priors, patient_name=name)
    sign(server.workspace, study)
    desk = Desk(page := browse(server, viewport={"width": 1280, "height": 720}))
    desk.open("LONG")
    desk.tab("Inspect the filter")
    expect(page.locator(".scores .sentence")).to_have_count(26)
    for whole in ("#inspected-film .pane[data-state=shown]", ".scores", ".modes"):
        expect(page.locator(whole)).to_be_in_viewport(ratio=1)
    assert page.locator("#inspect").evaluate("tab => [tab.scrollWidth, tab.scrollHeight]") == [1280, 680]


@pytest.mark.browser
def test_sliders_preview_the_filter_until_it_is_used(serve, browse):
    server = serve()
    desk = Desk(page := browse(server))
    desk.tab("Inspect the filter")
    expect(page.locator("#inspect .no-study")).to_be_visible()
    desk.open("Alpha")
    desk.tab("Inspect the filter")
    expect(page.locator("#inspect .patient")).to_contain_text("Alpha")
    effusion = page.locator(".scores .sentence", has_text="moderate left pleural effusion")
    expect(effusion).to_have_text(re.compile(r"✕ Pruned\s+score 0.450, threshold 0.600"))
    expect(page.locator(".scores [data-finding]", has_text="moderate left pleural effusion")).to_contain_text(
        "vanished"
    )
    page.set_viewport_size({"width": 1280, "height": 720})
    for whole in ("#inspected-film .pane[data-state=shown]", ".scores"):
        expect(page.locator(whole)).to_be_in_viewport(ratio=1)
    page.locator(".scores [data-finding='Pleural Effusion']").focus()
    expect(page.locator("#inspected-film .pane-heat")).to_contain_text("Pleural Effusion")
    expect(page.get_by_label("Mode fixed")).to_contain_text("There is pleural effusion.")
    expect(page.get_by_label("Mode dynamic").locator("del")).to_have_text("There is pleural effusion.")

    tau_high = page.locator("#tau-high input[type=range]")
    expect(tau_high).to_have_value("0.6")
    tau_high.fill("0.4")
    expect(effusion).to_contain_text("✓ Kept")
    expect(page.locator("[data-panel=scores]")).to_contain_text("preview, not in use")
    expect(page.get_by_label("Mode dynamic")).to_contain_text("The same draft as fixed")
    assert stored(server, "Alpha").result.tau_high == 0.6

    desk.click("Use for this study")
    expect(desk.findings).to_have_value(re.compile("There is pleural effusion."))
    expect(page.locator("[data-panel=scores]")).not_to_contain_text("preview")
    page.locator("#filter-mode").get_by_text("none").click()
    expect(page.locator(".scores .pruned")).to_have_count(0)
    desk.click("Defaults")
    expect(effusion).to_contain_text("✕ Pruned")
    expect(tau_high).to_have_value("0.6")

    box = page.locator("#tau input[type=number]")
    box.fill("")
    box.blur()
    expect(box).to_have_value("0")
    expect(page.locator(".scores")).to_contain_text("threshold 0.000")
    page.set_viewport_size({"width": 1280, "height": 420})
    page.locator("[data-panel=modes]").scroll_into_view_if_needed()
    expect(page.locator("#inspect .patient")).to_be_in_viewport()
    page.set_viewport_size({"width": 1600, "height": 1000})

    tau_high.fill("0.65")
    desk.open("Bravo")
    desk.tab("Inspect the filter")
    expect(tau_high).to_have_value("0.6")
    desk.open("Delta")
    desk.tab("Inspect the filter")
    expect(page.locator("#inspect")).to_contain_text("nothing to filter")
    expect(tau_high).to_be_hidden()


@pytest.mark.parametrize("values", [(0.1, 0.22, 0.3), (-1, 1, 1), (0, 0, 0), (0.95, -0.4, 0.2)])
def test_the_scale_holds_every_score_and_little_else(values):
    axis = Axis.covering(values, 0, 100)
    assert all(0 < axis.x(value) < 100 for value in values)
    assert (
        min(values) - 0.25 < axis.span[0] <= min(values) <= max(values) <= axis.span[1] < max(values) + 0.25
    )


def test_sentences_on_one_finding_are_aligned_and_what_cannot_be_verified_comes_last():
    priors = [Prior("No effusion. Rib fracture. Left opacity."), Prior("Left opacity. Small effusion.")]
    sentences = FakePipeline().analyse(Case([radiograph()], priors)).prior_sentences
    rows = [
        (r.finding, r.vanished, [[(c.number, c.verdict) for c in cells] for cells in r.priors])
        for r in align(sentences, 2)
    ]
    assert rows == [
        (Finding.PLEURAL_EFFUSION, True, [[(0, None)], [(4, Reason.BELOW_THRESHOLD)]]),
        (Finding.LUNG_OPACITY, False, [[(2, Reason.SUPPORTED)], [(3, Reason.SUPPORTED)]]),
        (Finding.FRACTURE, False, [[(1, Reason.CANNOT_VERIFY)], []]),
    ]


@given(st.floats(-1, 1), st.floats(-1e-3, 1e-3))
@settings(derandomize=True)
def test_rounding_never_contradicts_the_verdict(threshold, gap):
    score, threshold = round(threshold + gap, 12), round(threshold, 12)
    shown, bar = map(float, told_apart(score, threshold))
    assert (shown >= bar) == (score >= threshold)
