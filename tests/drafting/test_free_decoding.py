"""A free decoder has only the visual tokens to tell it what is there, so these fail if those are cut off."""

import pytest

from suremed.case import Case, Choices
from suremed.imaging.read import read_radiograph
from suremed.language.labeller import label_report
from suremed.pipeline import Pipeline
from suremed.training.run import train
from suremed.vision.resampler import Projection
from tests import tiny


@pytest.fixture(scope="module")
def pipeline(tiny_bundle, tiny_models, tiny_examples, tmp_path_factory):
    """It shares the tiny bundle's finished steps, and trains only the second decoder."""
    recipe = tiny.recipe(tiny_models)
    free = recipe.decoder.model_dump() | {"planned": False, "beams": 1, "min_tokens": 1, "max_tokens": 40}
    recipe = recipe.changed(
        {"free_decoder": free, "free_stage2": {"epochs": 20, "batch": 8, "learning_rate": 0.005}}
    )
    work = tiny_bundle.folder.with_name("bundle-work")
    return Pipeline.load(
        train(recipe, tiny_examples, tmp_path_factory.mktemp("free") / "bundle", work).folder
    )


@pytest.fixture(scope="module")
def studies(tiny_examples):
    return [example for example in tiny_examples if example.split == "test"][:24]


def share_right(pipeline, studies):
    cases = (Case([read_radiograph(image.path) for image in study.images]) for study in studies)
    drafts = [pipeline.draft(case, Choices(decode="free")).draft for case in cases]
    truths = [{finding for finding, present in study.labels.items() if present} for study in studies]
    return sum(label_report(d).present == truth for d, truth in zip(drafts, truths, strict=True)) / len(
        studies
    )


def test_the_findings_follow_the_visual_tokens_and_are_lost_when_those_are_shuffled(
    pipeline, studies, monkeypatch
):
    project, tokens = Projection.forward, []
    monkeypatch.setattr(Projection, "forward", lambda *args: tokens.append(project(*args)) or tokens[-1])
    assert share_right(pipeline, studies) > 0.85

    of_other_studies = iter(tokens[1:] + tokens[:1])
    monkeypatch.setattr(Projection, "forward", lambda *_: next(of_other_studies))
    assert share_right(pipeline, studies) < 0.55
