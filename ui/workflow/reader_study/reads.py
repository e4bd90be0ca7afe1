"""One reader's side of a reader study: the queue, and what a signed read leaves behind."""

from sqlalchemy import select

from storage import tables
from storage.blinding import reader_key
from suremed.domain.errors import InputError
from suremed.domain.vocabulary import Finding
from suremed.reports.edits import sentence_edits
from suremed.reports.labeller import label_report
from ui.workflow.access import Scope
from ui.workflow.values import Queue


def place_in_queue(scope: Scope, reader_study: tables.ReaderStudy, on: tables.Study | None = None) -> Queue:
    """`on` is the read that is open, which is never the next."""
    assignment = tables.Assignment
    query = select(assignment.study_id, assignment.signed.is_not(None)).order_by(assignment.position)
    rows = scope.session.execute(
        query.filter_by(reader_study_id=reader_study.id, reader_key=reader_key(scope.reader.name))
    ).all()
    waiting = [study_id for study_id, signed in rows if not signed]
    following = (study_id for study_id in waiting if on is None or study_id != on.id)
    return Queue(reader_study.name, len(rows) - len(waiting), len(rows), next(following, None))


def findings_in(findings: str, impression: str) -> set[Finding]:
    return label_report(f"FINDINGS: {findings}\n\nIMPRESSION: {impression}").present


def read_measures(assignment: tables.Assignment, review: tables.Review, template: str) -> dict[str, object]:
    """What a signed read leaves on its assignment.

    Edits are those that Feedback would count or, with no draft, the changes to the normal template.
    """
    if assignment.reports:
        raise InputError("preference study", "choose one of its two reports; there is nothing to sign")
    draft = next((draft for draft in assignment.study.drafts if draft.text), None)
    return {
        "signed": sorted(findings_in(review.findings, review.impression)),
        "drafted": sorted(label_report(draft.text).present) if draft and draft.text else None,
        "edits": len(
            assignment.study.edits if review.opening_findings else sentence_edits(template, review.findings)
        ),
    }
