"""MIMIC-CXR-JPG, with the reports of MIMIC-CXR beside its images or in their zip file."""

import datetime
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from suremed.datasets.example import Example, ImageRef, Split
from suremed.datasets.grouping import grouped
from suremed.datasets.splits import parse_split
from suremed.datasets.tables import Row, read_table
from suremed.datasets.visits import Visit, views_of, with_histories
from suremed.domain.errors import InputError
from suremed.domain.vocabulary import FINDINGS, Finding
from suremed.files.decoding import decode
from suremed.language.sections import SectionKind, kind_of_heading

_REPORTS_ZIP = "mimic-cxr-reports.zip"
_HEADING = re.compile(r"\n *([A-Za-z][A-Za-z /&]{1,40})(?:\([sS]\))? ?:")
_kind_of_heading = lru_cache(maxsize=4096)(kind_of_heading)


class _Study(NamedTuple):
    subject: str
    id: str

    @property
    def place(self) -> str:
        return f"files/p{self.subject[:2]}/p{self.subject}/s{self.id}"


class _Image(NamedTuple):
    name: str
    tagged: str | None
    time: datetime.datetime


def recognises(folder: Path) -> bool:
    return _table(folder, "metadata").is_file()


def read(folder: Path) -> list[Example]:
    columns = ("dicom_id", "subject_id", "study_id", "ViewPosition", "StudyDate", "StudyTime")
    images = grouped(read_table(_table(folder, "metadata"), columns, lambda row: (_study(row), _image(row))))
    splits, labels = _read_splits(_table(folder, "split")), _read_labels(_table(folder, "chexpert"))
    if unsplit := next((study for study in images if study not in splits), None):
        raise InputError(_table(folder, "split"), f"has no row for study {unsplit.id}")
    with _reports(folder) as report_of:
        visits = [
            _visit(folder, study, each, splits[study], labels.get(study, {}), report_of(study))
            for study, each in images.items()
        ]
    if visits and not any(visit.report for visit in visits):
        raise InputError(
            folder, f"has no reports; put {_REPORTS_ZIP} from MIMIC-CXR here, zipped or unzipped"
        )
    return with_histories(visits)


def _table(folder: Path, name: str) -> Path:
    unzipped = folder / f"mimic-cxr-2.0.0-{name}.csv"
    return unzipped if unzipped.is_file() else folder / f"{unzipped.name}.gz"


def _study(row: Row) -> _Study:
    return _Study(row["subject_id"], row["study_id"])


def _image(row: Row) -> _Image:
    # StudyTime is HHMMSS.fff saved as a number, so 00:05:09 reads 509.0.
    hours, rest = divmod(float(row["StudyTime"] or 0), 10_000)
    minutes, seconds = divmod(rest, 100)
    day = datetime.datetime.fromisoformat(row["StudyDate"])
    time = day + datetime.timedelta(hours=hours, minutes=minutes, seconds=seconds)
    return _Image(row["dicom_id"], row["ViewPosition"] or None, time)


def _read_splits(path: Path) -> dict[_Study, Split]:
    splits: dict[_Study, Split] = {}

    def add(row: Row) -> None:
        split = parse_split(row["split"])
        if splits.setdefault(_study(row), split) != split:
            raise ValueError(f"study {row['study_id']} is in two splits")

    read_table(path, ("subject_id", "study_id", "split"), add)
    return splits


def _read_labels(path: Path) -> dict[_Study, dict[Finding, bool]]:
    """CheXpert's labels. Uncertain (-1) counts as present, and unmentioned (blank) as absent."""

    @cache
    def parse(*cells: str) -> dict[Finding, bool]:
        return {finding: float(cell or 0) != 0 for finding, cell in zip(FINDINGS, cells, strict=True)}

    if not path.is_file():
        return {}
    columns = ("subject_id", "study_id", *FINDINGS)
    return dict(read_table(path, columns, lambda row: (_study(row), parse(*(row[f] for f in FINDINGS)))))


@contextmanager
def _reports(folder: Path) -> Iterator[Callable[[_Study], str]]:
    """A reader of studies' reports, which gives an empty text for one that is absent."""
    path = folder / _REPORTS_ZIP
    if not path.is_file():
        yield lambda study: _text(lambda name: (folder / name).read_bytes(), study)
        return
    try:
        with zipfile.ZipFile(path) as archive:
            yield lambda study: _text(archive.read, study)
    except (zipfile.BadZipFile, zlib.error) as error:
        raise InputError(path, "is damaged or cut off; download it again") from error


def _text(read_bytes: Callable[[str], bytes], study: _Study) -> str:
    try:
        return decode(read_bytes(name := f"{study.place}.txt"), name)
    except (FileNotFoundError, KeyError):
        return ""


def _sections(report: str) -> dict[SectionKind, str]:
    """Each kind of section's text, unwrapped.

    MIMIC's headings start a line and end in a colon. Looking for other shapes too, as `split_sections`
    does, would double the time that indexing takes.
    """
    words: dict[SectionKind, list[str]] = defaultdict(list)
    kind, start = SectionKind.UNTITLED, 0
    for match in _HEADING.finditer(report := f"\n{report}"):
        if next_kind := _kind_of_heading(match[1], loosely=True):
            words[kind] += report[start : match.start()].split()
            kind, start = next_kind, match.end()
    words[kind] += report[start:].split()
    return defaultdict(str, {kind: " ".join(each) for kind, each in words.items()})


def _visit(
    folder: Path, study: _Study, images: list[_Image], split: Split, labels: dict[Finding, bool], report: str
) -> Visit:
    sections, place = _sections(report), folder / study.place
    example = Example(
        id=study.id,
        source="mimic",
        patient=study.subject,
        split=split,
        images=tuple(ImageRef(place / f"{i.name}.jpg", i.tagged, views_of(i.tagged)) for i in images),
        findings=sections[SectionKind.FINDINGS],
        impression=sections[SectionKind.IMPRESSION],
        indication=sections[SectionKind.INDICATION],
        labels=labels,
    )
    return Visit(example, report, min(image.time for image in images))
