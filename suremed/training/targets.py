"""What the decoder is taught to write for a study."""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from suremed.datasets.example import Example
from suremed.drafting.grounds import DENIABLE
from suremed.drafting.plain import plain_wording
from suremed.language.cleaning import drop_comparison
from suremed.language.faithfulness import is_publishable, states
from suremed.language.labeller import Labeller
from suremed.language.parser import merged, parse
from suremed.language.sentences import split_sentences
from suremed.observation import Concept, Observation, Presence
from suremed.vision.specs import Calibration
from suremed.vocabulary import FINDINGS, Finding, Status


class Target(NamedTuple):
    text: str
    findings: frozenset[Finding]
    """Those that it states or hedges."""
    key: str = ""
    """Its entry in the key line, such as "left atelectasis"."""


class Targets:
    def __init__(self, labeller: Labeller, concepts: Mapping[Concept, Calibration], clean: bool) -> None:
        self._labeller, self._concepts, self._clean = labeller, concepts, clean
        self._lines = cache(self._labelled)

    def of(self, example: Example, may_compare: bool) -> list[Target]:
        if self._clean:
            return self._cleaned(example)
        return [
            line._replace(text=text)
            for line in self._lines(example.findings)
            if (text := line.text if is_publishable(line.text, may_compare) else drop_comparison(line.text))
        ]

    def present(self, example: Example) -> list[Finding]:
        """By the study's labels or, where it has none, by its text."""
        stated = {f for line in self._lines(example.findings) for f in line.findings}
        return [finding for finding in FINDINGS if example.labels.get(finding, finding in stated)]

    def _cleaned(self, example: Example) -> list[Target]:
        own = [line.text for line in self._lines(example.findings)]
        seen = [o for text in own for o in parse(text) if o.seen]
        targets = []
        for concept in (c for c, found in self._concepts.items() if found.assessed):
            if each := [o for o in seen if o.concept is concept]:
                wanted = Observation.of(concept, side=merged(each).side)
                text = next((text for text in own if states(text, wanted)), plain_wording(wanted))
                key = f"{wanted.side or ''} {concept}".strip().lower()
                targets.append(Target(text, frozenset(filter(None, [concept.finding])), key))
        absent = [c for c in DENIABLE if self._concepts[c].floor and all(o.concept is not c for o in seen)]
        return targets + [
            Target(plain_wording(Observation.of(c, Presence.ABSENT)), frozenset()) for c in absent
        ]

    def _labelled(self, text: str) -> list[Target]:
        sentences = [sentence.text for sentence in split_sentences(text)]
        return [
            Target(sentence, frozenset(f for f, status in labels.items() if status is not Status.NEGATIVE))
            for sentence, labels in zip(sentences, self._labeller.label(sentences), strict=True)
        ]
