"""Sorting files into patients and studies by their headers."""

import datetime
import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from pathlib import PurePath

from suremed.domain.case import Header
from suremed.domain.identity import People, conflict, name_words
from suremed.imaging.sources import Skipped
from suremed.imaging.triage import Found

_REPORT_FOLDER = re.compile(r"(?:report|prior|doc(?:ument)?)s?(?![a-z])", re.I)


def by_patient(files: Sequence[Found]) -> list[list[Found]]:
    """Group by id, else name, else study, else folder; then split whoever shares these by accident.

    Each group starts with its fullest identity.
    """
    buckets: dict[Hashable, dict[Header, list[Found]]] = defaultdict(lambda: defaultdict(list))
    for file in files:
        h = file.header
        key = h.patient_id or name_words(h.patient_name) or h.study_uid or file.folder
        buckets[key][Header(h.patient_id, h.issuer, h.patient_name, h.birth_date)].append(file)
    return [
        [file for identity in person for file in bucket[identity]]
        for bucket in buckets.values()
        for person in _people(list(bucket))
    ]


def _people(identities: Sequence[Header]) -> list[list[Header]]:
    """An identity joins a person only if it fits that one and no other."""

    def fullness(h: Header) -> tuple[int, int]:
        return bool(h.issuer) + bool(h.birth_date) + len(name_words(h.patient_name)), len(h.patient_name)

    people: list[list[Header]] = []
    index = People()
    for identity in sorted(identities, key=fullness, reverse=True):
        fitting = [n for n in index.fitting(identity) if not any(conflict(identity, h) for h in people[n])]
        if len(fitting) != 1:
            fitting = [len(people)]
            people.append([])
        people[fitting[0]].append(identity)
        index.add(identity, fitting[0])
    return people


def by_study(files: Sequence[Found]) -> list[list[Found]]:
    """One patient's studies, latest first."""
    studies = defaultdict(list)
    for file in files:
        studies[file.header.study_uid or (file.folder, file.header.study_time)].append(file)
    return sorted(studies.values(), key=study_time, reverse=True)


def study_time(study: Sequence[Found]) -> datetime.datetime:
    return max(file.header.study_time or datetime.datetime.min for file in study)


def prefer_presentation(files: Sequence[Found]) -> tuple[list[Found], list[Skipped]]:
    """Drop each FOR PROCESSING image whose study also has that view FOR PRESENTATION."""
    shown = {(f.header.study_uid, f.view) for f in files if f.dicom and not f.for_processing}
    raw = {f for f in files if f.for_processing and (f.header.study_uid, f.view) in shown}
    reason = "FOR PROCESSING copy of an image that is also here for display"
    return [f for f in files if f not in raw], [Skipped(f.source.name, reason) for f in files if f in raw]


def owners(reports: Sequence[Found], patients: Sequence[Sequence[Found]]) -> list[int | None]:
    """For each report, the index of the only patient who has files in or under its folder.

    A folder such as "reports" counts as the one above it. Any other may be another patient's.
    """
    present: dict[PurePath, set[int]] = defaultdict(set)
    for index, files in enumerate(patients):
        for folder in {folder for file in files for folder in file.source.path.parents}:
            present[folder].add(index)

    def owner(folder: PurePath) -> int | None:
        if not present[folder] and _REPORT_FOLDER.match(folder.name):
            folder = folder.parent
        return next(iter(present[folder])) if len(present[folder]) == 1 else None

    return [owner(report.folder) for report in reports]
