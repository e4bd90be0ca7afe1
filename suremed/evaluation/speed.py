"""The default path beside the reference path: time by stage, agreement and memory."""

import itertools
import platform
import random
import re
import statistics
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import pydicom
import pydicom.data
import torch
from PIL import Image
from tqdm import tqdm

from suremed.datasets.example import Example, ImageRef
from suremed.domain.case import Case, Choices
from suremed.domain.errors import InputError
from suremed.domain.result import Result
from suremed.domain.vocabulary import View
from suremed.evaluation.speed_report import Agreement, Memory, SpeedReport, Timing
from suremed.imaging.read import read_radiograph
from suremed.metrics.bootstrap import Bootstrap
from suremed.metrics.clinical import label_matrix, micro, stated_matrix
from suremed.pipeline import Pipeline
from suremed.reports.labeller import label_report
from suremed.reports.readers import read_prior

_PRIORS = (
    "FINDINGS: The heart is mildly enlarged. There is a small left pleural effusion. No pneumothorax. "
    "The mediastinal contours are normal.\nIMPRESSION: Cardiomegaly and a small left effusion.\n",
    "FINDINGS: Mild cardiomegaly. There is patchy consolidation in the right lower lobe. Left basilar "
    "atelectasis. No pleural effusion or pneumothorax.\nIMPRESSION: Right lower lobe pneumonia.\n",
)
"""Fictional, latest first."""
_NORMAL_PRIORS = (
    "FINDINGS: The heart size is normal. The lungs are clear. No pleural effusion or pneumothorax.\n"
    "IMPRESSION: No acute disease.\n",
    "FINDINGS: Left basilar atelectasis. Normal heart size. No effusion.\nIMPRESSION: Mild atelectasis.\n",
)
_TWO_VIEWS = Choices(views={0: View.PA, 1: View.LATERAL})
"""The sample DICOM is a frontal, so its second copy is declared a lateral, which costs the same."""

Images = Sequence[ImageRef]
_Paths = dict[str, Pipeline]


def measure(
    bundle: Path, examples: Sequence[Example] | None, *, repeats: int, limit: int, studies: int
) -> SpeedReport:
    """Time `repeats` studies of each kind, compare `limit` drafts, and watch memory over `studies`.

    Without `examples`, only the sample DICOM is used and no drafts are compared.
    """
    reported = [] if examples is None else _reported_test_studies(examples)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        dicom, priors = _dicom_studies(folder), _write_priors(folder / "abnormal", _PRIORS)
        default = Pipeline.load(bundle)
        memory = _memory(default, itertools.islice(dicom, studies), priors)  # before the reference loads
        paths = {"default": default, "reference": Pipeline.load(bundle, reference=True)}
        _timing(paths, priors, "Warming up", itertools.islice(dicom, 1), _TWO_VIEWS)
        timings = [_timing(paths, priors, "Real-size DICOM", itertools.islice(dicom, repeats), _TWO_VIEWS)]
        kinds = {"Normal": _write_priors(folder / "normal", _NORMAL_PRIORS), "Abnormal": priors}
        for kind, its_priors in kinds.items():
            if pairs := _two_views(reported, abnormal=kind == "Abnormal")[:repeats]:
                forms = {"as stored": pairs, "enlarged to DICOM": (_enlarged(pair, folder) for pair in pairs)}
                timings += [
                    _timing(paths, its_priors, f"{kind} studies, {form}", images, Choices())
                    for form, images in forms.items()
                ]
    return SpeedReport(
        hardware=hardware(),
        bundle=default.bundle_hash,
        timings=timings,
        agreement=compare_drafts(paths, reported[:limit]) if reported else None,
        memory=memory,
    )


def hardware() -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    parts = [
        named[1] if named else platform.processor(),
        f"{torch.get_num_threads()} threads",
        f"{psutil.virtual_memory().total / 1e9:.0f} GB",
        torch.cuda.get_device_name() if torch.cuda.is_available() else "no GPU",
        f"{platform.system()} {platform.machine()}",
        f"torch {torch.__version__}",
    ]
    return ", ".join(filter(None, parts))


def _reported_test_studies(examples: Sequence[Example]) -> list[Example]:
    reported = [e for e in examples if e.split == "test" and e.findings and e.images]
    if not reported:
        raise InputError("split test", "has no study with an image and a report")
    return random.Random(0).sample(reported, len(reported))


def _two_views(examples: Sequence[Example], *, abnormal: bool) -> list[Images]:
    return [e.images for e in examples if len(e.images) == 2 and any(e.labels.values()) == abnormal]


