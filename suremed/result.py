"""What comes out of the pipeline. Every class round-trips through JSON."""

from enum import StrEnum
from typing import Any

from pydantic import BaseModel, ConfigDict

from suremed.vocabulary import FilterMode, Finding, Side, View


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class ViewRepair(_Frozen):
    file: str
    tagged: str | None
    repaired: View
    confidence: float
    """The classifier's probability for `repaired`."""
    predicted: View
    """What `repaired` would be without the reader's override."""
    reason: str


class Reason(StrEnum):
    """Why a prior sentence was kept or pruned."""

    NO_FINDING = "no positive finding"
    SUPPORTED = "supported by the image"
    BELOW_THRESHOLD = "below threshold"
    CANNOT_VERIFY = "cannot verify"
    UNFILTERED = "filter off"
    READER = "reader's choice"


class PriorSentence(_Frozen):
    prior: int
    """0 is the latest."""
    text: str
    start: int
    """With `end`, the sentence's place in `Prior.text`."""
    end: int
    findings: list[Finding]
    """Those stated as present. A sentence with none is no candidate."""
    vanished: list[Finding] = []
    verifiable: bool = True
    similarity: float | None = None
    threshold: float | None = None
    kept: bool = False
    reason: Reason = Reason.NO_FINDING


class Support(StrEnum):
    """What stands behind a finding or a drafted sentence."""

    IMAGE = "image"
    PRIOR = "prior"
    READER = "reader"
    NEITHER = "neither"


class FindingEstimate(_Frozen):
    finding: Finding
    probability: float
    threshold: float
    """The probability at which the image alone puts it in the draft."""
    assessed: bool
    side: Side | None = None
    """Set only where the image model is sure of it."""
    support: Support = Support.NEITHER
    """Why it is in the draft; `NEITHER` if it is not."""
    heat_maps: dict[int, list[list[float]]] = {}
    """By index of frontal image: a coarse grid over the whole image, 0-1, row by row."""


class DraftSentence(_Frozen):
    text: str
    finding: Finding | None = None
    """The finding that it was written for."""
    support: Support
    confirm: list[str] = []
    """What it denies although the model cannot assess it."""


class Result(_Frozen):
    bundle: str
    """The bundle's hash."""
    mode: FilterMode
    tau: float
    tau_high: float
    views: list[ViewRepair]
    prior_sentences: list[PriorSentence]
    estimates: list[FindingEstimate]
    """All 13, or none when the study has no frontal view."""
    not_assessed: list[str]
    sentences: list[DraftSentence] | None = None
    """None when no draft was written."""
    warnings: list[str] = []
    seconds: float = 0.0
    stages: dict[str, float] = {}
    """Seconds by stage."""

    @property
    def draft(self) -> str | None:
        return None if self.sentences is None else " ".join(s.text for s in self.sentences)

    @property
    def findings(self) -> dict[Finding, float | None]:
        """Each finding's probability; None when there is no frontal view to judge it on."""
        return dict.fromkeys(Finding) | {e.finding: e.probability for e in self.estimates}

    def summary(self) -> dict[str, Any]:
        """The JSON object of `suremed draft --json` and the HTTP API."""
        fields = self.model_dump(mode="json", exclude={"estimates": {"__all__": {"heat_maps"}}})
        return fields | {"findings": {str(f): p for f, p in self.findings.items()}, "draft": self.draft}
