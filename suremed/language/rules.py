"""The rule labeller: a lexicon of findings, read under negation and uncertainty."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from suremed.language.clauses import clauses_of
from suremed.language.negation import status_at
from suremed.language.qualifiers import side_at
from suremed.language.terms import EXPLAINED_AWAY, TERMS, Term
from suremed.observation import Concept
from suremed.vocabulary import Finding, Side, Status

_STRENGTH = {Status.NEGATIVE: 0, Status.UNCERTAIN: 1, Status.POSITIVE: 2}
_NEIGHBOURHOOD = 60


@dataclass(frozen=True)
class Mention:
    """A concept named at `clause[start:end]`, where `clause` is normalised text."""

    concept: Concept
    status: Status
    clause: str
    start: int
    end: int
    phrase: tuple[int, int]
    """The span of the whole phrase, of which `start:end` may be only the telling word."""

    @property
    def finding(self) -> Finding | None:
        return self.concept.finding

    @property
    def side(self) -> Side | None:
        if self.concept in (Concept.CARDIOMEGALY, Concept.ENLARGED_CARDIOMEDIASTINUM):
            return None
        return side_at(self.clause, *self.phrase)


class RuleLabeller:
    """Labels sentences by rule. It has no weights and no state."""

    def label(self, sentences: Sequence[str]) -> list[dict[Finding, Status]]:
        """For each sentence, the findings that it mentions."""
        return [strongest((m.finding, m.status) for m in mentions(s) if m.finding) for s in sentences]


def strongest(labels: Iterable[tuple[Finding, Status]]) -> dict[Finding, Status]:
    """Merge labels as CheXpert does: positive beats uncertain, which beats negative."""
    return dict(sorted(labels, key=lambda label: _STRENGTH[label[1]]))


@lru_cache(maxsize=4096)
def mentions(sentence: str) -> tuple[Mention, ...]:
    """Each place where the sentence affirms, doubts or denies a concept. A bare sub-heading does none."""
    clauses = [clause for clause in clauses_of(sentence) if not re.fullmatch(r"[\w /,]{1,40}:", clause)]
    return tuple(mention for clause in clauses for term in TERMS for mention in _find(term, clause))


def _find(term: Term, clause: str) -> Iterable[Mention]:
    for match in term.pattern.finditer(clause):
        start, end = match.span("at") if match.groupdict().get("at") else match.span()
        if term.unless_before and term.unless_before.search(clause, max(0, start - _NEIGHBOURHOOD), start):
            continue
        if term.unless_after and term.unless_after.match(clause, end):
            continue
        if term.unless_explained and EXPLAINED_AWAY.match(clause[end : end + 4 * _NEIGHBOURHOOD]):
            continue
        status = status_at(clause, start, end)
        # "The heart is not normal" denies nothing.
        if status is None or (term.at_most is Status.NEGATIVE and clause.endswith("not ", 0, start)):
            continue
        yield Mention(
            term.concept,
            min(status, term.at_most, key=_STRENGTH.__getitem__),
            clause,
            start,
            end,
            match.span(),
        )
