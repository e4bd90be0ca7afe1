"""Storing an outside report under a patient, once, and without losing one that is there."""

import datetime
from pathlib import PurePath

from sqlalchemy import select
from sqlalchemy.orm import Session

from storage.tables import OutsideReport, Patient
from suremed.case import Header, Prior, Standing
from suremed.errors import InputError
from suremed.reports.admission import doubt, later, stranger, unfit
from suremed.reports.header import described
from ui.workflow.people import identities_of

_DETAILS = ("exam", "unread", "uid", "replaces")


def require_prior_of(prior: Prior, study: Header) -> None:
    """Refuse what cannot be this study's prior. One whose name or birth date differs is held instead."""
    prior = described(prior)
    _refuse_stranger(prior, study)
    if cause := later(prior, [study]) or unfit(prior):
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
    _refuse_stranger(prior, Header(patient.mrn))
    query = select(OutsideReport).filter_by(patient_id=patient.id, text=prior.text)
    twins = session.scalars(query.filter_by(given_with=given_with) if given_with else query)
    row = next((r for r in twins if r.time == time or (given_with and None in (r.time, time))), None)
    if row and (row.time or not time) and not _settles(prior.status, Standing(row.status)):
        return None
    row = row or OutsideReport(patient_id=patient.id, given_with=given_with, study_uid=study_uid, aside="")
    fill(row, prior, time or row.time, patient)
    session.add(row)
    session.flush()
    session.expire(patient, ["reports"])
    return row


def fill(row: OutsideReport, prior: Prior, time: datetime.datetime | None, patient: Patient) -> None:
    row.text, row.time, row.name, row.status = prior.text, time, PurePath(prior.name).name, prior.status
    row.details = {name: getattr(prior, name) for name in _DETAILS if getattr(prior, name)}
    if all(doubt(prior, identity) for identity in identities_of(patient)):
        born = f"born {' or '.join(map(str, prior.birth_dates))}" if prior.birth_dates else ""
        row.aside = (
            f"it may be another patient's: it names {', '.join(filter(None, (prior.patient_name, born)))}"
        )


def midnight(date: datetime.date | None) -> datetime.datetime | None:
    return datetime.datetime.combine(date, datetime.time.min) if date else None


def _settles(new: Standing, old: Standing) -> bool:
    return new is not old and (old is Standing.PRELIMINARY or new is Standing.WITHDRAWN)


def _refuse_stranger(prior: Prior, patient: Header) -> None:
    if differing := stranger(prior, patient):
        cause = f"it and the study belong to two different patients (their {differing} differ)"
        raise InputError(prior.name or "prior report", cause)
