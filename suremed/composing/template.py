"""A reader's normal template, and how much of each of its sentences a report can still hold."""

from collections.abc import Callable, Sequence

from suremed.composing.passages import inserted, passages, replaced
from suremed.domain.observation import Concept, Part
from suremed.language.editing import keeping
from suremed.language.mention import Mention
from suremed.language.reading import is_normal, read
from suremed.language.tagging import words_of

STARTER = (
    "The heart size is normal. The mediastinal contours are normal. The lungs are clear. "
    "No pleural effusion. No pneumothorax. No acute bony abnormality."
)

_READS_AS_DENYING = {
    Concept.ENLARGED_CARDIOMEDIASTINUM: (
        *(Concept.TORTUOUS_AORTA, Concept.HILAR_ENLARGEMENT, Concept.HIATAL_HERNIA, Concept.MASS),
    ),
    Concept.CONSOLIDATION: (Concept.LUNG_OPACITY,),
    Concept.EDEMA: (Concept.VASCULAR_CONGESTION,),
    Concept.PLEURAL_EFFUSION: (Concept.BLUNTED_ANGLE,),
    Concept.FRACTURE: (Concept.VERTEBRAL_DEFORMITY,),
}
"""A template's denial is no contradiction beside these, but it would mislead."""

Blocked = Callable[[Mention], bool]


def blocked_by(written: Sequence[Mention], waiting: Sequence[Mention] = ()) -> Blocked:
    """Whether a template's denial cannot stand beside what is written, or what waits for an answer.

    A waiting abnormality that does not say where it is may be anywhere.
    """
    claims = list(
        {
            (m.concept, m.side, m.organ, m.age, m.severity): m for m in (*written, *waiting) if not m.advice
        }.values()
    )
    unnamed = {m.part for m in claims if m.concept is None}
    anywhere = any(m.concept is None and m.part is None and not m.advice for m in waiting)

    def blocked(denial: Mention) -> bool:
        whole = denial.blanket or denial.concept is Concept.ENLARGED_CARDIOMEDIASTINUM
        near = {concept for denied in denial.denies for concept in _READS_AS_DENYING.get(denied, ())}
        if whole and not denial.limited and (anywhere or (denial.part or Part.LUNGS) in unnamed):
            return True
        return any(
            denial.rules_out(claim) or (claim.concept in near and not denial.limited) for claim in claims
        )

    return blocked


def withdrawn(text: str, blocked: Blocked, among: Callable[[str], bool] = lambda _: True) -> str:
    """The text less each blocked denial, in those of its sentences that are `among` the ones to change."""
    for passage in reversed(passages(text)):
        if among(passage.text) and (left := _fitted(passage.text, blocked)) != passage.text:
            text = replaced(text, passage, left)
    return text


class Template:
    def __init__(self, text: str) -> None:
        self.text = text.strip()
        self._normals = [passage.text for passage in passages(self.text) if is_normal(passage.text)]

    def has(self, sentence: str) -> bool:
        """Whether it is one of the template's normal sentences, or what is left of one."""
        words = set(words_of(sentence)) - {"is", "appears", "no"}
        return is_normal(sentence) and any(words <= set(words_of(normal)) for normal in self._normals)

    def refitted(self, text: str, before: Blocked, after: Blocked) -> str:
        """With the denials that hold again. One that the reader has deleted does not come back."""
        in_use = any(self.has(passage.text) for passage in passages(text)) or (
            ":" in self.text and ":" in text
        )
        for normal in self._normals if in_use else ():
            was = _fitted(normal, before)
            if was != _fitted(normal, after) and (not was or was in (p.text for p in passages(text))):
                text = _put(text, normal, was, after)
        return text

    def completed(self, text: str, blocked: Blocked) -> str:
        """With every statement that holds, and that the text does not already make."""
        if not text.strip():
            return withdrawn(self.text, blocked)
        for normal in self._normals:
            text = _put(text, normal, "", blocked)
        return text


def _fitted(sentence: str, blocked: Blocked) -> str:
    """A normal sentence that cannot be shortened goes whole."""
    if any(blocked(m) and not m.told and m.name.end <= sentence.rfind(":") for m in read(sentence)):
        return ""  # Its heading is its subject, as in "Heart and mediastinum: Normal."
    left = keeping(sentence, lambda mention: mention.told or not blocked(mention))
    return "" if is_normal(left) and any(map(blocked, read(left))) else left


def _put(text: str, normal: str, was: str, blocked: Blocked) -> str:
    """Put what holds of a template's sentence in place of `was`, or else where it belongs."""
    old = next((passage for passage in passages(text) if passage.text == was), None)
    said = [m for passage in passages(text) if passage is not old for m in passage.mentions if not m.seen]

    def needless(denial: Mention) -> bool:
        same = (m for m in said if (m.concept, m.blanket) == (denial.concept, denial.blanket))
        return blocked(denial) or any(
            m.concept
            or (m.organ, m.words) == (denial.organ, denial.words)
            or (m.blanket and m.organ == denial.organ)
            for m in same
        )

    now = _fitted(normal, needless)
    if old:
        return replaced(text, old, now)
    heading, _, body = now.rpartition(": ")
    if heading and (empty := text.find(f"{heading}:")) >= 0:
        return f"{text[: empty + len(heading) + 1]} {body}{text[empty + len(heading) + 1 :]}"
    return inserted(text, now) if now else text
