"""A reader's normal template, and how much of each of its sentences a report can still hold."""

from functools import lru_cache
from typing import NamedTuple

from suremed.composing.passages import Passage, inserted, passages, replaced
from suremed.language import statements
from suremed.language.normals import CLEAR_LUNGS, NORMALS, Normal
from suremed.language.wording import write_denial
from suremed.observation import CONCEPTS, Concept, Part
from suremed.vocabulary import FINDINGS

_NARROWER = [normal for normal in NORMALS if normal is not CLEAR_LUNGS]
_BONES = tuple(concept for concept in CONCEPTS if concept.part is Part.BONES)
_TOPICS = {
    "lymph nodes and hila": (Concept.HILAR_ENLARGEMENT,),
    "aorta": (Concept.TORTUOUS_AORTA, Concept.AORTIC_CALCIFICATION),
    "bones": tuple(concept for concept in _BONES if concept is not Concept.SUBCUTANEOUS_AIR),
    "soft tissues": (Concept.SUBCUTANEOUS_AIR,),
    "diaphragm": (Concept.ELEVATED_HEMIDIAPHRAGM,),
    "upper abdomen": (Concept.FREE_AIR,),
    "emphysema": (Concept.HYPERINFLATION, Concept.EMPHYSEMA),
}

STARTER = " ".join(n.text for n in NORMALS if n is CLEAR_LUNGS or n.denies[0].part is not Part.LUNGS)


class Obstacles(NamedTuple):
    """What a report may not deny."""

    standing: frozenset[Concept] = frozenset()
    """Stated, suggested, or left open by a prior."""
    doubted: frozenset[Concept] = frozenset()
    unknown: frozenset[Part] = frozenset()
    """Parts with an abnormality that is none of the concepts."""
    written: "Obstacles | None" = None
    """Those that the report's own text raises. The rest are questions, which typing may answer."""

    def allow(self, normal: Normal) -> bool:
        return normal.allowed(self.standing, self.doubted, self.unknown)

    def answered_by(self, normal: Normal) -> bool:
        """The page never writes a denial over an open question, so one that stands there is the reader's."""
        return self.written is not None and self.written.allow(normal) and not self.allow(normal)


@lru_cache(maxsize=1024)
def normal_of(sentence: str) -> Normal:
    """What any normal sentence denies, and what it would read as denying."""
    if known := next((normal for normal in NORMALS if normal.text == sentence), None):
        return known
    named = [observation.concept for observation in Passage(sentence).observations]
    denied = statements.denials(sentence)
    denies = tuple(dict.fromkeys([*named, *(Concept(name) for name in denied if name in FINDINGS)]))
    like = [normal for normal in NORMALS if normal.denies[0] in denies]
    topics = (name for name in denied if not (name == "bones" and "acute" in sentence.lower()))
    clashes = [c for n in like for c in n.clashes] + [c for name in topics for c in _TOPICS.get(name, ())]
    return Normal(sentence, denies, tuple(clashes), any(normal.blanket for normal in like))


class Template:
    def __init__(self, text: str) -> None:
        self.text = text.strip()
        self._sentences = [passage.text for passage in passages(self.text)]
        self._normals = [normal_of(p.text) for p in passages(self.text) if p.is_normal]

    def has(self, sentence: str) -> bool:
        """Whether it is one of the template's sentences, or what is left of one."""
        return sentence in self._sentences or any(self._left_of(normal, sentence) for normal in self._normals)

    def withdrawn(self, text: str, obstacles: Obstacles) -> str:
        """Without the template's denials that no longer hold."""
        for normal in self._normals:
            if any(not obstacles.allow(normal_of(p.text)) for p in self._found(text, normal, obstacles)):
                text = self._put(text, normal, obstacles)
        return text

    def refitted(self, text: str, before: Obstacles, after: Obstacles) -> str:
        """Also with those that hold again. One that the reader has deleted does not come back."""
        for normal in self._normals:
            was = self._fitted(normal, before)
            if was != self._fitted(normal, after) and (not was or self._found(text, normal, after)):
                text = self._put(text, normal, after)
        return self.withdrawn(text, after)

    def completed(self, text: str, obstacles: Obstacles) -> str:
        """With every statement that holds, and that the text does not already make."""
        if not text.strip():
            return self.withdrawn(self.text, obstacles._replace(written=None))
        for normal in self._normals:
            text = self._put(text, normal, obstacles)
        return text

    def _put(self, text: str, normal: Normal, obstacles: Obstacles) -> str:
        found = self._found(text, normal, obstacles)
        others = [p for p in passages(text) if p.is_normal and p not in found]
        said = {concept for passage in others for concept in normal_of(passage.text).denies}
        wanted = [
            each.text
            for each in self._fitted(normal, obstacles)
            if each.text not in (p.text for p in others) and not (each.denies and each.denies[0] in said)
        ]
        if normal.text in wanted or [p.text for p in found] != wanted:
            for passage in reversed(found):
                text = replaced(text, passage, " ".join(wanted) if passage is found[0] else "")
        for sentence in () if found else wanted:
            text = inserted(text, sentence)
        return text

    def _found(self, text: str, normal: Normal, obstacles: Obstacles) -> list[Passage]:
        found = (p for p in passages(text) if p.text == normal.text or self._left_of(normal, p.text))
        return [p for p in found if not obstacles.answered_by(normal_of(p.text))]

    def _left_of(self, normal: Normal, sentence: str) -> bool:
        if sentence in self._sentences or not Passage(sentence).is_normal:
            return False
        own, named = normal_of(sentence), [o.concept for o in Passage(sentence).observations]
        plain = own in _NARROWER or (bool(named) and sentence == write_denial(named))
        return plain and {*(named or own.denies)} <= {*normal.denies}

    def _fitted(self, normal: Normal, obstacles: Obstacles) -> list[Normal]:
        """The sentence, or else narrower ones for what it can still deny."""
        if obstacles.allow(normal):
            return [normal]
        narrower = [each for each in _NARROWER if each.denies[0] in normal.denies]
        covered = {concept for each in narrower for concept in each.denies}
        named = [o.concept for o in Passage(normal.text).observations if o.concept not in covered]
        narrower += [normal_of(write_denial([concept])) for concept in named]
        return [each for each in narrower if obstacles.allow(each) and each.text not in self._sentences]
