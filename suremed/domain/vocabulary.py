"""The closed vocabularies that every part shares."""

from enum import StrEnum


class Finding(StrEnum):
    """The 13 disease labels, in CheXbert's order."""

    ENLARGED_CARDIOMEDIASTINUM = "Enlarged Cardiomediastinum"
    CARDIOMEGALY = "Cardiomegaly"
    LUNG_OPACITY = "Lung Opacity"
    LUNG_LESION = "Lung Lesion"
    EDEMA = "Edema"
    CONSOLIDATION = "Consolidation"
    PNEUMONIA = "Pneumonia"
    ATELECTASIS = "Atelectasis"
    PNEUMOTHORAX = "Pneumothorax"
    PLEURAL_EFFUSION = "Pleural Effusion"
    PLEURAL_OTHER = "Pleural Other"
    FRACTURE = "Fracture"
    SUPPORT_DEVICES = "Support Devices"


FINDINGS = tuple(Finding)
NO_FINDING = "No Finding"
"""The 14th label, derived from the other 13."""


class Status(StrEnum):
    """What a text says of a finding that it mentions."""

    POSITIVE = "positive"
    NEGATIVE = "negative"
    UNCERTAIN = "uncertain"


class Side(StrEnum):
    """The patient's side."""

    LEFT = "left"
    RIGHT = "right"
    BILATERAL = "bilateral"


class View(StrEnum):
    """A repaired view label. `OTHER` is anything but a chest radiograph."""

    PA = "PA"
    AP = "AP"
    LATERAL = "LATERAL"
    OTHER = "OTHER"

    @property
    def frontal(self) -> bool:
        return self in (View.PA, View.AP)


class FilterMode(StrEnum):
    """The evidence filter's modes, as in the paper's Table 4."""

    NONE = "none"
    FIXED = "fixed"
    DYNAMIC = "dynamic"
