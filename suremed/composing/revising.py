"""Change one field of an observation inside a sentence, and keep every other word."""

import re
from collections.abc import Iterator

from suremed.composing.carrying import COURSES
from suremed.composing.passages import FIELD_WORDS, Passage
from suremed.language.qualifiers import ZONE_WORD
from suremed.language.wording import grade
from suremed.observation import Observation, Zone
from suremed.vocabulary import Side

_ONE_SIDE = re.compile(r"\b(?:left|right)\b", re.I)
_SAFE_ZONE = re.compile(r"\b(?:upper|mid(?:dle)?|lower)\b", re.I)
_ADVERBS = {"minimal": "minimally", "mild": "mildly", "moderate": "moderately", "severe": "severely"}
_ARTICLE = re.compile(r"\b([Aa])n? (?=\[?(\w))")


def revised(passage: Passage, old: Observation, new: Observation, field: str) -> str | None:
    """None unless one word can be swapped or added, so that the sentence is read back as just that change."""
    expected = tuple(new if observation == old else observation for observation in passage.observations)
    candidates = _candidates(passage.text, old, new, field)
    return next((text for text in candidates if Passage(text).observations == expected), None)


def _candidates(text: str, old: Observation, new: Observation, field: str) -> Iterator[str]:
    if field == "change":
        body = re.sub(rf"(?:{'|'.join(COURSES.values())})?\.?$", "", text, count=1)
        yield f"{body}{COURSES.get(new.change, '') if new.change else ''}."
        return
    pattern, word = _words(old, new, field)
    if pattern is None:
        return
    for match in pattern.finditer(text):
        boxed = text[match.start() - 1 : match.start()] + text[match.end() : match.end() + 1] == "[]"
        adverb = field == "severity" and new.severity and match[0].lower().endswith("ly")
        yield _spliced(
            text,
            match.start() - boxed,
            match.end() + boxed,
            _ADVERBS[new.severity] if adverb and new.severity else word,
        )
    if (
        word
        and not getattr(old, field)
        and field != "zones"
        and (at := _before_the_noun(text, new, field)) is not None
    ):
        yield _spliced(text, at, at, f"{word} ")


def _words(old: Observation, new: Observation, field: str) -> tuple[re.Pattern[str] | None, str]:
    """What to look for, and what to put there. "Bilateral" needs plurals, so it is left to the reader."""
    if field == "side" and Side.BILATERAL not in (old.side, new.side) and new.side:
        return _ONE_SIDE, new.side
    if field == "severity":
        return FIELD_WORDS[field], grade(new.concept, new.severity) if new.severity else ""
    if field == "detail" and isinstance(new.detail, float):
        return FIELD_WORDS[field], f"{new.detail:g} mm"
    if field == "zones" and new.zones in ((Zone.UPPER,), (Zone.LOWER,)):
        return _SAFE_ZONE, new.zones[0]
    return None, ""


def _before_the_noun(text: str, new: Observation, field: str) -> int | None:
    """Where the shortest run of words that names the concept begins, with the adjectives that go after."""
    starts = [word.start() for word in re.finditer(r"(?<![\w-])\w", text)]
    naming = [at for at in starts if any(o.concept is new.concept for o in Passage(text[at:]).observations)]
    if not naming or re.search(r"\b(?:is|are)\s+(?!seen|present|noted)", text[naming[-1] :]):
        return None
    at = naming[-1]
    inner = rf"pleural|pulmonary|lung|rib|lobe|zone|airspace|{ZONE_WORD.pattern}"
    inner += r"|left|right|bilateral" * (field != "side")
    while earlier := re.search(rf"\b(?:{inner})(?:-sided)? $", text[:at], re.I):
        at = earlier.start()
    return at


def _spliced(text: str, start: int, end: int, word: str) -> str:
    before, after = text[:start], text[end:]
    if not before and after[:2].istitle():
        after = after[0].lower() + after[1:]
    joined = before + word + (after if word else after.lstrip())
    article = _ARTICLE.search(joined, max(0, start - 3), start + 2)
    if article and article.end() == start:
        vowel = re.match(r"[aeiou]|8|1[18]\b", joined[start:].lstrip("["), re.I)
        joined = f"{joined[: article.start()]}{article[1]}{'n' * bool(vowel)} {joined[start:]}"
    return joined[0].upper() + joined[1:] if not before and text.lstrip("[")[0].isupper() else joined
