"""Files, folders, zips and patient CDs, sorted into patients and studies from their headers alone."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from suremed.domain.case import Header, Radiograph
from suremed.domain.errors import InputError
from suremed.domain.identity import conflict
from suremed.imaging import grouping, limits
from suremed.imaging.read import parse_radiograph
from suremed.imaging.sources import Skipped, Source, Walk
from suremed.imaging.triage import Found, survey


@dataclass(frozen=True)
class StudyFiles:
    """One study's images, not yet decoded. `header` is the first image's; all blank for pictures."""

    header: Header
    images: list[Source]
    pixels: int
    """By the files' headers."""

    def load(self) -> tuple[list[Radiograph], list[Skipped]]:
        """Decode the images. One that cannot be read, or a study past a limit, is listed as broken."""
        try:
            limits.check_study(len(self.images), self.pixels, self.images[0].name)
        except InputError as error:
            return [], [Skipped(error.source, error.cause, broken=True)]
        images, skipped = [], []
        for source in self.images:
            try:
                images.append(parse_radiograph(source.read(), source.name))
            except InputError as error:
                skipped.append(Skipped(source.name, error.cause, broken=True))
        return images, skipped


@dataclass(frozen=True)
class PatientFiles:
    """One patient's studies, latest first, and the reports that name them or lie among their images."""

    header: Header
    studies: list[StudyFiles]
    reports: list[Found]


@dataclass(frozen=True)
class Collection:
    patients: list[PatientFiles]
    unplaced: list[Found]
    """The reports that lie with no single patient's images."""
    skipped: list[Skipped]


def collect(paths: Iterable[Path]) -> Collection:
    """Sort everything under `paths` without decoding a pixel. A missing path is an `InputError`."""
    found, skipped = survey(Walk(list(paths)))
    groups = grouping.by_patient([file for file in found if file.dicom or not file.is_report])
    loose = [file for file in found if not file.dicom and file.is_report]
    unplaced = []
    for report, owner in zip(loose, grouping.owners(loose, groups), strict=True):
        if owner is None:
            unplaced.append(report)
        else:
            groups[owner].append(report)
    patients = []
    for files in groups:
        images, raw = grouping.prefer_presentation([file for file in files if not file.is_report])
        reports = [file for file in files if file.is_report]
        patients.append(PatientFiles(files[0].header, list(map(_study, grouping.by_study(images))), reports))
        skipped += raw
    return Collection(patients, unplaced, skipped)


def load_study(paths: Sequence[Path]) -> tuple[list[Radiograph], list[str]]:
    """The one study under `paths`, and warnings on what was left out or taken on trust.

    A broken image, no image at all, or files of two patients are an `InputError`.
    Of one patient's several studies, the latest chest radiograph is taken.
    """
    walk = Walk(paths)
    found, skipped = survey(walk)
    skipped += [Skipped(f.source.name, "a report, not an image") for f in found if f.is_report]
    _refuse_broken(skipped)
    files, raw = grouping.prefer_presentation([file for file in found if not file.is_report])
    if not files:
        example = f" (skipped {skipped[0]})" if skipped else ""
        raise InputError(", ".join(map(walk.name, walk.paths)) or "the study", f"no image found{example}")
    require_one_patient((file.source.name, file.header) for file in files)
    chosen, others = _latest_study(files)
    images, broken = _study(chosen).load()
    _refuse_broken(broken)
    return images, [*_assumptions(chosen), *(f"Skipped {skip}" for skip in (*others, *raw, *skipped))]


def require_one_patient(files: Iterable[tuple[str, Header]]) -> None:
    """Raise `InputError`, with the names of two files, if their headers are two patients'."""
    names = {Header(h.patient_id, h.issuer, h.patient_name, h.birth_date): name for name, h in files}
    for one, other in itertools.combinations(names, 2):
        if differing := conflict(one, other):
            cause = f"these files belong to two different patients (their {differing} differ)"
            raise InputError(f"{names[one]} and {names[other]}", cause)


def _refuse_broken(skipped: Iterable[Skipped]) -> None:
    for skip in skipped:
        if skip.broken:
            raise InputError(skip.name, skip.reason)


def _latest_study(files: Sequence[Found]) -> tuple[list[Found], list[Skipped]]:
    """Studies that share the latest time cannot be told apart, and are taken together."""
    studies = grouping.by_study([file for file in files if file.dicom])
    ranks = [(any(f.header.chest is not False for f in each), grouping.study_time(each)) for each in studies]
    best = max(ranks, default=None)
    others = [study for study, rank in zip(studies, ranks, strict=True) if rank != best]
    if not others:
        return list(files), []
    left_out = {file for study in others for file in study}
    reason = "part of another study; only the latest chest radiograph is drafted"
    skipped = [Skipped(_first_of(study), reason) for study in others]
    skipped += [Skipped(f.source.name, "a picture among several studies") for f in files if not f.dicom]
    return [file for file in files if file.dicom and file not in left_out], skipped


def _first_of(study: Sequence[Found]) -> str:
    return study[0].source.name + (f" and {len(study) - 1} more" if len(study) > 1 else "")


def _assumptions(files: Sequence[Found]) -> list[str]:
    if len({file.header.study_uid or file.folder for file in files}) == 1:
        return []
    return ["The files do not show that these images are one study of one patient; check that they are."]


def _study(files: Sequence[Found]) -> StudyFiles:
    return StudyFiles(files[0].header, [file.source for file in files], sum(f.pixels for f in files))
