"""Writing, signing and amending a report."""

import dataclasses
import datetime
from typing import Literal

from storage import tables
from storage.columns import now, storable
from storage.patients import mark_stale
from suremed.composing.rows import State
from suremed.domain.errors import InputError
from suremed.reports.checks import Check, check_report, critical_findings, open_fields
from suremed.reports.labeller import report_observations
from ui.workflow import values
from ui.workflow.access import Access, Reader
from ui.workflow.composing import report_of
from ui.workflow.editors import Token, current_composer, editor_of
from ui.workflow.errors import AlreadySigned, Conflict, NotFound
from ui.workflow.feedback.outcome import outcome_of
from ui.workflow.inputs import Inputs
from ui.workflow.macros import template_of
from ui.workflow.people import identity_of
from ui.workflow.reader_study.reads import read_measures
from ui.workflow.reading import own_sitting, review_of
from ui.workflow.saving import accept, origin_of
from ui.workflow.shared_pipeline import SharedPipeline
from ui.workflow.snapshots import from_row, heading_of, reading_of
from ui.workflow.text import checked, required
from ui.workflow.values import Communication, EditInfo, Editor, Heading, Reading, SignedReport

HeadingPart = Literal["indication", "technique", "comparison"]
_CLOCK_SLACK = datetime.timedelta(minutes=2)
"""A call's time is given to the minute, by a clock that may be a little ahead."""


