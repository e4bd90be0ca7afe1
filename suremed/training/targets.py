"""What the decoder is taught to write for a study."""

import random
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from suremed.datasets.example import Example
from suremed.model.constraints import DEGREE, is_normal_statement, is_publishable, states_cue
from suremed.model.plan import Cue, prior_wording
from suremed.reports.cleaning import drop_comparison, drop_location
from suremed.reports.labeller import Labeller
from suremed.reports.sentences import split_sentences
from suremed.reports.statements import side_of
from suremed.result import PriorSentence
from suremed.vocabulary import FINDINGS, Finding, Side, Status

_SIDE_CUED = 0.6
"""How often a known side is cued, so that the decoder also learns to do without."""
_FRAGMENT_WORDS = 5
_UNSIDED = (Finding.CARDIOMEGALY, Finding.ENLARGED_CARDIOMEDIASTINUM)
_OPPOSITE: dict[Side | None, Side] = {Side.LEFT: Side.RIGHT, Side.RIGHT: Side.LEFT}
_FRAGMENT = re.compile(r"(?!.*\b(?:is|are|noted|seen|present|enlarged|with|without|of|in|place)\b)[\w -]+\.")
_COUNTABLE = re.compile(
    r"(?:effusion|pneumothorax|nodule|mass|lesion|opacity|fracture|catheter|line|tube|port|pacemaker)\.", re.I
)


class Line(NamedTuple):
    text: str
    findings: frozenset[Finding]
    """Those that it states as positive or uncertain."""
    cue: Cue | None = None


class Targets:
    """Cleans training reports into targets that claim only what the decoder can know."""

    def __init__(self, examples: Sequence[Example], labeller: Labeller) -> None:
        self._lines = lru_cache(maxsize=None)(lambda text: _labelled(text, labeller))
        self.key_sentences: dict[tuple[Finding, Side | None], list[str]] = defaultdict(list)
        for example in examples:
            for line in self._lines(example.findings) + self._lines(example.impression):
                for finding in sorted(line.findings):
                    for side in dict.fromkeys([None, side_of(line.text, finding)]):
                        if text := _worded(line.text, Cue(finding, side)):
                            self.key_sentences[finding, side].append(text)
                            if side in _OPPOSITE:
                                self.key_sentences[finding, _OPPOSITE[side]].append(_mirrored(text))

    def free(self, example: Example, may_compare: bool) -> list[Line]:
        """The Findings in their own order, without masks, and without comparisons unless `may_compare`."""
        return [
            line._replace(text=text)
            for line in self._lines(example.findings)
            if (text := line.text if is_publishable(line.text, may_compare) else drop_comparison(line.text))
        ]

    def planned(self, example: Example, evidence: Sequence[PriorSentence], rng: random.Random) -> list[Line]:
        """One cued sentence for each finding of the study, then its normal statements."""
        present = self.present(example)
        lines = [line for f in present if (line := self._key_line(example, f, evidence, rng))]
        for line in self.normal_lines(example):
            if is_normal_statement(line.text, present, [earlier.text for earlier in lines]):
                lines.append(line)
        return lines

    def present(self, example: Example) -> list[Finding]:
        """By the study's labels or, where it has none, by its text."""
        stated = {f for line in self._lines(example.findings) for f in line.findings}
        return [finding for finding in FINDINGS if example.labels.get(finding, finding in stated)]

    def stating(self, example: Example, finding: Finding) -> list[str]:
        """The report's own sentences on the finding."""
        lines = self._lines(example.findings) + self._lines(example.impression)
        return [line.text for line in lines if finding in line.findings]

    def normal_lines(self, example: Example) -> Iterator[Line]:
        for line in self._lines(example.findings):
            if not line.findings and (text := _uncompared(line.text)) and is_normal_statement(text, (), ()):
                yield line._replace(text=text)

    def _key_line(
        self, example: Example, finding: Finding, evidence: Sequence[PriorSentence], rng: random.Random
    ) -> Line | None:
        """A kept prior's wording, else the report's own, else that of another report with the finding."""
        side, wording = prior_wording(finding, [s for s in evidence if finding in s.findings])
        if side is None and finding not in _UNSIDED and rng.random() < _SIDE_CUED:
            side = example.sides.get(finding)
        cue = Cue(finding, side, wording=wording)
        worded = (_worded(source, cue) for source in [wording, *self.stating(example, finding)] if source)
        text = next(filter(None, worded), None)
        if text is None and (others := self.key_sentences.get((finding, side))):
            text = rng.choice(others)
        return Line(text, frozenset({finding}), cue) if text else None


def _labelled(text: str, labeller: Labeller) -> list[Line]:
    sentences = [sentence.text for sentence in split_sentences(text)]
    return [
        Line(sentence, frozenset(f for f, status in labels.items() if status is not Status.NEGATIVE))
        for sentence, labels in zip(sentences, labeller.label(sentences), strict=True)
    ]


@lru_cache(maxsize=2**16)
def _uncompared(sentence: str) -> str | None:
    text = drop_comparison(sentence)
    return text and _tidied(text)


@lru_cache(maxsize=2**16)
def _worded(sentence: str, cue: Cue) -> str | None:
    """The sentence, less as much detail as it must lose to answer the cue."""
    whole = _uncompared(sentence)
    placeless = whole and drop_location(whole, keep_side=cue.side is not None)
    plain = placeless and _tidied(DEGREE.sub("", placeless))
    return next((_completed(t) for t in (whole, placeless, plain) if t and states_cue(t, cue, ())), None)


def _completed(text: str) -> str:
    """Give a verb to what cleaning left as a bare noun phrase, such as "Atelectasis."."""
    if not _FRAGMENT.fullmatch(text) or len(text.split()) > _FRAGMENT_WORDS:
        return text
    verb = "are" if re.search(r"[^isu]s\.", text) else "is a" if _COUNTABLE.search(text) else "is"
    return _tidied(f"There {verb} {text if text[1].isupper() else text[0].lower() + text[1:]}")


def _mirrored(text: str) -> str:
    """Left for right, so that a rare finding has sentences for both sides."""
    return _tidied(re.sub(r"(?i)\b(left|right)\b", lambda word: _OPPOSITE[Side(word[0].lower())], text))


def _tidied(text: str) -> str:
    words = [word for word in text.strip(" ,.").split() if word != ","]
    for index, following in enumerate(words[1:]):
        if words[index].lower() in ("a", "an"):
            words[index] = "an" if following[0] in "aeio" else "a"
    text = " ".join(words)
    return f"{text[:1].upper()}{text[1:]}."
