"""From a click on Feedback to its figures and charts on screen, in Chromium. No model runs.

python -m benchmarks.feedback [--count 10000] [--screenshot FILE]
"""

import argparse
import os
import statistics
import tempfile
from pathlib import Path

from benchmarks.storage_scale import fill
from tests.ui.web.desk import demo_desk
from tests.ui.web.servers import ThreadServer

_ROUNDS = 7
_OPEN = """async (tab) => {
    const chart = () => document.querySelector("#figures img")?.src; // It holds a time stamp.
    const [start, old] = [performance.now(), [window.lastChart, chart()]];
    tab.click();
    while (!chart() || old.includes(chart())) await new Promise(requestAnimationFrame);
    await Promise.all([...document.querySelectorAll("#figures img")].map((image) => image.decode()));
    window.lastChart = chart();
    return performance.now() - start;
}"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--count", type=int, default=10_000, help="signed reports, of two drafters")
    parser.add_argument("--screenshot", type=Path)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        server = ThreadServer(Path(folder, "data"), {"films_dir": Path(folder)})
        server.start()
        try:
            with demo_desk(server.link) as desk:
                fill(server.workspace, args.count)
                times = []
                for _ in range(_ROUNDS):
                    desk.tab("Read")
                    desk.page.wait_for_timeout(3000)  # so that no earlier opening is still drawing
                    times.append(desk.page.get_by_role("tab", name="Feedback").evaluate(_OPEN))
                signed = desk.page.locator("#feedback .tiles b").first.inner_text()
                if args.screenshot:
                    desk.page.set_viewport_size({"width": 1280, "height": 2000})
                    desk.page.screenshot(path=args.screenshot)
        finally:
            server.stop()
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}; {signed} signed reports")
    print(f"Feedback opens in {times[0]:.0f} ms, then a median of {statistics.median(times[1:]):.0f} ms")


if __name__ == "__main__":
    main()
