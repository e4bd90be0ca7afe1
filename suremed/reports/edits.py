"""Compare two versions of a report: by sentence, with the kind of each edit, and by word."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

from pydantic import BaseModel, ConfigDict
from rapidfuzz import fuzz
from rapidfuzz.distance import Indel, Levenshtein

from suremed.reports import statements
from suremed.reports._sides import SIDE_WORD, sides_in
from suremed.reports._wording import normalise, phrases
from suremed.reports.rules import RuleLabeller
from suremed.reports.sentences import split_sentences
from suremed.vocabulary import FINDINGS, Finding, Status


class EditKind(StrEnum):
    """What an edit changed. Where it changed several things, the first here is its kind."""

    FALSE_FINDING_REMOVED = "false finding removed"
    MISSED_FINDING_ADDED = "missed finding added"
    SIDE = "side"
    SEVERITY = "severity"
    WORDING = "wording"


class Edit(BaseModel):
    """One sentence changed. `before` is empty for an added sentence, `after` for a deleted one."""

    model_config = ConfigDict(frozen=True)

    kind: EditKind
    before: str
    after: str
    findings: list[Finding]
    """Those that the edit concerns; empty for wording and for abnormalities that have no label."""


class Mark(BaseModel):
    """`text[start:end]` is a side or a size that the reader should confirm."""

    model_config = ConfigDict(frozen=True)

    kind: Literal["side", "size"]
    start: int
    end: int


_GRADE = phrases(
    r"(trace|tiny|minimal|slight|subtle|small|mild|borderline|moderate|large(?!ly)|marked|severe|extensive|"
    r"massive|tension)(?:ly)?"
)
_WORD = re.compile(r"\w+(?:[.'’/-]\w+)*|[^\w\s]")
_ALIKE = 60
"""The rapidfuzz score, of 100, above which two sentences count as versions of each other."""
_SEARCH_WIDTH = 50
"""How many changed sentences either way are searched for a sentence's new version."""


@dataclass(frozen=True)
class _Claims:
    """What a sentence, or a whole text, affirms or suspects."""

    findings: frozenset[Finding]
    others: frozenset[str]
    """Stems of abnormalities that have no label."""

    @classmethod
    def of(cls, *sentences: str) -> "_Claims":
        labels = (label for found in RuleLabeller().label(sentences) for label in found.items())
        return cls(
            frozenset(finding for finding, status in labels if status is not Status.NEGATIVE),
            frozenset(word[:5] for s in sentences for word in statements.other_abnormalities(s)),
        )


def sentence_edits(before: str, after: str) -> list[Edit]:
    """The edits that turn one text into the other. Spacing and the order of sentences do not count.

    A finding counts as removed only if the new text has it nowhere, and as added only if the old text
    had it nowhere. A sentence in which one finding replaces another gives two edits, one of each kind.
    """
    old, new = ([sentence.text for sentence in split_sentences(text)] for text in (before, after))
    old_claims, new_claims = _Claims.of(*old), _Claims.of(*new)
    pairs = _pair(_not_in(old, new), _not_in(new, old))
    return [edit for pair in pairs for edit in _classify(*pair, old_claims, new_claims)]


def _not_in(sentences: list[str], others: list[str]) -> list[str]:
    return list((Counter(sentences) - Counter(others)).elements())


def _pair(deleted: list[str], added: list[str]) -> list[tuple[str, str]]:
    """Match each deleted sentence with the added one most like it, best matches first."""
    topics = {sentence: _topics(sentence) for sentence in deleted + added}
    candidates = [
        (-score, i, j)
        for i, old in enumerate(deleted)
        for j in range(max(0, i - _SEARCH_WIDTH), min(len(added), i + _SEARCH_WIDTH))
        if (score := _likeness(old, added[j], topics)) >= _ALIKE
    ]
    partners: dict[int, int] = {}
    taken = set()
    for _, i, j in sorted(candidates):
        if i not in partners and j not in taken:
            partners[i] = j
            taken.add(j)
    changed = [(old, added[partners[i]] if i in partners else "") for i, old in enumerate(deleted)]
    return changed + [("", new) for j, new in enumerate(added) if j not in taken]


