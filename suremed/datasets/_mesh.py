"""Open-i's human codes, such as `Opacity/lung/base/left`, as findings and sides."""

from collections.abc import Iterable, Sequence

from suremed.datasets._sides import joint_side
from suremed.vocabulary import FINDINGS, Finding, Side

_UNCODED = "No Indexing"
_NORMAL = "normal"

# A code states a finding if its heading is listed, with no qualifier needed or with one of those given.
_CODES: dict[Finding, dict[str, tuple[str, ...]]] = {
    Finding.ENLARGED_CARDIOMEDIASTINUM: {"Mediastinum": ("prominent",)},
    Finding.CARDIOMEGALY: {"Cardiomegaly": (), "Cardiac Shadow": ("enlarged", "borderline")},
    Finding.LUNG_OPACITY: {"Opacity": (), "Airspace Disease": (), "Infiltrate": (), "Density": ("lung",)},
    Finding.LUNG_LESION: {"Nodule": (), "Mass": ()},
    Finding.EDEMA: {"Pulmonary Edema": (), "Pulmonary Congestion": (), "Heart Failure": ()},
    Finding.CONSOLIDATION: {"Consolidation": ()},
    Finding.PNEUMONIA: {"Pneumonia": ()},
    Finding.ATELECTASIS: {"Pulmonary Atelectasis": ()},
    Finding.PNEUMOTHORAX: {"Pneumothorax": (), "Hydropneumothorax": ()},
    Finding.PLEURAL_EFFUSION: {"Pleural Effusion": ()},
    Finding.PLEURAL_OTHER: {"Thickening": ("pleura",)},
    Finding.FRACTURE: {"Fractures, Bone": ()},
    Finding.SUPPORT_DEVICES: {
        "Catheters, Indwelling": (),
        "Tube, Inserted": (),
        "Implanted Medical Device": (),
        "Medical Device": (),
    },
}
# Qualifiers that take a code out of its finding: orthopaedic hardware, implants, a paratracheal stripe.
_EXCEPTIONS = {
    Finding.SUPPORT_DEVICES: ("spine", "humerus", "breast"),
    Finding.ENLARGED_CARDIOMEDIASTINUM: ("paratracheal",),
}


class Coding:
    """One study's codes."""

    def __init__(self, codes: Iterable[str]) -> None:
        parts = [[part.strip() for part in code.split("/")] for code in codes if code.strip()]
        self._codes = [code for code in parts if code[0] != _UNCODED]

    @property
    def headings(self) -> frozenset[str]:
        """The abnormalities; empty for a normal study."""
        return frozenset(code[0] for code in self._codes) - {_NORMAL}

    @property
    def labels(self) -> dict[Finding, bool]:
        """Empty for a study that was never coded."""
        return {finding: bool(self._of(finding)) for finding in FINDINGS} if self._codes else {}

    @property
    def sides(self) -> dict[Finding, Side]:
        sides = {
            finding: joint_side(side for code in self._of(finding) for side in Side if side in code)
            for finding in FINDINGS
        }
        return {finding: side for finding, side in sides.items() if side}

    def _of(self, finding: Finding) -> list[list[str]]:
        return [code for code in self._codes if _states(code, finding)]


def _states(code: Sequence[str], finding: Finding) -> bool:
    qualifiers = _CODES[finding].get(code[0])
    if qualifiers is None or any(word in code for word in _EXCEPTIONS.get(finding, ())):
        return False
    return not qualifiers or any(word in code for word in qualifiers)
