"""Expand a few letters word by word: "sm r eff" is "Small right pleural effusion.". No word is dropped."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from importlib.resources import files
from itertools import pairwise

from suremed.language.lexicon import is_word
from suremed.language.tagging import Tag, tags_of

_DATA = tomllib.loads(files(__package__).joinpath("shorthand.toml").read_text(encoding="utf-8"))
ABBREVIATIONS: dict[str, str] = _DATA["abbreviations"]
WORDS: list[str] = _DATA["words"].split()
"""Those that are offered as the reader types, the likeliest first."""

_WORD = re.compile(r"\?|(?<!\S)\.\w+|[^\s,;:()?]*[^\s,;:().?]")
_FEWEST_LETTERS = 4
_PLURALS = {"opacity": "opacities", "pneumothorax": "pneumothoraces", "mass": "masses"}
_PLURALS |= {noun: f"{noun}s" for noun in ("effusion", "nodule", "granuloma", "fracture", "infiltrate")}
_SEVERAL = re.compile(
    r"\b(?:bilateral|bibasilar|multiple|several|two|three|[2-9](?! ?[cm]m|\.\d))\b"
    r"|(?:th|st|nd|rd)(?:-|,| and) ?\d"
)


def expand(letters: str, macros: Mapping[str, str] | None = None, *, literal: bool = False) -> str:
    """The sentence that the letters stand for. A word that is not known stays as it was typed.

    Any of the reader's `macros` expands after a dot, and one that is no whole sentence also without it.
    """
    text = re.sub(r" (?=[,;])", "", " ".join(letters.split()))
    if not literal:
        own = {name.lower(): words for name, words in (macros or {}).items()}
        short = {name: words for name, words in own.items() if not words.endswith(".")}
        text = _joined(_expanded(text, ABBREVIATIONS | short | {f".{name}": own[name] for name in own}))
    text = re.sub(r"(?:^|(?<=[a-z]{3}\. ))[a-z]", lambda letter: letter[0].upper(), text)
    return text + "." * (text[-1:] not in ".!?")


def _expanded(text: str, meanings: Mapping[str, str]) -> str:
    text = re.sub(r"(?<=\d)(?=[cm]m\b|wks?\b|mo\b)", " ", text)
    text = re.sub(r"(?<![\w.])\d\d?(?=(?:(?:-|, ?| and | )\d\d?)* ribs?\b)", _ordinal, text)
    text = re.sub(r"(?<=\d(?:st|nd|rd|th)) (?=\d\d?(?:st|nd|rd|th) )", ", ", text)
    pieces, done = [], 0
    for word, following in pairwise([*_WORD.finditer(text), None]):
        if word and word.start() >= done:
            pair = following and text[word.start() : following.end()].lower()
            end = following.end() if following and pair in meanings else word.end()
            typed = text[word.start() : end]
            query = typed == "?" and not following
            words = typed if query else meanings.get(typed.lower()) or _completed(typed)
            pieces += [text[done : word.start()], words + " " * (typed == "?" and text[end:][:1].isalnum())]
            noun, phrase = (
                words.rpartition(" ")[2],
                re.split(r"[;.] | with |(?<![dht]), ", "".join(pieces[-24:]))[-1],
            )
            if words != typed and noun in _PLURALS and _SEVERAL.search(phrase):
                pieces[-1] = words.removesuffix(noun) + _PLURALS[noun]
            done = end
    return "".join(pieces) + text[done:]


def _completed(typed: str) -> str:
    """Letters that are no word themselves, and begin only one word or only its forms."""
    start = typed.lower()
    if len(start) < _FEWEST_LETTERS or is_word(start) or start in WORDS:
        return typed
    words = [word for word in WORDS if word.startswith(start)]
    return words[0] if words and all(word[:-3].startswith(words[0][:-4]) for word in words) else typed


def _ordinal(number: re.Match[str]) -> str:
    """ "2 rib fx" may count ribs, so a lone number is one of them only after a side."""
    alone = number.string[number.end() :].startswith(" rib") and not re.search(
        r"(?i)(?:\b(?:[rl]t?|right|left|and|lat|post\w*|ant\w*) |\d[-, ] ?)$", number.string[: number.start()]
    )
    return number[0] if alone else number[0] + {"1": "st", "2": "nd", "3": "rd"}.get(number[0], "th")


def _joined(text: str) -> str:
    """Add the commas and small words that shorthand leaves out."""
    for at, words in reversed(list(_links(tags_of(text)))):
        text = text[:at] + words + text[at:]
    return text


def _links(tags: list[Tag]) -> Iterator[tuple[int, str]]:
    for at, (last, tag) in enumerate(pairwise(tags)):
        ahead = tags[at + 1 : at + 5]
        names = last.is_("concept") and not last.words.endswith(("ic", "ous", "ed", "ive", "tomy"))
        place = tag.is_("side", "zones", "organ") and not any(
            each.is_("concept", "device", "other") for each in ahead
        )
        if place and last.is_("in", "at") and not tag.words.startswith(("both", "bi")):
            yield last.end, " the"
        elif place and (
            last.words == "tip"
            or ((names or last.words == "changes") and any(each.is_("organ") for each in ahead))
        ):
            yield last.end, " in" if tag.words.startswith(("both", "bi")) else " in the"
        elif (
            (
                names
                and tag.is_("concept", "size", "change", "side", "doubt", "before", "advice")
                and not tag.is_("verb", "at", "explains", "since")
                and tag.words not in ("bilaterally", "?")
            )
            or (last.is_("size") and tag.words == "previously")
            or (last.is_("state") and tag.words == "possible")
            or (last.is_("organ") and tag.is_("size") and not any(t.is_("at", "concept") for t in ahead))
        ):
            yield last.end, ","
