"""View labels as they are spelled in the wild."""

import re
import unicodedata

from suremed.domain.vocabulary import View

_SPELLINGS = {
    View.PA: re.compile(r"\b(PA|P A|POSTERO ?ANTERIOR|POSTERIOR ?ANTERIOR)\b"),
    View.AP: re.compile(r"\b(AP|A P|ANTERO ?POSTERIOR|ANTERIOR ?POSTERIOR)\b"),
    # "Lateral decubitus" names the patient's posture; the beam is frontal.
    View.LATERAL: re.compile(r"\b(LL|RL|[LR]?LAT|LATERAL|SWIMMERS?)\b(?! DECUB)"),
}


def normalise_view(tag: str | None) -> View | None:
    """The view that a label names, or None if it is blank, oblique, unknown or names several."""
    words = " ".join(re.findall(r"[A-Z]+", unicodedata.normalize("NFKC", tag or "").upper()))
    named = [view for view, spelling in _SPELLINGS.items() if spelling.search(words)]
    return named[0] if len(named) == 1 else None
