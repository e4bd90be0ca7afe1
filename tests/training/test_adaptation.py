import dataclasses
import random

import pytest
import torch
from safetensors.torch import load_file

from suremed.domain.vocabulary import Finding, Side
from suremed.training import workspace
from suremed.training.adaptation.drawing import draw_into
from suremed.training.adaptation.films import UNKNOWN, Film, draw_films, lesson
from suremed.training.adaptation.objective import AdaptationObjective
from suremed.training.augmentation import augment, places
from suremed.training.run import train_encoder
from suremed.vision.heads import OUTPUTS, REGIONS, regions_of
from tests import tiny

EFFUSION = Finding.PLEURAL_EFFUSION


def weights(folder, name="heads"):
    return torch.cat(
        [tensor.flatten().float() for tensor in load_file(folder / f"{name}.safetensors").values()]
    )


@pytest.mark.parametrize("seed", range(16))
def test_what_is_drawn_is_brighter_and_lies_where_it_is_marked(seed):
    film = torch.full((256, 256), 0.3)
    drawn = draw_into(film, random.Random(seed))
    added = drawn.film - film
    assert added.min() >= 0 and added.max() > 0.03
    assert (added * drawn.where).sum() > 0.7 * added.sum()
    assert {Finding.SUPPORT_DEVICES, Finding.LUNG_LESION} & set(drawn.outputs)


def test_a_side_is_taught_on_the_frontal_alone(tiny_examples):
    example = next(e for e in tiny_examples if e.sides.get(EFFUSION) is Side.LEFT)
    frontal, lateral = (
        lesson(Film(example, i), 32, 0, False, random.Random(0)).labels for i in example.images
    )
    assert frontal[OUTPUTS.index(EFFUSION), :3].tolist() == [1, 0, 1]
    assert lateral[OUTPUTS.index(EFFUSION), :3].tolist() == [1, UNKNOWN, UNKNOWN]
    assert (frontal[OUTPUTS.index("Scoliosis")] == UNKNOWN).all()


@pytest.mark.parametrize("mirrored", [0.0, 1.0])
def test_the_patients_right_stays_the_right_in_a_mirrored_film(mirrored):
    torch.manual_seed(0)
    films = torch.zeros(8, 64, 64)
    films[:, 24:40, 8:20] = 1
    changed, moves = augment(films, mirrored=mirrored)
    shares = regions_of(places(moves, 64)) @ (changed > 0.5).flatten(1).float()[..., None]
    assert shares[:, REGIONS.index("right")].min() > 0 == shares[:, REGIONS.index("left")].max()


def test_the_home_collection_gets_its_share_however_small(tiny_examples):
    examples = tiny_examples[:10] + [dataclasses.replace(e, source="other") for e in tiny_examples[10:]]
    films = draw_films(examples, "drawn", 0.35, 4000, seed=0)
    assert sum(film.example.source == "drawn" for film in films) / 4000 == pytest.approx(0.35, abs=0.03)


@pytest.mark.slow
def test_a_killed_adaptation_resumes_to_the_same_encoder(tiny_models, tiny_examples, tmp_path, monkeypatch):
    recipe, examples = (
        tiny.recipe(tiny_models, adaptation__epochs=4, adaptation__drawn=0.1),
        tiny_examples[:40],
    )
    whole = train_encoder(recipe, examples, tmp_path / "whole")
    forward, calls = AdaptationObjective.forward, []

    def dying(self, batch):
        calls.append(1)
        if len(calls) == 7:
            raise KeyboardInterrupt
        return forward(self, batch)

    monkeypatch.setattr(workspace, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(AdaptationObjective, "forward", dying)
    with pytest.raises(KeyboardInterrupt):
        train_encoder(recipe, examples, tmp_path / "resumed")
    resumed = train_encoder(recipe, examples, tmp_path / "resumed")
    assert len(calls) == 7 + 3  # of 8 steps, 5 were saved
    assert all(torch.equal(weights(whole, name), weights(resumed, name)) for name in ("heads", "model"))


@pytest.mark.slow
def test_an_adapted_encoder_is_the_start_of_a_later_run_or_its_teacher(
    tiny_bundle, tiny_models, tiny_examples, tmp_path
):
    def adapted(name, **changes):
        recipe = tiny.recipe(tiny_models, adaptation__epochs=0.5, **changes)
        return weights(train_encoder(recipe, tiny_examples[:40], tmp_path / name))

    trained, folder = weights(tiny_bundle.encoder_folder), str(tiny_bundle.encoder_folder)
    fresh = adapted("fresh")
    assert (adapted("on", encoder__model=folder) - trained).norm() < 0.5 * (fresh - trained).norm()
    assert not torch.equal(adapted("taught", adaptation__teacher=folder), fresh)
