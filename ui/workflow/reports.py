"""Writing, signing and amending a report."""

import dataclasses
import datetime
from collections.abc import Callable
from typing import TypeVar

from storage import tables
from storage.columns import now
from suremed.errors import InputError, SuremedError
from suremed.language.checks import Check, check_report, critical_findings
from suremed.language.edits import sentence_edits
from ui.workflow import values
from ui.workflow.access import Access, Reader, Scope
from ui.workflow.errors import AlreadySigned, Conflict, NotFound
from ui.workflow.feedback.outcome import outcome_of
from ui.workflow.history import mark_stale
from ui.workflow.reading import review_of
from ui.workflow.shared_pipeline import SharedPipeline
from ui.workflow.snapshots import Token, draft_text, editor_of, from_row, patient_header, reading_of
from ui.workflow.text import checked, required
from ui.workflow.values import Communication, EditInfo, Editor, Reading, SignedReport

_Answer = TypeVar("_Answer")
_CLOCK_SLACK = datetime.timedelta(hours=26)
"""The widest gap between a browser's wall clock and the server's."""


class Reports:
    def __init__(self, access: Access, model: SharedPipeline) -> None:
        self._access = access
        self._model = model

    def save(self, reader: Reader, study_id: int, findings: str, impression: str, token: str) -> Editor:
        """The text is on disk when this returns, and also when it raises `Conflict` or `AlreadySigned`."""
        return self._save(reader, study_id, findings, impression, token, lambda _, study: editor_of(study))

    def sign(
        self,
        reader: Reader,
        study_id: int,
        findings: str,
        impression: str,
        token: str,
        communication: Communication | None = None,
    ) -> Reading:
        """Save and freeze the report, in one transaction."""
        if not (findings + impression).strip():
            raise InputError("report", "is empty. Write the Findings before you sign")
        told = communication and _communication_row(communication, reader)

        def freeze(scope: Scope, study: tables.Study) -> Reading:
            review = review_of(study, reader)
            review.reader, review.signed_at, review.draft_hidden = reader.name, now(), False
            scope.session.add(outcome_of(study, review))
            study.status = tables.StudyStatus.SIGNED
            study.communications += [told] if told else []
            mark_stale(study.patient)
            scope.audit("sign", study.id)
            return reading_of(study, self._model.bundle_hash)

        return self._save(reader, study_id, findings, impression, token, freeze, signing=True)

    def take_draft(self, reader: Reader, study_id: int, token: str) -> Editor:
        """Put the current draft over the Findings, and over an Impression that nobody has written.

        What was typed stays among the revisions.
        """
        with self._access.read(reader) as scope:
            study = scope.study(study_id)
            reading = reading_of(study, self._model.bundle_hash)
            if not (study.draft and reading.result and reading.result.draft):
                raise InputError("draft", "there is none to take")
            token = str(Token.parse(token, study)._replace(draft_id=study.draft.id))
        editor = reading.editor
        written = editor.impression_typed and editor.impression.strip()
        impression = editor.impression if written else reading.result.impression or ""
        return self.save(reader, study_id, reading.result.draft, impression, token)

    def edits(self, reader: Reader, study_id: int) -> list[EditInfo]:
        """How the saved Findings differ from their draft, sentence by sentence."""
        with self._access.read(reader) as scope:
            return [from_row(EditInfo, edit) for edit in scope.study(study_id).edits]

    def explain(self, reader: Reader, study_id: int, edit_id: int, reason: str) -> None:
        with self._access.write(reader) as scope:
            edit = next((edit for edit in scope.study(study_id).edits if edit.id == edit_id), None)
            if edit is None:
                raise NotFound("That edit has been undone.")
            edit.reason = checked(reason.strip(), "reason", 1000)

    def check(self, reader: Reader, study_id: int, findings: str, impression: str) -> list[Check]:
        """Warnings to read before signing. None of them blocks it."""
        with self._access.read(reader) as scope:
            reading = reading_of(scope.study(study_id), self._model.bundle_hash)
        priors = [prior.text for prior in reading.priors]
        return check_report(
            checked(findings, "Findings"), checked(impression, "Impression"), reading.result, priors
        )

    def critical(self, findings: str, impression: str) -> list[str]:
        """The critical findings in a text. If there is one, ask who was told and when."""
        return critical_findings(checked(findings, "Findings"), checked(impression, "Impression"))

    def add_addendum(
        self, reader: Reader, study_id: int, text: str, communication: Communication | None = None
    ) -> Reading:
        addendum = tables.Addendum(reader=reader.name, at=now(), text=required(text, "addendum"))
        with self._access.write(reader) as scope:
            study = scope.study(study_id)
            _signed_review(study)
            study.addenda.append(addendum)
            study.communications += [_communication_row(communication, reader)] if communication else []
            mark_stale(study.patient)
            scope.audit("addendum", study.id)
            return reading_of(study, self._model.bundle_hash)

    def record_communication(self, reader: Reader, study_id: int, communication: Communication) -> Reading:
        with self._access.write(reader) as scope:
            study = scope.study(study_id)
            study.communications.append(_communication_row(communication, reader))
            scope.audit("communication", study.id)
            return reading_of(study, self._model.bundle_hash)

    def signed(self, reader: Reader, study_id: int) -> SignedReport:
        """All that an export needs. The caller records the export in the audit trail."""
        with self._access.read(reader) as scope:
            return _signed_report(scope.study(study_id))

    def _save(
        self,
        reader: Reader,
        study_id: int,
        findings: str,
        impression: str,
        token: str,
        then: Callable[[Scope, tables.Study], _Answer],
        *,
        signing: bool = False,
    ) -> _Answer:
        """Store the text and go on with `then`; or store it aside, commit, and only then refuse."""
        text = {"findings": checked(findings, "Findings"), "impression": checked(impression, "Impression")}
        with self._access.write(reader) as scope:
            study = scope.study(study_id)
            shown, review = Token.parse(token, study), review_of(study, reader)
            revision = tables.Revision(study_id=study.id, kind="save", reader=reader.name, at=now(), **text)
            known = text == {"findings": review.findings, "impression": review.impression}
            refusal: SuremedError
            if review.signed_at and (signing or not known):
                refusal = AlreadySigned(review.reader)
            elif shown.version != review.version and not known:
                refusal = Conflict(editor_of(study))
            else:
                if not known or (shown.version == review.version and not review.signed_at):
                    _accept(scope, study, revision, shown.draft_id)
                return then(scope, study)
            if not (known or any(_same(revision, kept) for kept in study.conflicts)):
                revision.kind = "conflict"
                scope.session.add(revision)
        raise refusal


