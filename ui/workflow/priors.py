"""Adding, correcting, ordering and dropping a study's priors. Each change leaves an audit entry."""

import dataclasses
import datetime
from collections.abc import Iterator
from contextlib import contextmanager

from storage.patients import mark_stale
from storage.tables import OutsideReport, Patient, Study, values_of
from suremed.domain.case import Prior
from suremed.domain.errors import InputError
from suremed.imaging.sources import Source
from suremed.reports.readers import parse_prior
from ui.workflow.access import Access, Reader, Scope
from ui.workflow.errors import AlreadySigned, NotFound
from ui.workflow.history import prior_in, reports_before, reports_of, superseded_by
from ui.workflow.people import patient_header
from ui.workflow.shelving import fill, midnight, owner_of, require_prior_of, shelve
from ui.workflow.text import typed_date
from ui.workflow.values import PastedPrior

DROPPED = "a reader dropped it"


def given_prior(given: PastedPrior, name: str) -> Prior:
    """`name` is for one that is no file."""
    if given.file and given.text.strip():
        raise InputError(given.file.name, "give a prior as a file or as pasted text, not as both")
    name = given.file.name if given.file else name
    content = Source.of_file(given.file, name).read() if given.file else given.text
    return parse_prior(content, name, typed_date(given.date, name))


class Priors:
    def __init__(self, access: Access) -> None:
        self._access = access

    def add(self, reader: Reader, study_id: int, prior: Prior) -> None:
        """An undated one becomes the latest."""
        self._access.spend(reader, "uploads")
        with self._changing(reader, study_id, "add prior") as (scope, study):
            _require(prior, study)
            row = shelve(scope.session, study.patient, prior, given_with=study.identity)
            if row is None:
                raise InputError(prior.name, "is already among this study's reports")
            if not prior.date:
                _put_first(study, row)

    def correct(self, reader: Reader, study_id: int, report: int, typed: Prior) -> None:
        """The correction takes the report's place for every study. The report as it was stays on file."""
        with self._changing(reader, study_id, "correct prior") as (scope, study):
            old = _report(study, report)
            was = prior_in(old)
            kept = values_of(was, ("name", "status", "exam", "uid", "replaces"))
            prior = dataclasses.replace(typed, **kept)
            _require(prior, study)
            if was.date and not prior.date and old.given_with != study.identity:
                raise InputError(old.name, "needs its date, which places it among the patient's reports")
            time = old.time if prior.date == was.date else midnight(prior.date)
            if (prior.text, time) != (old.text, old.time):
                _set_aside(study, old, "a reader corrected it")
                origin = values_of(old, ("given_with", "study_uid", "arrived_as"))
                row = _version_with(prior.text, time, old, study) or OutsideReport(**origin)
                row.aside, row.position, row.vouched = "", old.position, old.vouched
                fill(row, prior, time, owner_of(prior, scope.session.get_one(Patient, old.patient_id)))
                scope.session.add(row)

    def swap(self, reader: Reader, study_id: int) -> None:
        with self._changing(reader, study_id, "order priors") as (_, study):
            used = [each for each in reports_before(study) if not each.unused]
            dates = [each.prior.date for each in used]
            if len(used) < 2 or (all(dates) and dates[0] != dates[1]):
                raise InputError("priors", "their dates decide their order. Correct the date that is wrong")
            for position, each in enumerate(reversed(used)):
                if each.row:
                    each.row.position = position

    def drop(self, reader: Reader, study_id: int, report: int) -> None:
        with self._changing(reader, study_id, "drop prior") as (_, study):
            _set_aside(study, _report(study, report), DROPPED)

    def use(self, reader: Reader, study_id: int, report: int) -> None:
        """Take back a drop, or vouch for a report that was held."""
        with self._changing(reader, study_id, "use prior") as (_, study):
            row = _report(study, report)
            row.aside, row.vouched = "", True
            if not row.time:
                _put_first(study, row)

    def delete(self, reader: Reader, study_id: int, report: int) -> None:
        with self._changing(reader, study_id, "delete prior") as (scope, study):
            _set_aside(study, row := _report(study, report), DROPPED)
            scope.session.delete(row)

    @contextmanager
    def _changing(self, reader: Reader, study_id: int, action: str) -> Iterator[tuple[Scope, Study]]:
        with self._access.write(reader) as scope:
            study = scope.clinical(study_id)
            if study.review and study.review.signed_at:
                raise AlreadySigned(study.review.reader)
            yield scope, study
            study.prepared_with = ""
            mark_stale(scope.session, study.patient)
            scope.audit(action, study.id)


def _require(prior: Prior, study: Study) -> None:
    require_prior_of(prior, study.time, [patient_header(each) for each in study.patient.joined])


def _version_with(
    text: str, time: datetime.datetime | None, report: OutsideReport, study: Study
) -> OutsideReport | None:
    """The version of the report that already has these words, and would hide a second copy of them."""
    wanted = (text.split(), time, report.given_with, report.status)
    rows = reports_of(study.patient)
    return next((r for r in rows if (r.text.split(), r.time, r.given_with, r.status) == wanted), None)


def _set_aside(study: Study, row: OutsideReport, why: str) -> None:
    """The versions that it superseded do not come back in its place."""
    for version, cause in list(superseded_by(row, study)):
        version.aside = cause
    row.aside = why


def _report(study: Study, report: int) -> OutsideReport:
    row = next((row for row in reports_of(study.patient) if row.id == report), None)
    if row is None:
        raise NotFound("This report is no longer on file.")
    return row


def _put_first(study: Study, first: OutsideReport) -> None:
    others = [each.row for each in reports_before(study) if each.row is not first]
    for position, row in enumerate([first, *others]):
        if row and row.given_with == study.identity:
            row.position = position