def _write_priors(folder: Path, texts: Sequence[str]) -> list[Path]:
    folder.mkdir()
    files = [folder / f"prior-{number}.txt" for number in range(len(texts))]
    for file, text in zip(files, texts, strict=True):
        file.write_text(text, encoding="utf-8")
    return files


def _sample_dicom() -> pydicom.Dataset:
    """pydicom-data's RG1, 1841 × 1955."""
    return pydicom.dcmread(str(pydicom.data.get_testdata_file("RG1_UNCR.dcm", download=False)))


def _dicom_studies(folder: Path) -> Iterator[Images]:
    """Pairs of copies of the sample. Each is shifted anew, so that no cache knows it."""
    dataset = _sample_dicom()
    images = [ImageRef(folder / name) for name in ("frontal.dcm", "lateral.dcm")]
    while True:
        for image in images:
            dataset.PixelData = dataset.PixelData[2:] + dataset.PixelData[:2]
            dataset.save_as(image.path)
        yield images


def _enlarged(images: Images, folder: Path) -> Images:
    """The same pictures as 16-bit DICOM files of the sample's size."""
    dataset, files = _sample_dicom(), []
    dataset.WindowCenter, dataset.WindowWidth = 2**15, 2**16
    for number, image in enumerate(images):
        picture = Image.fromarray(read_radiograph(image.path).pixels).resize((dataset.Columns, dataset.Rows))
        dataset.set_pixel_data(np.asarray(picture), "MONOCHROME2", 16)
        dataset.ViewPosition = ""
        dataset.save_as(folder / f"{number}.dcm")
        files.append(ImageRef(folder / f"{number}.dcm", image.tagged))
    return files


def _read(images: Images, priors: Sequence[Path] = ()) -> Case:
    return Case([read_radiograph(i.path, i.tagged) for i in images], [read_prior(path) for path in priors])


def _memory(pipeline: Pipeline, studies: Iterable[Images], priors: Sequence[Path]) -> Memory:
    resident = []
    for images in tqdm(studies, "Memory", unit="study", mininterval=2):
        pipeline.draft(_read(images, priors), _TWO_VIEWS)
        resident.append(round(psutil.Process().memory_info().rss / 1e6))
    return Memory(megabytes=resident)


def _timing(
    paths: _Paths, priors: Sequence[Path], title: str, studies: Iterable[Images], choices: Choices
) -> Timing:
    rows: dict[str, list[dict[str, float]]] = {name: [] for name in paths}
    order = list(paths)
    for images in tqdm(studies, title, unit="study", mininterval=2):
        for name in order:
            rows[name].append(_stages(paths[name], partial(_read, images, priors), choices))
        order.reverse()  # the second finds the file and the sentences' labels in a cache
    return Timing(title=title, studies=len(rows["default"]), **{name: _medians(rows[name]) for name in paths})


def _stages(pipeline: Pipeline, read: Callable[[], Case], choices: Choices) -> dict[str, float]:
    start = time.perf_counter()
    case = read()
    opened = time.perf_counter()
    result = pipeline.draft(case, choices)
    drafted = time.perf_counter()
    pipeline.draft(case, choices)
    redraft = time.perf_counter() - drafted
    return {"read files": opened - start, **result.stages, "total": drafted - start, "redraft": redraft}


def _medians(rows: Sequence[dict[str, float]]) -> dict[str, float]:
    """A study with no frontal view has no decoder stage."""
    return {stage: statistics.median(row.get(stage, 0.0) for row in rows) for stage in max(rows, key=len)}


def compare_drafts(paths: _Paths, examples: Sequence[Example]) -> Agreement:
    results: dict[str, list[Result]] = {name: [] for name in paths}
    for example in tqdm(examples, "Comparing drafts", unit="study", mininterval=2):
        case = _read(example.images)
        for name, pipeline in paths.items():
            results[name].append(pipeline.draft(case))
    pairs = list(zip(*results.values(), strict=True))
    gaps = [
        abs(a.probability - b.probability)
        for one, other in pairs
        for a, b in zip(one.estimates, other.estimates, strict=False)
    ]
    # Read from the text before the check, which would hide a fault of the decoder.
    stated = {name: [label_report(r.raw_draft or "").present for r in each] for name, each in results.items()}
    truth, bootstrap = label_matrix(e.labels for e in examples), Bootstrap([e.patient for e in examples])
    scores = {name: micro(truth, stated_matrix(each), bootstrap) for name, each in stated.items()}
    return Agreement(
        studies=len(pairs),
        same_findings=sum(one == other for one, other in zip(*stated.values(), strict=True)),
        same_text=sum(one.raw_draft == other.raw_draft for one, other in pairs),
        largest_probability_gap=max(gaps, default=0.0),
        clinical_f1={name: each["F1"].value for name, each in scores.items()},
    )
