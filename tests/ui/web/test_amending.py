"""Putting a study's priors and patient right, and working behind a proxy or in a frame."""

import datetime
import re

import pytest
from playwright.sync_api import expect

from suremed.domain.case import Case, Prior
from tests.exchange.servers import scripted
from tests.fakes import radiograph
from tests.imaging.files import write
from tests.proxy import https_proxy
from tests.storage.support import add_study, sign
from tests.ui.web.desk import ANYONE, Desk, stored, study_of
from tests.ui.web.servers import ROOT

pytestmark = pytest.mark.browser


def test_priors_are_added_swapped_corrected_and_dropped_and_the_study_removed(serve, browse, tmp_path):
    server = serve()
    server.workspace.imports.case(ANYONE, Case([radiograph(1)], [Prior("Mild edema.")]), patient_name="Echo")
    desk = Desk(page := browse(server))
    desk.open("Echo")
    desk.append(" Mine.")
    desk.tab("Priors")
    cards = page.locator("#read .priors section")
    write(
        tmp_path, {"knee.txt": b"EXAM: Left knee\nFINDINGS: Effusion.", "old.txt": b"Left pleural effusion."}
    )

    desk.click("Add a prior…")
    for name in ("knee.txt", "old.txt"):
        desk.dialog.get_by_label("Or its file").set_input_files(tmp_path / name)
        desk.click("Use it")
        expect(page.locator("#alert-prior")).to_contain_text("knee.txt: it is not a report on the chest")
    expect(cards).to_have_text([re.compile("Left pleural"), re.compile("Mild edema")])
    desk.click("Swap latest and older")
    expect(cards).to_have_text([re.compile("Mild edema"), re.compile("Left pleural")])

    desk.click("Correct", cards.last)
    desk.dialog.get_by_label("Its text").fill("Right pleural effusion.")
    desk.click("Use it")
    expect(cards.last).to_contain_text("Right pleural")
    desk.click("Drop", cards.first)
    expect(cards).to_have_text([re.compile("Right pleural")])
    expect(page.locator(".unused")).to_have_count(2)
    expect(desk.findings).to_have_value(re.compile("Mine.$"))

    desk.click("Remove this study…")
    desk.click("Yes")
    expect(desk.rows.first).to_be_visible()
    expect(desk.rows.filter(has_text="Echo")).to_have_count(0)


def test_a_doubtful_patient_is_merged_and_split_again(serve, browse):
    server = serve()
    earlier = add_study(server.workspace, when="2031-01-01", patient_name="Maiden^Jo")
    sign(server.workspace, earlier, "Left pleural effusion.")
    add_study(server.workspace, when="2031-06-01", patient_name="Married^Jo")
    desk = Desk(page := browse(server))
    desk.open("Married")
    desk.click("Same person…")
    desk.click("Yes")
    expect(page.locator("#rows")).to_contain_text("Left pleural effusion.")
    desk.tab("Priors")
    desk.click("Not the same patient…")
    desk.click("Yes")
    expect(page.locator(".no-priors")).to_be_visible()
    expect(desk.patient).to_contain_text("Married")
    desk.drafted()
    expect(desk.findings).not_to_be_empty()
    desk.click("Undo…")
    desk.click("Yes")
    expect(page.locator("#read .priors section")).to_contain_text("Left pleural effusion.")


def test_pictures_get_a_date_and_a_patient_and_keep_their_report_when_the_prior_goes(serve, browse):
    server = serve()
    add_study(server.workspace, "P7", priors=[Prior("Mild edema.", datetime.date(2025, 1, 1))])
    server.workspace.imports.case(ANYONE, Case([radiograph(1)]), patient_name="Echo")
    desk = Desk(page := browse(server))
    desk.open("Echo")
    desk.click("Give one…")
    desk.dialog.get_by_label("Study date").fill("2025-05-05")
    desk.click("Set the date")
    expect(desk.patient).to_contain_text("5 May 2025")
    desk.tab("Priors")
    desk.click("Same person as…")
    desk.dialog.get_by_label("Name or ID").press_sequentially("P7\n")
    expect(desk.dialog.locator(".found")).to_have_count(1)
    desk.click("Same person")
    expect(page.locator("#read .priors section")).to_contain_text("Mild edema.")
    desk.drafted()
    desk.click("Drop")
    expect(page.locator(".no-priors")).to_be_visible()
    desk.drafted()
    expect(desk.findings).to_have_value(re.compile("opacity"))


def test_a_link_survives_the_login_and_a_logout_reaches_the_other_tabs(serve, browse):
    server = serve()
    server.workspace.accounts.add("ada", "a long test password")
    page = browse(server)
    page.goto(f"{server.url}/#study={study_of(server, 'Bravo')}")
    page.get_by_label("Password").fill("a long test password")
    page.get_by_label("Name").fill("ada")
    page.get_by_role("button").click()
    expect(Desk(page).patient).to_contain_text("Bravo")
    other = page.context.new_page()
    other.goto(f"{server.url}/login")
    other.get_by_role("button", name="Log out").click()
    expect(page.get_by_label("Password")).to_be_visible()


def test_behind_an_https_proxy_a_session_ends_and_the_reader_comes_back(serve, chromium, tmp_path):
    server = serve()
    server.workspace.accounts.add("ada", "a long test password")
    documented = re.search(r"location / \{(.*?)\}", (ROOT / "docs/deployment.md").read_text(), re.S)[1]
    with (
        https_proxy(tmp_path, documented.replace("http://127.0.0.1:7860", server.url)) as (url, _),
        chromium.new_context(ignore_https_errors=True) as context,
    ):
        page = context.new_page()
        page.goto(url)

        def log_in():
            page.get_by_label("Password").fill("a long test password")
            page.get_by_label("Name").fill("ada")
            page.get_by_role("button").click()
            return Desk(page)

        desk = log_in()
        assert [cookie["secure"] for cookie in context.cookies()] == [True]
        desk.open("Bravo")
        desk.append(" Through the proxy.")
        desk.saved()
        context.clear_cookies()
        page.keyboard.press("Alt+n")
        expect(log_in().findings).to_have_value(re.compile("Through the proxy.$"))
    assert stored(server, "Bravo").editor.saved_by == "ada"


def test_the_demo_is_read_and_signed_inside_another_sites_frame(serve, chromium, monkeypatch):
    monkeypatch.setenv("SPACE_ID", "someone/suremed")
    server = serve()
    outer = f'<iframe src="{server.url}" width=1400 height=860></iframe>'.encode()
    with (
        scripted(lambda _: (200, outer, {"Content-Type": "text/html"})) as url,
        chromium.new_context(viewport={"width": 1440, "height": 900}) as context,
    ):
        page = context.new_page()
        page.goto(url.replace("127.0.0.1", "localhost"))
        desk = Desk(page.frames[1])
        desk.click("Skip the tour")
        desk.open("Bravo")
        expect(page.frames[1].locator(".pane[data-state=shown]")).to_have_count(1)
        desk.sign()
