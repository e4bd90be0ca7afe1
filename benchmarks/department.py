"""Twenty readers on one server, making the requests that the Read page makes.

    python -m benchmarks.department [--readers 20] [--seconds 60] [--pause 1]

Each has a study of two 1841 x 1955 images and two priors. Over and over they open it, with its images and
rows, and save three times, with a pause after each step. Every second reader also keeps or prunes a prior's
sentence, each time to a combination that has no stored draft, and waits for the rows and then the new draft.
"""

import argparse
import itertools
import json
import os
import random
import re
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import httpx
import numpy as np
from pydicom.data import get_testdata_file

from suremed import Case, Prior, read_radiograph
from tests.fakes import open_workspace
from tests.ui.web.servers import ProcessServer, wait_for
from ui.workflow.access import Reader

_PRIORS = [
    Prior("The heart is enlarged. Small left pleural effusion. Mild pulmonary edema."),
    Prior("Left basilar atelectasis. Right lower lobe opacity. Small right pneumothorax."),
]
_SENTENCES = 6
_CLERK = Reader("Clerk")


class Session:
    """One reader's browser."""

    def __init__(self, client: httpx.Client, study: int, pause: float) -> None:
        self._client, self._study, self._pause = client, study, pause
        self.seconds: dict[str, list[float]] = defaultdict(list)
        config = client.get("/config").json()
        self._bridge = next(c["id"] for c in config["components"] if c["props"].get("elem_id") == "bridge")
        self._draft = next(
            d["id"] for d in config["dependencies"] if [self._bridge, "draft_wanted"] in d["targets"]
        )

    def work(self, until: float, redrafts: bool) -> None:
        time.sleep(random.Random(self._study).uniform(0, 5 * self._pause))
        for turn in itertools.count():
            if time.monotonic() > until:
                return
            with self._timed("Open a prepared study"):
                state = self._call("open", read_first=False)
                for url in re.findall(r'data-url="([^"]+)"', state["panes"]):
                    with self._client.stream("GET", url) as image:  # a browser inflates it on its own machine
                        assert sum(map(len, image.raise_for_status().iter_raw()))
                self._call("compose", findings=state["editor"]["findings"], marks=[])
            editor = state["editor"]
            for step in range(3):
                with self._timed("Save"):
                    findings = f"{state['draft']} A {turn + 1}.{step} cm nodule."
                    reply = self._call(
                        "save", findings=findings, impression="Nodule.", token=editor["token"], follows=False
                    )
                editor = reply["editor"]
            if redrafts:
                with self._timed("Keep or Prune: the draft"):
                    with self._timed("Keep or Prune: the rows", pause=False):
                        self._overrule(turn, findings, state["panels"]["priors"])
                    self._stream()

    def _overrule(self, turn: int, findings: str, before: str) -> None:
        keep = turn // _SENTENCES % 2 == 0
        state = self._call("override_sentence", index=turn % _SENTENCES, keep=keep)
        assert state["pending"] and state["panels"]["priors"] != before, "the verdicts are still the old ones"
        self._call("compose", findings=findings, marks=[])

    def _call(self, name: str, **arguments: object) -> dict[str, Any]:
        data = {"name": name, "args": {"study": self._study, **arguments}}
        body = {"data": data, "component_id": self._bridge, "fn_name": "call", "session_hash": self._hash}
        reply = self._client.post("/gradio_api/component_server/", json=body).raise_for_status().json()
        assert "error" not in reply, reply["error"]
        return reply

    def _stream(self) -> None:
        event = {"study": self._study, "ticket": 1}
        body = {"data": [], "event_data": event, "fn_index": self._draft, "session_hash": self._hash}
        self._client.post("/gradio_api/queue/join", json=body).raise_for_status()
        lines = self._client.get("/gradio_api/queue/data", params={"session_hash": self._hash}).text.split(
            "\n"
        )
        messages = [json.loads(line.removeprefix("data: ")) for line in lines if line]
        assert any(message["msg"] == "process_completed" and message["success"] for message in messages)

    @property
    def _hash(self) -> str:
        return f"reader{self._study}"

    @contextmanager
    def _timed(self, what: str, *, pause: bool = True) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[what].append(time.perf_counter() - start)
        time.sleep(self._pause * pause)


def _cases() -> Iterator[Case]:
    """Each image is shifted anew, so that no cache knows it."""
    film = read_radiograph(Path(get_testdata_file("RG1_UNCR.dcm", download=False)))
    for number in itertools.count(0, 2):
        header = replace(film.header, patient_id=f"P{number}", study_uid=f"1.{number}")
        images = [replace(film, pixels=np.roll(film.pixels, number + at), header=header) for at in (0, 1)]
        yield Case(images, _PRIORS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--readers", type=int, default=20)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--pause", type=float, default=1, help="seconds after each step")
    args, load = parser.parse_args(), os.getloadavg()[0]
    with tempfile.TemporaryDirectory() as folder, open_workspace(Path(folder)) as workspace:
        studies = [workspace.imports.case(_CLERK, case) for case in itertools.islice(_cases(), args.readers)]
        server = ProcessServer(Path(folder, "data"), {})
        server.start()
        try:
            wait_for(lambda: not workspace.worklist.page(_CLERK, status="new").total, "the drafts")
            sessions = [Session(server.client(), study, args.pause) for study in studies]
            until = time.monotonic() + args.seconds
            with ThreadPoolExecutor(len(sessions)) as pool:
                list(
                    pool.map(Session.work, sessions, itertools.repeat(until), itertools.cycle((True, False)))
                )
            peak = re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())[0]
        finally:
            server.stop()
    for what in sessions[0].seconds:
        times = [each for session in sessions for each in session.seconds[what]]
        median, high, slowest = np.percentile(times, [50, 95, 100])
        print(f"{what:26}median {median:.2f} s, 95% {high:.2f} s, slowest {slowest:.2f} s, of {len(times)}")
    print(f"{os.cpu_count()} cores, with a load of {load:.1f} before the start")
    print(f"The server's peak memory: {int(peak) * 1024 / 1e6:,.0f} MB")


if __name__ == "__main__":
    main()
