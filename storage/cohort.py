"""Queries for the filter on a cohort: signed studies' scored prior sentences, and adopted thresholds."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, Row, String, cast, select, update
from sqlalchemy.orm import Session

from storage.tables import Adoption, FindingOutcome, Outcome, PriorSentence, Study, StudyStatus


def scored_sentences(
    session: Session, conditions: Sequence[ColumnElement[bool]], bundle: str
) -> Sequence[Row[int, float | None, str, str, str, str | None]]:
    """Each one's study, score and reason, then as JSON its findings, the vanished ones and their scores."""
    sentence = PriorSentence
    findings, vanished, scores = (
        cast(c, String) for c in (sentence.findings, sentence.vanished, sentence.scores)
    )
    query = (
        select(Study.id, sentence.similarity, sentence.reason, findings, vanished, scores)
        .join(Outcome)
        .join(sentence, sentence.draft_id == Study.draft_id)
        .where(*conditions, Outcome.bundle == bundle, sentence.reason != "no positive finding")
        .order_by(Study.id, sentence.position)
    )
    return session.connection().execute(query).all()


def signed_findings(session: Session, conditions: Sequence[ColumnElement[bool]]) -> set[tuple[int, str]]:
    query = select(FindingOutcome.study_id, FindingOutcome.finding).join(Outcome).join(Study)
    rows = session.connection().execute(query.where(*conditions, FindingOutcome.signed))
    return {(study_id, finding) for study_id, finding in rows}


def adoptions(session: Session, owner: str, bundle: str) -> Sequence[Adoption]:
    """Oldest first."""
    return session.scalars(select(Adoption).filter_by(owner=owner, bundle=bundle).order_by(Adoption.id)).all()


def redraft_all(session: Session, owner: str) -> None:
    """Have the background look again at every unsigned study."""
    unsigned = Study.owner == owner, Study.status != StudyStatus.SIGNED
    session.execute(update(Study).where(*unsigned).values(prepared_with=""))
