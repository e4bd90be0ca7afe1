"""The Impression: what matters in the Findings, numbered and in their own words."""

import re
from collections.abc import Sequence
from enum import IntEnum

from suremed.domain.observation import Age, Change, Part, Urgency
from suremed.language.editing import keeping, unheaded
from suremed.language.mention import Mention
from suremed.language.reading import is_normal, read

NO_ACUTE_ABNORMALITY = "No acute cardiopulmonary abnormality."

_Rank = IntEnum(
    "_Rank", "CRITICAL NEW_OR_WORSE ACTIONABLE BETTER CHRONIC STABLE STABLE_LINE INCIDENTAL ADVICE"
)


def write_impression(sentences: Sequence[str], anything_open: bool = False) -> str:
    """Critical findings come first, then the new or worse, then the stable, and recommendations last.

    Denials are left out, and so are incidental findings unless there is nothing else. Findings that only
    deny give a normal Impression, or none while `anything_open` waits for the reader.
    """
    told = (sentence for sentence in dict.fromkeys(sentences) if any(m.told for m in read(sentence)))
    items: list[tuple[int, str]] = []
    for sentence in told:
        text = unheaded(keeping(sentence, lambda mention: mention.told))
        text = re.sub(r"^there (?:is|are) (?:an? )?(?=\w)", "", text, flags=re.I)
        rank = min(_rank(mention) for mention in read(sentence) if mention.told)
        text = text[0].upper() + text[1:] + "." * (text[-1] not in ".!?")
        if items and sentence.split()[0].lower() in ("this", "these", "it", "its", "they"):
            rank, text = min(rank, items[-1][0]), f"{items.pop()[1]} {text}"
        items.append((rank, text))
    if not items:
        return NO_ACUTE_ABNORMALITY if any(map(is_normal, sentences)) and not anything_open else ""
    if any(rank < _Rank.INCIDENTAL for rank, _ in items):
        items = [item for item in items if item[0] != _Rank.INCIDENTAL]
    items.sort(key=lambda item: item[0])
    return "\n".join(f"{number}. {text}" for number, (_, text) in enumerate(items, 1))


def _rank(mention: Mention) -> int:
    if mention.critical:
        return _Rank.CRITICAL
    if mention.advice:
        return _Rank.ADVICE
    if mention.change in (Change.NEW, Change.WORSE):
        return _Rank.NEW_OR_WORSE
    urgency = mention.concept.urgency if mention.concept else Urgency.ACTIONABLE
    chronic_bone = mention.part is Part.BONES and ("degene" in mention.words or mention.age is Age.OLD)
    if urgency is Urgency.INCIDENTAL or chronic_bone:
        return _Rank.INCIDENTAL
    if mention.change is Change.UNCHANGED:
        return _Rank.STABLE_LINE if mention.is_device else _Rank.STABLE
    if mention.change:
        return _Rank.BETTER
    return _Rank.CHRONIC if urgency is Urgency.CHRONIC else _Rank.ACTIONABLE
