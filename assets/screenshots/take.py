"""Take the manual's screenshots again, from the demo patients and the shipped bundle.

    python -m assets.screenshots.take [--url URL]

It starts `suremed serve` on fresh data, unless `--url` names a server that holds only the
untouched demo patients. It signs three of their studies.
"""

import argparse
from pathlib import Path

from playwright.sync_api import expect

from tests.ui.web.desk import Desk, demo_desk

_MASSES = " There are several rounded masses in both lungs."


def take(desk: Desk, name: str) -> None:
    desk.page.mouse.move(700, 20)
    desk.settle()
    desk.page.screenshot(path=Path(__file__).with_name(f"{name}.png"))


def walk(desk: Desk) -> None:
    page = desk.page
    take(desk, "worklist")

    desk.open("Alpha")
    page.wait_for_selector(".pane[data-state=shown]")
    take(desk, "read")
    desk.tab("Inspect the filter")
    expect(page.locator(".modes")).to_be_visible()
    take(desk, "filter")
    desk.tab("Read")
    desk.click("Sign…")
    expect(desk.dialog).to_be_visible()
    take(desk, "sign")
    desk.click("Back")

    for name in ("Alpha", "Bravo", "Charlie"):
        desk.open(name)
        desk.append(_MASSES)
        desk.append("Bilateral pulmonary masses.", desk.impression)
        desk.sign()
    desk.tab("Feedback")
    expect(page.locator("#figures img")).to_have_count(6)
    page.wait_for_function("[...document.querySelectorAll('#figures img')].every((image) => image.complete)")
    take(desk, "feedback")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--url")
    with demo_desk(parser.parse_args().url) as opened:
        walk(opened)
