"""Whether two headers can be one patient's."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

from suremed.domain.case import Header

_NO_NAME = frozenset(
    "mr mrs ms miss mx dr prof sir anon anonymous anonymised anonymized unknown none removed redacted".split()
)
_SPELT_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "å": "aa", "ø": "oe"})
_MOST_WORDS = 12


@lru_cache(maxsize=4096)
def name_words(name: str) -> frozenset[str]:
    """A name's words without titles, case, accents or order: "Müller^Eva" equals "Mrs EVA MULLER"."""
    alphabetic = re.sub("['’]", "", next(filter(None, name.split("=")), ""))
    plain = "".join(c for c in unicodedata.normalize("NFKD", alphabetic) if not unicodedata.combining(c))
    words = re.findall(r"[^\W_]+", plain.casefold().replace("ø", "o"))[:_MOST_WORDS]
    return frozenset(word for word in words if word not in _NO_NAME and not re.fullmatch("xxx+", word))


def conflict(one: Header, other: Header) -> str | None:
    """What shows that these are two patients, or None. A blank field shows nothing.

    An equal id is not enough: anonymisers and small clinics give one id to many people.
    """
    fields = {
        "patient ids": (one.patient_id, other.patient_id),
        "issuers of the patient id": (one.issuer.casefold(), other.issuer.casefold()),
        "birth dates": (one.birth_date, other.birth_date),
    }
    for label, (first, second) in fields.items():
        if first and second and first != second:
            return label
    return None if same_name(one.patient_name, other.patient_name) else "names"


def same_name(one: str, other: str) -> bool:
    """One may leave out a name that the other has, give only its initial, or spell its umlaut out."""
    return any(map(_fit, _spellings(one), _spellings(other)))


class People:
    """The identities under one record number, indexed so that finding one does not mean comparing all."""

    def __init__(self) -> None:
        self._identities: list[tuple[Header, int]] = []
        self._index: dict[object, list[int]] = defaultdict(list)

    def add(self, identity: Header, person: int) -> None:
        keys: set[object] = {("born", identity.birth_date)}
        for words in _spellings(identity.patient_name):
            keys |= {("has", word) for word in words}
            rarest = self._rarest(words)
            keys |= {("rarest", rarest), ("rarest", rarest[:1])}
        for key in keys:
            self._index[key].append(len(self._identities))
        self._identities.append((identity, person))

    def fitting(self, header: Header) -> list[int]:
        """Each person who has an identity with which the header is not in conflict."""
        ways: list[list[list[int]]] = []
        if header.birth_date:
            ways.append([self._index["born", header.birth_date], self._index["born", None]])
        if all(map(self._rarest, _spellings(header.patient_name))):
            ways.append(list(self._by_name(header.patient_name)))
        fewest = min(ways, key=lambda lists: sum(map(len, lists)), default=None)
        found = self._identities if fewest is None else [self._identities[n] for some in fewest for n in some]
        return sorted({person for identity, person in found if not conflict(identity, header)})

    def _by_name(self, name: str) -> Iterator[list[int]]:
        """A fuller name has this one's rarest word or its initial. A shorter one's rarest is in this one."""
        for words in _spellings(name):
            rarest = self._rarest(words)
            yield from (self._index["has", word] for word in (rarest, rarest[0]))
            yield from (self._index["rarest", word] for word in ("", *words))

    def _rarest(self, words: frozenset[str]) -> str:
        whole = sorted(word for word in words if len(word) > 1)
        return min(whole, key=lambda word: len(self._index["has", word]), default="")


@lru_cache(maxsize=4096)
def _spellings(name: str) -> tuple[frozenset[str], frozenset[str]]:
    return name_words(name), name_words(name.casefold().translate(_SPELT_OUT))


def _fit(one: frozenset[str], other: frozenset[str]) -> bool:
    fewer, more = sorted((one - other, other - one), key=len)
    return not fewer or (bool(one & other) and all(any(_initial(a, b) for b in more) for a in fewer))


def _initial(one: str, other: str) -> bool:
    return (one == other[0] or other == one[0]) and one[0].isalpha()
