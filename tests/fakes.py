"""A pipeline without models, and small made-up studies, for tests of everything above the library."""

import time

import numpy as np

from suremed.domain.case import MAX_PRIORS, Choices, Header, Radiograph, latest_first
from suremed.domain.result import DraftSentence, Estimate, PriorSentence, Result, Support, ViewRepair
from suremed.domain.vocabulary import FINDINGS, Finding, Side, Status, View
from suremed.evidence.filter import apply_filter, mark_vanished
from suremed.imaging.tags import normalise_view
from suremed.language.impression import write_impression
from suremed.language.reading import observations
from suremed.reports.labeller import label_report
from ui.settings import Settings
from ui.workflow.workspace import Workspace

TAU, TAU_HIGH = 0.3, 0.6
PROBABILITIES = {Finding.LUNG_OPACITY: 0.81, Finding.CARDIOMEGALY: 0.22}
SIMILARITIES = {Finding.LUNG_OPACITY: 0.7, Finding.SUPPORT_DEVICES: 0.5, Finding.PLEURAL_EFFUSION: 0.45}
UNASSESSED = (Finding.LUNG_LESION, Finding.FRACTURE)
SENTENCES = {
    Finding.ENLARGED_CARDIOMEDIASTINUM: "The mediastinum is widened.",
    Finding.CARDIOMEGALY: "The heart is enlarged.",
    Finding.LUNG_OPACITY: "There is patchy opacity in the right lung.",
    Finding.LUNG_LESION: "There is a pulmonary nodule.",
    Finding.PLEURAL_OTHER: "There is pleural thickening.",
    Finding.SUPPORT_DEVICES: "A central venous catheter is in place.",
}
DRAFT = "There is patchy opacity in the right lung. The heart size is normal. No pneumothorax."
"""What it writes without priors or overrides."""
OPENING = (
    "The heart size is normal. The mediastinal contours are normal. There is patchy opacity in the right "
    "lung. No pleural effusion. No pneumothorax. No acute bony abnormality."
)
"""The same as the editor shows it, in the starter template."""


class FakePipeline:
    """Sees a right lung opacity in every frontal image, and honours priors and `Choices`.

    An image is LATERAL if its name holds "lat", OTHER if it holds "RG3" or "leg", and otherwise PA.
    `delay` is slept for each sentence. `runs` counts drafts, and `encoded` the feature cache's misses.
    It drafts an Impression only with `impressions`, and adds the sentences in `hedges`.
    """

    thresholds = TAU, TAU_HIGH
    drafters = ("suremed", "plain")
    failure = ""

    def __init__(self, features=None, *, bundle_hash="f" * 64, delay=0.0, impressions=False, hedges=()):
        self.hedges = hedges
        self.features, self.bundle_hash, self.delay = features, bundle_hash, delay
        self.impressions, self.runs, self.encoded = impressions, 0, 0

    def load(self, features):
        self.features = features
        return self

    def analyse(self, case, choices=None):
        choices = choices or Choices()
        for image in case.images:
            if self.features and self.features.get(image.digest, self.bundle_hash) is None:
                self.encoded += 1
                self.features.put(image.digest, self.bundle_hash, b"features")
        views = [_view(image, choices.views.get(n)) for n, image in enumerate(case.images)]
        frontal = [n for n, view in enumerate(views) if view.repaired.frontal]
        tau = TAU if choices.tau is None else choices.tau
        tau_high = TAU_HIGH if choices.tau_high is None else choices.tau_high
        sentences = apply_filter(_scored(case.priors), choices.mode, tau, tau_high, choices.sentences)
        evidence = {finding for sentence in sentences if sentence.kept for finding in sentence.findings}
        return Result(
            bundle=self.bundle_hash,
            mode=choices.mode,
            tau=tau,
            tau_high=tau_high,
            views=views,
            prior_sentences=sentences,
            estimates=[_estimate(f, evidence, choices, frontal) for f in FINDINGS] if frontal else [],
            not_assessed=[*UNASSESSED, "free air", "tube position"],
            warnings=[] if frontal else ["No frontal chest radiograph, so no draft was written."],
        )

    def stream(self, case, choices=None):
        self.runs += 1
        result = self.analyse(case, choices)
        yield result
        result = result.model_copy(update={"drafter": (choices and choices.drafter) or self.drafters[0]})
        sentences = _sentences(result.estimates, self.hedges) if result.estimates else []
        time.sleep(self.delay * len(sentences))
        if self.failure:
            yield result.model_copy(update={"failure": self.failure, "warnings": [self.failure]})
            return
        result = result.model_copy(update={"sentences": sentences or None})
        impression = write_impression([s.text for s in sentences]) if sentences and self.impressions else None
        yield result.model_copy(update={"impression": impression})

    def draft(self, case, choices=None):
        *_, result = self.stream(case, choices)
        return result


