"""Simulated priors, for collections that have none.

They are built from the study's own labels, so they carry the answer: a figure that uses them
must say "simulated".
"""

import datetime
import random
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from suremed.datasets.example import Example
from suremed.datasets.grouping import grouped
from suremed.domain.case import MAX_PRIORS, Prior
from suremed.domain.observation import Concept, joint_side
from suremed.domain.vocabulary import FINDINGS, Finding, Side, Status
from suremed.language.reading import compares, is_normal, read
from suremed.language.sentences import split_sentences
from suremed.reports.labeller import Labeller

_PRIOR_COUNT_ODDS = (0.3, 0.3, 0.4)
"""Of no prior, one and two."""
_ONLY_STALE = 0.25
_MENTIONED = 0.8
"""The chance that a prior mentions a finding which the study has."""
_STALE_COUNT_ODDS = (0.3, 0.5, 0.2)
_VANISHED = 0.65
"""With two priors, the chance that a stale finding is in the older one only."""
_NORMAL_SENTENCES = 2
_MEASURE = re.compile(r"\d[ -]?(?:[cm]m\b|(?:centi|milli)met)", re.I)
_DATES = (datetime.date(2020, 6, 1), datetime.date(2020, 1, 1))


@dataclass(frozen=True)
class KeySentence:
    """A sentence that states exactly one finding."""

    text: str
    side: Side | None
    patient: str


class SentenceBank:
    """The clean sentences of some reports: key sentences by finding, and normal ones."""

    def __init__(self, examples: Iterable[Example], labeller: Labeller) -> None:
        self._key: dict[Finding, list[KeySentence]] = defaultdict(list)
        self._normal: dict[str, frozenset[Finding]] = {}
        for example in examples:
            texts = [s.text for s in split_sentences(example.findings) if _stands_alone(s.text)]
            for text, labels in zip(texts, labeller.label(texts), strict=True):
                self._add(text, labels, example)

    def _add(self, text: str, labels: Mapping[Finding, Status], example: Example) -> None:
        stated = [finding for finding, status in labels.items() if status is not Status.NEGATIVE]
        if labels and not stated and is_normal(text):
            self._normal[text] = frozenset(labels)
        elif len(stated) == 1:
            (finding,) = stated
            if labels[finding] is Status.POSITIVE and example.labels.get(finding, True):
                self._key[finding].append(KeySentence(text, side_stated([text], finding), example.patient))

    def key_sentences(self, finding: Finding) -> Sequence[KeySentence]:
        return self._key.get(finding, ())

    def draw(self, finding: Finding, example: Example, rng: random.Random) -> str | None:
        """Another patient's sentence on `finding`. If the study has it, no other side is named."""
        sides = {None, example.side(Concept(finding))} if example.labels.get(finding) else {None, *Side}
        fitting = [s for s in self.key_sentences(finding) if s.side in sides and s.patient != example.patient]
        return rng.choice(fitting).text if fitting else None

    def draw_normal(self, stated: Iterable[Finding], count: int, rng: random.Random) -> list[str]:
        """Sentences that deny findings, though none of those `stated`."""
        avoided = set(stated)
        fitting = [text for text, denied in self._normal.items() if avoided.isdisjoint(denied)]
        return rng.sample(fitting, min(count, len(fitting)))


def side_stated(sentences: Iterable[str], finding: Finding) -> Side | None:
    """The side on which these sentences affirm or suspect the finding, if they name one."""
    mentions = (mention for sentence in sentences for mention in read(sentence) if mention.seen)
    return joint_side(m.side for m in mentions if m.side and m.concept and m.concept.finding is finding)


def simulate_priors(example: Example, bank: SentenceBank, rng: random.Random) -> tuple[Prior, ...]:
    """No prior, one or two, latest first, on findings that the study has and on stale ones."""
    count = rng.choices(range(3), _PRIOR_COUNT_ODDS)[0]
    if not count or not example.labels:
        return ()
    only_stale = rng.random() < _ONLY_STALE
    present = [] if only_stale else [finding for finding in FINDINGS if example.labels.get(finding)]
    contents = [[finding for finding in present if rng.random() < _MENTIONED] for _ in range(count)]
    for finding in _stale_findings(example, bank, rng, at_least=int(only_stale)):
        vanished = count == 2 and rng.random() < _VANISHED
        for content in contents[1:] if vanished else contents:
            content.append(finding)
    return tuple(
        Prior(_write(content, example, bank, rng), date, name="simulated")
        for content, date in zip(contents, _DATES, strict=False)
    )


def with_follow_up_priors(
    studies: Sequence[Example], visits: Sequence[Example], bank: SentenceBank
) -> list[Example]:
    """For a collection with labels and no reports: each real earlier visit, in other reports' words."""
    latest_first = grouped((e.patient, e) for e in sorted(visits, key=lambda e: e.visit, reverse=True))

    def priors(study: Example) -> Iterator[Prior]:
        rng = random.Random(f"{study.source}/{study.id}")
        for visit in [v for v in latest_first.get(study.patient, ()) if v.visit < study.visit][:MAX_PRIORS]:
            sentences = [bank.draw(finding, visit, rng) for finding in FINDINGS if visit.labels.get(finding)]
            yield Prior(" ".join(filter(None, sentences)) or "No acute abnormality.")

    return [replace(study, priors=tuple(priors(study))) for study in studies]


def _stale_findings(example: Example, bank: SentenceBank, rng: random.Random, at_least: int) -> list[Finding]:
    """Findings that the study is known not to have, common ones more often."""
    absent = [f for f in FINDINGS if example.labels.get(f) is False and bank.key_sentences(f)]
    count = max(at_least, rng.choices(range(3), _STALE_COUNT_ODDS)[0])
    weights = [len(bank.key_sentences(finding)) for finding in absent]
    return list(dict.fromkeys(rng.choices(absent, weights, k=count))) if absent else []


def _write(findings: Sequence[Finding], example: Example, bank: SentenceBank, rng: random.Random) -> str:
    sentences = [text for finding in findings if (text := bank.draw(finding, example, rng))]
    sentences += bank.draw_normal(findings, _NORMAL_SENTENCES, rng)
    rng.shuffle(sentences)
    return " ".join(sentences)


def _stands_alone(text: str) -> bool:
    """Whole, unmasked, and true of more than the one patient."""
    whole = text[:1].isupper() and text.endswith(".") and ":" not in text
    masked = "XXXX" in text or "___" in text
    return whole and not (masked or compares(text) or _MEASURE.search(text))
