"""One study's report as a list of rows: what it states, what is suggested, and what the priors ask."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from suremed.composing.carrying import PriorFinding, are_one, prior_findings
from suremed.composing.passages import Passage, bracketed, inserted, passages
from suremed.composing.template import Obstacles, Template, normal_of
from suremed.drafting.impression import write_impression
from suremed.drafting.open_findings import unnamed_parts
from suremed.language.faithfulness import says_only
from suremed.language.normals import parts_in
from suremed.language.statements import unnamed_abnormalities
from suremed.language.wording import write
from suremed.observation import Change, Concept, Observation, Part, Presence, Urgency
from suremed.result import Band, DraftSentence, PriorSentence, Result, Support


class Page(NamedTuple):
    """All that a reader's commands change."""

    findings: str = ""
    dropped: frozenset[str] = frozenset()
    """The keys of the rows that the reader has dismissed."""


class State(StrEnum):
    STATED = "stated"
    SUGGESTED = "suggested"
    OPEN = "open"
    """The image does not rule it out."""
    ASKED = "asked"
    """A prior states it, and the report has not said how it has changed."""
    DROPPED = "dropped"


@dataclass(frozen=True)
class Row:
    key: str
    state: State
    observation: Observation | None
    """As the report has it or, without a `passage`, as it would have it."""
    passage: Passage | None = None
    prior: PriorFinding | None = None

    @property
    def undecided(self) -> bool:
        return self.state not in (State.STATED, State.DROPPED)

    @property
    def change(self) -> Change | None:
        if self.passage and self.prior and not self.observation:
            return self.prior.change_in(self.passage)
        return self.observation.change if self.observation and self.passage else None


