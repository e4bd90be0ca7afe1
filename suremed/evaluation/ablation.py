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


@dataclass(frozen=True)
class Variant:
    """The evidence filter needs no variant of its own: mode `none` turns it off."""

    favr: bool
    tsl: bool


VARIANTS = {
    "plain": Variant(favr=False, tsl=False),
    "favr": Variant(favr=True, tsl=False),
    "favr-tsl": Variant(favr=True, tsl=True),
}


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
    variant = VARIANTS[name]
    settings = {"favr": variant.favr, "tsl.enabled": variant.tsl}
    bundle = train(recipe.changed(settings), examples, out / "bundles" / name, out / "work")
    load = partial(_load_unchecked, bundle.folder, variant.favr)
    return collect(
        [e for e in examples if e.source in reported], load, out / name, replace(options, retrieval=False)
    )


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
        return self.pipeline.analyse(case, choices if self.favr else _as_tagged(case, choices))

    def draft(self, case: Case, choices: Choices | None = None) -> Result:
        result = self.pipeline.draft(case, choices if self.favr else _as_tagged(case, choices))
        whole = DraftSentence(text=result.raw_draft or "", support=Support.NEITHER)
        return result.model_copy(update={"sentences": [whole]})

    def embed(self, image: Radiograph) -> NDArray[Any]:
        return self.pipeline.embed(image)


def _as_tagged(case: Case, choices: Choices | None) -> Choices:
    views = {
        index: View.OTHER if normalise_view(image.tagged) is View.LATERAL else View.PA
        for index, image in enumerate(case.images)
    }
    return (choices or Choices()).model_copy(update={"views": views})
