"""The second job: inspecting the filter."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from playwright.sync_api import expect

from suremed.result import PriorSentence
from suremed.vocabulary import Finding
from tests.ui.web.desk import Desk, stored
from ui.web.score_plot import plot_scores, told_apart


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
    expect(effusion).to_have_text(
        re.compile(r"vanished\s+✕ Pruned\s+score 0.450, threshold 0.600\s+below threshold")
    )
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
    expect(page.locator(".scores text.tau")).to_have_text("τ 0.000")
    page.set_viewport_size({"width": 1280, "height": 420})
    page.get_by_label("Mode dynamic").scroll_into_view_if_needed()
    expect(page.locator("#inspect .patient")).to_be_in_viewport()
    page.set_viewport_size({"width": 1600, "height": 1000})

    tau_high.fill("0.9")
    desk.open("Bravo")
    desk.tab("Inspect the filter")
    expect(tau_high).to_have_value("0.6")
    desk.open("Delta")
    desk.tab("Inspect the filter")
    expect(page.locator("#inspect")).to_contain_text("nothing to filter")
    expect(tau_high).to_be_hidden()


def scored(similarity):
    findings = [] if similarity is None else [Finding.EDEMA]
    return PriorSentence(prior=0, text="", start=0, end=0, findings=findings, similarity=similarity)


@pytest.mark.parametrize("values", [(0.1, 0.22, 0.3), (-1, 1, 1), (0, 0, 0), (0.95, -0.4, 0.2)])
def test_the_plot_holds_every_score_and_both_thresholds(values):
    score, tau, tau_high = values
    plot = plot_scores([scored(None), scored(score)], tau, tau_high)
    assert [number for number, _ in plot.points] == [1]
    assert all(plot.axis.left < plot.axis.x(value) < plot.axis.right for value in values)


def test_there_is_no_plot_without_a_score():
    assert plot_scores([scored(None)], 0.2, 0.3) is None


def test_what_cannot_be_verified_stands_apart():
    plot = plot_scores([scored(0.9).model_copy(update={"verifiable": False}), scored(0.1)], 0.2, 0.3)
    assert ([number for number, _ in plot.points], plot.unverified) == ([2], [1])


@given(st.floats(-1, 1), st.floats(-1e-3, 1e-3))
@settings(derandomize=True)
def test_rounding_never_contradicts_the_verdict(threshold, gap):
    score, threshold = round(threshold + gap, 12), round(threshold, 12)
    shown, bar = map(float, told_apart(score, threshold))
    assert (shown >= bar) == (score >= threshold)
