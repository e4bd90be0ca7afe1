"""Writing, signing and amending a report."""

import dataclasses
import datetime
from typing import Literal

from storage import tables
from storage.columns import now, storable
from storage.patients import mark_stale
from storage.tables import values_of
from suremed.composing.rows import State
from suremed.domain.errors import InputError
from suremed.exchange.report import Note, Report, local_time
from suremed.reports.checks import Check, check_report, open_fields
from suremed.reports.labeller import report_observations
from ui.workflow.access import Access, Reader, Scope
from ui.workflow.composing import report_of
from ui.workflow.editors import Token, current_composer, editor_of, text_of
from ui.workflow.errors import AlreadySigned, Conflict, NotFound
from ui.workflow.feedback.outcome import outcome_of
from ui.workflow.inputs import Inputs
from ui.workflow.macros import template_of
from ui.workflow.people import header_of
from ui.workflow.reader_study.reads import read_measures
from ui.workflow.reading import own_sitting, review_of, unsigned_review
from ui.workflow.saving import accept, origin_of
from ui.workflow.snapshots import from_row, heading_of
from ui.workflow.text import checked, required
from ui.workflow.values import Communication, EditInfo, Editor, Heading, Reading

HeadingPart = Literal["indication", "technique", "comparison"]
_CLOCK_SLACK = datetime.timedelta(minutes=2)
"""A call's time is given to the minute, by a clock that may be a little ahead."""


