"""What the decoder is taught to write for a study."""

import random
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

from suremed.datasets.example import Example
from suremed.domain.observation import Concept, Device, Observation, Presence, Severity
from suremed.domain.vocabulary import FINDINGS, Finding, Status
from suremed.drafting.english import plain_wording
from suremed.drafting.grounds import DENIABLE, merged
from suremed.drafting.revising import worded_in
from suremed.language.editing import mirrored, uncompared
from suremed.language.reading import compares, observations, read
from suremed.language.sentences import split_sentences
from suremed.language.tagging import MASK
from suremed.reports.labeller import Labeller
from suremed.vision.estimator import ZONES
from suremed.vision.specs import Calibration

_MOST_LENT = 5000


class Target(NamedTuple):
    text: str
    findings: frozenset[Finding]
    """Those that it states or hedges."""
    key: str = ""
    """Its entry in the key line, such as "left atelectasis"."""


class Targets:
    """A report's own sentences, without masks, and without comparisons where the prompt has no prior."""

    def __init__(self, labeller: Labeller) -> None:
        self._labeller = labeller
        self._lines = cache(self._labelled)

    def of(self, example: Example, may_compare: bool) -> list[Target]:
        lines = self._lines(example.findings)
        if not may_compare:
            lines = [line._replace(text=uncompared(line.text)) for line in lines]
            lines = [line for line in lines if not compares(line.text)]
        return [line for line in lines if not re.search(MASK, line.text)]

    def present(self, example: Example) -> list[Finding]:
        """By the study's labels or, where it has none, by its text."""
        stated = {f for line in self._lines(example.findings) for f in line.findings}
        return [finding for finding in FINDINGS if example.labels.get(finding, finding in stated)]

    def _labelled(self, text: str) -> list[Target]:
        sentences = [sentence.text for sentence in split_sentences(text)]
        return [
            Target(sentence, frozenset(f for f, status in labels.items() if status is not Status.NEGATIVE))
            for sentence, labels in zip(sentences, self._labeller.label(sentences), strict=True)
        ]


class CleanTargets(Targets):
    """Only what the image model assesses: a sentence for each finding, and then the report's denials.

    The edits are those of the check. A finding whose sentence cannot be edited borrows another report's,
    or the plain wording.
    """

    def __init__(
        self, labeller: Labeller, concepts: Mapping[Concept, Calibration], reports: Sequence[Example]
    ) -> None:
        super().__init__(labeller)
        self._assessed = {concept: found for concept, found in concepts.items() if found.assessed}
        self._known: dict[tuple[str, str], list[Target]] = {}
        self._lent: dict[Observation, list[str]] = defaultdict(list)
        for example in reports[:_MOST_LENT]:
            for observation, text in worded_in(self._sentences(example), self._seen(example)).items():
                self._lent[observation].append(text)
                if observation.side:
                    self._lent[observation.but(side=mirrored(observation.side))].append(mirrored(text))

    def of(self, example: Example, may_compare: bool) -> list[Target]:
        if (key := (example.source, example.id)) not in self._known:
            self._known[key] = self._cleaned(example)
        return self._known[key]

    def _cleaned(self, example: Example) -> list[Target]:
        seen, rng = self._seen(example), random.Random(example.id)
        absent = [
            Observation.of(concept, Presence.ABSENT)
            for concept in DENIABLE
            if concept in self._assessed and all(o.concept is not concept for o in seen)
        ]
        own = worded_in(self._sentences(example), [*seen, *absent])
        findings = [
            Target(
                own.get(o) or rng.choice([*self._lent.get(o, ()), plain_wording(o)]),
                frozenset(filter(None, [o.concept.finding])),
                f"{o.side or ''} {o.concept}".strip().lower(),
            )
            for o in seen
        ]
        denied = {concept for text in self._sentences(example) for m in read(text) for concept in m.denies}
        denials = dict.fromkeys(own.get(o) or plain_wording(o) for o in absent if o.concept in denied)
        return findings + [Target(text, frozenset()) for text in denials]

    def _seen(self, example: Example) -> list[Observation]:
        """By the study's codes, or else by its text, with only those fields that the image model may give."""
        written = [o for text in self._sentences(example) for o in observations(text) if o.seen]
        seen = []
        for concept, found in self._assessed.items():
            said = [o for o in written if o.concept is concept]
            if example.has(concept) or (said and example.has(concept) is None):
                whole = merged(example.of(concept) or said or [Observation(concept=concept)])
                seen.append(_as_estimated(whole, found))
        return seen

    def _sentences(self, example: Example) -> list[str]:
        return [line.text for line in self._lines(example.findings) + self._lines(example.impression)]


def _as_estimated(whole: Observation, found: Calibration) -> Observation:
    one_zone = len(whole.zones) == 1 and whole.zones[0] in ZONES
    return Observation.of(
        whole.concept,
        side=whole.side if found.side_confidence else None,
        zones=whole.zones if found.zone_share and one_zone else (),
        severity=Severity.MILD if found.mild_below and whole.severity is Severity.MILD else None,
        detail=whole.detail if whole.detail in (Device.CATHETER, Device.IMPLANT) else None,
    )
