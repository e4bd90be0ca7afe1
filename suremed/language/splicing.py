"""Replace spans of a sentence, and mend only the seams: spaces, commas, the first capital, "a" or "an"."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from suremed.language.mention import Mention, Span
from suremed.language.tagging import Tag, tags_of

_SEAM = "\0"
_NAMES = ("Swan", "Hickman", "Kerley", "Port-", "Dob", "Groshong", "Impella", "Broviac", "Ryle", "I ")
_SINGULAR = {"effusions": "effusion", "pneumothoraces": "pneumothorax", "hemidiaphragms": "hemidiaphragm"}
_SINGULAR |= {"bases": "base", "lungs": "lung", "lobes": "lobe", "apices": "apex", "zones": "zone"}
_SINGULAR |= {"angles": "angle", "diaphragms": "diaphragm", "sides": "side", "hila": "hilum"}


class Splice(NamedTuple):
    start: int
    end: int
    text: str = ""


def spliced(sentence: str, splices: Iterable[Splice]) -> str:
    text = sentence
    for start, end, words in sorted(splices, reverse=True):
        before, after = text[:start], text[end:]
        opens = not before.strip() or before.endswith(": ")
        if (opens and sentence[start : start + 1].isupper()) or (
            opens and sentence[start : start + 1].isdigit()
        ):
            after = lowered(after) if words else after.lstrip(" ,")[:1].upper() + after.lstrip(" ,")[1:]
            words = words[:1].upper() + words[1:]
        text = f"{before}{_SEAM}{words.upper() if sentence.isupper() else words}{_SEAM}{after}"
    text = re.sub(r"\b([Aa])n?(?= [ \0]*\0[ \0]*(\S+))", _article, text)
    text = re.sub(r"[ ,\0]*\0[ ,\0]*", _seam, text)
    return re.sub(r" ?\(\s*\)|,? (?:with|and|but)(?=\.?$)", "", text).strip()


def lowered(text: str) -> str:
    """Without the capital that it had only for opening a sentence."""
    first = text.lstrip(_SEAM)
    plain = re.match(r"[A-Z][a-z]*(?![A-Z\d])\b", first) and not first.startswith(_NAMES)
    return text[: len(text) - len(first)] + first[:1].lower() + first[1:] if plain else text


def tags_in(sentence: str, span: Span) -> list[Tag]:
    return [tag for tag in tags_of(sentence) if span.start <= tag.start and tag.end <= span.end]


def is_plural(noun: str) -> bool:
    return bool(re.search(r"(?:[^isu]s|ae|hila|sulci)$", noun.lower()))


def made_singular(sentence: str, tags: Iterable[Tag]) -> list[Splice]:
    """For the names of things that a chest has one of on each side."""
    last = ((tag, tag.words.rpartition(" ")[2]) for tag in tags)
    return [Splice(tag.end - len(word), tag.end, _SINGULAR[word]) for tag, word in last if word in _SINGULAR]


def is_noun(sentence: str, mention: Mention) -> bool:
    """Whether an adjective can stand before its name. In "the heart is enlarged", none can."""
    name = mention.name.of(sentence).lower()
    adjective = re.search(r"(?:ed|ous|ic|ive|prominent|low|large|wide|borderline|globular|normal)$", name)
    return not adjective or any(
        tag.start >= mention.name.end
        for tag in tags_in(sentence, mention.noun)
        if not tag.is_("filler", "change") or tag.words == "change"
    )


def _article(match: re.Match[str]) -> str:
    word = match[2].replace(_SEAM, "")
    vowel = re.match(
        r"(?i:[aeio]|u(?!ni))|8|1[18]\b|[AEFHILMNORSX](?!X)[A-Z\d]", word
    ) and not word.startswith("PICC")
    return match[1] + "n" * bool(vowel)


def _seam(match: re.Match[str]) -> str:
    last, following = match.string[: match.start()][-1:], match.string[match.end() :][:1]
    if last in ("", "(") or following in ("", ".", ";", ")"):
        return ""
    return ", " if "," in match[0] and last != ":" else " " * (" " in match[0])
