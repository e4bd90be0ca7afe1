"""What a decoder is taught to write for a study."""

import random
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from suremed.datasets.example import Example
from suremed.drafting.plan import Line, normal_statements
from suremed.drafting.planned_writer import is_faithful
from suremed.language.cleaning import drop_comparison
from suremed.language.faithfulness import is_publishable, reassures_like, states
from suremed.language.labeller import Labeller
from suremed.language.normals import NORMALS
from suremed.language.parser import merged, parse
from suremed.language.qualifiers import mirrored
from suremed.language.sentences import split_sentences
from suremed.observation import CONCEPTS, Concept, Device, Observation, Presence, Severity, Zone
from suremed.result import Support
from suremed.vocabulary import FINDINGS, Finding, Side, Status

_FIELD_CUED = 0.7
"""How often a known field is cued, so that the decoder also learns to do without."""
_HEDGED = 0.5
_NORMALS_TAUGHT = 3
_DOUBTED = 0.4


class Target(NamedTuple):
    text: str
    findings: frozenset[Finding]
    """Those that it states as positive or uncertain."""
    cue: str = ""


class Targets:
    """Cleans training reports into targets that claim only what the decoder can know."""

    def __init__(self, examples: Sequence[Example], labeller: Labeller, invented: int = 0) -> None:
        self._most_invented = invented
        self._lines = lru_cache(maxsize=None)(lambda text: _labelled(text, labeller))
        self._worded: dict[Observation | str, list[str]] = defaultdict(list)
        """Faithful sentences of the reports, by their observation or their plain normal statement."""
        for example in examples:
            for text in self._cleaned(example):
                for sentence in dict.fromkeys([text, mirrored(text)]):
                    if meaning := _meaning(sentence):
                        self._worded[meaning].append(sentence)

    def free(self, example: Example, may_compare: bool) -> list[Target]:
        """The Findings in their own order, without masks, and without comparisons unless `may_compare`."""
        return [
            line._replace(text=text)
            for line in self._lines(example.findings)
            if (text := line.text if is_publishable(line.text, may_compare) else _uncompared(line.text))
        ]

    def planned(self, example: Example, rng: random.Random) -> list[Target]:
        """Cued sentences in any order: the study's observations, some normal statements, and a few more.

        Those few are drawn at random, since reports hold few of the combinations that are cued.
        """
        concepts = dict.fromkeys(
            [*(o.concept for o in example.observations), *map(Concept, self.present(example))]
        )
        observations = [merged(example.of(concept) or [Observation(concept=concept)]) for concept in concepts]
        observations += [_invented(rng) for _ in range(rng.randint(0, self._most_invented))]
        normals = normal_statements(concepts, [Concept.LUNG_OPACITY] * (rng.random() < _DOUBTED))
        lines = [Line.of(_vaguer(observation, rng), Support.IMAGE) for observation in observations]
        lines += [
            Line.denying(normal, Support.IMAGE)
            for normal in rng.sample(normals, min(len(normals), _NORMALS_TAUGHT))
        ]
        rng.shuffle(lines)
        return [self._target(line, example, rng) for line in lines]

    def present(self, example: Example) -> list[Finding]:
        """By the study's labels or, where it has none, by its text."""
        stated = {f for line in self._lines(example.findings) for f in line.findings}
        return [finding for finding in FINDINGS if example.labels.get(finding, finding in stated)]

    def _target(self, line: Line, example: Example, rng: random.Random) -> Target:
        """The report's own sentence, else another report's, else the plain wording."""
        own = [text for text in self._cleaned(example) if is_faithful(text, line)]
        others = self._worded.get(line.lead if line.lead.seen else line.plain)
        finding = line.lead.concept.finding if line.lead.seen else None
        return Target(
            rng.choice(own or others or [line.plain]), frozenset([finding] if finding else []), line.cue
        )

    def _cleaned(self, example: Example) -> list[str]:
        lines = self._lines(example.findings) + self._lines(example.impression)
        return [text for line in lines if (text := _uncompared(line.text))]


def _labelled(text: str, labeller: Labeller) -> list[Target]:
    sentences = [sentence.text for sentence in split_sentences(text)]
    return [
        Target(sentence, frozenset(f for f, status in labels.items() if status is not Status.NEGATIVE))
        for sentence, labels in zip(sentences, labeller.label(sentences), strict=True)
    ]


_uncompared = lru_cache(maxsize=2**16)(drop_comparison)


@lru_cache(maxsize=2**16)
def _meaning(sentence: str) -> Observation | str | None:
    if seen := [observation for observation in parse(sentence) if observation.seen]:
        return seen[0] if states(sentence, seen[0]) else None
    return next((normal.text for normal in NORMALS if reassures_like(sentence, normal.text)), None)


def _vaguer(observation: Observation, rng: random.Random) -> Observation:
    """As the image model might give it."""
    kept = {
        name: getattr(observation, name)
        for name in ("side", "zones", "severity")
        if rng.random() < _FIELD_CUED
    }
    hedged = observation.concept.finding is not None and rng.random() < _HEDGED
    detail = None if isinstance(observation.detail, float) else observation.detail
    return Observation.of(
        observation.concept, Presence.POSSIBLE if hedged else Presence.PRESENT, detail=detail, **kept
    )


def _invented(rng: random.Random) -> Observation:
    concept = rng.choice([*CONCEPTS, *map(Concept, FINDINGS)])
    return Observation.of(
        concept,
        side=rng.choice(list(Side)),
        zones=[rng.choice(list(Zone))],
        severity=rng.choice([None, *Severity]),
        detail=rng.choice([None, *Device]) if concept is Concept.SUPPORT_DEVICES else None,
    )