def _same(one: tables.Revision, other: tables.Revision) -> bool:
    return (one.findings, one.impression) == (other.findings, other.impression)


def _accept(scope: Scope, study: tables.Study, revision: tables.Revision, draft_id: int) -> None:
    review = review_of(study, scope.reader)
    baseline = None if review.draft_hidden else _baseline(study, revision.findings, draft_id)
    if (review.findings, review.impression, review.baseline) == (
        revision.findings,
        revision.impression,
        baseline,
    ):
        return
    review.findings, review.impression, review.baseline = revision.findings, revision.impression, baseline
    review.reader, review.saved_at, review.version = revision.reader, revision.at, review.version + 1
    study.status = tables.StudyStatus.IN_PROGRESS
    scope.session.add(revision)
    _derive_edits(study, revision, draft_text(baseline))


def _baseline(study: tables.Study, findings: str, draft_id: int) -> tables.Draft | None:
    """The draft that a text started from: the one it equals, else the one that its page was given."""
    if findings.split() == draft_text(study.draft).split():
        return study.draft
    shown = next((draft for draft in study.drafts if draft.id == draft_id), None)
    return shown or (study.draft if findings.strip() else None)


def _derive_edits(study: tables.Study, revision: tables.Revision, baseline: str) -> None:
    """Replace the study's edits. A row, with its reason, stays while its drafted sentence is still edited."""
    standing = {edit.before or edit.after: edit for edit in study.edits}
    rows = []
    for position, edit in enumerate(sentence_edits(baseline, revision.findings) if baseline else []):
        row = standing.pop(edit.before or edit.after, None) or tables.Edit()
        if (row.before, row.after) != (edit.before, edit.after):
            row.reader, row.at = revision.reader, revision.at
        row.position, row.kind, row.findings = position, edit.kind, list(edit.findings)
        row.before, row.after, row.concepts = edit.before, edit.after, list(edit.concepts)
        rows.append(row)
    study.edits = rows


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
        patient_header(study.patient),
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
        indication=study.indication,
        findings=review.findings,
        impression=review.impression,
        signature=signature,
        addenda=[from_row(values.Addendum, row) for row in study.addenda],
        communications=[from_row(Communication, row) for row in study.communications],
        bundle=study.draft.bundle if study.draft else None,
    )
