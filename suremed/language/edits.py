"""Compare two versions of a report: by sentence, with the kind of each edit, and by word."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

from pydantic import BaseModel, ConfigDict, computed_field
from rapidfuzz import fuzz
from rapidfuzz.distance import Indel, Levenshtein

from suremed.language import statements
from suremed.language.parser import parse
from suremed.language.qualifiers import MEASUREMENT, SEVERITY_WORD, SIDE_WORD, sides_in
from suremed.language.sentences import split_sentences
from suremed.observation import CONCEPTS, Concept, Observation
from suremed.vocabulary import FINDINGS, Finding


class EditKind(StrEnum):
    """What an edit changed. Where it changed several things, the first here is its kind."""

    FALSE_FINDING_REMOVED = "false finding removed"
    MISSED_FINDING_ADDED = "missed finding added"
    SIDE = "side"
    ZONE = "zone"
    SEVERITY = "severity"
    CHANGE = "change"
    CERTAINTY = "certainty"
    WORDING = "wording"
    SUGGESTION_TAKEN = "suggestion taken"
    """Like the next two, known only to the app, which made the offer."""
    SUGGESTION_DROPPED = "suggestion dropped"
    CARRIED = "carried from a prior"


class Edit(BaseModel):
    """One sentence changed. `before` is empty for an added sentence, `after` for a deleted one."""

    model_config = ConfigDict(frozen=True)

    kind: EditKind
    before: str
    after: str
    concepts: list[Concept]
    """Those that the edit concerns; empty for wording and for abnormalities that are no concept."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def findings(self) -> list[Finding]:
        return [finding for finding in FINDINGS if any(c.finding is finding for c in self.concepts)]


class Mark(BaseModel):
    """`text[start:end]` is a side or a size that the reader should confirm."""

    model_config = ConfigDict(frozen=True)

    kind: Literal["side", "size"]
    start: int
    end: int


_FIELDS = {
    EditKind.SIDE: ("side",),
    EditKind.ZONE: ("zones",),
    EditKind.SEVERITY: ("severity", "detail"),
    EditKind.CHANGE: ("change",),
    EditKind.CERTAINTY: ("status",),
}
_WORD = re.compile(r"\w+(?:[.'’/-]\w+)*")
_ALIKE = 60
"""The rapidfuzz score, of 100, above which two sentences count as versions of each other."""
_SEARCH_WIDTH = 50
"""How many changed sentences either way are searched for a sentence's new version."""


@dataclass(frozen=True)
class _Claims:
    """What a sentence, or a whole text, affirms or suspects."""

    observations: tuple[Observation, ...]
    others: frozenset[str]
    """Stems of abnormalities that are no concept, from sentences that have none."""

    @classmethod
    def of(cls, *sentences: str) -> "_Claims":
        seen = {sentence: [o for o in parse(sentence) if o.seen] for sentence in sentences}
        unnamed = (statements.unnamed_abnormalities(sentence) for sentence in seen if not seen[sentence])
        return cls(
            tuple(observation for each in seen.values() for observation in each),
            frozenset(word[:5] for words in unnamed for word in words),
        )

    @property
    def concepts(self) -> frozenset[Concept]:
        return frozenset(observation.concept for observation in self.observations)

    def values(self, concept: Concept, fields: tuple[str, ...]) -> set[object]:
        return {
            (name, getattr(o, name)) for o in self.observations if o.concept is concept for name in fields
        }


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


def _topics(sentence: str) -> tuple[frozenset[Concept], set[str]]:
    """The findings that the sentence affirms, and everything that it speaks of."""
    affirmed = _Claims.of(sentence).concepts
    return affirmed, {*affirmed, *(c.finding or c for c in affirmed), *statements.denials(sentence)}


def _likeness(old: str, new: str, topics: dict[str, tuple[frozenset[Concept], set[str]]]) -> float:
    (old_affirmed, old_topics), (new_affirmed, new_topics) = topics[old], topics[new]
    shared = bool(old_affirmed & new_affirmed) + bool(old_topics & new_topics)
    return fuzz.ratio(old.lower(), new.lower()) + _ALIKE * shared


def _classify(before: str, after: str, old_text: _Claims, new_text: _Claims) -> Iterator[Edit]:
    def edit(kind: EditKind, concepts: Collection[Concept] = ()) -> Edit:
        return Edit(kind=kind, before=before, after=after, concepts=[c for c in CONCEPTS if c in concepts])

    old, new = _Claims.of(before), _Claims.of(after)
    removed, added = old.concepts - new_text.concepts, new.concepts - old_text.concepts
    if lost := removed or (old.others - new_text.others and not (new.others or new.concepts)):
        yield edit(EditKind.FALSE_FINDING_REMOVED, removed)
    if gained := added or (new.others - old_text.others and not (old.others or old.concepts)):
        yield edit(EditKind.MISSED_FINDING_ADDED, added)
    if lost or gained:
        return
    for kind, fields in _FIELDS.items():
        if changed := [
            c for c in old.concepts & new.concepts if old.values(c, fields) != new.values(c, fields)
        ]:
            yield edit(kind, changed)
            return
    moved = old.others and new.others and sides_in(before.lower()) != sides_in(after.lower())
    yield edit(EditKind.SIDE if moved else EditKind.WORDING)


def edit_distance(before: str, after: str) -> int:
    """How many words were inserted, deleted or replaced. Punctuation and case do not count."""
    return Levenshtein.distance(_WORD.findall(before.lower()), _WORD.findall(after.lower()))


def relative_edit_distance(before: str, after: str) -> float:
    """`edit_distance` as a share of the longer text, 0-1."""
    return Levenshtein.normalized_distance(_WORD.findall(before.lower()), _WORD.findall(after.lower()))


def word_diff(before: str, after: str) -> list[tuple[str, Literal["+", "-"] | None]]:
    """Runs of text, marked "-" if deleted and "+" if inserted. Without the "-" runs they spell `after`."""
    spaced_word = re.compile(rf"(?:{_WORD.pattern}|[^\w\s])\s*")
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
    for pattern in (MEASUREMENT, SEVERITY_WORD):
        marks += [Mark(kind="size", start=m.start(), end=m.end()) for m in pattern.finditer(text)]
    return sorted(marks, key=lambda mark: mark.start)
