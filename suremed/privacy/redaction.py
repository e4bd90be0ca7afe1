"""Reduces free text to known clinical words and measurements.

Nothing here tries to recognise a name or a date. A word leaves only if `clinical_words.toml` lists it.
"""

import itertools
import re
import tomllib
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

REMOVED = "[removed]"


class _Kind(Enum):
    CLINICAL = auto()
    MEASUREMENT = auto()
    CONNECTING = auto()
    AMBIGUOUS = auto()
    """A clinical word that can also be a name, such as "small"."""
    UNKNOWN = auto()


_LISTS = tomllib.loads(Path(__file__).with_name("clinical_words.toml").read_text(encoding="utf-8"))
_KINDS = {
    word: kind
    for kind in (_Kind.CLINICAL, _Kind.CONNECTING, _Kind.AMBIGUOUS)
    for word in _LISTS[kind.name.lower()].split()
}
_BEFORE_A_CLINICAL_WORD = {"a", "an", "the", "no", "is", "are", "was", "were", "be", "very", "more", "not"}
_AFTER_A_CLINICAL_WORD = {"is", "are"}
_NEGATIONS = {"no", "not", "nor", "neither", "none", "without", "cannot"}

_MARKS = r".,;:()\[\]?!\"'*<>=~+/-"
_TO = r" ?(?:-|–|x|×|to|by|and|or|,) ?"
_SIZE = r"(?:[1-9]\d?|0)(?:\.\d\d?)?"
_RIB = r"(?:1[0-2]|[1-9])"
_ORDINAL = rf"{_RIB}(?:st|nd|rd|th)"
_MEASUREMENTS = (
    rf"{_SIZE}(?:{_TO}{_SIZE}|(?: ?[x×] ?{_SIZE}){{2}})?[ -]?(?:mm|cm|%|degrees|french|fr)",
    r"1\d\d[ -]?mm",
    rf"{_RIB}(?:{_TO}{_RIB})?[ -](?:hour|day|week|month)s?",
    rf"ribs? {_RIB}(?:{_TO}{_RIB})?(?![ ,.]*\d)",
    rf"{_ORDINAL}(?:,?{_TO}{_ORDINAL}){{0,5}}(?: (?:left|right|anterior|posterior|lateral))* ribs?",
    rf"[ctl]{_RIB}(?:[-/][ctl]?{_RIB})?",
    r"(?:ratio|ctr)(?: is| of|:)? 0\.\d\d?",
)
_PHRASES = (re.escape(phrase).replace(r"\ ", "[ -]") for phrase in _LISTS["phrases"])
_END = rf"(?=[{_MARKS}]*(?:\s|$))"
_TOKEN = re.compile(
    rf"(?P<measurement>{'|'.join(_MEASUREMENTS)}){_END}"
    rf"|(?P<phrase>{'|'.join(_PHRASES)}){_END}"
    r"|(?P<list_number>(?:^|(?<=[a-z]\. ))\d(?=[.)] [a-z]))"
    r"|(?:(?:dr|doctor|prof|mrs?|ms|miss|nurse)\b[. ]+)?"  # A title makes the next word unknown.
    rf"[^\s{_MARKS}](?:\S*[^\s{_MARKS}])?",
    re.IGNORECASE | re.MULTILINE,
)
"""A word runs to the next space, so no part of a date, number or address passes for a measurement."""


@dataclass
class _Word:
    gap: str
    """The spaces and punctuation before it."""
    text: str
    kind: _Kind

    @property
    def joined(self) -> bool:
        """Whether only spaces part it from the word before."""
        return not self.gap.strip(" ")


