"""The plain wording of an observation. It begins a new sentence, and reads back as that observation."""

from typing import NamedTuple

from suremed.domain.observation import Bone, Change, Concept, Observation, Presence, Severity, Zone
from suremed.domain.vocabulary import Side

_DEGREES = dict(zip(Severity, ("minimal", "mild", "moderate", "severe"), strict=True))
_SIZES = dict(zip(Severity, ("trace", "small", "moderate", "large"), strict=True))
_EXTENTS = _DEGREES | {Severity.SEVERE: "extensive"}


class _Name(NamedTuple):
    one: str
    """`{}` stands for the place. `[lung]` is dropped where a zone says as much."""
    both: str = ""
    """On both sides, where that differs."""
    grades: dict[Severity, str] = _DEGREES


_NAMES = {
    Concept.ENLARGED_CARDIOMEDIASTINUM: _Name("mediastinal widening"),
    Concept.CARDIOMEGALY: _Name("cardiomegaly", grades=_DEGREES | {Severity.MINIMAL: "borderline"}),
    Concept.LUNG_OPACITY: _Name("{} [lung] opacity", "{} [lung] opacities", _EXTENTS),
    Concept.LUNG_LESION: _Name("{} [lung] nodule", "{} [lung] nodules"),
    Concept.EDEMA: _Name("pulmonary edema"),
    Concept.CONSOLIDATION: _Name("{} [lung] consolidation"),
    Concept.PNEUMONIA: _Name("{} pneumonia"),
    Concept.ATELECTASIS: _Name("{} atelectasis", grades=_EXTENTS),
    Concept.PNEUMOTHORAX: _Name("{} pneumothorax", "{} pneumothoraces", _SIZES),
    Concept.PLEURAL_EFFUSION: _Name("{} pleural effusion", "{} pleural effusions", _SIZES),
    Concept.PLEURAL_OTHER: _Name("{} pleural thickening"),
    Concept.FRACTURE: _Name("{} fracture", "{} fractures"),
    Concept.SUPPORT_DEVICES: _Name("{} support device", "{} support devices"),
    Concept.MASS: _Name("{} [lung] mass", "{} [lung] masses"),
    Concept.VASCULAR_CONGESTION: _Name("pulmonary vascular congestion"),
    Concept.SCARRING: _Name("{} [lung] scarring", grades=_EXTENTS),
    Concept.GRANULOMA: _Name("{} calcified granuloma", "{} calcified granulomas"),
    Concept.HYPERINFLATION: _Name("hyperinflation of the lungs"),
    Concept.EMPHYSEMA: _Name("emphysema"),
    Concept.LOW_VOLUMES: _Name("low lung volumes"),
    Concept.INTERSTITIAL_MARKINGS: _Name("interstitial prominence"),
    Concept.BLUNTED_ANGLE: _Name(
        "blunting of the {} costophrenic angle", "blunting of both costophrenic angles"
    ),
    Concept.ELEVATED_HEMIDIAPHRAGM: _Name(
        "elevation of the {} hemidiaphragm", "elevation of both hemidiaphragms"
    ),
    Concept.TORTUOUS_AORTA: _Name("tortuosity of the aorta"),
    Concept.AORTIC_CALCIFICATION: _Name("aortic calcification"),
    Concept.HILAR_ENLARGEMENT: _Name("{} hilar enlargement"),
    Concept.HIATAL_HERNIA: _Name("hiatal hernia", grades=_SIZES | {Severity.MINIMAL: "tiny"}),
    Concept.FREE_AIR: _Name("free intraperitoneal air"),
    Concept.STERNOTOMY: _Name("sternotomy changes"),
    Concept.SURGICAL_CLIPS: _Name("{} surgical clips"),
    Concept.DEGENERATIVE_SPINE: _Name("degenerative changes of the spine"),
    Concept.SCOLIOSIS: _Name("scoliosis"),
    Concept.VERTEBRAL_DEFORMITY: _Name("vertebral compression deformity"),
    Concept.SUBCUTANEOUS_AIR: _Name("{} subcutaneous emphysema", grades=_EXTENTS),
}
_SIDED = (
    Concept.PNEUMONIA,
    Concept.ATELECTASIS,
    Concept.GRANULOMA,
    Concept.SUPPORT_DEVICES,
    Concept.SURGICAL_CLIPS,
    Concept.SUBCUTANEOUS_AIR,
)
"""Those that read as "left-sided", where no zone follows the side."""
_PLURAL = (Concept.LOW_VOLUMES, Concept.STERNOTOMY, Concept.SURGICAL_CLIPS, Concept.DEGENERATIVE_SPINE)
BONES = {bone: str(bone) for bone in Bone} | {Bone.VERTEBRA: "vertebral", Bone.STERNUM: "sternal"}
_COURSES = {Change.BETTER: ", improved", Change.NEW: ""}