class Reports:
    def __init__(self, access: Access, institution: str) -> None:
        self._access = access
        self._institution = institution

    def save(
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
        """The text is on disk when this returns, and also when it raises `Conflict` or `AlreadySigned`.

        `follows` says whether the Impression is still the one that follows the Findings.
        """
        text = {"findings": checked(findings, "Findings"), "impression": checked(impression, "Impression")}
        with self._access.read(reader) as scope:
            study = scope.study(study_id)
            origin = origin_of(scope, study, text["findings"], Token.parse(token, study).draft_id)
        with self._access.write(reader) as scope:
            study = scope.study(study_id)
            shown, review = Token.parse(token, study), review_of(study, reader)
            revision = tables.Revision(study_id=study.id, kind="save", reader=reader.name, at=now(), **text)
            known = text_of(review) == text
            repeated = known and (review.reader == reader.name or not signing)
            signed_by = review.reader if review.signed_at and not repeated else None
            if not signed_by and (known or shown.version == review.version):
                if not review.signed_at and shown.version == review.version:
                    accept(scope, study, revision, origin, displacing)
                    review.impression_typed = None if follows is None else not follows
                return
            if not (known or text in map(text_of, study.conflicts)):
                revision.kind = "conflict"
                scope.session.add(revision)
        raise AlreadySigned(signed_by) if signed_by else Conflict(self.editor(reader, study_id))

    def editor(self, reader: Reader, study_id: int) -> Editor:
        with self._access.read(reader) as scope:
            return editor_of(scope, scope.study(study_id))

    def sign(
        self,
        reader: Reader,
        study_id: int,
        findings: str,
        impression: str,
        token: str,
        communication: Communication | None = None,
        heading: Heading | None = None,
    ) -> None:
        """Save the text and freeze it. `heading` is the one that the reader was shown.

        Signing the same text again changes nothing.
        """
        if not (findings + impression).strip():
            raise InputError("Findings", "write them before you sign")
        told = communication and _communication_row(communication, reader)
        self.save(reader, study_id, findings, impression, token, signing=True)
        _refuse_fields("report", f"{findings}\n{impression}")
        # Measuring reads the text, which must not hold the write lock.
        with self._access.read(reader) as scope:
            study = scope.study(study_id)
            assert study.review
            measured = study.review.version, study.draft_id
            read = study.assignment and read_measures(study.assignment, study.review, template_of(scope))
            outcome = None if study.assignment else outcome_of(scope, study, study.review)
        with self._access.write(reader) as scope:
            study = scope.study(study_id)
            review, shown = review_of(study, reader), heading_of(study, Inputs.of(study))
            same = (review.findings, review.impression) == (storable(findings), storable(impression))
            if review.signed_at:
                if same and review.reader == reader.name:
                    return
                raise AlreadySigned(review.reader)
            if not same or (review.version, study.draft_id) != measured or heading not in (None, shown):
                raise InputError("report", "changed while you were signing it. Look at it again")
            review.indication, review.technique, review.comparison = dataclasses.astuple(shown)
            review.reader, review.signed_at, review.draft_hidden = reader.name, now(), False
            review.read_first = own_sitting(scope, study).read_first
            for name, value in (read or {}).items():
                setattr(study.assignment, name, value)
            if outcome:
                outcome.reader, outcome.signed_at = reader.name, review.signed_at
                outcome.read_first = review.read_first
                scope.session.add(outcome)
                _publish(scope, study)
            study.status = tables.StudyStatus.SIGNED
            study.communications += [told] if told else []
            scope.audit("sign", study.id)

    def take_draft(self, reader: Reader, study_id: int, token: str) -> None:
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
        findings = composer.opening.findings
        impression = editor.impression if written else composer.impression(composer.opening)
        self.save(reader, study_id, findings, impression, token, follows=not written, displacing=True)

    def set_heading(
        self, reader: Reader, study_id: int, part: HeadingPart, text: str, seen: str | None = None
    ) -> str | None:
        """Store one of the first three lines, unless a colleague has changed it since it was `seen`.

        Returns the colleague's text in that case, and otherwise None.
        """
        with self._access.write(reader) as scope:
            review = unsigned_review(scope.study(study_id), reader)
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

    def explain(self, reader: Reader, study_id: int, edit: int, reason: str) -> None:
        with self._access.write(reader) as scope:
            row = next((row for row in scope.study(study_id).edits if row.id == edit), None)
            if row is None:
                raise NotFound("That edit has been undone.")
            row.reason = checked(reason.strip(), "reason", 1000)

    def add_addendum(
        self, reader: Reader, study_id: int, text: str, communication: Communication | None = None
    ) -> None:
        """The same reader's same words again are a retry, and add nothing."""
        addendum = tables.Addendum(reader=reader.name, at=now(), text=required(text, "addendum"))
        _refuse_fields("addendum", text)
        with self._access.write(reader) as scope:
            study = scope.clinical(study_id)
            _signed_review(study)
            own_sitting(scope, study).addendum = ""
            if (reader.name, addendum.text) not in [(last.reader, last.text) for last in study.addenda[-1:]]:
                study.addenda.append(addendum)
                study.communications += [_communication_row(communication, reader)] if communication else []
                _publish(scope, study)
                scope.audit("addendum", study.id)

    def record_communication(self, reader: Reader, study_id: int, communication: Communication) -> None:
        with self._access.write(reader) as scope:
            study = scope.clinical(study_id)
            row = _communication_row(communication, reader)
            if from_row(Communication, row) not in [from_row(Communication, c) for c in study.communications]:
                study.communications.append(row)
                study.uncalled = None if study.status == tables.StudyStatus.SIGNED else ""
                scope.session.add(tables.Outgoing(study_id=study.id))
                scope.audit("communication", study.id)

    def signed(self, reader: Reader, study_id: int) -> Report:
        """All that an export needs. The caller records the export in the audit trail."""
        with self._access.read(reader) as scope:
            study = scope.clinical(study_id)
            review, signed_at = _signed_review(study)
            header = header_of(study)
            uids = ("series_uid", "instance_uid", "sop_class_uid")
            return Report(
                header=header,
                images=[dataclasses.replace(header, **values_of(image, uids)) for image in study.images],
                **vars(heading_of(study, Inputs.of(study))),
                findings=review.findings,
                impression=review.impression,
                reader=review.reader,
                signed_at=signed_at,
                addenda=[from_row(Note, row) for row in study.addenda],
                communications=[_sentence(row) for row in study.communications],
                institution=self._institution,
            )


def checks_of(reading: Reading, findings: str, impression: str) -> list[Check]:
    """Warnings to read before signing. None of them blocks it."""
    report = report_of(findings, reading.marks)
    rows, priors = reading.composer.rows(report), [prior.text for prior in reading.priors]
    offered = {o.concept for o in report_observations(reading.editor.baseline) if o.seen}
    offered |= {row.mention.concept for row in rows if row.mention.concept and row.state is State.DROPPED}
    asked = [row.prior.sentence.text for row in rows if row.prior and row.undecided]
    return check_report(
        report.findings, checked(impression, "Impression"), reading.result, priors, offered, asked
    )


def _publish(scope: Scope, study: tables.Study) -> None:
    """New signed text is a prior of later studies, may need a call, and goes to the outbox."""
    mark_stale(scope.session, study.patient, study.listed_at)
    study.uncalled = None
    scope.session.add(tables.Outgoing(study_id=study.id))


def _refuse_fields(what: str, text: str) -> None:
    if fields := open_fields(text):
        raise InputError(what, f"fill in {', '.join(fields)} before you sign")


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


def _sentence(call: tables.Communication) -> str:
    what = f" of {call.finding}" if call.finding else ""
    how = f" ({call.method})" if call.method else ""
    return f"Told {call.told}{what} at {local_time(call.at)}{how}."


def _signed_review(study: tables.Study) -> tuple[tables.Review, datetime.datetime]:
    review = study.review
    if not (review and review.signed_at):
        raise InputError(f"study {study.id}", "is not signed yet. Sign the report first")
    return review, review.signed_at
