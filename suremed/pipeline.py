"""A study and its priors in; views, evidence, findings and a checked draft out: the paper's Figure 2."""

import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from suremed.bundle.factory import Models
from suremed.bundle.folder import Bundle
from suremed.domain.case import MAX_PRIORS, Case, Choices, Prior, Radiograph, latest_first
from suremed.domain.errors import InputError, SuremedError
from suremed.domain.result import Author, PriorSentence, Result, Support, ViewRepair
from suremed.domain.vocabulary import View
from suremed.drafting.check import check_text
from suremed.drafting.drafter import OWN_DRAFTERS, PLAIN, Brief, Drafter
from suremed.drafting.grounds import Grounds, find_grounds
from suremed.drafting.other import named_drafters
from suremed.drafting.revising import revise
from suremed.evidence.candidates import score_candidates, split_priors
from suremed.evidence.filter import apply_filter
from suremed.files.paths import DEFAULT_BUNDLE
from suremed.language.impression import write_impression
from suremed.reports.admission import check_case
from suremed.reports.labeller import Labeller
from suremed.vision.estimator import Assessment
from suremed.vision.image_model import FeatureStore, ImageModel
from suremed.vision.view_repair import repair_view

if TYPE_CHECKING:
    from suremed.evidence.scorer import Scorer

__all__ = ["FeatureStore", "Pipeline"]

NEVER_ASSESSED = ("tube position", "soft tissues")
"""What matters on a chest film and is none of the concepts."""
_UNPRINTABLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\ud800-\udfff]")
"""A terminal's colour codes, and the characters that a database or an export cannot hold."""


class _Analysis(NamedTuple):
    result: Result
    grounds: Grounds
    brief: Brief | None
    """None for a study with no frontal view."""


