"""The edits that a reader made to a draft, without those that the page made for them."""

from suremed.composing.composer import Composer
from suremed.composing.passages import passages
from suremed.composing.rows import Report, State
from suremed.composing.template import withdrawn
from suremed.reports.edits import Edit, EditKind, sentence_edits


def edits_between(composer: Composer, opening: str, report: Report) -> list[Edit]:
    """A suggestion that was taken, and a prior's finding that was carried, are no misses of the draft's.

    A denial that went with a finding, or came back without it, is part of that one edit.
    """
    offered = {row.key: row for row in composer.rows(Report(opening)) if not row.passage}
    kinds, dropped = {}, []
    for row in (row for row in composer.rows(report) if row.key in offered):
        suggested = offered[row.key].state is State.SUGGESTED
        if row.passage and (suggested or row.prior):
            kinds[row.text] = EditKind.CARRIED if row.prior else EditKind.SUGGESTION_TAKEN
        elif suggested and row.state is State.DROPPED:
            concepts = [row.mention.concept] if row.mention.concept else []
            dropped.append(
                Edit(kind=EditKind.SUGGESTION_DROPPED, before=row.text, after="", concepts=concepts)
            )
    before, after = composer.blocked(Report(opening)), composer.blocked(report)
    followed = composer.template.refitted(withdrawn(opening, after), before, after)
    automatic = {p.text for p in passages(opening)} ^ {p.text for p in passages(followed)} | {""}
    edits = [
        edit.model_copy(update={"kind": kinds[edit.after]})
        if edit.after in kinds and edit.kind is not EditKind.FALSE_FINDING_REMOVED
        else edit
        for edit in sentence_edits(opening, report.findings)
        if not (edit.kind is EditKind.WORDING and {edit.before, edit.after} <= automatic)
    ]
    return edits + dropped
