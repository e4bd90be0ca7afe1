"""What comes out of the pipeline. Every class round-trips through JSON."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Any

from pydantic import BaseModel, ConfigDict, computed_field

from suremed.domain.observation import Concept, Device, Observation, Presence, Severity, Zone
from suremed.domain.vocabulary import FilterMode, Finding, Side, View

NORMAL_RATIO = 0.5
"""The largest cardiothoracic ratio of a normal heart."""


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
    faults: list[str] = []
    """Among "rotated", "inverted" and "mirrored"."""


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
    observations: list[Observation] = []
    vanished: list[Finding] = []
    verifiable: bool = True
    scores: dict[Finding, float | None] = {}
    """Each finding's similarity to the image; None for one that the model does not assess."""
    verdicts: dict[Finding, Reason] = {}
    """What the filter makes of each finding. One that is below the threshold prunes the sentence."""
    similarity: float | None = None
    """The lowest of `scores`."""
    threshold: float | None = None
    kept: bool = False
    reason: Reason = Reason.NO_FINDING


class Support(StrEnum):
    """What stands behind a finding or a drafted sentence."""

    IMAGE = "image"
    PRIOR = "prior"
    READER = "reader"
    NEITHER = "neither"


class Band(StrEnum):
    """What a draft may say of a concept on the image's word alone."""

    STATED = "stated"
    POSSIBLE = "possible"
    OPEN = "open"
    DENIED = "denied"
    NOT_ASSESSED = "not assessed"
    """Also for a concept that is unlikely, but that the model is too weak to rule out."""


class Estimate(_Frozen):
    """What the image model makes of one concept. It fills in only the fields that it is sure of."""

    concept: Concept
    probability: float
    threshold: float
    """The probability at which the image alone puts it in the draft, with a hedge or without."""
    assessed: bool
    band: Band | None = None
    """None in a result that was stored before there were bands."""
    side: Side | None = None
    zones: tuple[Zone, ...] = ()
    severity: Severity | None = None
    device: Device | None = None
    support: Support = Support.NEITHER
    """Why it is in the draft; `NEITHER` if it is not."""
    heat_maps: dict[int, list[list[float]]] = {}
    """By index of frontal image: a coarse grid over the whole image, 0-1, row by row."""

    def observation(self, status: Presence) -> Observation:
        return Observation.of(
            self.concept, status, side=self.side, zones=self.zones, severity=self.severity, detail=self.device
        )


class OpenQuestion(_Frozen):
    """Something that the draft neither states nor denies, and that the reader must settle."""

    concept: Concept | None
    """None for an abnormality in a prior that is none of the concepts."""
    prior: str = ""
    """The prior's sentence that leaves it open; empty where it is the image that cannot rule it out."""


class Author(StrEnum):
    DECODER = "decoder"
    PLAIN = "plain wording"
    OTHER = "other model"


class Verdict(StrEnum):
    """What the check makes of something that a draft says, from best to worst."""

    SUPPORTED = "supported"
    CANNOT_VERIFY = "cannot verify"
    DOUBTFUL = "doubtful"
    CONTRADICTED = "contradicted"


class Claim(_Frozen):
    """One thing that a drafted sentence states, hedges or denies, with the check's verdict on it."""

    observation: Observation | None
    """None for something that is none of the concepts."""
    verdict: Verdict
    reason: str
    """A few words for the reader, such as "the image model gives it 3%"."""


class DraftSentence(_Frozen):
    text: str
    finding: Finding | None = None
    """The finding that it was written for."""
    support: Support
    confirm: list[str] = []
    """What it says although the image model cannot back it."""
    observations: list[Observation] = []
    author: Author = Author.DECODER
    claims: list[Claim] = []

    @computed_field  # type: ignore[prop-decorator]
    @property
    def verdict(self) -> Verdict | None:
        """The worst of its claims' verdicts."""
        return max((claim.verdict for claim in self.claims), key=list(Verdict).index, default=None)

    @property
    def reasons(self) -> list[str]:
        """Why it has its verdict."""
        return list(dict.fromkeys(claim.reason for claim in self.claims if claim.verdict is self.verdict))


