"""Cut a sentence into words, and tag each phrase that the lexicon knows. The text itself is never altered."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from suremed.language.lexicon import Senses, longest_phrase

MASK = r"X{4,}|_{2,}|\[\*\*[^\]]{0,60}\*\*\]"
"""What de-identification leaves behind in Open-i and MIMIC."""
MONTH = (
    r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
)
_NUMBER = r"(?:\d{0,4}\.|\d{1,2},(?=\d\s?[cm]m))?\d{1,4}"
_UNIT = r"(?:[cm]m|(?:centi|milli)met(?:er|re)s?)\b"
_LETTER = r"[^\W\d_][\u200b\xad]?"
_TOKEN = re.compile(
    rf"(?P<xxxx>{MASK})"
    r"|(?P<date>\d{1,4}[/.-]\d{1,2}[/.-]\d{1,4}\b|\d\d?:\d\d\b"
    rf"|(?:\d\d?(?:st|nd|rd|th)?\s+)?{MONTH}\.?\s+\d{{1,4}}(?:st|nd|rd|th)?(?:,?\s+\d{{4}})?\b(?!\s*{_UNIT})"
    rf"|\d\d?(?:st|nd|rd|th)?\s+{MONTH}\b(?=[.,;)]|$)"
    r"|(?:(?<=from\s)|(?<=since\s)|(?<=with\s)|(?<=\sto\s)|(?<=\sof\s)|(?<=\sin\s))may\b)"
    rf"|(?P<size>{_NUMBER}(?:\s*(?:{_UNIT}\s*)?(?:x|×|by|-)\s*{_NUMBER}|\s+to\s+{_NUMBER}){{0,2}}[\s-]{{0,2}}{_UNIT})"
    r"|(?P<nought>(?:(?<=[:=]\s)|(?<=[:=]))0(?=[,;]|\.?$))|(?P<level>[ctl]-?\d\d?\b)|(?P<number>\d*\.?\d+(?:st|nd|rd|th)?%?)"
    r"|(?P<sign>[(\[]\s?(?:\++|[-−–])\s?[)\]])"
    r"|w/o\b|w/|r/o\b|c/w\b|s/p\b|h/o\b|b/l\b|n/a\b|and\s?/\s?or\b|\+/-|(?<=[ltr]\s)>|(?<=[ltr])>(?=[lr])|[-−+]ve\b|e\.g\b|i\.e\b"
    rf"|air[\s-]+space\b|(?:non[-\s](?=[a-z]))?(?:{_LETTER})+(?:['’](?:s|t)\b)?"
    r"|(?P<dash>(?<![^\W_])[-−]+|[-−]+(?![^\W_])|[–—]|--+)|\++|[,;:=()/?#&±•·]",
    re.I,
)
_SAME = {
    "w/o": "without", "w/": "with", "c/w": "reflects", "s/p": "post", "h/o": "if", "r/o": "query",
    "can't": "cannot", "&": "and", "+/-": "or", "±": "or", "vs": "versus", "v": "versus",
    "e.g": "eg", "i.e": "ie", "ø": "no", "−ve": "-ve",
}  # fmt: skip
_BRITISH = re.compile(
    r"^o(?=edem|esoph)|(?<=gastro)o(?=esoph)|(?<=h)a(?=em)|(?<=tumo)u|(?<=favo)u|(?<=tunnel)l"
)
_MARKS = {",": "comma", "-": "dash", "(": "open", ")": "close", ";": "break", ":": "colon", "=": "colon"}
_MARKS |= {"•": "dash", "·": "dash", "<size>": "size", "/": "or"}
_SIGNS = {"+": "yes", "-": "absent"}
_LINE_GOES_ON = ("verb", "tip", "seen", "change", "gone", "in", "of", "and", "comma", "colon")


@dataclass(eq=False, slots=True)
class Tag:
    """A word or a fixed phrase at `start:end` of its sentence. `words` is its plain lower-case form."""

    words: str
    start: int
    end: int
    senses: Senses

    def is_(self, *kinds: str) -> bool:
        return kinds[0] in self.senses if len(kinds) == 1 else not self.senses.keys().isdisjoint(kinds)

    def get(self, kind: str) -> str:
        return self.senses.get(kind, "")


def tags_of(sentence: str) -> list[Tag]:
    tokens = list(_tokens(sentence))
    words, tags, at = [word for word, _, _ in tokens], [], 0
    while at < len(words):
        end, senses = longest_phrase(words, at)
        if mark := _MARKS.get(words[at]):
            senses = {mark: mark}
        tags.append(Tag(" ".join(words[at:end]), tokens[at][1], tokens[end - 1][2], senses))
        at = end
    return _with_ranges_joined(_with_signs_read(tags))


def words_of(sentence: str) -> list[str]:
    return [word for word, _, _ in _tokens(sentence)]


def _tokens(sentence: str) -> Iterator[tuple[str, int, int]]:
    for match in _TOKEN.finditer(sentence):
        kind = match.lastgroup
        if kind == "sign":
            word = "(+)" if "+" in match[0] else "(-)"
        else:
            word = {None: _plain(match[0]), "xxxx": "xxxx", "nought": "none", "dash": "-"}.get(
                kind, f"<{kind}>"
            )
        if word == "not" and match[0].lower() != "not":  # as in "isn't"
            yield "is", match.start(), match.start()
        yield word, *match.span()


@lru_cache(maxsize=2**14)
def _plain(token: str) -> str:
    word = re.sub(
        r"[\s\u200b\xad]|(?<=\w)-", "", unicodedata.normalize("NFKC", token).lower().replace("’", "'")
    )
    word = _SAME.get(word, "not" if word.endswith("n't") else word.replace("++", "+").replace("++", "+"))
    return _BRITISH.sub("", word).replace("lised", "lized").replace("lisation", "lization")


def _with_ranges_joined(tags: Iterator[Tag]) -> list[Tag]:
    """Make one tag of "small to moderate", which takes the greater degree, and of "mid and lower"."""
    joined: list[Tag] = []
    for tag in tags:
        first = joined[-2] if len(joined) > 1 and joined[-1].words in ("to", "and", "or", ",") else None
        if first and first.is_("severity") and tag.is_("severity") and joined[-1].words in ("to", "or"):
            senses = {"severity": tag.get("severity")}
        elif first and first.senses.keys() == tag.senses.keys() == {"zones"} and len(first.words) < 40:
            senses = {"zones": f"{first.get('zones')} {tag.get('zones')}"}
        else:
            joined.append(tag)
            continue
        joined[-2:] = [Tag(f"{first.words} {tag.words}"[-40:], first.start, tag.end, senses)]
    return joined


def _with_signs_read(tags: list[Tag]) -> Iterator[Tag]:
    """Give the marks and words that mean something only in their place that meaning.

    A sign answers for the finding before it or, where the list opens with a sign, for the one after it.
    """
    bony = any(tag.is_("bone") or tag.get("organ") == "bones" or tag.words == "displaced" for tag in tags)
    leading = False
    for at, tag in enumerate(tags):
        last, after = tags[at - 1] if at else None, tags[at + 1] if at + 1 < len(tags) else None
        ends = not after or after.is_("comma", "break")
        opens = not last or last.is_("comma", "break", "colon")
        sign = _SIGNS.get(tag.words.strip("()"))
        if tag.words == "-" and not ends and not (last and last.is_("comma")):
            sign = None
        if sign or tag.words in ("+ve", "-ve", "pos", "neg"):
            sign = sign or ("yes" if tag.is_("yes") else "absent")
            leading = (leading or opens) and not ends
            if leading:
                yield Tag("", tag.start, tag.start, {"break": "break"})
            tag.senses = {"deny": "deny"} if leading and sign == "absent" else {sign: sign}
            yield tag
            if not leading and not ends:
                yield Tag("", tag.end, tag.end, {"comma": "comma"})
            continue
        if tag.words == "#":
            numbers = after and after.words == "<number>" and after.start == tag.end
            tag.senses = {"concept": "Fracture"} if bony and not numbers else {"plain": "plain"}
        elif tag.words == "?":
            answered = after and after.is_("absent", "yes", "deny") and not opens
            tag.senses = {"colon": "colon"} if answered else {"doubt": "doubt"}
        elif tag.words in ("line", "lines") and (not after or after.is_(*_LINE_GOES_ON)):
            pleural = last and (
                last.is_("concept", "description") or last.get("organ") == "pleura" or not last.senses
            )
            tag.senses = {} if pleural else {"device": "some"}
        elif tag.words == "clear" and any(
            each.words.startswith("airspace") for each in tags[at + 1 : at + 3]
        ):
            tag.senses = {"normal": "normal", "deny": "deny"}  # dictation drops the "of"
        elif tag.words in ("from prior", "from previous") and after and after.is_("concept", "other"):
            tag.senses = {"explains": "explains"}  # "deformity from previous fractures"
        elif tag.words == "can" and after and after.words == "not":
            continue
        yield tag
