"""A real chest radiograph in every form: time to read it, and how far each finding's probability moves.

    python -m benchmarks.image_forms [--bundle DIR]

The radiograph is pydicom-data's RG1, 1841 x 1955. Some forms are made with DCMTK.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from suremed.domain.case import Case
from suremed.imaging.read import parse_radiograph
from suremed.pipeline import Pipeline
from tests.imaging.forms import EVERY, MOST_GAP, largest_gap, real_radiograph


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--bundle", type=Path)
    pipeline = Pipeline.load(parser.parse_args().bundle)
    original, pixels = real_radiograph()
    expected = pipeline.analyse(Case([original]))
    gaps = []
    print(f"{'Form':32}{'Read, ms':>10}{'Largest gap':>14}")
    with tempfile.TemporaryDirectory() as folder:
        for form, build in EVERY.items():
            data = build(pixels, Path(folder))
            seconds = []
            for _ in range(3):
                start = time.perf_counter()
                image = parse_radiograph(data, form, original.tagged)
                seconds.append(time.perf_counter() - start)
            gaps.append(largest_gap(pipeline.analyse(Case([image])), expected))
            print(f"{form:32}{min(seconds) * 1000:10.0f}{gaps[-1]:14.4f}", flush=True)
    print(f"Largest gap over {len(gaps)} forms: {max(gaps):.4f}")
    return any(gap > MOST_GAP[form] for form, gap in zip(EVERY, gaps, strict=True))


if __name__ == "__main__":
    sys.exit(main())
