import pytest
from playwright.sync_api import expect

from tests.ui.web.desk import NO_TOUR, Desk

pytestmark = pytest.mark.browser


def test_the_tour_leads_through_a_demo_study_and_is_offered_once(serve, browse):
    desk = Desk(browse(serve(demo=True), first_visit=True))
    tour = desk.page.locator("#tour")
    for title in ("A short tour", "The images", "The draft", "The evidence filter", "Signing"):
        expect(tour.get_by_role("heading")).to_contain_text(title)
        expect(desk.page.locator(".tour-spot")).to_be_visible()
        if title == "Signing":
            expect(desk.page.locator(".tour-spot").get_by_role("button", name="Sign…")).to_be_visible()
        desk.click("Next", tour)
    expect(desk.page.locator(".cohort")).to_contain_text("Fictional examples")
    expect(desk.page.locator(".cohort .point")).not_to_have_count(0)
    expect(desk.page.locator(".cohort [data-do=open]")).to_have_count(0)
    desk.click("Done", tour)
    desk.reload()
    desk.tab("Worklist")
    expect(desk.page.locator("#worklist")).to_contain_text("suremed demo fetch")
    expect(tour).to_be_hidden()


def test_the_tour_can_be_skipped_and_taken_later(serve, browse):
    desk = Desk(browse(serve(), first_visit=True))
    tour = desk.page.locator("#tour")
    desk.click("Skip the tour", tour)
    expect(tour).to_be_hidden()
    desk.click("Keys")
    desk.click("Take the tour")
    expect(tour.get_by_role("heading")).to_contain_text("A short tour")


def test_a_long_description_does_not_break_the_birth_date_on_a_laptop(serve, browse):
    desk = Desk(browse(serve(), viewport={"width": 1280, "height": 720}))
    desk.open("Alpha")
    identifiers, description = desk.patient.locator("div > .quiet").all()
    one_line = identifiers.bounding_box()["height"]
    description.evaluate("line => line.append(' and more words'.repeat(9))")
    assert identifiers.bounding_box()["height"] == one_line < 20


def test_one_tab_can_go_from_one_server_to_another(serve, chromium):
    with chromium.new_context() as context:
        context.add_init_script(NO_TOUR)
        page = context.new_page()
        for server in (serve(), serve()):
            page.goto(server.link)
            expect(page.locator("body")).to_have_attribute("data-study", "none")
            Desk(page).open("Alpha")
            page.reload()
            expect(page.locator("body")).to_have_attribute("data-study", "open")
