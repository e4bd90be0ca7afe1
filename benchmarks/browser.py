"""What a reader waits for, as Chromium sees it: opening a prepared study, and moving a threshold.

    python -m benchmarks.browser [--url URL]

It starts `suremed serve` on fresh data, unless `--url` names a running server with the stand-in
demo patients. Their radiograph is 1841 x 1955 pixels of 16 bits. Each time runs from the input event to
the frame after the result is on the page.
"""

import argparse
import os
import statistics

from playwright.sync_api import expect

from tests.ui.web.desk import Desk, demo_desk

_ROUNDS = 20
_TIMED = """(element, value) => new Promise((resolve) => {
    const start = performance.now();
    %s;
    const stop = () => resolve(performance.now() - start);
    const check = () => (%s) ? setTimeout(stop) : requestAnimationFrame(check);
    requestAnimationFrame(check);
})"""
_OPEN = _TIMED % (
    "element.click()",
    """document.querySelector("#read .patient").innerText.includes(value)
        && document.querySelector(".pane[data-state=shown]")
        && document.querySelector("#findings textarea").value""",
)
_SLIDE = _TIMED % (
    'element.value = value; element.dispatchEvent(new Event("input", { bubbles: true }))',
    'document.querySelector(".scores").textContent.includes(`threshold ${value}`)',
)


def measure(desk: Desk) -> dict[str, list[float]]:
    """Milliseconds, by what was timed."""
    page = desk.page
    opening = []
    for name in ["Bravo", "Alpha"] * (_ROUNDS // 2):
        desk.tab("Worklist")
        page.wait_for_timeout(500)
        opening.append(desk.rows.filter(has_text=name).evaluate(_OPEN, name))
    desk.tab("Inspect the filter")
    expect(page.locator(".modes")).to_be_visible()
    slider = page.locator("#tau input[type=range]")
    start = float(slider.input_value())
    sliding = [slider.evaluate(_SLIDE, f"{start + (step + 1) / 1000:.3f}") for step in range(_ROUNDS)]
    return {"Open a prepared study": opening, "Move a threshold": sliding}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--url")
    with demo_desk(parser.parse_args().url) as desk:
        results = measure(desk)
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}; {_ROUNDS} times each, in ms")
    print(f"{'':24}{'Median':>8}{'Slowest':>9}")
    for name, times in results.items():
        print(f"{name:24}{statistics.median(times):8.0f}{max(times):9.0f}")


if __name__ == "__main__":
    main()
