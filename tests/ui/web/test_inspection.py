"""The second job: inspecting the filter."""

import re

import pytest
from playwright.sync_api import expect

from suremed.result import PriorSentence
from suremed.vocabulary import Finding
from tests.ui.web.desk import Desk, stored
from ui.web.score_plot import plot_scores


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
    expect(page.locator(".scores figure")).to_contain_text("preview, not in use")
    expect(page.get_by_label("Mode dynamic")).to_contain_text("The same draft as fixed")
    assert stored(server, "Alpha").result.tau_high == 0.6

    desk.click("Use for this study")
    expect(desk.findings).to_have_value(re.compile("There is pleural effusion."))
    expect(page.locator(".scores figure")).not_to_contain_text("preview")
    page.locator("#filter-mode").get_by_text("none").click()
    expect(page.locator(".scores .pruned")).to_have_count(0)
    desk.click("Defaults")
    expect(effusion).to_contain_text("✕ Pruned")
    expect(tau_high).to_have_value("0.6")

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
    assert all(plot.x(plot.ticks[0]) < plot.x(value) < plot.x(plot.ticks[-1]) for value in values)


def test_there_is_no_plot_without_a_score():
    assert plot_scores([scored(None)], 0.2, 0.3) is None
