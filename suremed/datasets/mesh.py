"""Open-i's human codes, such as `Opacity/lung/base/left`, as observations."""

import re
from collections.abc import Iterable

from suremed.datasets.example import Example, ImageRef, Split
from suremed.domain.observation import Concept, Device, Observation, Severity, Zone, joint_side
from suremed.domain.vocabulary import FINDINGS, Side

_UNCODED = "No Indexing"
_NORMAL = "normal"

# A code states a concept if it starts with the pattern.
_CODES = {
    Concept.ENLARGED_CARDIOMEDIASTINUM: r"Mediastinum(?!.*/paratracheal).*/prominent",
    Concept.CARDIOMEGALY: r"Cardiomegaly|Cardiac Shadow.*/(enlarged|borderline)",
    Concept.LUNG_OPACITY: r"Opacity|Airspace Disease|Infiltrate|Density.*/lung\b",
    Concept.LUNG_LESION: r"Nodule|Mass\b",
    Concept.EDEMA: r"Pulmonary Edema|Pulmonary Congestion|Heart Failure",
    Concept.CONSOLIDATION: r"Consolidation",
    Concept.PNEUMONIA: r"Pneumonia",
    Concept.ATELECTASIS: r"Pulmonary Atelectasis",
    Concept.PNEUMOTHORAX: r"Pneumothorax|Hydropneumothorax",
    Concept.PLEURAL_EFFUSION: r"Pleural Effusion",
    Concept.PLEURAL_OTHER: r"Thickening.*/pleura\b",
    Concept.FRACTURE: r"Fractures, Bone",
    Concept.SUPPORT_DEVICES: (
        r"(?!.*/(spine|humerus|breast))(Catheters, Indwelling|Tube, Inserted|(Implanted )?Medical Device)"
    ),
    Concept.MASS: r"Mass\b",
    Concept.VASCULAR_CONGESTION: r"Pulmonary Congestion",
    Concept.SCARRING: r"Cicatrix|Pulmonary Fibrosis",
    Concept.GRANULOMA: r"(Calcified )?Granuloma|Calcinosis/lung",
    Concept.HYPERINFLATION: (
        r"Lung/.*hyperdistention|(Pulmonary |Bullous )?Emphysema|Pulmonary Disease, Chronic Obstructive"
        r"|Diaphragm/.*flattened"
    ),
    Concept.EMPHYSEMA: r"(Pulmonary |Bullous )?Emphysema|Pulmonary Disease, Chronic Obstructive",
    Concept.LOW_VOLUMES: r"Lung/.*hypoinflation",
    Concept.INTERSTITIAL_MARKINGS: (
        r"(Markings|Opacity|Lung|Infiltrate)/.*interstitial|Lung Diseases, Interstitial"
    ),
    Concept.BLUNTED_ANGLE: r"(Costophrenic Angle|Sulcus)/.*blunted",
    Concept.ELEVATED_HEMIDIAPHRAGM: r"Diaphragm/.*elevated|Diaphragmatic Eventration",
    Concept.TORTUOUS_AORTA: r"Aorta.*tortuous",
    Concept.AORTIC_CALCIFICATION: r"Atherosclerosis|Calcinosis/aorta",
    Concept.HILAR_ENLARGEMENT: (
        r"Lung/hilum.*/(prominent|enlarged)|(Pulmonary Artery|Lymph [Nn]odes)/.*enlarged"
    ),
    Concept.HIATAL_HERNIA: r"Hernia, Hiatal",
    Concept.FREE_AIR: r"Pneumoperitoneum",
    Concept.SURGICAL_CLIPS: r"Surgical Instruments",
    Concept.DEGENERATIVE_SPINE: r"(Thoracic [Vv]ertebrae|Spine)/.*degenerative|Spondylosis|Osteophyte",
    Concept.SCOLIOSIS: r"Scoliosis",
    Concept.VERTEBRAL_DEFORMITY: r"Deformity/.*(vertebrae|spine)",
    Concept.SUBCUTANEOUS_AIR: r"Subcutaneous Emphysema",
}
_STERNOTOMY = re.compile(r"sternotom|\bCABG\b|sternal wire", re.I)
"""The coders had no heading for it, so it is read from the report."""
_ZONES = {
    "apex": Zone.APICAL,
    "upper lobe": Zone.UPPER,
    "middle lobe": Zone.MIDDLE,
    "lingula": Zone.MIDDLE,
    "lower lobe": Zone.LOWER,
    "base": Zone.LOWER,
    "retrocardiac": Zone.LOWER,
    "hilum": Zone.PERIHILAR,
}
_SEVERITIES = {
    "borderline": Severity.MINIMAL,
    "mild": Severity.MILD,
    "small": Severity.MILD,
    "moderate": Severity.MODERATE,
    "severe": Severity.SEVERE,
    "large": Severity.SEVERE,
}
_DEVICES = {"Catheters, Indwelling": Device.CATHETER, "Implanted Medical Device": Device.IMPLANT}


def coded_study(
    uid: str,
    split: Split,
    images: Iterable[ImageRef],
    mesh: Iterable[str],
    findings: str,
    impression: str,
    indication: str,
) -> Example:
    """A study that was never coded has no labels."""
    parts = [[part.strip() for part in code.split("/")] for code in mesh if code.strip()]
    codes = [code for code in parts if code[0] != _UNCODED]
    observations = [
        _observation(concept, code)
        for code in codes
        for concept, pattern in _CODES.items()
        if re.match(pattern, "/".join(code))
    ]
    if codes and _STERNOTOMY.search(f"{findings} {impression}"):
        observations.append(Observation(concept=Concept.STERNOTOMY))
    stated = {observation.concept.finding for observation in observations}
    return Example(
        id=uid,
        source="openi",
        patient=uid,
        split=split,
        images=tuple(images),
        findings=findings,
        impression=impression,
        indication=indication,
        labels={finding: finding in stated for finding in FINDINGS} if codes else {},
        observations=tuple(observations),
        looked_for=frozenset(Concept if codes else ()),
        codes=frozenset(code[0] for code in codes) - {_NORMAL},
    )


def _observation(concept: Concept, code: list[str]) -> Observation:
    return Observation.of(
        concept,
        side=joint_side(side for side in Side if side in code),
        zones=[zone for word, zone in _ZONES.items() if word in code],
        severity=next((severity for word, severity in _SEVERITIES.items() if word in code), None),
        detail=_DEVICES.get(code[0]),
    )
