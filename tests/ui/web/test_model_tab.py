"""The Model tab of the Read page."""

import pytest
from playwright.sync_api import expect

from tests.fakes import FakePipeline
from tests.ui.web.desk import Desk, stored
from ui.web.markup import render


def test_a_reason_and_what_to_confirm_are_plain_sentences():
    claim = {"verdict": "supported", "observation": None, "reason": "a kept prior sentence states it"}
    confirm = ["side, from the prior", "zone, from the prior"]
    sentence = {"text": "Left.", "author": "", "verdict": "supported", "claims": [claim], "confirm": confirm}
    reading = {"draft_hidden": False, "choices": {"drafter": ""}, "queue": True}
    result = {"sentences": [sentence], "impression_sentences": []}
    page = render("draft", reading=reading, result=result, drafters=["plain"])
    assert "A kept prior sentence states it." in page
    assert "Confirm the side and zone, from the prior." in page


@pytest.mark.browser
def test_the_drafter_menu_looks_like_one_and_keeps_the_focus(serve, browse):
    server = serve()
    desk = Desk(browse(server))
    desk.open("Alpha")
    desk.tab("Model")
    menu = desk.page.get_by_label("Drafter")
    expect(menu).to_have_css("appearance", "auto")
    menu.press("ArrowDown")
    expect(menu.locator("[selected]")).to_have_text("plain")
    desk.drafted()
    expect(menu).to_be_focused()
    assert stored(server, "Alpha").result.drafter == "plain"


@pytest.mark.browser
def test_a_drafter_that_fails_says_why_where_it_was_chosen(serve, browse):
    pipeline = FakePipeline()
    desk = Desk(browse(serve(pipeline=pipeline)))
    desk.open("Alpha")
    desk.tab("Model")
    pipeline.failure = "No draft from plain: the server cannot be reached."
    desk.page.get_by_label("Drafter").select_option("plain")
    expect(desk.page.locator("#read .draft")).to_have_text(pipeline.failure)
