"""Files, folders, zips and patient CDs, sorted into patients and studies from their headers alone."""

import datetime
import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePath

from suremed.case import Header, Prior, Radiograph
from suremed.errors import InputError
from suremed.imaging import limits
from suremed.imaging._triage import Found, Kind, triage
from suremed.imaging.identity import conflict, name_words
from suremed.imaging.read import parse_radiograph
from suremed.imaging.sources import Skipped, Source, walk


@dataclass(frozen=True)
class StudyFiles:
    """One study's images, not yet decoded. `header` is the first image's; all blank for pictures."""

    header: Header
    folder: PurePath
    images: list[Source]

    def load(self) -> tuple[list[Radiograph], list[Skipped]]:
        """Decode the images; one that cannot be read is listed as broken."""
        if len(self.images) > limits.MAX_STUDY_IMAGES:
            reason = f"{len(self.images)} images in one study is over the limit of {limits.MAX_STUDY_IMAGES}"
            return [], [Skipped(str(self.folder), reason, broken=True)]
        images, skipped = [], []
        for source in self.images:
            try:
                images.append(parse_radiograph(source.read(), source.name))
            except InputError as error:
                skipped.append(Skipped(source.name, error.cause, broken=True))
            if sum(image.pixels.size for image in images) > limits.MAX_STUDY_PIXELS:
                reason = f"the study is over the limit of {limits.MAX_STUDY_PIXELS:,} pixels"
                return [], [Skipped(str(self.folder), reason, broken=True)]
        return images, skipped


@dataclass(frozen=True)
class ReportFile:
    """A candidate prior. `header` is blank unless the file is DICOM."""

    source: Source
    header: Header


@dataclass(frozen=True)
class PatientFiles:
    """One patient's studies, latest first, and the reports that name them or lie among their images."""

    header: Header
    studies: list[StudyFiles]
    reports: list[ReportFile] = field(default_factory=list)


@dataclass(frozen=True)
class Collection:
    patients: list[PatientFiles]
    skipped: list[Skipped]


def collect(paths: Iterable[Path]) -> Collection:
    """Sort everything under `paths` without decoding a pixel. A missing path is an `InputError`."""
    found, skipped = _survey(paths)
    patients, owners = [], defaultdict(dict)
    for files in _by_patient([f for f in found if f.kind is Kind.IMAGE or f.header != Header()]):
        images = [f for f in files if f.kind is Kind.IMAGE]
        reports = [ReportFile(f.source, f.header) for f in files if f.kind is Kind.REPORT]
        patient = PatientFiles(files[0].header, [_study(group) for group in _by_study(images)], reports)
        patients.append(patient)
        for folder in {folder for f in files for folder in f.source.path.parents}:
            owners[folder][id(patient)] = patient
    for report in (f for f in found if f.kind is Kind.REPORT and f.header == Header()):
        near = next((owners[p] for p in report.source.path.parents[:2] if p in owners), {})
        if len(near) == 1:
            next(iter(near.values())).reports.append(ReportFile(report.source, report.header))
        else:
            skipped.append(Skipped(report.source.name, "a report that lies with no single patient's images"))
    return Collection(patients, skipped)


def load_study(paths: Sequence[Path]) -> tuple[list[Radiograph], list[str]]:
    """The one study under `paths`, and warnings on what was left out.

    A broken image, a named file that is no image, or files of two patients are an `InputError`.
    Of several studies, the latest chest radiograph is taken.
    """
    found, skipped = _survey(paths)
    skipped += [Skipped(f.source.name, "a report, not an image") for f in found if f.kind is Kind.REPORT]
    files = [f for f in found if f.kind is Kind.IMAGE]
    _refuse_broken(skipped)
    if not files:
        raise InputError(", ".join(map(str, paths)), "no image found")
    _require_one([(f.source.name, f.header) for f in files])
    images, broken = _study(files).load()
    _refuse_broken(broken)
    return images, [f"Skipped {skip}" for skip in skipped]


def require_one_patient(images: Sequence[Radiograph], priors: Sequence[Prior]) -> None:
    """Raise `InputError` if the images and priors name more than one patient."""
    _require_one(
        [(image.name, image.header) for image in images]
        + [(prior.name or "a prior report", Header(patient_id=prior.patient_id.strip())) for prior in priors]
    )


def _require_one(files: Sequence[tuple[str, Header]]) -> None:
    distinct = {(h.patient_id, h.issuer, h.patient_name, h.birth_date): (name, h) for name, h in files}
    for (first, one), (second, other) in itertools.combinations(distinct.values(), 2):
        if differing := conflict(one, other):
            raise InputError(f"{first} and {second}", f"these belong to two patients: the {differing} differ")


def _refuse_broken(skipped: Iterable[Skipped]) -> None:
    for skip in skipped:
        if skip.broken:
            raise InputError(skip.name, skip.reason)


def _survey(paths: Iterable[Path]) -> tuple[list[Found], list[Skipped]]:
    files = [triage(entry) if isinstance(entry, Source) else entry for entry in walk(paths)]
    return [f for f in files if isinstance(f, Found)], [f for f in files if isinstance(f, Skipped)]


def _by_patient(files: Sequence[Found]) -> list[list[Found]]:
    buckets = defaultdict(list)
    for file in files:
        header = file.header
        key = (
            header.patient_id
            or name_words(header.patient_name)
            or header.study_uid
            or file.source.path.parent
        )
        groups = buckets[key]
        group = next((g for g in groups if not any(conflict(header, f.header) for f in g)), None)
        if group is None:
            groups.append([file])
        else:
            group.append(file)
    return [group for groups in buckets.values() for group in groups]


def _by_study(files: Sequence[Found]) -> list[list[Found]]:
    studies = defaultdict(list)
    for file in files:
        studies[file.header.study_uid or file.source.path.parent].append(file)
    return sorted(
        studies.values(), key=lambda s: s[0].header.study_time or datetime.datetime.min, reverse=True
    )


def _study(files: Sequence[Found]) -> StudyFiles:
    return StudyFiles(files[0].header, files[0].source.path.parent, [f.source for f in files])
