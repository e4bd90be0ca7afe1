"""The third job: learning from edits."""

import csv

import pytest
from playwright.sync_api import expect

from suremed.domain.case import Prior
from tests.fakes import OPENING
from tests.storage.support import add_study, sign
from tests.ui.web.desk import Desk

pytestmark = pytest.mark.browser


def test_signed_reports_become_figures_that_can_be_filtered_and_exported(serve, browse):
    server = serve()
    ada, ben = (Desk(browse(server, reader=name)) for name in ("Ada", "Ben"))
    page = ada.page
    ada.tab("Feedback")
    expect(page.locator("#feedback")).to_contain_text("Fictional examples")
    expect(page.get_by_role("link", name="Export CSV")).to_have_count(0)

    ada.open("Bravo")
    ben.open("Charlie")
    expect(ben.findings).to_have_value(OPENING)
    expect(ada.findings).not_to_be_empty()
    ada.append(" There is a small left pleural effusion.")
    ada.sign()
    ben.sign()

    ada.tab("Feedback")
    signed = page.locator(".tiles .card", has_text="Signed reports").locator("b")
    expect(signed).to_have_text("2")
    expect(page.locator("#feedback .fictional")).to_have_count(0)
    expect(page.locator(".tiles .card", has_text="Signed unchanged")).to_contain_text("50%")
    expect(page.locator("#figures img")).to_have_count(7)
    page.wait_for_function("[...document.querySelectorAll('#figures img')].every(i => i.naturalWidth)")

    page.get_by_label("Reader", exact=True).click()
    page.get_by_role("option", name="Ada").click()
    expect(signed).to_have_text("1")
    with page.expect_download() as download:
        page.get_by_role("link", name="Export CSV").click()
    text = download.value.path().read_text(encoding="utf-8-sig")
    assert "small left pleural effusion" in text
    assert "Bravo" not in text
    assert len(list(csv.DictReader(text.splitlines()))) == 1

    for date, message in [("03/04/2025", "Signed until"), ("2001-01-01", "No signed report matches")]:
        page.get_by_label("Signed until").fill(date)
        ada.click("Update")
        expect(page.locator("#feedback :is(.alert, .empty)")).to_contain_text(message)
    expect(page.locator("#figures img:visible")).to_have_count(0)


def test_an_export_link_follows_dates_that_were_only_typed(serve, browse):
    server = serve()
    sign(server.workspace, add_study(server.workspace))
    desk = Desk(browse(server))
    desk.tab("Feedback")
    desk.page.get_by_label("Signed from").fill("2001-02-03")
    for name, option in [("Export each edit", "per=edit"), ("Export with identifiers", "identifiers=true")]:
        link = desk.page.get_by_role("link", name=name)
        expect(link).to_have_attribute("href", f"/exports/feedback.csv?since=2001-02-03&{option}")
    with desk.page.expect_download() as download:
        link.click()
    assert next(csv.DictReader(download.value.path().read_text().splitlines()))["patient_id"] == "P1"


def test_thresholds_are_tried_on_the_cohort_adopted_and_taken_back(serve, browse):
    server = serve()
    for n, text in enumerate(["Small left effusion.", "No effusion."]):
        prior = Prior("Small left effusion.")
        sign(server.workspace, add_study(server.workspace, f"COHORT{n}", seed=n, priors=[prior]), text)
    desk = Desk(browse(server))
    page, tau = desk.page, desk.page.locator("#cohort-tau input[type=number]")
    desk.tab("Cohort")
    expect(tau).to_have_value("0.3")
    kept, pruned = (page.locator(f"#{each}-wrongly b + span") for each in ("kept", "pruned"))
    expect(kept).to_have_text("1 of 1; 20–100%")
    tau.fill("0.5")
    expect(pruned).to_have_text("1 of 1; 20–100%")
    expect(kept).to_have_text("0 of 1; 0–80%")
    desk.tab("Worklist")
    desk.tab("Cohort")
    desk.settle()
    expect(page.locator("#cohort-tau input[type=range]")).to_have_attribute("min", "0.25")
    desk.click("Adopt for the site")
    expect(page.locator(".cohort")).to_contain_text("In force: τ 0.500")
    tau.fill("0.55")
    desk.click("Adopt for the site")
    expect(page.locator(".cohort")).to_contain_text("In force: τ 0.550")
    page.get_by_role("button", name="Go back").dblclick(delay=100)
    expect(page.locator(".cohort")).to_contain_text("In force: τ 0.500")
    desk.settle()
    expect(tau).to_have_value("0.5")
    desk.click("Go back")
    expect(page.locator(".cohort")).to_contain_text("the model's own")
    expect(tau).to_have_value("0.3")
    page.locator(".cohort .point.wrong").click()
    expect(desk.patient).to_contain_text("COHORT1")
