"""Compare two versions of a report: by sentence, with the kind of each edit, and by word."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from enum import StrEnum
from typing import Literal

from pydantic import BaseModel, ConfigDict
from rapidfuzz import fuzz
from rapidfuzz.distance import Indel, Levenshtein

from suremed.domain.observation import CONCEPTS, Concept
from suremed.language.mention import Mention
from suremed.language.reading import read
from suremed.language.sentences import split_sentences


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


_FIELDS = {
    EditKind.SIDE: ("side",),
    EditKind.ZONE: ("zones",),
    EditKind.SEVERITY: ("severity", "detail", "age"),
    EditKind.CHANGE: ("change",),
    EditKind.CERTAINTY: ("status",),
}
_WORD = re.compile(r"\w+(?:[.'’/-]\w+)*")
_ALIKE = 60
"""The rapidfuzz score, of 100, above which two sentences count as versions of each other."""
_SEARCH_WIDTH = 50
"""How many changed sentences either way are searched for a sentence's new version."""


_Topic = Concept | str
"""A concept, or the stem of a word for an abnormality that is none."""


def _claims(*sentences: str) -> dict[_Topic, list[Mention]]:
    """What the sentences affirm or suspect."""
    claims: dict[_Topic, list[Mention]] = defaultdict(list)
    for sentence in sentences:
        for mention in (mention for mention in read(sentence) if mention.seen and not mention.advice):
            claims[mention.concept or mention.name.of(sentence).lower()[:5]].append(mention)
    return claims


def sentence_edits(before: str, after: str) -> list[Edit]:
    """The edits that turn one text into the other. Spacing and the order of sentences do not count.

    A finding counts as removed only if the new text has it nowhere, and as added only if the old text
    had it nowhere. A sentence in which one finding replaces another gives two edits, one of each kind.
    """
    old, new = ([sentence.text for sentence in split_sentences(text)] for text in (before, after))
    old_claims, new_claims = _claims(*old), _claims(*new)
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


def _topics(sentence: str) -> tuple[set[_Topic], set[_Topic]]:
    """The findings that the sentence affirms, and everything that it speaks of."""
    affirmed = set(_claims(sentence))
    return affirmed, affirmed.union(*(mention.denies for mention in read(sentence)))


def _likeness(old: str, new: str, topics: dict[str, tuple[set[_Topic], set[_Topic]]]) -> float:
    (old_affirmed, old_topics), (new_affirmed, new_topics) = topics[old], topics[new]
    shared = bool(old_affirmed & new_affirmed) + bool(old_topics & new_topics)
    return fuzz.ratio(old.lower(), new.lower()) + _ALIKE * shared


def _classify(
    before: str, after: str, old_text: Collection[_Topic], new_text: Collection[_Topic]
) -> Iterator[Edit]:
    def edit(kind: EditKind, topics: Collection[_Topic] = ()) -> Edit:
        return Edit(kind=kind, before=before, after=after, concepts=[c for c in CONCEPTS if c in topics])

    def named(topics: set[_Topic], other: Collection[_Topic]) -> set[_Topic]:
        """An unknown word that comes or goes beside another finding is a matter of wording."""
        return {topic for topic in topics if isinstance(topic, Concept) or not other}

    old, new = _claims(before), _claims(after)
    removed, added = named(old.keys() - new_text, new), named(new.keys() - old_text, old)
    if removed:
        yield edit(EditKind.FALSE_FINDING_REMOVED, removed)
    if added:
        yield edit(EditKind.MISSED_FINDING_ADDED, added)
    if removed or added:
        return
    for kind, fields in _FIELDS.items():
        if changed := [t for t in old.keys() & new.keys() if _said(old[t], fields) != _said(new[t], fields)]:
            yield edit(kind, changed)
            return
    yield edit(EditKind.WORDING)


def _said(mentions: list[Mention], fields: Collection[str]) -> set[object]:
    return {getattr(mention, name) for mention in mentions for name in fields}


def relative_edit_distance(before: str, after: str) -> float:
    """The words changed, as a share of the longer text, 0-1. Punctuation and case do not count."""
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