class Redactor:
    """`names` are those that the site knows. One that is also a clinical word counts as ambiguous."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        unaccented = unicodedata.normalize("NFKD", " ".join(names)).encode("ascii", "ignore").decode()
        named = set(re.findall("[a-z]+", unaccented.lower()))
        self._kinds = _KINDS | {w: _Kind.AMBIGUOUS for w in named if _KINDS.get(w) is _Kind.CLINICAL}

    def __call__(self, text: str, numbers: Iterable[str] = ()) -> str:
        """`numbers` are the study's own, which go even if they look like a measurement."""
        own, words, end = set(map(_compact, numbers)), [], 0
        for match in _TOKEN.finditer(text):
            kind = _Kind.UNKNOWN if _compact(match[0]) in own else self._kind(match)
            words.append(_Word(text[end : match.start()], match[0], kind))
            end = match.end()
        for word in _possible_identifiers(words, shouted=text.isupper()):
            word.kind = _Kind.UNKNOWN
        return "".join(_written(words)) + text[end:]

    def _kind(self, match: re.Match[str]) -> _Kind:
        if match["measurement"]:
            return _Kind.MEASUREMENT
        if match["phrase"]:
            return _Kind.CLINICAL
        if match["list_number"]:
            return _Kind.CONNECTING
        kinds = {self._kinds.get(part, _Kind.UNKNOWN) for part in re.split(r"[-/.,;]", match[0].lower())}
        return next(
            k for k in (_Kind.UNKNOWN, _Kind.CLINICAL, _Kind.AMBIGUOUS, _Kind.CONNECTING) if k in kinds
        )


def _possible_identifiers(words: list[_Word], shouted: bool) -> list[_Word]:
    """The listed words and measurements that stand where a name or a number would."""
    edge = _Word("\n", "", _Kind.CONNECTING)
    padded, found, at = [edge, *words, edge], [], 1
    for kind, grouped in itertools.groupby(words, lambda word: word.kind):
        for run in _joined_runs(grouped):
            before, after = padded[at - 1], padded[at + len(run)]
            at += len(run)
            left, right = before if run[0].joined else edge, after if after.joined else edge
            beside_unknown = _Kind.UNKNOWN in (left.kind, right.kind)
            capitalised = [word for word in run if not shouted and _capitalised(word)]
            if kind is _Kind.AMBIGUOUS:
                found += run if beside_unknown or not _used_clinically(left, right) else capitalised
            elif kind is _Kind.MEASUREMENT:
                found += run[:1] if before.kind is _Kind.UNKNOWN and "," not in run[0].gap else []
            elif kind is _Kind.CONNECTING and left.kind is _Kind.UNKNOWN and right is edge:
                found += [word for word in run if word.text.lower() not in _NEGATIONS]
            elif beside_unknown:
                found += [word for word in capitalised if word.text.istitle()]
    return found


def _joined_runs(words: Iterable[_Word]) -> list[list[_Word]]:
    runs: list[list[_Word]] = []
    for word in words:
        if not (runs and word.joined):
            runs.append([])
        runs[-1].append(word)
    return runs


def _used_clinically(left: _Word, right: _Word) -> bool:
    return (
        bool({left.kind, right.kind} & {_Kind.CLINICAL, _Kind.MEASUREMENT})
        or left.text.lower() in _BEFORE_A_CLINICAL_WORD
        or right.text.lower() in _AFTER_A_CLINICAL_WORD
    )


def _capitalised(word: _Word) -> bool:
    """Whether it has a capital that neither a sentence's start nor a short abbreviation explains."""
    inside_sentence = word.gap and not re.search(r"[.:?!)*\n-]", word.gap)
    abbreviation = word.text.isupper() and len(word.text) < 3
    return bool(inside_sentence) and word.text[0].isupper() and not abbreviation


def _written(words: list[_Word]) -> Iterator[str]:
    """Neighbouring removed words become one mark."""
    removing = False
    for word in words:
        removed = word.kind is _Kind.UNKNOWN
        if not (removed and removing and word.joined):
            yield word.gap + (REMOVED if removed else word.text)
        removing = removed


def _compact(text: str) -> str:
    return "".join(text.casefold().split())
