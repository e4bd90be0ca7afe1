"""Whether two headers can be one patient's."""

import re
import unicodedata
from functools import lru_cache

from suremed.case import Header


@lru_cache(maxsize=4096)
def name_words(name: str) -> frozenset[str]:
    """A name's words without case, accents or order: "Müller^Eva" equals "EVA MULLER"."""
    alphabetic = next(filter(None, name.split("=")), "")
    plain = "".join(c for c in unicodedata.normalize("NFKD", alphabetic) if not unicodedata.combining(c))
    return frozenset(re.findall(r"[^\W_]+", plain.casefold()))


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
    shorter, longer = sorted((name_words(one.patient_name), name_words(other.patient_name)), key=len)
    return None if shorter <= longer else "names"