class Measurements(_Frozen):
    cardiothoracic_ratio: float | None = None
    """On an upright PA film whose outlines can be trusted, unless it contradicts the draft."""


class Width(_Frozen):
    """A level line, in fractions of the image."""

    left: float
    right: float
    level: float


class Landmarks(_Frozen):
    """Where things lie on an upright frontal image, in fractions of it from the top left."""

    midline: float
    zone_edges: tuple[float, float]
    """Below the upper zone, and below the middle one."""
    heart: Width | None = None
    """With `chest`, the two widths of the cardiothoracic ratio, on the image that it was measured on."""
    chest: Width | None = None


class Result(_Frozen):
    bundle: str
    """The bundle's hash."""
    mode: FilterMode
    tau: float
    tau_high: float
    views: list[ViewRepair]
    prior_sentences: list[PriorSentence]
    estimates: list[Estimate]
    """Of the 13 labels and every other assessed concept; none when the study has no frontal view."""
    open: list[OpenQuestion] = []
    measurements: Measurements = Measurements()
    landmarks: dict[int, Landmarks] = {}
    """By index of image, where the lungs and heart were found."""
    not_assessed: list[str]
    sentences: list[DraftSentence] | None = None
    """None when no draft was written."""
    impression: str | None = None
    impression_sentences: list[DraftSentence] = []
    """Another model's own Impression, with the check's verdicts."""
    drafter: str = ""
    """The name of the drafter that was asked; empty for an analysis alone."""
    raw_draft: str | None = None
    """The Findings as the drafter wrote them, before the check."""
    failure: str = ""
    """Why the drafter gave no draft."""
    warnings: list[str] = []
    seconds: float = 0.0
    stages: dict[str, float] = {}
    """Seconds by stage."""

    @property
    def draft(self) -> str | None:
        """The Findings: our own drafters' after the check, and another model's exactly as they came."""
        if self.sentences is None:
            return None
        if any(sentence.author is Author.OTHER for sentence in self.sentences):
            return self.raw_draft
        return " ".join(sentence.text for sentence in self.sentences)

    @property
    def findings(self) -> dict[Finding, float | None]:
        """Each finding's probability; None when there is no frontal view to judge it on."""
        probabilities = {str(estimate.concept): estimate.probability for estimate in self.estimates}
        return {finding: probabilities.get(finding) for finding in Finding}

    @property
    def observations(self) -> list[Observation]:
        """What the draft states, hedges and denies."""
        return [observation for sentence in self.sentences or () for observation in sentence.observations]

    def without_ratio_against(self, observations: Iterable[Observation]) -> "Result":
        """Withhold the cardiothoracic ratio, with its lines, if it contradicts what is said of the heart."""
        ratio = self.measurements.cardiothoracic_ratio
        enlarged = {o.seen for o in observations if o.concept is Concept.CARDIOMEGALY}
        if ratio is None or enlarged <= {round(ratio, 2) > NORMAL_RATIO}:
            return self
        unmeasured = {"heart": None, "chest": None}
        landmarks = {index: each.model_copy(update=unmeasured) for index, each in self.landmarks.items()}
        return self.model_copy(update={"measurements": Measurements(), "landmarks": landmarks})

    def summary(self) -> dict[str, Any]:
        """The JSON object of `suremed draft --json` and the HTTP API."""
        estimates = [estimate.model_dump(mode="json", exclude={"heat_maps"}) for estimate in self.estimates]
        labels = set(Finding)
        return self.model_dump(mode="json", exclude={"estimates"}) | {
            "estimates": [estimate for estimate in estimates if estimate["concept"] in labels],
            "other_estimates": [estimate for estimate in estimates if estimate["concept"] not in labels],
            "findings": {str(finding): probability for finding, probability in self.findings.items()},
            "draft": self.draft,
            "observations": [observation.model_dump(mode="json") for observation in self.observations],
        }