def _topics(sentence: str) -> tuple[frozenset[Finding], set[str]]:
    """The findings that the sentence affirms, and everything that it speaks of."""
    affirmed = _Claims.of(sentence).findings
    return affirmed, {*affirmed, *statements.denials(sentence)}


def _likeness(old: str, new: str, topics: dict[str, tuple[frozenset[Finding], set[str]]]) -> float:
    (old_affirmed, old_topics), (new_affirmed, new_topics) = topics[old], topics[new]
    shared = bool(old_affirmed & new_affirmed) + bool(old_topics & new_topics)
    return fuzz.ratio(old.lower(), new.lower()) + _ALIKE * shared


def _classify(before: str, after: str, old_text: _Claims, new_text: _Claims) -> Iterator[Edit]:
    def edit(kind: EditKind, findings: frozenset[Finding]) -> Edit:
        return Edit(kind=kind, before=before, after=after, findings=[f for f in FINDINGS if f in findings])

    old, new = _Claims.of(before), _Claims.of(after)
    removed, added = old.findings - new_text.findings, new.findings - old_text.findings
    if lost := removed or (old.others - new_text.others and not (new.others or new.findings)):
        yield edit(EditKind.FALSE_FINDING_REMOVED, removed)
    if gained := added or (new.others - old_text.others and not (old.others or old.findings)):
        yield edit(EditKind.MISSED_FINDING_ADDED, added)
    if lost or gained:
        return
    kept = old.findings & new.findings
    moved = frozenset(f for f in kept if statements.side_of(before, f) != statements.side_of(after, f))
    comparable = bool(kept or (old.others and new.others))
    if moved or (comparable and not kept and sides_in(before) != sides_in(after)):
        yield edit(EditKind.SIDE, moved)
    elif comparable and _grades(before) != _grades(after):
        yield edit(EditKind.SEVERITY, kept)
    else:
        yield edit(EditKind.WORDING, frozenset())


def _grades(sentence: str) -> list[str]:
    text = normalise(sentence)
    return sorted(
        _GRADE.findall(text) + [size.replace(" ", "") for size in statements.MEASUREMENT.findall(text)]
    )


def edit_distance(before: str, after: str) -> int:
    """How many words and punctuation marks were inserted, deleted or replaced."""
    return Levenshtein.distance(_WORD.findall(before), _WORD.findall(after))


def relative_edit_distance(before: str, after: str) -> float:
    """`edit_distance` as a share of the longer text, 0-1."""
    return Levenshtein.normalized_distance(_WORD.findall(before), _WORD.findall(after))


def word_diff(before: str, after: str) -> list[tuple[str, Literal["+", "-"] | None]]:
    """Runs of text, marked "-" if deleted and "+" if inserted. Without the "-" runs they spell `after`."""
    spaced_word = re.compile(rf"(?:{_WORD.pattern})\s*")
    old, new = spaced_word.findall(before), spaced_word.findall(after)
    runs: list[tuple[str, Literal["+", "-"] | None]] = [(after[: len(after) - len(after.lstrip())], None)]
    for step in Indel.opcodes([word.rstrip() for word in old], [word.rstrip() for word in new]):
        if step.tag == "delete":
            position = len(runs) - (runs[-1][1] == "+")
            runs.insert(position, ("".join(old[step.src_start : step.src_end]), "-"))
        else:
            runs.append(
                ("".join(new[step.dest_start : step.dest_end]), "+" if step.tag == "insert" else None)
            )
    return [run for run in runs if run[0]]


def marks_to_confirm(text: str) -> list[Mark]:
    """Each side, measurement and word of size or severity, in order."""
    marks = [Mark(kind="side", start=m.start(), end=m.end()) for m in SIDE_WORD.finditer(text)]
    for pattern in (statements.MEASUREMENT, _GRADE):
        marks += [Mark(kind="size", start=m.start(), end=m.end()) for m in pattern.finditer(text)]
    return sorted(marks, key=lambda mark: mark.start)