class Pipeline:
    """Threads may share it. Between calls it keeps only the features of recent images."""

    def __init__(
        self,
        bundle: Bundle,
        images: ImageModel,
        labeller: Labeller,
        scorer: Callable[[], "Scorer"],
        drafters: Mapping[str, Callable[[], Drafter]],
    ) -> None:
        """The scorer and each drafter come as a function that loads it. The first drafter is the default."""
        self._manifest, self._images, self._labeller = bundle.manifest, images, labeller
        self._scorer, self._drafters = scorer, drafters
        self.bundle_hash = bundle.hash
        self.drafters = tuple(drafters)
        """The names that `Choices.drafter` takes, the default first."""
        self.thresholds = self._manifest.thresholds.tau, self._manifest.thresholds.tau_high
        """The bundle's own τ and τ_high."""
        self._turn = threading.Lock()
        """One run already uses every core, so several at once would only starve the program around them."""

    @classmethod
    def load(
        cls,
        bundle: Path | str | None = None,
        *,
        drafters: Sequence[str | Drafter] = (),
        reference: bool = False,
        features: FeatureStore | None = None,
    ) -> "Pipeline":
        """Open a bundle folder, by default the shipped one. `reference` takes the untuned path.

        `drafters` are offered before the bundle's own, so the first of them is the default.
        """
        chosen = named_drafters(drafters)
        models = Models(Bundle(Path(bundle or DEFAULT_BUNDLE)), reference, features)
        offered: dict[str, Callable[[], Drafter]] = {}
        for drafter in chosen:
            if not isinstance(drafter, str):
                offered[drafter.name] = partial(lambda built: built, drafter)
            elif drafter in models.drafters:
                offered[drafter] = models.drafters[drafter]
            else:
                raise InputError(models.bundle.folder, f"this bundle has no decoder; use the drafter {PLAIN}")
        return cls(models.bundle, models.images, models.labeller, models.scorer, offered | models.drafters)

    def warm_up(self) -> None:
        """Load the scorer and the default drafter now, rather than for the first study that needs them."""
        self._scorer()
        self._drafters[self.drafters[0]]()

    def analyse(self, case: Case, choices: Choices | None = None) -> Result:
        """Repair the views, estimate the findings and filter the priors, without drafting."""
        with self._turn:
            return self._analyse(case, choices or Choices()).result

    def draft(self, case: Case, choices: Choices | None = None) -> Result:
        *_, result = self.stream(case, choices)
        return result

    def stream(self, case: Case, choices: Choices | None = None) -> Iterator[Result]:
        """The analysis, and then the same with the checked draft."""
        choices = choices or Choices()
        name = choices.drafter or self.drafters[0]
        if name not in self.drafters:
            raise InputError("drafter", f"choose one of those that are set up: {', '.join(self.drafters)}")
        with self._turn:
            result, grounds, brief = self._analyse(case, choices)
        yield result
        stages, drafted = dict(result.stages), {}
        if brief:
            drafter = self._drafters[name]()
            with _timed(stages, "decoder"):
                drafted = (self._own_draft if name in OWN_DRAFTERS else _other_draft)(drafter, brief, grounds)
        warnings = [*result.warnings, *drafted.pop("warnings", ())]
        timing = {"stages": stages, "seconds": sum(stages.values())}
        result = result.model_copy(update=drafted | timing | {"drafter": name, "warnings": warnings})
        yield result.without_ratio_against(result.observations)

    def embed(self, image: Radiograph) -> NDArray[np.float32]:
        """The mean of the image's encoder tokens, for retrieval."""
        return self._images.encode(image).tokens[0].mean(0).cpu().numpy()

    def _analyse(self, case: Case, choices: Choices) -> _Analysis:
        if not case.images:
            raise InputError("study", "it has no image")
        model, thresholds = self._images, self._manifest.thresholds
        priors, warnings = _usable_priors(case)
        stages = dict.fromkeys(("encoder", "views", "findings", "filter"), 0.0)
        with _timed(stages, "filter"):
            sentences = split_priors(priors, self._labeller)
        if any(sentence.findings for sentence in sentences):
            self._scorer()  # loading is no stage of a study

        with _timed(stages, "encoder"):
            encoded = [model.encode(image) for image in case.images]

        with _timed(stages, "views"):
            looks = [model.appearance(features) for features in encoded]
            views = [
                repair_view(image, look.views, thresholds.overrule_tag, choices.views.get(index), look.faults)
                for index, (image, look) in enumerate(zip(case.images, looks, strict=True))
            ]
            frontals = [index for index, view in enumerate(views) if view.repaired.frontal]
            laterals = [index for index, view in enumerate(views) if view.repaired is View.LATERAL]
            chest = [(case.images[index], views[index].repaired) for index in frontals + laterals]
            warnings += [
                note for pair in zip(case.images, views, strict=True) for note in _view_warnings(*pair)
            ]

        with _timed(stages, "findings"):
            assessment = None
            if frontals:
                assessment = model.estimator.assess(
                    {index: encoded[index].tokens[0] for index in frontals},
                    [encoded[index].tokens[0] for index in laterals],
                    looks[frontals[0]].anatomy,
                    upright=not any(looks[index].faults for index in frontals),
                )
            else:
                warnings.append("No draft: the study has no frontal (PA or AP) chest radiograph.")
            estimates = assessment.estimates if assessment else []

        with _timed(stages, "filter"):
            tau = thresholds.tau if choices.tau is None else choices.tau
            tau_high = thresholds.tau_high if choices.tau_high is None else choices.tau_high
            sentences = self._score(sentences, assessment, [image for image, _ in chest])
            sentences = apply_filter(sentences, choices.mode, tau, tau_high, choices.sentences)
            grounds = (
                find_grounds(estimates, sentences, thresholds.with_prior, choices.edits)
                if assessment
                else Grounds()
            )

        supports = {each.observation.concept: each.support for each in grounds.seen}
        measurements, landmarks = model.measure({i: (looks[i], views[i].repaired) for i in frontals})
        result = Result(
            bundle=self.bundle_hash,
            mode=choices.mode,
            tau=tau,
            tau_high=tau_high,
            views=views,
            prior_sentences=sentences,
            estimates=[
                e.model_copy(update={"support": supports.get(e.concept, Support.NEITHER)}) for e in estimates
            ],
            open=list(grounds.open),
            measurements=measurements,
            landmarks=landmarks,
            not_assessed=[
                *(str(c) for c, found in self._manifest.concepts.items() if not found.assessed),
                *NEVER_ASSESSED,
            ],
            warnings=[*warnings, *grounds.warnings],
            seconds=sum(stages.values()),
            stages=stages,
        )
        brief = assessment and Brief(chest, case.indication, grounds.evidence, _ids(case), assessment)
        return _Analysis(result.without_ratio_against(b.observation for b in grounds.backed), grounds, brief)

    def _score(
        self, sentences: list[PriorSentence], assessment: Assessment | None, chest: Sequence[Radiograph]
    ) -> list[PriorSentence]:
        if assessment is None or not any(sentence.findings for sentence in sentences):
            return sentences
        from suremed.evidence.scorer import StudyImages, score  # open_clip is slow to import

        study = StudyImages(assessment.tokens, assessment.logits, chest)
        return score_candidates(sentences, partial(score, self._scorer(), study), self._manifest.verifiable)

    def _own_draft(self, drafter: Drafter, brief: Brief, grounds: Grounds) -> dict[str, Any]:
        """The fields of a result for a draft that the check revises."""
        with self._turn:
            raw = drafter.draft(brief).findings
        sentences = revise(raw, grounds, Author.PLAIN if drafter.name == PLAIN else Author.DECODER)
        impression = write_impression([sentence.text for sentence in sentences], bool(grounds.open))
        return {"raw_draft": raw, "sentences": sentences, "impression": impression}


