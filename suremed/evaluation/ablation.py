"""The slow half of the paper's ablations: equal training runs that differ in one module each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from suremed.datasets.example import Example
from suremed.domain.case import Case, Choices, Radiograph
from suremed.domain.errors import InputError
from suremed.domain.result import DraftSentence, Result, Support
from suremed.domain.vocabulary import View
from suremed.evaluation.collect import Options, collect, load_pipeline
from suremed.evaluation.trials import EvaluatedPipeline
from suremed.imaging.tags import normalise_view

if TYPE_CHECKING:
    from suremed.training.recipe import Recipe


VARIANTS = {
    "plain": {"favr": False, "tsl.enabled": False},
    "favr": {"favr": True, "tsl.enabled": False},
    "favr-tsl": {"favr": True, "tsl.enabled": True},
}
"""What each changes in the recipe. The evidence filter needs no variant: mode `none` turns it off."""


def run_variant(
    name: str, examples: Sequence[Example], recipe: "Recipe", out: Path, options: Options
) -> bool:
    """Train a variant and save its predictions in `out/<name>`. Returns whether this is the main process.

    The variants share `out/work`, so each resumes, and reuses the steps that it has in common with another.
    """
    from suremed.training.run import train

    reported = {example.source for example in examples if example.findings and example.split == options.split}
    if not reported:
        raise InputError(f"split {options.split}", "has no reports to compare the drafts with")
    recipe = recipe.changed(VARIANTS[name])
    bundle = train(recipe, examples, out / "bundles" / name, out / "work")
    load = partial(_load_unchecked, bundle.folder, recipe.favr)
    studies = [example for example in examples if example.source in reported]
    return collect(studies, load, out / name, replace(options, retrieval=False))


def _load_unchecked(bundle: Path, favr: bool, *, reference: bool) -> EvaluatedPipeline:
    return _Unchecked(load_pipeline(bundle, reference=reference), favr)


@dataclass(frozen=True)
class _Unchecked:
    """Gives the decoder's text as it was written, since the check would hide what each module does to it.

    Without `favr` it has no view repair and no lateral branch: all that is not tagged lateral is frontal.
    """

    pipeline: EvaluatedPipeline
    favr: bool
    drafters = ("unchecked decoder",)

    @property
    def bundle_hash(self) -> str:
        return self.pipeline.bundle_hash

    def analyse(self, case: Case, choices: Choices | None = None) -> Result:
        return self.pipeline.analyse(case, self._chosen(case, choices))

    def draft(self, case: Case, choices: Choices | None = None) -> Result:
        result = self.pipeline.draft(case, self._chosen(case, choices))
        whole = DraftSentence(text=result.raw_draft or "", support=Support.NEITHER)
        return result.model_copy(update={"sentences": [whole]})

    def embed(self, image: Radiograph) -> NDArray[Any]:
        return self.pipeline.embed(image)

    def _chosen(self, case: Case, choices: Choices | None) -> Choices | None:
        if self.favr:
            return choices
        lateral = (normalise_view(image.tagged) is View.LATERAL for image in case.images)
        views = {index: View.OTHER if each else View.PA for index, each in enumerate(lateral)}
        return (choices or Choices()).model_copy(update={"views": views})
