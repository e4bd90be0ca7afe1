"""Open-i's human codes, such as `Opacity/lung/base/left`, as observations."""

import re
from collections.abc import Iterable

from suremed.domain.observation import Concept, Device, Observation, Severity, Zone, joint_side
from suremed.domain.vocabulary import FINDINGS, Finding, Side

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


class Coding:
    """One study's codes, and the text that they were made from."""

    def __init__(self, codes: Iterable[str], report: str = "") -> None:
        parts = [[part.strip() for part in code.split("/")] for code in codes if code.strip()]
        self._codes = [code for code in parts if code[0] != _UNCODED]
        self.observations = tuple(
            _observation(concept, code)
            for code in self._codes
            for concept, pattern in _CODES.items()
            if re.match(pattern, "/".join(code))
        )
        if self._codes and _STERNOTOMY.search(report):
            self.observations += (Observation(concept=Concept.STERNOTOMY),)

    @property
    def headings(self) -> frozenset[str]:
        """The abnormalities; empty for a normal study."""
        return frozenset(code[0] for code in self._codes) - {_NORMAL}

    @property
    def labels(self) -> dict[Finding, bool]:
        """Empty for a study that was never coded."""
        stated = {observation.concept.finding for observation in self.observations}
        return {finding: finding in stated for finding in FINDINGS} if self._codes else {}

    @property
    def looked_for(self) -> frozenset[Concept]:
        return frozenset(Concept if self._codes else ())


def _observation(concept: Concept, code: list[str]) -> Observation:
    return Observation.of(
        concept,
        side=joint_side(side for side in Side if side in code),
        zones=[zone for word, zone in _ZONES.items() if word in code],
        severity=next((severity for word, severity in _SEVERITIES.items() if word in code), None),
        detail=_DEVICES.get(code[0]),
    )
