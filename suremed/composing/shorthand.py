"""A few letters to an observation: "sm r eff" is a small right pleural effusion."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from pydantic import ValidationError

from suremed.observation import Bone, Change, Concept, Device, Observation, Presence, Severity, Zone
from suremed.vocabulary import Side

MAX_WORDS = 8
_SHOWN = 6
_SIZE = re.compile(r"(\d+(?:\.\d+)?)([cm])m")
_NEGATIONS = {"no", "not", "neg", "without", "nil"}
"""Never read as the start of a name, or "no mass" would state something."""


class _Entry(NamedTuple):
    concept: Concept
    words: str
    detail: Device | Bone | None = None


ENTRIES = (
    _Entry(Concept.LUNG_OPACITY, "opacity opacities infiltrate airspace lung"),
    _Entry(Concept.CARDIOMEGALY, "cardiomegaly cmg heart enlarged"),
    _Entry(Concept.ATELECTASIS, "atelectasis atx collapse"),
    _Entry(Concept.PLEURAL_EFFUSION, "effusions pleural fluid"),
    _Entry(Concept.GRANULOMA, "granulomas calcified"),
    _Entry(Concept.DEGENERATIVE_SPINE, "degenerative djd spondylosis spine changes"),
    _Entry(Concept.HYPERINFLATION, "hyperinflation hyperexpanded"),
    _Entry(Concept.LOW_VOLUMES, "volumes low llv lung hypoinflation"),
    _Entry(Concept.TORTUOUS_AORTA, "tortuous tortuosity unfolded aorta"),
    _Entry(Concept.SCARRING, "scarring fibrosis lung"),
    _Entry(Concept.LUNG_LESION, "nodules lesion lung"),
    _Entry(Concept.PNEUMOTHORAX, "ptx pneumothorax pneumothoraces"),
    _Entry(Concept.CONSOLIDATION, "consolidation lung"),
    _Entry(Concept.PNEUMONIA, "pna pneumonia"),
    _Entry(Concept.EDEMA, "edema oedema pulmonary"),
    _Entry(Concept.AORTIC_CALCIFICATION, "aortic calcification atherosclerosis"),
    _Entry(Concept.VASCULAR_CONGESTION, "congestion vascular pulmonary pvc"),
    _Entry(Concept.INTERSTITIAL_MARKINGS, "interstitial markings prominence"),
    _Entry(Concept.EMPHYSEMA, "emphysema copd"),
    _Entry(Concept.MASS, "masses lung"),
    _Entry(Concept.FRACTURE, "fractures fx"),
    _Entry(Concept.STERNOTOMY, "sternotomy cabg wires"),
    _Entry(Concept.SURGICAL_CLIPS, "clips surgical"),
    _Entry(Concept.SCOLIOSIS, "scoliosis"),
    _Entry(Concept.HIATAL_HERNIA, "hernia hiatal hiatus hh"),
    _Entry(Concept.BLUNTED_ANGLE, "blunted blunting costophrenic angle cpa"),
    _Entry(Concept.ELEVATED_HEMIDIAPHRAGM, "elevated elevation hemidiaphragm diaphragm"),
    _Entry(Concept.PLEURAL_OTHER, "thickening pleural"),
    _Entry(Concept.VERTEBRAL_DEFORMITY, "wedge compression deformity vertebral"),
    _Entry(Concept.HILAR_ENLARGEMENT, "hilar hilum enlargement"),
    _Entry(Concept.ENLARGED_CARDIOMEDIASTINUM, "widened widening mediastinum mediastinal"),
    _Entry(Concept.FREE_AIR, "free air pneumoperitoneum"),
    _Entry(Concept.SUBCUTANEOUS_AIR, "subcutaneous emphysema air"),
    *(
        _Entry(Concept.SUPPORT_DEVICES, words, device)
        for device, words in {
            Device.PACEMAKER: "pacemaker pacer ppm",
            Device.CENTRAL_LINE: "cvc central venous line",
            Device.PICC: "picc line",
            Device.PORT: "port chest",
            Device.ENDOTRACHEAL_TUBE: "ett endotracheal tube",
            Device.ENTERIC_TUBE: "ngt enteric nasogastric feeding tube",
            Device.CHEST_TUBE: "drain chest tube",
            Device.DEFIBRILLATOR: "icd aicd defibrillator",
            Device.TRACHEOSTOMY: "tracheostomy tube",
            Device.VALVE: "valve prosthetic",
            Device.CATHETER: "catheter",
            Device.IMPLANT: "implanted device",
        }.items()
    ),
    _Entry(Concept.SUPPORT_DEVICES, "support device"),
    *(_Entry(Concept.FRACTURE, f"{bone} fractures fx", bone) for bone in Bone),
)
"""The commoner come first, and win where the letters fit several."""

_LOBES = {"u": Zone.UPPER, "m": Zone.MIDDLE, "l": Zone.LOWER}
_QUALIFIERS: tuple[tuple[str, int, dict[str, Any]], ...] = (
    ("right rt", 1, {"side": Side.RIGHT}),
    ("left lt", 1, {"side": Side.LEFT}),
    ("bilateral both", 1, {"side": Side.BILATERAL}),
    ("bibasilar bb", 2, {"side": Side.BILATERAL, "zones": (Zone.LOWER,)}),
    ("small mild", 2, {"severity": Severity.MILD}),
    ("moderate", 2, {"severity": Severity.MODERATE}),
    ("large lg severe extensive", 2, {"severity": Severity.SEVERE}),
    ("trace tiny minimal borderline", 2, {"severity": Severity.MINIMAL}),
    ("apical apex", 2, {"zones": (Zone.APICAL,)}),
    ("upper", 2, {"zones": (Zone.UPPER,)}),
    ("middle", 3, {"zones": (Zone.MIDDLE,)}),
    ("lower basilar basal base", 2, {"zones": (Zone.LOWER,)}),
    ("perihilar", 3, {"zones": (Zone.PERIHILAR,)}),
    ("possible ?", 3, {"status": Presence.POSSIBLE}),
    ("new", 3, {"change": Change.NEW}),
    ("unchanged stable", 3, {"change": Change.UNCHANGED}),
    ("improved better", 3, {"change": Change.BETTER}),
    ("worse", 3, {"change": Change.WORSE}),
    ("zone sided", 4, {}),
    *(
        (f"{side[0]}{letter}l {side[0]}{letter}z", 3, {"side": side, "zones": (zone,)})
        for side in (Side.RIGHT, Side.LEFT)
        for letter, zone in _LOBES.items()
    ),
)
"""The words, the fewest letters that stand for one, and what it says."""


def expand(query: str) -> list[Observation]:
    """What the letters may stand for, the likeliest first. Every word must be understood."""
    words = re.sub(r"(\d) (?=[cm]m\b)", r"\1", query.lower().replace("?", " ? ")).rstrip(". ").split()
    if len(words) > MAX_WORDS or _NEGATIONS.intersection(words):
        return []
    ranked = [
        (cost, order, observation)
        for order, entry in enumerate(ENTRIES)
        for cost, observation in _readings(entry, words, entry.words.split(), {})
    ]
    best: dict[int, Observation] = {}
    for _, order, observation in sorted(ranked, key=lambda each: each[:2]):
        best.setdefault(order, observation)
    return list(best.values())[:_SHOWN]


def _readings(
    entry: _Entry, words: Sequence[str], names: Sequence[str], fields: dict[str, Any], cost: int = 0
) -> Iterator[tuple[int, Observation]]:
    """Each word is a qualifier, or starts one of the entry's `names` that no other word has taken."""
    if not words:
        if len(names) < len(entry.words.split()):
            yield from _finished(entry, fields, cost)
        return
    word, *rest = words
    qualifier = _qualifier(word)
    if qualifier is not None and not qualifier.keys() & fields.keys():
        yield from _readings(entry, rest, names, fields | qualifier, cost)
    name = next((name for name in names if name.startswith(word)), None)
    if name and not (qualifier is not None and (rest or len(word) == 1) and name != word):
        by_name = 0 if name == word else 1 if entry.words.startswith(name) else 2
        yield from _readings(entry, rest, [n for n in names if n != name], fields, cost + by_name)


def _finished(entry: _Entry, fields: dict[str, Any], cost: int) -> Iterator[tuple[int, Observation]]:
    """A qualifier that the concept cannot take is left out, and makes the reading less likely."""
    unfit = fields.keys() - entry.concept.fields - {"status", "change"}
    given: dict[str, Any] = {"detail": entry.detail} | fields
    try:
        yield cost + len(unfit), Observation.of(entry.concept, **given)
    except ValidationError:
        return


def _qualifier(word: str) -> dict[str, Any] | None:
    if size := _SIZE.fullmatch(word):
        return {"detail": round(float(size[1]) * (10 if size[2] == "c" else 1), 1)}
    for names, least, fields in _QUALIFIERS:
        if any(name == word or (name.startswith(word) and len(word) >= least) for name in names.split()):
            return fields
    return None