def _view(image, override):
    name = image.name.lower()
    seen = View.LATERAL if "lat" in name else View.OTHER if "rg3" in name or "leg" in name else View.PA
    reason = "tag confirmed" if normalise_view(image.tagged) is seen else "decided from the pixels"
    return ViewRepair(
        file=image.name,
        tagged=image.tagged,
        repaired=override or seen,
        confidence=0.99 if override in (None, seen) else 0.01,
        predicted=seen,
        reason="reader's choice" if override else reason,
    )


def _scored(priors):
    sentences = []
    for number, prior in enumerate(latest_first(priors)[:MAX_PRIORS]):
        for s in label_report(prior.text).sentences:
            findings = [finding for finding, status in s.labels.items() if status is Status.POSITIVE]
            sentences.append(
                PriorSentence(
                    prior=number,
                    text=s.text,
                    start=s.start,
                    end=s.end,
                    findings=findings,
                    observations=observations(s.text),
                    verifiable=not set(findings) & set(UNASSESSED),
                    similarity=min((SIMILARITIES.get(f, 0.1) for f in findings), default=None),
                )
            )
    return mark_vanished(sentences)


def _estimate(finding, evidence, choices, frontal):
    probability = PROBABILITIES.get(finding, 0.04)
    support = (
        Support.IMAGE if probability >= 0.5 else Support.PRIOR if finding in evidence else Support.NEITHER
    )
    if finding in choices.edits:
        support = Support.READER if choices.edits[finding][0].seen else Support.NEITHER
    heat = [[max(0.0, 1 - (abs(row - 4) + abs(column - 2)) / 3) for column in range(8)] for row in range(8)]
    return Estimate(
        concept=str(finding),
        probability=probability,
        threshold=0.5,
        band="stated" if probability >= 0.5 else None,
        assessed=finding not in UNASSESSED,
        side=Side.RIGHT if finding is Finding.LUNG_OPACITY else None,
        support=support,
        heat_maps=dict.fromkeys(frontal, heat),
    )


def _sentences(estimates, hedges):
    present = {e.concept.finding: e.support for e in estimates if e.support is not Support.NEITHER}
    normal = {Finding.CARDIOMEGALY: "The heart size is normal.", Finding.PNEUMOTHORAX: "No pneumothorax."}
    sentences = [
        DraftSentence(text=SENTENCES.get(f, f"There is {f.lower()}."), finding=f, support=support)
        for f, support in present.items()
    ] + [DraftSentence(text=text, support=Support.IMAGE) for f, text in normal.items() if f not in present]
    sentences += [DraftSentence(text=text, support=Support.IMAGE) for text in hedges]
    return [s.model_copy(update={"observations": observations(s.text)}) for s in sentences]


def radiograph(seed=0, name="pa.png", tagged=None, **header):
    """Seeded noise at full depth; the keywords are `Header`'s."""
    pixels = np.random.default_rng(seed).integers(0, 65536, (48, 40), dtype=np.uint16)
    return Radiograph(name, pixels, tagged, Header(**header))


def open_workspace(folder, pipeline=None, **settings):
    """A workspace in `folder`/data on a `FakePipeline`; the keywords are `Settings`'."""
    return Workspace(Settings(data_dir=folder / "data", **settings), (pipeline or FakePipeline()).load)