def _other_draft(drafter: Drafter, brief: Brief, grounds: Grounds) -> dict[str, Any]:
    """The same for another model, whose text stays as it came. It may be slow, so it holds no lock."""
    try:
        draft = drafter.draft(brief)
    except Exception as error:  # whatever goes wrong in another's model, the study must stay readable
        cause = str(error) if isinstance(error, SuremedError) else f"it failed with {type(error).__name__}"
        failure = f"No draft from {drafter.name}: {cause.rstrip('.')}."
        return {"failure": failure, "warnings": [failure]}
    findings, impression = _UNPRINTABLE.sub("", draft.findings), _UNPRINTABLE.sub("", draft.impression)
    return {
        "raw_draft": findings,
        "sentences": check_text(findings, grounds),
        "impression": impression,
        "impression_sentences": check_text(impression, grounds),
        "warnings": draft.warnings,
    }


def _ids(case: Case) -> list[str]:
    in_files = (name for image in case.images for name in (image.header.accession, image.header.study_uid))
    return [name for name in dict.fromkeys(map(str.strip, (*case.ids, *in_files))) if name]


def _usable_priors(case: Case) -> tuple[list[Prior], list[str]]:
    """The two latest priors, and the warnings on them."""
    priors, warnings = check_case(case)
    priors = latest_first(priors)
    if len(priors) > MAX_PRIORS:
        warnings.append(f"Only the latest {MAX_PRIORS} of {len(priors)} priors are used.")
    return priors[:MAX_PRIORS], warnings


def _view_warnings(image: Radiograph, view: ViewRepair) -> list[str]:
    notes = list(image.warnings)
    if view.repaired is View.OTHER:
        notes.append("not a chest radiograph, so it is left out")
    elif view.faults:
        notes.append(f"looks {' and '.join(view.faults)}, so the findings may be wrong")
    return [f"{image.name}: {note}" for note in notes]


@contextmanager
def _timed(stages: dict[str, float], stage: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    stages[stage] = stages.get(stage, 0.0) + time.perf_counter() - start
