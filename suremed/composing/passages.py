"""The sentences of a report that is being written, and changes to one of them that leave the rest alone."""

import re
from functools import lru_cache
from typing import NamedTuple

from suremed.domain.observation import Concept, Part
from suremed.language.editing import unheaded
from suremed.language.lexicon import ORGANS
from suremed.language.mention import Mention
from suremed.language.reading import is_normal, read
from suremed.language.sentences import split_sentences
from suremed.language.tagging import tags_of

_HEADING = re.compile(r"(?:^|(?<=[.:] ))[ \t]{0,9}([A-Za-z][A-Za-z /&,]{1,40}):", re.M)


class Passage(NamedTuple):
    """One sentence, at `start:end` of the Findings. It includes its heading only if it needs it."""

    text: str
    start: int = 0
    end: int = 0

    @property
    def mentions(self) -> tuple[Mention, ...]:
        return read(self.text)


class _Heading(NamedTuple):
    parts: frozenset[Part]
    start: int
    end: int


@lru_cache(maxsize=256)
def passages(text: str) -> tuple[Passage, ...]:
    found = []
    for sentence in split_sentences(text):
        if not sentence.text.endswith(":"):
            body = unheaded(sentence.text)
            start = (
                sentence.start
                if body == sentence.text
                else _after_headings(text, sentence.start, sentence.end)
            )
            found.append(Passage(body if start > sentence.start else sentence.text, start, sentence.end))
    return tuple(found)


def replaced(text: str, passage: Passage, sentence: str) -> str:
    """An empty `sentence` removes the passage, and its line if nothing else is on it. A heading stays."""
    start = _after_headings(text, passage.start, passage.end)
    before, after = text[:start], text[passage.end :]
    if sentence:
        return before + sentence[_after_headings(sentence, 0, len(sentence)) :] + after
    after = after.lstrip(" ")
    if after[:1] not in ("", "\n", "\r"):
        return before + after
    before = before.rstrip(" ")
    return re.sub(r"\r?\n$", "", before) + after if before else after.lstrip("\r\n")


def inserted(text: str, sentence: str) -> str:
    """With the sentence under its heading, or else among those on the same part of the chest."""
    rank, headings = _rank(sentence), _headings(text)
    start, end = 0, len(text)
    if rank and headings:
        part = list(Part)[rank[0]]
        wanted: tuple[set[Part], ...] = ({part}, {Part.LUNGS} if part is Part.PLEURA else set(), set())
        homes = (h for parts in wanted for h in headings if parts & h.parts or not (parts or h.parts))
        if (home := next(homes, None)) is None:
            return f"{text.rstrip()}\n{sentence}"
        start, end = home.end, next((each.start for each in headings if each.start >= home.end), end)
    within = [passage for passage in passages(text) if start < passage.end <= end]
    ranked = [(passage, at) for passage in within if rank and (at := _rank(passage.text))]
    own_part = [(passage, at) for passage, at in ranked if rank and at[0] == rank[0]]
    if later := next((passage for passage, at in own_part or ranked if rank and at > rank), None):
        if _after_headings(text, later.start, later.end) > later.start:  # "Lungs: Clear." stays whole
            return f"{text[: later.end]} {sentence}{text[later.end :]}"
        return text[: later.start] + sentence + _gap(text, later) + text[later.start :]
    last = own_part[-1][0] if own_part else within[-1] if within and (start or not headings) else None
    if last:
        return text[: last.end] + _gap(text, last) + sentence + text[last.end :]
    if start:
        return f"{text[:start]} {sentence}{text[start:]}"
    return f"{text.rstrip()}\n{sentence}" if text.strip() else sentence


def _rank(sentence: str) -> tuple[int, int] | None:
    """Its part of the report, and its place there: the heart's size, then findings, then denials."""
    first = next(iter(read(sentence)), None)
    organs = (
        ORGANS[tag.get("organ")].part for tag in tags_of(sentence) if tag.get("organ") not in ("", "chest")
    )
    part = (first and first.part) or next(organs, None)
    if part is None or (first and first.advice):
        return None
    leads = bool(first and first.concept is Concept.CARDIOMEGALY)
    return list(Part).index(part), is_normal(sentence) - 2 * leads


@lru_cache(maxsize=256)
def _headings(text: str) -> tuple[_Heading, ...]:
    """Those that name parts of the chest, and "Other:", which names none."""
    found = []
    for match in _HEADING.finditer(text):
        tags = tags_of(match[1])
        parts = {ORGANS[tag.get("organ")].part for tag in tags if tag.is_("organ")}
        parts |= {Part.DEVICES for tag in tags if tag.get("device") == "some" or tag.words == "hardware"}
        if (parts or match[1].lower().startswith("other")) and not any(
            tag.is_("concept", "side") for tag in tags
        ):
            found.append(_Heading(frozenset(parts), match.start(), match.end()))
    return tuple(found)


def _after_headings(text: str, start: int, end: int) -> int:
    for heading in _headings(text[start:end]):
        body = text[start + heading.end : end].lstrip()
        if body and "." not in text[start : start + heading.start]:
            return _after_headings(text, end - len(body), end)
    return start


def _gap(text: str, beside: Passage) -> str:
    """A report with one sentence to a line stays so, and a sentence without a full stop must end its line."""
    alone = text[: beside.start][-1:] in ("", "\n") and text[beside.end :][:1] in ("", "\n")
    return "\n" if (alone and "\n" in text and not _headings(text)) or not beside.text.endswith(".") else " "
