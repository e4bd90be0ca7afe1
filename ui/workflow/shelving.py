"""Storing an outside report under a patient, once, and without losing one that is there."""

import datetime
from collections.abc import Sequence
from pathlib import PurePath

from sqlalchemy import select
from sqlalchemy.orm import Session

from storage.tables import OutsideReport, Patient
from suremed.domain.case import Header, Prior, Standing
from suremed.domain.errors import InputError
from suremed.reports.admission import doubt, later, stranger, unfit
from suremed.reports.header import described
from ui.workflow.people import patient_header

_DETAILS = ("exam", "unread", "uid", "replaces")


def require_prior_of(prior: Prior, taken: datetime.datetime | None, identities: Sequence[Header]) -> None:
    """Refuse what cannot be a study's prior. One whose name or birth date differs is held instead."""
    prior = described(prior)
    _refuse_stranger(prior, identities)
    if not taken and prior.date and prior.date > datetime.date.today() + datetime.timedelta(days=1):
        raise InputError(prior.name or "prior report", f"it is dated {prior.date}, which lies in the future")
    if cause := later(prior, [Header(study_time=taken)]) or unfit(prior):
        raise InputError(prior.name or "prior report", cause)


def shelve(
    session: Session,
    patient: Patient,
    prior: Prior,
    time: datetime.datetime | None = None,
    *,
    given_with: str = "",
    study_uid: str = "",
) -> OutsideReport | None:
    """The new or changed row; None if the report was here already. The same words may become final."""
    prior, time = described(prior), time or midnight(prior.date)
    _refuse_stranger(prior, [patient_header(each) for each in patient.joined])
    patient = owner_of(prior, patient)
    query = select(OutsideReport).filter_by(patient_id=patient.id, text=prior.text)
    twins = session.scalars(query.filter_by(given_with=given_with) if given_with else query)
    row = next((r for r in twins if r.time == time or (given_with and None in (r.time, time))), None)
    if row and (row.time or not time) and not _settles(prior.status, Standing(row.status)):
        return None
    row = row or OutsideReport(given_with=given_with, study_uid=study_uid, aside="")
    fill(row, prior, time or row.time, patient)
    session.add(row)
    session.flush()
    session.expire(patient, ["reports"])
    return row


def owner_of(prior: Prior, patient: Patient) -> Patient:
    """Of those who are this person, the one whom the report names, so that it leaves with them."""

    def misfit(each: Patient) -> tuple[bool, bool, bool]:
        header = patient_header(each)
        return bool(stranger(prior, header)), bool(doubt(prior, header)), each is not patient

    return min(patient.joined, key=misfit)


def fill(row: OutsideReport, prior: Prior, time: datetime.datetime | None, patient: Patient) -> None:
    row.patient_id = patient.id
    row.text, row.time, row.name, row.status = prior.text, time, PurePath(prior.name).name, prior.status
    row.details = {name: getattr(prior, name) for name in _DETAILS if getattr(prior, name)}
    if doubt(prior, patient_header(patient)):
        born = f"born {' or '.join(map(str, prior.birth_dates))}" if prior.birth_dates else ""
        named = ", ".join(filter(None, (prior.patient_name, born)))
        row.aside = f"it may be another patient's: it names {named}"


def midnight(date: datetime.date | None) -> datetime.datetime | None:
    return datetime.datetime.combine(date, datetime.time.min) if date else None


def _settles(new: Standing, old: Standing) -> bool:
    return new is not old and (old is Standing.PRELIMINARY or new is Standing.WITHDRAWN)


def _refuse_stranger(prior: Prior, identities: Sequence[Header]) -> None:
    if all(stranger(prior, identity) for identity in identities):
        cause = "it and the study belong to two different patients (their patient ids differ)"
        raise InputError(prior.name or "prior report", cause)
