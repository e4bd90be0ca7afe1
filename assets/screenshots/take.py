"""Take the manual's screenshots again, from the demo patients and the shipped bundle.

    python -m assets.screenshots.take [--url URL]

It starts `suremed serve` on fresh data, unless `--url` names a server that holds only the
untouched stand-in patients. The downloaded films stay out of the pictures, since they are not ours to ship.
"""

import argparse
from pathlib import Path

from playwright.sync_api import expect

from tests.ui.web.desk import Desk, demo_desk


def take(desk: Desk, name: str) -> None:
    desk.page.mouse.move(850, 20)
    desk.settle()
    desk.page.screenshot(path=Path(__file__).with_name(f"{name}.png"))


def walk(desk: Desk) -> None:
    page = desk.page
    take(desk, "worklist")

    desk.open("Alpha")
    page.wait_for_selector(".pane[data-state=shown]")
    desk.tab("Inspect the filter")
    expect(page.locator(".modes")).to_be_visible()
    take(desk, "filter")
    desk.tab("Read")
    desk.click("All unchanged")
    expect(page.locator("#save-status")).to_contain_text("Saved")
    take(desk, "read")
    desk.click("Sign…")
    expect(desk.dialog).to_be_visible()
    take(desk, "sign")
    desk.click("Back")

    desk.tab("Cohort")
    expect(page.locator(".cohort .point")).not_to_have_count(0)
    take(desk, "cohort")
    desk.tab("Feedback")
    expect(page.locator("#figures img")).not_to_have_count(0)
    page.wait_for_function("[...document.querySelectorAll('#figures img')].every((image) => image.complete)")
    take(desk, "feedback")

    desk.tab("Reader studies")
    page.get_by_text("New reader study").click()
    page.get_by_label("Name of the study").fill("Fictional pilot")
    page.get_by_label("Readers", exact=True).fill("Demo reader, Second reader, Third reader")
    desk.click("Create")
    expect(page.locator(".reader-study")).to_be_visible()
    page.set_viewport_size({"width": 1440, "height": 480})
    take(desk, "reader-study")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--url")
    with demo_desk(parser.parse_args().url) as opened:
        walk(opened)