class Reports:
    def __init__(self, access: Access, model: SharedPipeline) -> None:
        self._access = access
        self._model = model

    def save(
        self,
        reader: Reader,
        study_id: int,
        findings: str,
        impression: str,
        token: str,
        follows: bool | None = None,
    ) -> Editor:
        """The text is on disk when this returns, and also when it raises `Conflict` or `AlreadySigned`.

        `follows` says whether the Impression is still the one that follows the Findings.
        """
        self.store(reader, study_id, findings, impression, token, follows=follows)
        return self._editor(reader, study_id)

    def sign(
        self,
        reader: Reader,
        study_id: int,
        findings: str,
        impression: str,
        token: str,
        communication: Communication | None = None,
        heading: Heading | None = None,
    ) -> Reading:
        """Save the text and freeze it. `heading` is the one that the reader was shown.

        Signing the same text again changes nothing.
        """
        if not (findings + impression).strip():
            raise InputError("Findings", "write them before you sign")
        told = communication and _communication_row(communication, reader)
        self.store(reader, study_id, findings, impression, token, signing=True)
        _refuse_fields("report", f"{findings}\n{impression}")
        with self._access.read(
            reader
        ) as scope:  # Measuring reads the text, which must not hold the write lock.
            study = scope.study(study_id)
            assert study.review
            version, draft_id = study.review.version, study.draft_id
            read = study.assignment and read_measures(study.assignment, study.review, template_of(scope))
            outcome = None if study.assignment else outcome_of(scope, study, study.review)
        with self._access.write(reader) as scope:
            study = scope.study(study_id)
            review, shown = review_of(study, reader), heading_of(study, Inputs.of(study))
            same = (review.findings, review.impression) == (storable(findings), storable(impression))
            if review.signed_at and not (same and review.reader == reader.name):
                raise AlreadySigned(review.reader)
            if not review.signed_at:
                if (
                    not same
                    or (review.version, study.draft_id) != (version, draft_id)
                    or heading not in (None, shown)
                ):
                    raise InputError("report", "changed while you were signing it. Look at it again")
                _set_heading(review, shown)
                review.reader, review.signed_at, review.draft_hidden = reader.name, now(), False
                review.read_first = own_sitting(scope, study).read_first
                for name, value in (read or {}).items():
                    setattr(study.assignment, name, value)
                if outcome:
                    outcome.reader, outcome.signed_at, outcome.read_first = (
                        reader.name,
                        review.signed_at,
                        review.read_first,
                    )
                    scope.session.add(outcome)
                    mark_stale(scope.session, study.patient, study.listed_at)
                    study.uncalled = None
                    scope.session.add(tables.Outgoing(study_id=study.id))
                study.status = tables.StudyStatus.SIGNED
                study.communications += [told] if told else []
                scope.audit("sign", study.id)
        return self._reading(reader, study_id)

    def take_draft(self, reader: Reader, study_id: int, token: str) -> Editor:
        """Put the current draft over the Findings, and over an Impression that nobody has written.

        What was typed is listed among the kept texts.
        """
        with self._access.read(reader) as scope:
            study = scope.study(study_id)
            composer = current_composer(scope, study)
            if not (study.draft and composer.opening.findings):
                raise InputError("draft", "there is none to take")
            token = str(Token.parse(token, study)._replace(draft_id=study.draft.id))
            editor = editor_of(scope, study, composer)
        written = bool(editor.impression_typed and editor.impression.strip())
        impression = editor.impression if written else composer.impression(composer.opening)
        self.store(
            reader,
            study_id,
            composer.opening.findings,
            impression,
            token,
            follows=not written,
            displacing=True,
        )
        return self._editor(reader, study_id)

    def set_heading(
        self, reader: Reader, study_id: int, part: HeadingPart, text: str, seen: str | None = None
    ) -> str | None:
        """Store one of the first three lines, unless a colleague has changed it since it was `seen`.

        Returns the colleague's text in that case, and otherwise None.
        """
        with self._access.write(reader) as scope:
            review = review_of(scope.study(study_id), reader)
            if review.signed_at:
                raise AlreadySigned(review.reader)
            stored, text = getattr(review, part), checked(text, part, 2000)
            if seen is not None and stored not in (None, storable(seen), text):
                return stored
            setattr(review, part, text)
        return None

    def keep_addendum(self, reader: Reader, study_id: int, text: str) -> None:
        """Store an addendum that is still being written. Only this reader sees it."""
        with self._access.write(reader) as scope:
            own_sitting(scope, scope.study(study_id)).addendum = checked(text, "addendum")

    def edits(self, reader: Reader, study_id: int) -> list[EditInfo]:
        """How the saved Findings differ from their draft, sentence by sentence."""
        with self._access.read(reader) as scope:
            study = scope.study(study_id)
            return [] if scope.blinded(study) else [from_row(EditInfo, edit) for edit in study.edits]

    def explain(self, reader: Reader, study_id: int, edit_id: int, reason: str) -> None:
        with self._access.write(reader) as scope:
            edit = next((edit for edit in scope.study(study_id).edits if edit.id == edit_id), None)
            if edit is None:
                raise NotFound("That edit has been undone.")
            edit.reason = checked(reason.strip(), "reason", 1000)

    def check(self, reader: Reader, study_id: int, findings: str, impression: str) -> list[Check]:
        """Warnings to read before signing. None of them blocks it."""
        reading = self._reading(reader, study_id)
        report = report_of(findings, reading.marks)
        rows, priors = reading.composer.rows(report), [prior.text for prior in reading.priors]
        offered = {o.concept for o in report_observations(reading.editor.baseline) if o.seen}
        offered |= {row.mention.concept for row in rows if row.mention.concept and row.state is State.DROPPED}
        asked = [row.prior.sentence.text for row in rows if row.prior and row.undecided]
        return check_report(
            report.findings, checked(impression, "Impression"), reading.result, priors, offered, asked
        )

    def critical(self, findings: str, impression: str) -> list[str]:
        """The critical findings in a text. If there is one, ask who was told and when."""
        return critical_findings(checked(findings, "Findings"), checked(impression, "Impression"))

    def add_addendum(
        self, reader: Reader, study_id: int, text: str, communication: Communication | None = None
    ) -> Reading:
        """The same reader's same words again are a retry, and add nothing."""
        addendum = tables.Addendum(reader=reader.name, at=now(), text=required(text, "addendum"))
        _refuse_fields("addendum", text)
        with self._access.write(reader) as scope:
            study = scope.clinical(study_id)
            _signed_review(study)
            own_sitting(scope, study).addendum = ""
            if not any(
                (last.reader, last.text) == (reader.name, addendum.text) for last in study.addenda[-1:]
            ):
                study.addenda.append(addendum)
                study.communications += [_communication_row(communication, reader)] if communication else []
                mark_stale(scope.session, study.patient, study.listed_at)
                study.uncalled = None
                scope.session.add(tables.Outgoing(study_id=study.id))
                scope.audit("addendum", study.id)
        return self._reading(reader, study_id)

    def record_communication(self, reader: Reader, study_id: int, communication: Communication) -> Reading:
        with self._access.write(reader) as scope:
            study = scope.clinical(study_id)
            row = _communication_row(communication, reader)
            if from_row(Communication, row) not in [from_row(Communication, c) for c in study.communications]:
                study.communications.append(row)
                study.uncalled = None if study.status == tables.StudyStatus.SIGNED else ""
                scope.session.add(tables.Outgoing(study_id=study.id))
                scope.audit("communication", study.id)
        return self._reading(reader, study_id)

    def signed(self, reader: Reader, study_id: int) -> SignedReport:
        """All that an export needs. The caller records the export in the audit trail."""
        with self._access.read(reader) as scope:
            return _signed_report(scope.clinical(study_id))

    def _reading(self, reader: Reader, study_id: int) -> Reading:
        with self._access.read(reader) as scope:
            return reading_of(scope, scope.study(study_id), self._model.setup)

    def _editor(self, reader: Reader, study_id: int) -> Editor:
        with self._access.read(reader) as scope:
            return editor_of(scope, scope.study(study_id))

    def store(
        self,
        reader: Reader,
        study_id: int,
        findings: str,
        impression: str,
        token: str,
        *,
        follows: bool | None = None,
        signing: bool = False,
        displacing: bool = False,
    ) -> None:
        """`save` without its answer. A text that is refused is first stored aside."""
        text = {"findings": checked(findings, "Findings"), "impression": checked(impression, "Impression")}
        with self._access.read(reader) as scope:
            study = scope.study(study_id)
            origin = origin_of(scope, study, text["findings"], Token.parse(token, study).draft_id)
        with self._access.write(reader) as scope:
            study = scope.study(study_id)
            shown, review = Token.parse(token, study), review_of(study, reader)
            revision = tables.Revision(study_id=study.id, kind="save", reader=reader.name, at=now(), **text)
            known = text == {"findings": review.findings, "impression": review.impression}
            signed_by = (
                review.signed_at
                and not (known and (review.reader == reader.name or not signing))
                and review.reader
            )
            if not signed_by and (known or shown.version == review.version):
                if not review.signed_at and shown.version == review.version:
                    accept(scope, study, revision, origin, displacing)
                    review.impression_typed = None if follows is None else not follows
                return
            if not (known or any(_same(revision, kept) for kept in study.conflicts)):
                revision.kind = "conflict"
                scope.session.add(revision)
        raise AlreadySigned(signed_by) if signed_by else Conflict(self._editor(reader, study_id))


