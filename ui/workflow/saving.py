"""What a save changes: the review, its baseline, its edits and the texts that are kept."""

from typing import NamedTuple

from storage import tables
from suremed.composing.composer import Composer
from suremed.composing.edit_log import edits_between
from suremed.composing.rows import Report
from suremed.reports.edits import Edit
from ui.workflow.access import Scope
from ui.workflow.editors import opening_of, own_composer, text_of
from ui.workflow.feedback.outcome import unaided_draft
from ui.workflow.inputs import result_of
from ui.workflow.reading import own_sitting, review_of


class Origin(NamedTuple):
    """What a text started from, and how it differs. It is worked out before the write lock is taken."""

    draft_id: int | None = None
    findings: str | None = None
    impression: str | None = None
    edits: tuple[Edit, ...] = ()


def origin_of(scope: Scope, study: tables.Study, findings: str, draft_id: int) -> Origin:
    """`draft_id` names the draft that the text's page was given."""
    baseline, composer = (None, None) if scope.blinded(study) else _baseline(scope, study, findings, draft_id)
    if not (baseline and composer):
        return Origin()
    review, opening = study.review, composer.opening
    if review and review.baseline is baseline and findings != opening.findings:
        started, concluded = opening_of(review)
    else:
        started, concluded = opening.findings, composer.impression(opening)
    compared, unaided = started, unaided_draft(study)
    if unaided and baseline is study.draft and unaided is not baseline:  # Keep or Prune has changed the draft
        composer = own_composer(scope, result_of(unaided))
        compared = composer.opening.findings
    report = Report(findings, frozenset((review and review.marks) or ()))
    return Origin(
        baseline.id, started, concluded, tuple(edits_between(composer, compared, report) if compared else ())
    )


def accept(
    scope: Scope, study: tables.Study, revision: tables.Revision, origin: Origin, displacing: bool
) -> None:
    """Make the revision the study's text."""
    review = review_of(study, scope.reader)
    same_text = text_of(review) == text_of(revision)
    _store_edits(study, revision, origin.edits)
    if same_text and review.baseline_id == origin.draft_id:
        return
    if not same_text:
        _keep_if_displaced(scope, study, review, displacing)
    review.baseline_id, review.opening_findings, review.opening_impression = origin[:3]
    review.findings, review.impression = revision.findings, revision.impression
    review.reader, review.saved_at, review.version = revision.reader, revision.at, review.version + 1
    review.draft_hidden, review.read_first = scope.blinded(study), own_sitting(scope, study).read_first
    study.status = tables.StudyStatus.IN_PROGRESS
    scope.session.add(revision)


def _keep_if_displaced(scope: Scope, study: tables.Study, review: tables.Review, displacing: bool) -> None:
    """Typing on in one's own text displaces nothing. Typing over another reader's or another page's does."""
    if not review.saved_at or not (review.findings + review.impression).strip():
        return
    contested = any(kept.kind == "conflict" and kept.at >= review.saved_at for kept in study.conflicts)
    if displacing or contested or review.reader != scope.reader.name:
        kept = tables.Revision(kind="displaced", reader=review.reader, at=review.saved_at, **text_of(review))
        kept.study_id = study.id
        scope.session.add(kept)


def _baseline(
    scope: Scope, study: tables.Study, findings: str, draft_id: int
) -> tuple[tables.Draft | None, Composer | None]:
    """The draft that a text started from: the one it equals, else the one that its page was given."""

    def composer(draft: tables.Draft | None) -> Composer | None:
        return own_composer(scope, result_of(draft)) if draft else None

    current = composer(study.draft)
    if findings.split() == (current.opening.findings if current else "").split():
        return study.draft, current
    shown = scope.session.get(tables.Draft, draft_id)
    shown = shown if shown and shown.study_id == study.id else None
    if shown and shown is not study.draft:
        return shown, composer(shown)
    return (study.draft, current) if shown or findings.strip() else (None, None)


def _store_edits(study: tables.Study, revision: tables.Revision, edits: tuple[Edit, ...]) -> None:
    """Replace the study's edits. A row, with its reason, stays while its drafted sentence is still edited."""
    standing = {edit.before or edit.after: edit for edit in study.edits}
    rows = []
    for position, edit in enumerate(edits):
        row = standing.pop(edit.before or edit.after, None) or tables.Edit()
        if (row.before, row.after) != (edit.before, edit.after):
            row.reader, row.at = revision.reader, revision.at
        row.position, row.kind = position, edit.kind
        row.before, row.after, row.concepts = edit.before, edit.after, list(edit.concepts)
        rows.append(row)
    study.edits = rows
