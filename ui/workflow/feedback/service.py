"""The feedback use cases."""

import datetime
import io
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from sqlalchemy import delete

from storage import blinding, feedback
from storage.columns import local_instant
from storage.images import ImageStore, replacing
from storage.tables import Outcome
from suremed.domain.errors import InputError
from suremed.exchange.report import Note
from suremed.privacy.redaction import Redactor
from ui.workflow.access import Access, Reader, Scope
from ui.workflow.errors import NotFound
from ui.workflow.feedback.dataset import write_dataset
from ui.workflow.feedback.export import Format, Per, columns_of, rows_of, write_rows
from ui.workflow.feedback.outcome import DEFINITION, outcome_of
from ui.workflow.feedback.summary import Summary, summarise
from ui.workflow.inputs import Inputs
from ui.workflow.snapshots import from_row
from ui.workflow.values import EditInfo, FeedbackFilter, FeedbackOptions, SignedReview

_EVERYTHING = FeedbackFilter()


class Feedback:
    """Over all signed reports of the site, or over a demo visitor's own."""

    def __init__(self, access: Access, images: ImageStore) -> None:
        self._access = access
        self._images = images

    def options(self, reader: Reader) -> FeedbackOptions:
        with self._access.read(reader) as scope:
            return FeedbackOptions(*feedback.choices(scope.session, conditions_of(reader, _EVERYTHING)))

    def summary(self, reader: Reader, where: FeedbackFilter = _EVERYTHING) -> Summary:
        """Like every method here, it leaves out the studies that the reader is blind to."""
        measure_again(self._access, reader)
        with self._access.read(reader) as scope:
            return summarise(scope.session, conditions_of(reader, where))

    def mark_significant(self, reader: Reader, study_id: int, edit_id: int | None) -> EditInfo:
        """Mark an edit as clinically significant, or take the mark back. None is the latest edit."""
        with self._access.write(reader) as scope:
            study = scope.study(study_id)
            edits = [each for each in study.edits if edit_id in (None, each.id) and not scope.blinded(study)]
            if not edits:
                raise NotFound("There is no such correction of the draft to mark.")
            edit = max(edits, key=lambda each: (each.at, each.id))
            edit.significant = not edit.significant
            return from_row(EditInfo, edit)

    def export(
        self,
        reader: Reader,
        where: FeedbackFilter,
        path: Path | IO[str],
        *,
        format: Format,
        identifiers: bool = False,
        per: Per = "review",
    ) -> int:
        """Write a row for each review, or each edit, to a private file or a stream. Returns how many."""
        if isinstance(path, Path):
            with replacing(path) as binary:
                text = io.TextIOWrapper(binary, encoding="utf-8", newline="")
                count = self.export(reader, where, text, format=format, identifiers=identifiers, per=per)
                text.detach()
            return count
        conditions = conditions_of(reader, where)
        measure_again(self._access, reader)
        with self._access.write(reader) as scope:
            scope.audit("export feedback", detail=f"{format}, {'with' if identifiers else 'no'} identifiers")
        with self._access.read(reader) as scope:
            signers = feedback.signers(scope.session, reader.owner)
            names = [*signers, *feedback.patient_names(scope.session, reader.owner)]
            signed = feedback.signed_studies(scope.session, conditions)
            rows = rows_of(signed, per, signers, None if identifiers else Redactor(names))
            return write_rows(rows, columns_of(per, identifiers), path, format)

    def export_dataset(self, reader: Reader, where: FeedbackFilter, folder: Path) -> int:
        """Write images and whole texts for fine-tuning. It can identify patients. Returns how many."""
        with self._access.write(reader) as scope:
            scope.audit("export feedback", detail="dataset, with images and identifiers")
        return write_dataset(self.signed_reviews(reader, where), folder)

    def signed_reviews(self, reader: Reader, where: FeedbackFilter = _EVERYTHING) -> Iterator[SignedReview]:
        """Each signed report with its images, oldest first, loaded one at a time."""
        with self._access.read(reader) as scope:
            for study, outcome in feedback.signed_studies(scope.session, conditions_of(reader, where)):
                inputs = Inputs.of(study)
                assert study.review
                yield SignedReview(
                    study_id=study.id,
                    patient_key=study.patient.identity,
                    case=inputs.case(self._images),
                    findings=study.review.findings,
                    impression=study.review.impression,
                    addenda=[from_row(Note, row) for row in study.addenda],
                    result=inputs.result_in(study.draft),
                    reader=outcome.reader,
                )


def measure_again(access: Access, reader: Reader) -> None:
    """Bring outcomes that an earlier release stored up to today's definitions, a few at a time."""
    while True:
        with access.read(reader) as scope:
            outdated = feedback.outdated(scope.session, reader.owner, DEFINITION)
            if not outdated:
                return
            studies = feedback.signed_studies(scope.session, [Outcome.study_id.in_(outdated)])
            fresh = [
                outcome_of(Scope(scope.session, Reader(old.reader, old.owner), False), study, study.review)
                for study, old in studies
                if study.review
            ]
        with access.write(reader) as scope:
            replaced = delete(Outcome).where(Outcome.study_id.in_(outdated)).returning(Outcome.study_id)
            standing = set(scope.session.scalars(replaced))
            scope.session.add_all(outcome for outcome in fresh if outcome.study_id in standing)


def conditions_of(reader: Reader, where: FeedbackFilter) -> feedback.Conditions:
    if where.since and where.until and where.since > where.until:
        raise InputError("dates", f"the first day, {where.since}, is after the last, {where.until}")
    conditions = [Outcome.owner == reader.owner, Outcome.study_id.not_in(blinding.withheld(reader.name))]
    if where.reader:
        conditions.append(Outcome.reader == where.reader)
    if where.since:
        conditions.append(Outcome.signed_at >= local_instant(where.since, datetime.time.min))
    if where.until:
        conditions.append(Outcome.signed_at <= local_instant(where.until, datetime.time.max))
    if where.bundle:
        conditions.append(Outcome.bundle.startswith(where.bundle, autoescape=True))
    if where.drafters:
        conditions.append(Outcome.drafter.in_(where.drafters))
    return conditions