def _refuse_fields(what: str, text: str) -> None:
    if fields := open_fields(text):
        raise InputError(what, f"fill in {', '.join(fields)} before you sign")


def _same(one: tables.Revision, other: tables.Revision) -> bool:
    return (one.findings, one.impression) == (other.findings, other.impression)


def _set_heading(review: tables.Review, heading: Heading) -> None:
    review.indication, review.technique, review.comparison = dataclasses.astuple(heading)


def _communication_row(communication: Communication, reader: Reader) -> tables.Communication:
    at = communication.at.astimezone(datetime.UTC)
    if at > now() + _CLOCK_SLACK:
        raise InputError("time of communication", "lies in the future")
    return tables.Communication(
        reader=reader.name,
        told=required(communication.told, "who was told", 200),
        at=at,
        method=checked(communication.method, "method", 200),
        finding=checked(communication.finding, "finding", 1000),
    )


def _signed_review(study: tables.Study) -> tuple[tables.Review, values.Signature]:
    review = study.review
    if not (review and review.signed_at):
        raise InputError(f"study {study.id}", "is not signed yet. Sign the report first")
    return review, values.Signature(review.reader, review.signed_at)


def _signed_report(study: tables.Study) -> SignedReport:
    review, signature = _signed_review(study)
    header = dataclasses.replace(
        identity_of(study),
        study_uid=study.uid,
        accession=study.accession,
        study_time=study.time,
        description=study.description,
    )
    return SignedReport(
        study_id=study.id,
        header=header,
        images=[
            dataclasses.replace(
                header, series_uid=i.series_uid, instance_uid=i.instance_uid, sop_class_uid=i.sop_class_uid
            )
            for i in study.images
        ],
        **vars(heading_of(study, Inputs.of(study))),
        findings=review.findings,
        impression=review.impression,
        signature=signature,
        addenda=[from_row(values.Addendum, row) for row in study.addenda],
        communications=[from_row(Communication, row) for row in study.communications],
        bundle=study.draft.bundle if study.draft else None,
    )
