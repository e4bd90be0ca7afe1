from suremed.domain.case import Choices, Prior
from suremed.domain.observation import Concept
from suremed.domain.result import Band, Estimate
from suremed.domain.vocabulary import FINDINGS, FilterMode
from suremed.drafting.grounds import find_grounds
from suremed.evidence.candidates import split_priors
from suremed.evidence.filter import apply_filter
from suremed.reports.labeller import load_labeller

EFFUSION, HEART, AIR = Concept.PLEURAL_EFFUSION, Concept.CARDIOMEGALY, Concept.PNEUMOTHORAX
PROBABILITIES = {
    Band.STATED: 0.8,
    Band.POSSIBLE: 0.3,
    Band.OPEN: 0.1,
    Band.DENIED: 0.01,
    Band.NOT_ASSESSED: 0.01,
}
UNASSESSED = (
    Concept.FRACTURE,
    Concept.LUNG_LESION,
    Concept.ENLARGED_CARDIOMEDIASTINUM,
    Concept.CONSOLIDATION,
    Concept.PNEUMONIA,
)


def grounds(bands=None, priors=(), kept=False, mode="dynamic", choices=None, **fields):
    """All that is assessed is ruled out, but for `bands`. The keywords go to the estimates in those."""
    bands = bands or {}
    usual = {Concept(f): Band.NOT_ASSESSED if f in UNASSESSED else Band.DENIED for f in FINDINGS}
    estimates = [
        Estimate(
            concept=concept,
            probability=PROBABILITIES[band],
            threshold=0.2,
            assessed=band != Band.NOT_ASSESSED,
            band=band,
            **(fields if concept in bands else {}),
        )
        for concept, band in (usual | bands).items()
    ]
    split = split_priors([Prior(text) for text in priors], load_labeller("rules"))
    scored = [s.model_copy(update={"similarity": float(kept)}) for s in split]
    sentences = apply_filter(scored, FilterMode(mode), 0.5, 0.5)
    return find_grounds(estimates, sentences, 0.05, (choices or Choices()).edits)
