"""The third job: learning from edits."""

import csv

import pytest
from playwright.sync_api import expect

from tests.fakes import OPENING
from tests.ui.web.desk import Desk

pytestmark = pytest.mark.browser


def test_signed_reports_become_figures_that_can_be_filtered_and_exported(serve, browse):
    server = serve()
    ada, ben = (Desk(browse(server, reader=name)) for name in ("Ada", "Ben"))
    page = ada.page
    ada.tab("Feedback")
    expect(page.locator("#feedback")).to_contain_text("No report has been signed yet")

    ada.open("Bravo")
    ben.open("Charlie")
    expect(ben.findings).to_have_value(OPENING)
    expect(ada.findings).to_have_value(OPENING)
    ada.append(" There is a small left pleural effusion.")
    ada.sign()
    ben.sign()

    ada.tab("Feedback")
    signed = page.locator(".tiles .card", has_text="Signed reports").locator("b")
    expect(signed).to_have_text("2")
    expect(page.locator(".tiles .card", has_text="Signed unchanged")).to_contain_text("50%")
    expect(page.locator("#figures img")).to_have_count(6)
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
