"""Time and peak memory of indexing a generated tree in the shape of MIMIC-CXR-JPG.

    python benchmarks/indexing.py [--studies 200000]

The tree has the three tables and a report file for each study. Indexing opens no image, so it has none.
"""

import argparse
import csv
import gzip
import multiprocessing
import random
import resource
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from suremed.datasets.load import load_examples
from suremed.domain.vocabulary import FINDINGS

MOST_SECONDS = 120
MOST_GIGABYTES = 2
REPORT = """                                 FINAL REPORT
 EXAMINATION:  CHEST (PA AND LAT)

 INDICATION:  ___ year old with cough and fever  // eval for pneumonia, study {}

 TECHNIQUE:  Chest PA and lateral

 COMPARISON:  ___

 FINDINGS:

 The heart is mildly enlarged and the mediastinal contours are unchanged.  There
 is a small left pleural effusion with adjacent atelectasis.  The right lung is
 clear.  No pneumothorax is seen.  The pulmonary vessels are not engorged.  There
 are degenerative changes of the thoracic spine and no acute fracture.

 IMPRESSION:

 Small left pleural effusion with adjacent atelectasis.
"""


def visits(count: int, rng: random.Random) -> Iterator[tuple[int, int]]:
    """Subject and study ids: about 3.5 studies a patient, as in MIMIC-CXR, with ids in no order."""
    subject = 10_000_000
    for study in rng.sample(range(50_000_000, 60_000_000), count):
        subject += 170 * (rng.random() < 1 / 3.5)
        yield subject, study


def write_table(path: Path, columns: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    with gzip.open(path, "wt", compresslevel=1, newline="") as file:
        csv.writer(file).writerows([columns, *rows])


def generate(folder: Path, count: int) -> None:
    rng = random.Random(0)
    metadata, splits, labels = [], [], []
    for subject, study in visits(count, rng):
        report = folder / f"files/p{str(subject)[:2]}/p{subject}/s{study}.txt"
        report.parent.mkdir(parents=True, exist_ok=True)
        report.write_text(REPORT.format(study))
        date, clock = f"21{rng.randrange(80, 90)}0{rng.randrange(1, 10)}15", float(rng.randrange(24) * 10_000)
        for view in ("PA", "LATERAL") if rng.random() < 0.66 else ("AP",):
            image = rng.randbytes(20).hex("-", 4)
            metadata.append([image, subject, study, view, date, clock])
            splits.append([image, subject, study, {0: "test", 1: "validate"}.get(subject % 97, "train")])
        labels.append(
            [subject, study, *rng.choices(["", "1.0", "0.0", "-1.0"], [16, 2, 2, 1], k=len(FINDINGS))]
        )
    ids = ["dicom_id", "subject_id", "study_id"]
    table = "mimic-cxr-2.0.0-{}.csv.gz".format
    write_table(folder / table("metadata"), [*ids, "ViewPosition", "StudyDate", "StudyTime"], metadata)
    write_table(folder / table("split"), [*ids, "split"], splits)
    write_table(folder / table("chexpert"), [*ids[1:], *FINDINGS], labels)


def measure(folder: Path) -> bool:
    """Index the tree, and say whether that kept within the limits."""
    start, cpu_start = time.perf_counter(), time.process_time()
    examples = load_examples(folder)
    seconds, cpu = time.perf_counter() - start, time.process_time() - cpu_start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e9 if sys.platform == "darwin" else 1e9 / 1024
    )
    images, priors = sum(len(e.images) for e in examples), sum(len(e.priors) for e in examples)
    print(f"{len(examples):,} studies, {images:,} images, {priors:,} priors")
    print(f"{seconds:.1f} s ({cpu:.1f} s of CPU), {peak:.2f} GB at the peak", flush=True)
    return seconds <= MOST_SECONDS and peak <= MOST_GIGABYTES


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=200_000)
    count = parser.parse_args().studies
    with tempfile.TemporaryDirectory() as folder:
        # Generated in another process, so that the peak memory is that of indexing alone.
        with multiprocessing.Pool(1) as pool:
            pool.apply(generate, (Path(folder), count))
        return 0 if measure(Path(folder)) else 1


if __name__ == "__main__":
    sys.exit(main())