class Sheet:
    """`result` is None with the model off or its draft hidden. The priors are offered all the same."""

    def __init__(
        self,
        template: str,
        result: Result | None,
        priors: Sequence[PriorSentence] = (),
        wordings: Mapping[str, str] | None = None,
    ) -> None:
        """`wordings` are the reader's own sentences, by the plain wording of the observation."""
        self.template = Template(template)
        self.result = result
        self._wordings = wordings or {}
        drafted = [s for s in (result and result.sentences) or () if not Passage(s.text).is_normal]
        self._drafted = [self._reworded(sentence) for sentence in drafted]
        self._open = result.open if result else []
        self.has_priors = bool(result.prior_sentences if result else priors)
        self._priors = prior_findings(result.prior_sentences if result else priors, self._open)
        self._ruled_out = {e.concept for e in result.estimates if e.band is Band.DENIED} if result else set()

    @cached_property
    def opening(self) -> Page:
        """The draft's stated findings, in the reader's template. A hedged one is only suggested."""
        if not (self.result and self.result.sentences):
            return Page()
        text = self.template.text
        for sentence in self._drafted:
            if not any(o.status is Presence.POSSIBLE for o in sentence.observations):
                text = inserted(text, _to_confirm(sentence))
        return Page(self.template.withdrawn(text, self.obstacles(Page(text))._replace(written=None)))

    def rows(self, page: Page) -> list[Row]:
        """The priors' findings, then the draft's, then the reader's. A row keeps its place once decided."""
        said = [(passage, o) for passage in passages(page.findings) for o in passage.told]
        rows = [self._prior_row(prior, page, said) for prior in self._priors]
        counts: Counter[Concept] = Counter()

        def key(observation: Observation) -> str:
            counts[observation.concept] += 1
            return f"{observation.concept} {counts[observation.concept]}"

        for state, offered in self._offers():
            passage, own = _claim(said, offered, any_place=True) or (None, offered)
            rows.append(Row(key(offered), State.STATED if passage else state, own, passage))
        rows += [Row(key(observation), State.STATED, observation, passage) for passage, observation in said]
        return [
            replace(row, state=State.DROPPED) if row.key in page.dropped and not row.passage else row
            for row in rows
        ]

    def obstacles(self, page: Page) -> Obstacles:
        rows = self.rows(page)
        asked = [row.prior for row in rows if row.prior and row.undecided]
        still_open = {question.concept for question in self._open}
        still_open |= {o.concept for sentence in self._drafted for o in sentence.observations if o.seen}
        standing, doubted = set(), set()
        for row in rows:
            if not (row.observation and row.observation.seen) or row.state is State.DROPPED:
                continue
            concept = row.observation.concept
            if row.state is State.OPEN:
                doubted.add(concept)
            elif row.passage or not row.prior or concept in still_open or concept not in self._ruled_out:
                standing.add(concept)
        unnamed: set[Part] = set()
        for passage in passages(page.findings):
            if unnamed_abnormalities(passage.bare) and (parts := parts_in(passage.bare)) != set(Part):
                unnamed |= parts
        stated = (row.observation for row in rows if row.passage)
        written = Obstacles(frozenset(o.concept for o in stated if o and o.seen), unknown=frozenset(unnamed))
        unknown = unnamed | unnamed_parts([prior.sentence for prior in asked])
        return Obstacles(frozenset(standing), frozenset(doubted), frozenset(unknown), written)

    def impression(self, page: Page) -> str:
        """The reader's own sentences go in word for word, so that nothing is lost in reading them."""
        observations: list[Observation] = []
        wording, others = {}, []
        for passage in passages(page.findings):
            if passage.is_normal:
                denied = normal_of(passage.text).denies if self.template.has(passage.text) else ()
                observations += [*passage.observations]
                observations += [Observation(concept=c, status=Presence.ABSENT) for c in denied]
            elif passage.told:
                observations += passage.told
                for observation in passage.told:
                    plain = bracketed(write(observation), passage.unconfirmed)
                    wording[observation] = plain if self.wrote(passage) else _ended(passage.text)
            elif not (passage.is_ratio or self.template.has(passage.text)):
                others.append(_ended(passage.text))
        if not (observations or others):
            return ""
        return write_impression(observations, any(row.undecided for row in self.rows(page)), wording, others)

    def wrote(self, passage: Passage) -> bool:
        """Whether the page could have written it. Any other was typed for this study."""
        if len(passage.observations) != 1:
            return False
        plain = write(passage.observations[0])
        return passage.bare in (plain, self.worded(plain), *(s.text for s in self._drafted))

    def worded(self, plain: str) -> str:
        """The reader's own sentence for this plain wording, if they have one."""
        return self._wordings.get(plain, plain)

    def wordings_in(self, findings: str) -> dict[str, str]:
        """The reader's sentences that could stand in any patient's report, by plain wording."""
        drafted = {sentence.text for sentence in self._drafted}
        return {
            write(passage.told[0]): passage.text
            for passage in passages(findings)
            if passage.told and passage.text not in drafted and says_only(passage.text, passage.told[0])
        }

    def unbacked(self, page: Page) -> list[str]:
        """The template's statements in the report that the model has not ruled on."""
        normals = (normal_of(p.text) for p in passages(page.findings) if self.template.has(p.text))
        return [n.text for n in normals if not (n.denies and self._ruled_out.issuperset(n.denies))]

    def _reworded(self, sentence: DraftSentence) -> DraftSentence:
        own = len(sentence.observations) == 1 and self._wordings.get(write(sentence.observations[0]))
        return sentence.model_copy(update={"text": own}) if own else sentence

    def _offers(self) -> Iterator[tuple[State, Observation]]:
        asked = [prior.observation for prior in self._priors if prior.observation]
        offers = [(State.SUGGESTED, o) for s in self._drafted for o in s.observations if o.seen]
        offers.sort(key=lambda offer: _place_in_list(offer[1]))
        offers += [
            (State.OPEN, Observation(concept=q.concept)) for q in self._open if q.concept and not q.prior
        ]
        for state, observation in offers:
            if not any(are_one(observation, each) for each in asked):
                yield state, observation.but(status=Presence.PRESENT)

    def _prior_row(self, prior: PriorFinding, page: Page, said: list[tuple[Passage, Observation]]) -> Row:
        if prior.observation is None:
            words = {word[:5] for word in unnamed_abnormalities(prior.sentence.text)}
            about = (
                p
                for p in passages(page.findings)
                if prior.change_in(p) or any(w in p.bare.lower() for w in words)
            )
            passage = next((p for p in about if not self.template.has(p.text)), None)
            return Row(prior.key, State.STATED if passage else State.ASKED, None, passage, prior)
        passage, own = _claim(said, prior.observation) or (None, prior.observation.but(change=None))
        decided = passage and (own.change or not self.wrote(passage))
        return Row(prior.key, State.STATED if decided else State.ASKED, own, passage, prior)


def _place_in_list(offered: Observation) -> tuple[bool, bool]:
    """What is stated comes before what is hedged, and a critical finding leads each."""
    return offered.status is Presence.POSSIBLE, offered.concept.urgency is not Urgency.CRITICAL


def _claim(
    said: list[tuple[Passage, Observation]], wanted: Observation, any_place: bool = False
) -> tuple[Passage, Observation] | None:
    """Take out of `said` the report's account of this finding, one on the same side before any other."""
    fitting = [
        pair for pair in said if are_one(pair[1], wanted) or (any_place and pair[1].concept is wanted.concept)
    ]
    found = max(fitting, key=lambda pair: pair[1].side is wanted.side, default=None)
    if found:
        said.remove(found)
    return found


def _to_confirm(sentence: DraftSentence) -> str:
    inherited = sentence.support is not Support.READER and any(
        "severity" in note for note in sentence.confirm
    )
    return bracketed(sentence.text, ["severity"] * inherited)


def _ended(sentence: str) -> str:
    return sentence if sentence.endswith((".", "!", "?")) else f"{sentence}."
