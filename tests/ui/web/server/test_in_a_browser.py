import re

import pytest
from playwright.sync_api import expect

from tests.ui.web.server.probe import PASSWORD
from tests.ui.web.servers import TOKEN

pytestmark = pytest.mark.browser


def _answer(page):
    box = page.get_by_label("Answer")
    expect(box).not_to_be_empty()
    return box.input_value()


def test_logging_in_and_out(guarded, browse):
    page = browse(guarded, reader="ada", password="guess")
    expect(page.get_by_role("alert")).to_have_text("Wrong name or password.")

    page = browse(guarded, reader="ada", password=PASSWORD)
    assert _answer(page).startswith("ada/")
    page.goto(f"{guarded.url}/login")
    page.get_by_role("button", name="Log out").click()
    expect(page.get_by_label("Password")).to_be_visible()


def test_a_browser_without_the_link_is_asked_for_the_token(probe, chromium):
    server = probe(reader="desk")
    with chromium.new_context() as context:
        page = context.new_page()
        page.goto(server.url)
        page.get_by_label("Token").fill("a guess")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("not this server's token")
        page.get_by_label("Token").fill(TOKEN)
        page.keyboard.press("Enter")
        assert _answer(page).startswith("desk/") and TOKEN not in page.url


def test_an_upload_is_read_and_leaves_no_trace(probe, browse):
    server = probe()
    page = browse(server)
    _answer(page)
    file = {"name": "note.txt", "mimeType": "text/plain", "buffer": b"Quillfeather"}
    page.locator("input[type=file]").set_input_files(file)
    expect(page.get_by_label("Answer")).to_have_value("note.txt=Quillfeather")
    assert list(server.data_dir.rglob("note.txt")) == []
    assert "Quillfeather" not in page.evaluate("JSON.stringify([{...localStorage}, {...sessionStorage}])")


def test_a_page_cannot_send_anything_elsewhere(probe, chromium, elsewhere):
    with chromium.new_context() as context:
        page = context.new_page()
        page.goto(probe().link)
        attempt = "url => fetch(url, {mode: 'no-cors'}).then(() => 'sent', () => 'blocked')"
        assert page.evaluate(attempt, elsewhere.url) == "blocked"
    assert elsewhere.asked == []


def test_another_site_cannot_post_to_the_server(probe, chromium, elsewhere):
    server = probe()
    elsewhere.html = (
        f'<form method=post action="{server.url}/login"><button name=name value=x>Go</button></form>'
    )
    with chromium.new_context() as context:
        page = context.new_page()
        page.goto(elsewhere.url)
        page.get_by_role("button").click()
        expect(page.locator("body")).to_contain_text("other web pages are refused")
        assert context.cookies() == []


def test_a_visitor_stays_the_same_inside_a_spaces_frame(probe, chromium, elsewhere, monkeypatch):
    monkeypatch.setenv("SPACE_ID", "someone/suremed")
    server = probe()
    elsewhere.html = f'<iframe src="{server.url}" width=900 height=700></iframe>'
    with chromium.new_context() as context:
        page = context.new_page()
        page.goto(elsewhere.url)
        visitor = _answer(page.frame_locator("iframe"))
        page.reload()
        assert _answer(page.frame_locator("iframe")) == visitor
        assert re.fullmatch(r"Visitor/\w+", visitor)
        assert context.cookies()[0]["partitionKey"] == "http://localhost"


def test_a_browser_that_drops_the_cookie_is_told_what_to_do(probe, chromium):
    server = probe(demo=True)
    with server.client() as client, chromium.new_context() as context:
        front_page = client.get("/").text
        context.route(
            f"{server.url}/", lambda route: route.fulfill(body=front_page, content_type="text/html")
        )
        page = context.new_page()
        page.goto(server.url)
        expect(page.get_by_role("link", name="tab of its own")).to_be_visible()


def test_the_real_pages_stay_on_their_origin_even_as_a_space(serve, browse, monkeypatch):
    monkeypatch.setenv("SPACE_ID", "someone/suremed")
    server = serve()
    page = browse(server)
    expect(page.get_by_text(re.compile("real patient data", re.I)).first).to_be_visible()
    loaded = page.evaluate("performance.getEntriesByType('resource').map(entry => entry.name)")
    assert loaded and all(url.startswith(server.url) for url in loaded)
