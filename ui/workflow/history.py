"""What came before a study: its priors, and the study to hang beside it."""

import datetime
from collections.abc import Iterator

from storage.tables import OutsideReport, Patient, Study, StudyStatus
from suremed.case import MAX_PRIORS, Prior, latest_first

_Dated = tuple[datetime.datetime, Prior]


def is_earlier(one: datetime.datetime | None, other: datetime.datetime | None) -> bool:
    """Whether `one` is known to come first. On one day, that takes a time of day for both."""
    if one is None or other is None:
        return False
    if one.date() == other.date() and datetime.time.min in (one.time(), other.time()):
        return False
    return one < other


def priors_of(study: Study) -> list[Prior]:
    """The two latest of the reports given with the study and the patient's earlier ones."""
    given = [_prior(report) for report in study.patient.reports if report.given_with == study.identity]
    history = sorted([*_signed_here(study), *_from_outside(study)], key=lambda pair: pair[0], reverse=True)
    earlier = [prior for time, prior in history if is_earlier(time, study.time)]
    distinct: dict[object, Prior] = {}
    for prior in (*given, *earlier):
        distinct.setdefault((prior.date, *prior.text.split()), prior)
    return latest_first(list(distinct.values()))[:MAX_PRIORS]


def prior_studies(study: Study) -> list[Study]:
    """The two latest."""
    earlier = [other for other in study.patient.studies if is_earlier(other.time, study.time)]
    return sorted(earlier, key=lambda other: other.listed_at, reverse=True)[:MAX_PRIORS]


def mark_stale(patient: Patient) -> None:
    """Have the background look again at a patient whose images or reports have changed."""
    for study in patient.studies:
        if study.status != StudyStatus.SIGNED:
            study.prepared_with = ""


def _signed_here(study: Study) -> Iterator[_Dated]:
    for other in study.patient.studies:
        if other.status == StudyStatus.SIGNED and other.review and other.time:
            sections = [("FINDINGS", other.review.findings), ("IMPRESSION", other.review.impression)]
            sections += [("ADDENDUM", addendum.text) for addendum in other.addenda]
            text = "\n\n".join(f"{heading}:\n{body.strip()}" for heading, body in sections if body.strip())
            yield other.time, Prior(text, other.time.date(), f"Signed here by {other.review.reader}")


def _from_outside(study: Study) -> Iterator[_Dated]:
    """One report for each other study, the last to arrive, unless that study was signed here."""
    studies = {other.uid: other for other in study.patient.studies}
    latest = {report.study_uid or report.id: report for report in study.patient.reports}
    for report in latest.values():
        subject = studies.get(report.study_uid)
        if subject and (subject is study or subject.status == StudyStatus.SIGNED):
            continue
        if time := (subject and subject.time) or report.time:
            yield time, Prior(report.text, time.date(), report.name)


def _prior(report: OutsideReport) -> Prior:
    return Prior(report.text, report.time.date() if report.time else None, report.name)
