"""The sentences that call a part of the chest normal, and all that each of them would deny."""

from collections.abc import Collection
from typing import NamedTuple

from suremed.language.normalising import phrases
from suremed.language.topics import BONES
from suremed.observation import CONCEPTS, Concept, Part

NO_ACUTE_ABNORMALITY = "No acute cardiopulmonary abnormality."


class Normal(NamedTuple):
    text: str
    denies: tuple[Concept, ...]
    """What it is written to deny. The first names it."""
    clashes: tuple[Concept, ...] = ()
    """What it would read as denying too, beside a draft or a prior that has it."""
    blanket: bool = False
    """Whether it speaks for the whole of its part of the chest."""
    words: str = ""
    """Other words with which a decoder may say the same."""

    def allowed(
        self, standing: Collection[Concept], doubted: Collection[Concept], unknown: Collection[Part]
    ) -> bool:
        """Whether it denies nothing `standing` or `doubted`, nor a part with an `unknown` abnormality."""
        return (
            not any(concept in standing for concept in (*self.denies, *self.clashes))
            and not any(concept in doubted for concept in self.denies)
            and not (self.blanket and any(concept.part in unknown for concept in self.denies))
        )


_AIRSPACE = (
    Concept.LUNG_OPACITY,
    Concept.CONSOLIDATION,
    Concept.PNEUMONIA,
    Concept.ATELECTASIS,
    Concept.EDEMA,
)
_LEAVES_LUNGS_CLEAR = (Concept.HYPERINFLATION, Concept.EMPHYSEMA, Concept.LOW_VOLUMES)

CLEAR_LUNGS = Normal(
    "The lungs are clear.",
    (*_AIRSPACE, Concept.LUNG_LESION),
    tuple(c for c in CONCEPTS if c.part is Part.LUNGS and c not in _LEAVES_LUNGS_CLEAR),
    blanket=True,
)
NORMALS = (
    Normal("The heart size is normal.", (Concept.CARDIOMEGALY,), words="cardiac silhouette"),
    Normal(
        "The mediastinal contours are normal.",
        (Concept.ENLARGED_CARDIOMEDIASTINUM,),
        (Concept.TORTUOUS_AORTA, Concept.HILAR_ENLARGEMENT, Concept.HIATAL_HERNIA, Concept.MASS),
        blanket=True,
        words="mediastinum contour silhouette",
    ),
    CLEAR_LUNGS,
    Normal(
        "No focal consolidation.",
        (Concept.CONSOLIDATION, Concept.PNEUMONIA),
        (Concept.LUNG_OPACITY,),
        words="airspace",
    ),
    Normal("No pulmonary edema.", (Concept.EDEMA,), (Concept.VASCULAR_CONGESTION,)),
    Normal("No pleural effusion.", (Concept.PLEURAL_EFFUSION,), (Concept.BLUNTED_ANGLE,), words="effusions"),
    Normal("No pneumothorax.", (Concept.PNEUMOTHORAX,)),
    Normal(
        "No acute bony abnormality.",
        (Concept.FRACTURE,),
        (Concept.VERTEBRAL_DEFORMITY,),
        blanket=True,
        words="osseous abnormalities findings",
    ),
)
"""Two of the lungs' are narrower, for where they cannot be called clear."""

_ABOUT = {
    Part.BONES: phrases(
        BONES, r"clavic\w+|humer\w+|scapul\w+|shoulders?|stern\w+|joints?|lytic|soft tissues?"
    ),
    Part.HEART: phrases(
        r"\w*mediastin\w+|\w*trache\w+|aort\w+|\w*cardi\w+|heart|\w*adenopathy|goit\w+|aneurysm\w*"
    ),
    Part.ABDOMEN: phrases(r"abdom\w+|bowel|quadrant|chole\w+|stomach|gastric|\w*diaphragm\w*"),
    Part.LUNGS: phrases(
        r"lungs?|pulmonary|lobes?|zones?|bronch\w+|ap(?:ex|ices|ical)|bas(?:es?|al|ilar)|cavit\w+"
    ),
}


def parts_in(sentence: str) -> set[Part]:
    """The parts of the chest that a sentence is about. One that does not say may be about any."""
    return {part for part, words in _ABOUT.items() if words.search(sentence)} or set(Part)