def write(observation: Observation) -> str:
    """Such as "Small right pleural effusion.", "Possible bibasilar atelectasis." or "No pneumothorax."."""
    name, change = noun_phrase(observation), observation.change
    device = observation.concept is Concept.SUPPORT_DEVICES
    plural = observation.concept in _PLURAL or bool(
        observation.side is Side.BILATERAL and _NAMES[observation.concept].both
    )
    plural = plural and " of both " not in name
    if change is Change.RESOLVED:
        text = f"the {name} {'have' if plural else 'has'} {'been removed' if device else 'resolved'}"
    elif observation.status is Presence.ABSENT:
        text = f"no {name}"
    elif device and observation.status is Presence.PRESENT and not change:
        text = f"{name} are present" if plural else f"{'an' if name[0] in 'aeio' else 'a'} {name} is present"
    else:
        hedge = "possible " * (observation.status is Presence.POSSIBLE)
        course = _COURSES.get(change, f", {change}") if change else ""
        text = f"{hedge}{'new ' * (change is Change.NEW)}{name}{course}"
    return f"{text[0].upper()}{text[1:]}."


def noun_phrase(observation: Observation) -> str:
    """Such as "mild left basilar atelectasis", whatever its status and change."""
    name, detail, both = _NAMES[observation.concept], observation.detail, observation.side is Side.BILATERAL
    text = name.both if both and name.both else name.one
    if isinstance(detail, Bone):
        text = text.replace("{}", f"{{}} {BONES[detail]}")
    elif isinstance(detail, float):
        text = f"{length(detail)} {text}"
    elif detail:
        text = text.replace("support device", detail)
    text = text.format(_place(observation)).replace("[lung]", "" if observation.zones else "lung")
    if not observation.side:
        text = text.replace("of the  ", "of a ")
    degree = grade(observation.concept, observation.severity) if observation.severity else ""
    return " ".join(f"{degree} {observation.age or ''} {text}".split())


def grade(concept: Concept | None, severity: Severity) -> str:
    """A severity in the concept's own word: a mild effusion is "small"."""
    return (_NAMES[concept].grades if concept else _DEGREES)[severity]


def length(millimetres: float) -> str:
    return f"{millimetres / 10:g} cm" if millimetres >= 30 else f"{millimetres:g} mm"


def _place(observation: Observation) -> str:
    side, zones = observation.side, observation.zones
    if not zones:
        one_sided = side in (Side.LEFT, Side.RIGHT) and observation.concept in _SIDED
        return f"{side}-sided" if one_sided else side or ""
    if zones in ((Zone.LOWER,), (Zone.APICAL,)):
        word = "basilar" if zones == (Zone.LOWER,) else "apical"
        return f"bi{word}" if side is Side.BILATERAL else f"{side or ''} {word}"
    *others, last = ("mid" if zone is Zone.MIDDLE else str(zone) for zone in zones)
    listed = f"{', '.join(others)} and {last}" if others else last
    return f"{side or ''} {listed}{'' if zones[-1] is Zone.PERIHILAR else ' zone'}"
