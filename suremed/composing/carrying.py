"""The findings of the priors, and the sentence that says how each has changed."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from suremed.composing.passages import FIELD_WORDS, Passage, bracketed
from suremed.language import statements
from suremed.language.wording import write
from suremed.observation import Change, Concept, Observation, Presence
from suremed.result import OpenQuestion, PriorSentence
from suremed.vocabulary import Side

COURSES = {Change.UNCHANGED: ", unchanged", Change.BETTER: ", improved", Change.WORSE: ", worse"}
COURSE_CHOICES = (Change.UNCHANGED, Change.BETTER, Change.WORSE, Change.RESOLVED)

_OLD_COURSE = re.compile(
    r"^(?:stable|unchanged|new|persistent)\s+|(?:,\s*(?:stable|unchanged|improved|worse|as before))?\.?$",
    re.I,
)
_OPENING = re.compile(r"^(?:there (?:is|are) )?(?:an? )?", re.I)
_ASIDE = re.compile(r"\b(?:no|not|without|but|recommend\w*|suggest\w*|may|could|likely)\b|[;:]", re.I)


class PriorFinding(NamedTuple):
    sentence: PriorSentence
    observation: Observation | None
    """None for an abnormality that is none of the concepts."""

    @property
    def key(self) -> str:
        o = self.observation
        name = (
            " ".join(map(str, filter(None, (o.concept, o.side, *o.zones, o.detail))))
            if o
            else self.sentence.text
        )
        return f"prior: {name}"

    def carried(self, change: Change | None) -> str:
        """In the prior's own words where they say nothing else. An inherited size is left to confirm."""
        words = _OLD_COURSE.sub("", self.sentence.text)
        words = words[:1].upper() + words[1:]
        course = COURSES.get(change, "") if change else ""
        alone = not statements.compares(words) and not _ASIDE.search(words)
        if self.observation is None:
            if not alone:
                return f"Described before, now {change or 'present'}: “{self.sentence.text.rstrip('.')}”."
            noun = _OPENING.sub("", words)
            gone = f"No longer seen: {noun[:1].lower() if noun[:2].istitle() else noun[:1]}{noun[1:]}."
            return gone if change is Change.RESOLVED else bracketed(f"{words}{course}.", FIELD_WORDS)
        if change is Change.RESOLVED:
            kind = None if isinstance(self.observation.detail, float) else self.observation.detail
            return write(
                self.observation.but(status=Presence.ABSENT, change=change, severity=None, detail=kind)
            )
        now = self.observation.but(change=change)
        # What a prior says of a device includes where its tip lay, which may well have changed.
        own = alone and now.concept is not Concept.SUPPORT_DEVICES
        own = own and Passage(f"{words}{course}.").observations == (now,)
        return bracketed(f"{words}{course}." if own else write(now), FIELD_WORDS)

    def change_in(self, passage: Passage) -> Change | None:
        """Which of its carried sentences the passage is, confirmed or not."""
        return next((c for c in COURSE_CHOICES if Passage(self.carried(c)).bare == passage.bare), None)


def prior_findings(
    sentences: Sequence[PriorSentence], still_open: Sequence[OpenQuestion]
) -> list[PriorFinding]:
    """Each finding of the latest prior once, and those of the older prior that are still open."""
    found: list[PriorFinding] = []
    for sentence in sentences:
        asked = {question.concept for question in still_open if question.prior == sentence.text}
        seen = [o for o in sentence.observations if o.seen]
        labelled = {o.concept.finding for o in seen}
        seen += [Observation(concept=Concept(f)) for f in sentence.findings if f not in labelled]
        for observation in (o for o in seen if sentence.prior == 0 or o.concept in asked):
            if not any(f.observation and are_one(f.observation, observation) for f in found):
                found.append(PriorFinding(sentence, observation))
        words = {word[:5] for word in statements.unnamed_abnormalities(sentence.text)}
        known = {w[:5] for f in found for w in statements.unnamed_abnormalities(f.sentence.text)}
        if sentence.prior == 0 and not seen and words - known:
            found.append(PriorFinding(sentence, None))
    return found


def are_one(one: Observation, other: Observation) -> bool:
    """Whether the two could be one finding, described more or less fully."""
    kinds = {o.detail for o in (one, other) if isinstance(o.detail, str)}
    apart = bool(one.zones and other.zones) and not {*one.zones} & {*other.zones}
    sides_differ = {one.side, other.side} == {Side.LEFT, Side.RIGHT}
    return one.concept is other.concept and len(kinds) < 2 and not apart and not sides_differ
