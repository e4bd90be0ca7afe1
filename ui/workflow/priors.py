"""Adding, correcting, ordering and dropping a study's priors. Each change leaves an audit entry."""

import dataclasses
from collections.abc import Iterator
from contextlib import contextmanager

from storage.patients import mark_stale
from storage.tables import OutsideReport, Study
from suremed.case import Prior
from suremed.errors import InputError
from suremed.imaging.sources import Source
from suremed.reports.dates import parse_date
from suremed.reports.readers import parse_prior
from ui.workflow.access import Access, Reader, Scope
from ui.workflow.errors import AlreadySigned, NotFound
from ui.workflow.history import prior_in, reports_before
from ui.workflow.people import patient_header
from ui.workflow.shelving import fill, midnight, require_prior_of, shelve
from ui.workflow.values import PastedPrior

DROPPED = "a reader dropped it"


def given_prior(given: PastedPrior, name: str) -> Prior:
    """`name` is for one that is no file."""
    if given.file and given.text.strip():
        raise InputError(given.file.name, "give a prior as a file or as pasted text, not as both")
    name = given.file.name if given.file else name
    content = Source.of_file(given.file, name).read() if given.file else given.text
    return parse_prior(content, name, parse_date(given.date, name) if given.date.strip() else None)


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
        """The report as it was stays on file, and can be used again."""
        with self._changing(reader, study_id, "correct prior") as (scope, study):
            old = _report(study, report)
            was = prior_in(old)
            prior = dataclasses.replace(typed, name=old.name, status=was.status, exam=was.exam)
            _require(prior, study)
            row = OutsideReport(
                given_with=study.identity, study_uid=old.study_uid, position=old.position, aside=""
            )
            fill(row, prior, old.time if prior.date == was.date else midnight(prior.date), study.patient)
            if (row.text, row.time) != (old.text, old.time):
                old.aside = "a reader corrected it"
                study.patient.reports.append(row)
                scope.session.flush()

    def swap(self, reader: Reader, study_id: int) -> None:
        with self._changing(reader, study_id, "order priors") as (_, study):
            used = [each for each in reports_before(study) if not each.unused]
            dates = [each.prior.date for each in used]
            if len(used) < 2 or (all(dates) and dates[0] != dates[1]):
                raise InputError("priors", "their dates decide their order. Correct the date that is wrong")
            for position, each in enumerate(reversed(used)):
                if each.row:
                    each.row.position, each.row.given_with = position, each.row.given_with or study.identity

    def drop(self, reader: Reader, study_id: int, report: int) -> None:
        with self._changing(reader, study_id, "drop prior") as (_, study):
            _report(study, report).aside = DROPPED

    def use(self, reader: Reader, study_id: int, report: int) -> None:
        """Take back a drop, or vouch for a report that was held."""
        with self._changing(reader, study_id, "use prior") as (_, study):
            row = _report(study, report)
            row.aside = ""
            if not row.time:
                _put_first(study, row)

    def delete(self, reader: Reader, study_id: int, report: int) -> None:
        with self._changing(reader, study_id, "delete prior") as (_, study):
            study.patient.reports.remove(_report(study, report))

    @contextmanager
    def _changing(self, reader: Reader, study_id: int, action: str) -> Iterator[tuple[Scope, Study]]:
        with self._access.write(reader) as scope:
            study = scope.clinical(study_id)
            if study.review and study.review.signed_at:
                raise AlreadySigned(study.review.reader)
            yield scope, study
            mark_stale(scope.session, study.patient)
            scope.audit(action, study.id)


def _require(prior: Prior, study: Study) -> None:
    require_prior_of(prior, dataclasses.replace(patient_header(study.patient), study_time=study.time))


def _report(study: Study, report: int) -> OutsideReport:
    row = next((row for row in study.patient.reports if row.id == report), None)
    if row is None:
        raise NotFound("This report is no longer on file.")
    return row


def _put_first(study: Study, first: OutsideReport) -> None:
    others = [each.row for each in reports_before(study) if each.row is not first]
    for position, row in enumerate([first, *others]):
        if row and row.given_with == study.identity:
            row.position = position
