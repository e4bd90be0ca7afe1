"""Storage at a department's scale. No model runs: drafts come from the tests' stand-in.

python -m benchmarks.storage_scale reviews [--count 100000] [--postgres]
python -m benchmarks.storage_scale imports
"""

import argparse
import datetime
import itertools
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from sqlalchemy import insert, literal, select

from storage.tables import Base
from suremed.domain.case import Prior
from tests.fakes import DRAFT, open_workspace
from tests.imaging.files import dicom, phantom
from tests.storage.postgres import postgres_server
from tests.storage.support import ADA, add_study, connect, drafted, query, saved, sign
from ui.web import markup
from ui.web.cohort_plot import plot_cohort
from ui.workflow.access import Reader
from ui.workflow.feedback.figures import render
from ui.workflow.values import FeedbackFilter, StudyStatus
from ui.workflow.workspace import Workspace

_SEEDS, _SAVERS, _SAVES = 100, 20, 25
_IDS = ("id", "study_id", "patient_id", "draft_id", "baseline_id")
_ADDITIONS = (
    *("Small left pleural effusion.", "There is mild edema.", "Left basilar atelectasis.", "No mass."),
    *("Mild cardiomegaly.", "Left apical pneumothorax.", "Right lung nodule.", "Calcified granuloma."),
    *(
        "Tortuous aorta.",
        "Hiatal hernia.",
        "Mild scoliosis.",
        "Old rib fracture.",
        "Emphysema.",
        "Left PICC.",
    ),
)
_PRIORS = [Prior("The heart is enlarged. No pneumothorax."), Prior("Small left effusion. No fracture.")]
# Linux's own high-water mark: `ru_maxrss` would start from this larger process's.
_MEASURED_COMMAND = """
import re, sys, time
from ui.cli.main import main
status = main(sys.argv[1:])
peak = int(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1])
print(f"CPU {time.process_time():.1f} s, peak memory {peak / 1024:.0f} MiB")
sys.exit(status)
"""


