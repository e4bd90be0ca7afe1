"""The rule labeller: a lexicon of findings, read under negation and uncertainty."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from suremed.reports._clauses import clauses_of
from suremed.reports._lexicon import EXPLAINED_AWAY, TERMS, Term
from suremed.reports._scope import status_at
from suremed.reports._sides import side_at
from suremed.vocabulary import Finding, Side, Status

_STRENGTH = {Status.NEGATIVE: 0, Status.UNCERTAIN: 1, Status.POSITIVE: 2}
_NEIGHBOURHOOD = 60


@dataclass(frozen=True)
class Mention:
    """A finding named at `clause[start:end]`, where `clause` is normalised text."""

    finding: Finding
    status: Status
    clause: str
    start: int
    end: int

    @property
    def side(self) -> Side | None:
        if self.finding in (Finding.CARDIOMEGALY, Finding.ENLARGED_CARDIOMEDIASTINUM):
            return None
        return side_at(self.clause, self.start, self.end)


class RuleLabeller:
    """Labels sentences by rule. It has no weights and no state."""

    def label(self, sentences: Sequence[str]) -> list[dict[Finding, Status]]:
        """For each sentence, the findings that it mentions."""
        return [strongest((m.finding, m.status) for m in mentions(sentence)) for sentence in sentences]


def strongest(labels: Iterable[tuple[Finding, Status]]) -> dict[Finding, Status]:
    """Merge labels as CheXpert does: positive beats uncertain, which beats negative."""
    return dict(sorted(labels, key=lambda label: _STRENGTH[label[1]]))


@lru_cache(maxsize=4096)
def mentions(sentence: str) -> tuple[Mention, ...]:
    """Each place where the sentence affirms, doubts or denies a finding."""
    clauses = clauses_of(sentence)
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
        yield Mention(term.finding, min(status, term.at_most, key=_STRENGTH.__getitem__), clause, start, end)
