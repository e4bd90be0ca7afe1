"""What a save changes: the review, its baseline, its edits and the texts that are kept."""

from storage import tables
from suremed.composing.sheet import Page, Sheet, State
from suremed.language.edits import Edit, EditKind, sentence_edits
from suremed.language.wording import write
from suremed.result import Result
from ui.workflow.access import Scope
from ui.workflow.editors import opening_of, own_sheet
from ui.workflow.reading import own_sitting, review_of


def accept(
    scope: Scope, study: tables.Study, revision: tables.Revision, draft_id: int, displacing: bool
) -> None:
    """Make the revision the study's text. `draft_id` names the draft that its page was given."""
    review, hidden = review_of(study, scope.reader), scope.blinded(study)
    baseline, sheet = (None, None) if hidden else _baseline(scope, study, revision.findings, draft_id)
    same_text = (review.findings, review.impression) == (revision.findings, revision.impression)
    if same_text and review.baseline is baseline:
        return
    if not same_text:
        _keep_if_displaced(scope, study, review, displacing)
    if sheet is None:
        review.opening_findings = review.opening_impression = None
    elif review.baseline is not baseline or revision.findings == sheet.opening.findings:
        review.opening_findings = sheet.opening.findings
        review.opening_impression = sheet.impression(sheet.opening)
    review.findings, review.impression, review.baseline = revision.findings, revision.impression, baseline
    review.reader, review.saved_at, review.version = revision.reader, revision.at, review.version + 1
    review.draft_hidden, review.read_first = hidden, own_sitting(scope, study).read_first
    study.status = tables.StudyStatus.IN_PROGRESS
    scope.session.add(revision)
    _store_edits(study, revision, _edits(sheet, review) if sheet and opening_of(review)[0] else [])


def _keep_if_displaced(scope: Scope, study: tables.Study, review: tables.Review, displacing: bool) -> None:
    """Typing on in one's own text displaces nothing. Typing over another reader's or another page's does."""
    if not review.saved_at or not (review.findings + review.impression).strip():
        return
    contested = any(kept.kind == "conflict" and kept.at >= review.saved_at for kept in study.conflicts)
    if displacing or contested or review.reader != scope.reader.name:
        text = {"findings": review.findings, "impression": review.impression}
        kept = tables.Revision(kind="displaced", reader=review.reader, at=review.saved_at, **text)
        kept.study_id = study.id
        scope.session.add(kept)


def _baseline(
    scope: Scope, study: tables.Study, findings: str, draft_id: int
) -> tuple[tables.Draft | None, Sheet | None]:
    """The draft that a text started from: the one it equals, else the one that its page was given."""

    def sheet(draft: tables.Draft | None) -> Sheet | None:
        return own_sheet(scope, Result.model_validate(draft.result)) if draft else None

    current = sheet(study.draft)
    if findings.split() == (current.opening.findings if current else "").split():
        return study.draft, current
    shown = scope.session.get(tables.Draft, draft_id)
    shown = shown if shown and shown.study_id == study.id else None
    if shown and shown is not study.draft:
        return shown, sheet(shown)
    return (study.draft, current) if shown or findings.strip() else (None, None)


def _edits(sheet: Sheet, review: tables.Review) -> list[Edit]:
    """A suggestion that was taken or dropped, and a prior's finding that was carried, are no misses."""
    started = opening_of(review)[0]
    offered = {row.key: row for row in sheet.rows(Page(started)) if not row.passage}
    kinds, dropped = {}, []
    for row in sheet.rows(Page(review.findings, frozenset(review.dropped or ()))):
        suggestion = offered[row.key].observation if row.key in offered else None
        suggested = suggestion and offered[row.key].state is State.SUGGESTED
        if row.passage and (suggested or (row.prior and row.key in offered)):
            kinds[row.passage.text] = EditKind.CARRIED if row.prior else EditKind.SUGGESTION_TAKEN
        elif suggestion and suggested and row.state is State.DROPPED:
            kind = EditKind.SUGGESTION_DROPPED
            dropped.append(Edit(kind=kind, before=write(suggestion), after="", concepts=[suggestion.concept]))
    edits = sentence_edits(started, review.findings)
    return [
        edit.model_copy(update={"kind": kinds[edit.after]})
        if edit.after in kinds and edit.kind is not EditKind.FALSE_FINDING_REMOVED
        else edit
        for edit in edits
    ] + dropped


def _store_edits(study: tables.Study, revision: tables.Revision, edits: list[Edit]) -> None:
    """Replace the study's edits. A row, with its reason, stays while its drafted sentence is still edited."""
    standing = {edit.before or edit.after: edit for edit in study.edits}
    rows = []
    for position, edit in enumerate(edits):
        row = standing.pop(edit.before or edit.after, None) or tables.Edit()
        if (row.before, row.after) != (edit.before, edit.after):
            row.reader, row.at = revision.reader, revision.at
        row.position, row.kind, row.findings = position, edit.kind, list(edit.findings)
        row.before, row.after, row.concepts = edit.before, edit.after, list(edit.concepts)
        rows.append(row)
    study.edits = rows
