"""The shipped bundle on real images, through the documented interface."""

import dataclasses
from pathlib import Path

import numpy as np
import pytest
from pydicom.data import get_testdata_file

from suremed import Case, Choices, Finding, Pipeline, Prior, View, read_radiograph
from suremed.datasets.load import load_examples
from suremed.datasets.simulation import side_stated
from suremed.domain.observation import Concept, Observation
from suremed.domain.vocabulary import Side
from suremed.evaluation.safety_tables import denies
from suremed.files.paths import DEFAULT_BUNDLE
from suremed.language.reading import compares
from suremed.language.sentences import split_sentences
from suremed.reports.labeller import label_report, report_observations

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def pipeline():
    return Pipeline.load()


def sample(name):
    return read_radiograph(Path(get_testdata_file(name, download=False)))


@pytest.fixture(scope="module")
def chest():
    return sample("RG1_UNCR.dcm")


def test_no_file_is_too_large_to_commit():
    assert max(file.stat().st_size for file in DEFAULT_BUNDLE.rglob("*")) < 10_000_000


@pytest.mark.parametrize(
    "name",
    ["RG3_UNCR.dcm", "693_UNCR.dcm", "MR2_UNCR.dcm", "US1_UNCR.dcm", "CT_small.dcm", "OT-PAL-8-face.dcm"],
)
def test_what_is_no_chest_radiograph_gets_no_draft(pipeline, name):
    result = pipeline.draft(Case([dataclasses.replace(sample(name), tagged="PA")]))
    assert (result.views[0].repaired, result.draft) == (View.OTHER, None)


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        (np.rot90, "rotated"),
        (lambda p: np.rot90(p, 2), "rotated"),
        (np.invert, "inverted"),
        (np.fliplr, "mirrored"),
    ],
)
def test_a_turned_or_inverted_chest_is_warned_of(pipeline, chest, change, warning):
    assert not any(warning in text for text in pipeline.analyse(Case([chest])).warnings)
    result = pipeline.analyse(Case([dataclasses.replace(chest, pixels=change(chest.pixels))]))
    assert any(warning in text for text in result.warnings)
    assert not any(estimate.side for estimate in result.estimates)
    assert result.measurements.cardiothoracic_ratio is None


@pytest.mark.parametrize("concept", Concept)
def test_every_concept_can_be_drafted_without_contradiction_or_invention(pipeline, chest, concept):
    edits = [
        Observation(concept=other, status="present" if other is concept else "absent") for other in Concept
    ]
    result = pipeline.draft(Case([chest]), Choices(observations=edits))
    assert [o for o in report_observations(result.draft) if o.seen] == [Observation(concept=concept)]
    for sentence in (sentence.text for sentence in result.sentences):
        assert not (compares(sentence) or (concept.finding and denies(sentence, concept.finding)))


def test_what_the_latest_prior_leaves_open_is_not_denied(pipeline, chest):
    prior = Prior("Tiny right apical pneumothorax. A 4 mm left upper lobe nodule. Left sixth rib fracture.")
    result = pipeline.draft(Case([chest], [prior]))
    for sentence in split_sentences(f"{result.draft} {result.impression}"):
        for finding in (Finding.PNEUMOTHORAX, Finding.LUNG_LESION, Finding.FRACTURE):
            assert not denies(sentence.text, finding)


def test_a_pa_film_gets_a_cardiothoracic_ratio_and_an_ap_film_none(pipeline, chest):
    def ratios(view):
        said = (Choices(views={0: view}, findings={Finding.CARDIOMEGALY: large}) for large in (True, False))
        return [
            pipeline.analyse(Case([chest]), choices).measurements.cardiothoracic_ratio for choices in said
        ]

    beside_enlarged, beside_normal = ratios("PA")  # it is withheld beside the one that it contradicts
    assert [0.5 < (beside_enlarged or 0) < 0.6, 0.35 < (beside_normal or 0) < 0.505].count(True) == 1
    assert None in (beside_enlarged, beside_normal) and ratios("AP") == [None, None]


@pytest.mark.parametrize("side", Side)
def test_a_kept_priors_side_is_never_swapped(pipeline, chest, side):
    result = pipeline.draft(Case([chest], [Prior(f"Small {side} pneumothorax.")]), Choices(mode="none"))
    (sentence,) = (s.text for s in result.sentences if s.finding is Finding.PNEUMOTHORAX)
    disputed = any("but the image suggests" in warning for warning in result.warnings)
    assert side_stated([sentence], Finding.PNEUMOTHORAX) is (None if disputed else side)


def test_an_open_i_study_with_swapped_tags_and_a_vanished_finding(pipeline, shared_data):
    study = next(e for e in load_examples(shared_data / "openi") if e.split == "test" and len(e.images) == 2)
    images = [read_radiograph(image.path, "LL" if image.frontal else "PA") for image in study.images]
    result = pipeline.draft(Case(images, [Prior("No effusion."), Prior("Small left pleural effusion.")]))
    assert [view.repaired.frontal for view in result.views] == [image.frontal for image in study.images]
    assert result.prior_sentences[1].threshold == result.tau_high > result.tau
    assert result.draft


def test_chest_ct_slices_saved_as_pictures_get_no_draft(pipeline, shared_data):
    slices = sorted((shared_data / "ct").glob("*.jpg"))
    views = [pipeline.analyse(Case([read_radiograph(path)])).views[0].repaired for path in slices]
    assert views.count(View.OTHER) >= 0.95 * len(views) > 0


def test_the_drafts_of_val_keep_their_accuracy(pipeline, shared_data):
    studies = [e for e in load_examples(shared_data / "openi") if e.split == "val" and e.labels]
    results = [pipeline.draft(Case([read_radiograph(image.path) for image in e.images])) for e in studies]
    truths = [{finding for finding, present in e.labels.items() if present} for e in studies]
    for text in ("raw_draft", "draft"):
        said = [label_report(getattr(result, text) or "").present for result in results]
        right = sum(len(one & other) for one, other in zip(said, truths, strict=True))
        assert 2 * right / sum(map(len, said + truths)) >= 0.33, text


def test_one_side_is_not_named_for_masses_in_both_lungs(pipeline, chest):
    (mass,) = (o for o in pipeline.draft(Case([chest])).observations if o.concept is Concept.MASS)
    assert mass.side in (None, Side.BILATERAL)