def fill(workspace: Workspace, count: int) -> None:
    """Sign 100 reviews through the use cases, then copy all their rows, each copy a day older."""
    choose = random.Random(0)
    for number in range(min(count, _SEEDS)):
        reader = Reader(f"Reader {number % 20}")
        study = add_study(workspace, f"P{number}", priors=_PRIORS, patient_name=f"Name{number}^Test")
        workspace.drafting.choose_drafter(reader, study, ("suremed", "plain")[number % 2])
        workspace.reading.add_time(reader, study, choose.uniform(10, 200))
        text = " ".join([DRAFT, *choose.sample(_ADDITIONS, choose.randrange(4))])
        sign(workspace, study, text.replace("right", choose.choice(["right", "left"])), reader=reader)
    with connect(workspace) as database, database.write() as session:
        for copy in range(1, count // _SEEDS):
            when = datetime.datetime(2025, 6, 1) - datetime.timedelta(days=copy)
            for table in Base.metadata.sorted_tables:
                keys = [column for column in table.columns if column.name in _IDS]
                if any(key.primary_key for key in keys):
                    values = {key.name: key + (copy + 100) * 10_000 for key in keys}
                    values |= {c.name: literal(when, c.type) for c in table.c if c.name.endswith("ed_at")}
                    rows = select(*(values.get(c.name, c) for c in table.columns)).where(keys[0] < 10_000)
                    session.execute(insert(table).from_select(list(table.columns), rows))
    if workspace.settings.database_url:
        query(workspace, "ANALYZE")  # As autovacuum would have done by now.


def _time(name: str, work: Callable[[], object], runs: int = 5) -> None:
    seconds, processor = [], time.process_time()
    for _ in range(runs):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    cpu = (time.process_time() - processor) / runs
    print(
        f"{name:42}median {statistics.median(seconds):.3f} s, slowest {max(seconds):.3f} s, CPU {cpu:.3f} s",
        flush=True,
    )


def _save_at_once(workspace: Workspace) -> None:
    studies = [add_study(workspace, f"S{number}") for number in range(_SAVERS)]
    tokens = {study: drafted(workspace, study).editor.token for study in studies}

    def save(study: int) -> list[float]:
        waits, token = [], tokens[study]
        for step in range(_SAVES):
            start = time.perf_counter()
            token = saved(workspace, Reader(f"Saver {study}"), study, f"{DRAFT} {step}.", "", token).token
            waits.append(time.perf_counter() - start)
        return waits

    start = time.perf_counter()
    with ThreadPoolExecutor(_SAVERS) as pool:
        waits = [wait for reader in pool.map(save, studies) for wait in reader]
    rate = len(waits) / (time.perf_counter() - start)
    ((stored,),) = query(workspace, "SELECT count(*) FROM revisions WHERE reader LIKE 'Saver %'")
    print(
        f"{_SAVERS} readers saving without pause: {len(waits) - stored} of {len(waits)} lost, "
        f"{rate:.0f} a second, median {statistics.median(waits):.3f} s, slowest {max(waits):.3f} s"
    )


def _cohort_page(workspace: Workspace) -> str:
    scores, in_force = workspace.cohort.scores(ADA, FeedbackFilter()), workspace.cohort.thresholds(ADA)
    assert scores.studies
    plot = plot_cohort(scores, in_force.tau, in_force.tau_high)
    return markup.render("cohort", scores=scores, in_force=in_force, plot=plot, fictional=False)


def _reviews(folder: Path, count: int, database_url: str | None) -> None:
    with open_workspace(folder, database_url=database_url) as workspace:
        fill(workspace, count)
        worklist, feedback = workspace.worklist, workspace.feedback
        print(f"{feedback.summary(ADA).signed:,} signed reviews")
        _save_at_once(workspace)
        study = add_study(workspace, "P1", "2025-09-01")
        drafted(workspace, study)
        _time("Worklist, first page", lambda: worklist.page(ADA))
        _time(
            "Worklist, last page of the signed",
            lambda: worklist.page(ADA, status=StudyStatus.SIGNED, page=count),
        )
        _time("Worklist, search", lambda: worklist.page(ADA, search="name42 2023"))
        _time("Next study", lambda: worklist.next_study(ADA, study))
        _time("Background's look for work", workspace.drafting.prepare_next)
        _time("Feedback numbers", lambda: feedback.summary(ADA))
        _time(
            "Feedback numbers, one reader", lambda: feedback.summary(ADA, FeedbackFilter(reader="Reader 3"))
        )
        _time(
            "Feedback page: filters, numbers, figures",
            lambda: (feedback.options(ADA), render(feedback.summary(ADA))),
        )
        _time("Cohort page: scores and plot", lambda: _cohort_page(workspace))
        opened = workspace.imports.demo().study_ids[0]
        drafted(workspace, opened)
        reading = workspace.reading
        _time(
            "Open a prepared study and its image",
            lambda: (reading.open(ADA, opened), reading.pixels(ADA, opened, 0)),
        )
        _time("Erase a patient", lambda: workspace.upkeep.erase(ADA, 2), 1)
        if not database_url:
            print(f"Database file: {workspace.settings.database_file.stat().st_size / 1e6:,.0f} MB")


def _imports(folder: Path) -> None:
    """Time and peak memory of `suremed import`, on two 256 x 256 DICOM views a study."""
    noise, chest = np.random.default_rng(0), phantom(256, 256)
    sharing = {
        "a patient each": lambda number: {"PatientID": f"P{number}"},
        "one patient": lambda number: {},
        "patients under one id": lambda number: {"PatientName": f"Test^Patient{number}"},
    }
    for (name, whose), count in itertools.product(sharing.items(), (100, 1000)):
        source = folder / f"{name} {count}"
        for number in range(count):
            (source / str(number)).mkdir(parents=True)
            for view in ("PA", "LL"):
                pixels = chest + noise.integers(0, 16, chest.shape, dtype=np.uint16)
                data = dicom(pixels, StudyInstanceUID=f"1.{number}", ViewPosition=view, **whose(number))
                (source / str(number) / view).write_bytes(data)
        arguments = ["import", str(source), "--data-dir", f"{source} data"]
        start = time.perf_counter()
        subprocess.run([sys.executable, "-c", _MEASURED_COMMAND, *arguments], check=True)
        print(f"{count} studies, {name}, in {time.perf_counter() - start:.1f} s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=("reviews", "imports"))
    parser.add_argument("--count", type=int, default=100_000)
    parser.add_argument("--postgres", action="store_true", help="start a PostgreSQL server and use that")
    args = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if args.what == "imports":
            _imports(folder)
        else:
            _reviews(folder, args.count, stack.enter_context(postgres_server())() if args.postgres else None)


if __name__ == "__main__":
    main()
