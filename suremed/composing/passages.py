"""The sentences of a report that is being written, and changes to one of them that leave the rest alone."""

import re
from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

from suremed.language import statements, topics
from suremed.language.normalising import phrases
from suremed.language.normals import NORMALS
from suremed.language.parser import parse
from suremed.language.qualifiers import MEASUREMENT, SEVERITY_WORD
from suremed.language.sentences import split_sentences
from suremed.observation import Concept, Observation, Part
from suremed.vocabulary import FINDINGS

FIELD_WORDS = {"severity": SEVERITY_WORD, "detail": MEASUREMENT}
"""The fields that may stand in square brackets, which means that the reader has yet to confirm them."""

_RATIO = re.compile(r"The cardiothoracic ratio is \d\.\d\d\.")
_RESERVATION = phrases(r"but|however|except\w*|apart|aside|besides|although|other than")
_NORMAL_ORDER = {normal.denies[0]: order for order, normal in reversed(list(enumerate(NORMALS)))}


class Passage(NamedTuple):
    """One sentence, at `start:end` of the Findings."""

    text: str
    start: int = 0
    end: int = 0

    @property
    def bare(self) -> str:
        return self.text.replace("[", "").replace("]", "")

    @property
    def observations(self) -> tuple[Observation, ...]:
        return () if self.is_ratio else parse(self.bare)

    @property
    def told(self) -> list[Observation]:
        """What it states, suspects or calls resolved."""
        return [o for o in self.observations if o.seen or o.change]

    @property
    def unconfirmed(self) -> frozenset[str]:
        fields = " | ".join(re.findall(r"\[([^\[\]]*)\]", self.text)).lower()
        return frozenset(name for name, words in FIELD_WORDS.items() if words.search(fields))

    @property
    def is_normal(self) -> bool:
        """Whether it only denies things or calls them normal."""
        return not self.is_ratio and _is_normal(self.bare)

    @property
    def is_ratio(self) -> bool:
        return bool(_RATIO.fullmatch(self.text))

    @property
    def rank(self) -> tuple[int, int] | None:
        """Its part of the report, and its place there: the heart's size, then findings, then denials."""
        denied = (Concept(name) for name in statements.denials(self.bare) if name in FINDINGS)
        concepts = [Concept.CARDIOMEGALY] if self.is_ratio else [o.concept for o in self.told] or list(denied)
        if not concepts:
            return None
        order = min(_NORMAL_ORDER.get(c, len(NORMALS)) for c in concepts) if self.is_normal else -1
        lead = Concept.CARDIOMEGALY in concepts and not self.is_ratio
        return list(Part).index(concepts[0].part), (-3 + self.is_normal) if lead else order


def ratio_sentence(ratio: float) -> str:
    return f"The cardiothoracic ratio is {ratio:.2f}."


@lru_cache(maxsize=256)
def passages(text: str) -> tuple[Passage, ...]:
    return tuple(Passage(sentence.text, sentence.start, sentence.end) for sentence in split_sentences(text))


def bracketed(sentence: str, fields: Collection[str]) -> str:
    for name in fields:
        sentence = FIELD_WORDS[name].sub(lambda word: f"[{word[0]}]", sentence)
    return sentence


def replaced(text: str, passage: Passage, sentence: str) -> str:
    """An empty `sentence` removes the passage, and its line if nothing else is on it."""
    before, after = text[: passage.start], text[passage.end :]
    if sentence:
        return before + sentence + after
    after = after.lstrip(" ")
    if after[:1] not in ("", "\n"):
        return before + after
    before = before.rstrip(" ")
    return before.removesuffix("\n") + after if before else after.lstrip("\n")


def inserted(text: str, sentence: str) -> str:
    """With the sentence among those on the same part of the chest."""
    rank = Passage(sentence).rank
    ranked = [(passage, at) for passage in passages(text) if (at := passage.rank)] if rank else []
    own_part = [(passage, at) for passage, at in ranked if rank and at[0] == rank[0]]
    later = next((passage for passage, at in own_part or ranked if rank and at > rank), None)
    if later:
        return text[: later.start] + sentence + _gap(text, later) + text[later.start :]
    if own_part:
        last = own_part[-1][0]
        return text[: last.end] + _gap(text, last) + sentence + text[last.end :]
    gap = "" if not text or text.endswith(("\n", ". ")) else " " if text.endswith(".") else "\n"
    return text + gap + sentence


def _gap(text: str, beside: Passage) -> str:
    """A report with one sentence to a line stays so, and a sentence without a full stop must end its line."""
    alone = text[: beside.start][-1:] in ("", "\n") and text[beside.end :][:1] in ("", "\n")
    return "\n" if (alone and "\n" in text) or not beside.text.endswith(".") else " "


@lru_cache(maxsize=1024)
def _is_normal(sentence: str) -> bool:
    observations = parse(sentence)
    if any(o.seen or o.change for o in observations) or statements.unnamed_abnormalities(sentence):
        return False
    denies = (
        observations or statements.denials(sentence) or sentence.lower().startswith(("no ", "there is no "))
    )
    return bool(denies or topics.CALLED_NORMAL.search(sentence)) and not _RESERVATION.search(sentence)
