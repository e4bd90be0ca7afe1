"""Training is replaced by oracles that differ in what they see, so each module's effect is known."""

from types import SimpleNamespace

import pytest

from suremed.datasets.load import load_examples
from suremed.domain.case import Case
from suremed.domain.errors import InputError
from suremed.domain.vocabulary import View
from suremed.evaluation import ablation
from suremed.evaluation.ablation_score import score_ablation
from suremed.evaluation.collect import Options
from suremed.imaging.read import read_radiograph
from suremed.training.recipe import Recipe
from tests.evaluation.oracle import EFFUSION, HEART, OPACITY, Oracle

BLIND_TO = {"plain": {EFFUSION, HEART, OPACITY}, "favr": {EFFUSION}, "favr-tsl": {EFFUSION}}


class Obedient(Oracle):
    def analyse(self, case, choices=None):
        self.calls[tuple(choices.views.values()) if choices else ()] += 1
        return super().analyse(case, choices)


@pytest.fixture(scope="module")
def run(tiny_data, tmp_path_factory):
    out, recipes = tmp_path_factory.mktemp("ablation"), {}

    def train(recipe, examples, folder, work):
        recipes[folder.name] = recipe
        return SimpleNamespace(folder=folder)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("suremed.training.run.train", train)
        patch.setattr(
            ablation, "load_pipeline", lambda f, reference: Oracle(f.name, frozenset(BLIND_TO[f.name]))
        )
        for name in ablation.VARIANTS:
            ablation.run_variant(name, load_examples(tiny_data), Recipe.load("compact"), out, Options())
    return SimpleNamespace(out=out, recipes=recipes, result=score_ablation(out, meteor=False))


def test_the_runs_differ_only_in_their_modules(run):
    switches = {name: (recipe.favr, recipe.tsl.enabled) for name, recipe in run.recipes.items()}
    assert switches == {"plain": (False, False), "favr": (True, False), "favr-tsl": (True, True)}
    on = {"favr": True, "tsl.enabled": True}
    assert all(recipe.changed(on) == Recipe.load("compact") for recipe in run.recipes.values())


def test_a_module_that_does_not_help_is_reported_so(run):
    assert run.result.verdicts == {
        "openi": {
            "FAVR (no priors)": "helps",
            "TSL (no priors)": "does not help measurably",
            "Filter, dynamic against none (simulated priors)": "helps",
            "Filter, dynamic against fixed (simulated priors)": "does not help measurably",
        }
    }
    effects = run.result.collections["openi"]["effects"].rows
    assert effects["FAVR (no priors)"]["F1"].value == pytest.approx(24 / 28, abs=1e-4)
    assert (effects["TSL (no priors)"]["F1"].low, effects["TSL (no priors)"]["F1"].high) == (0, 0)


def test_the_papers_tables_and_figure(run, tmp_path):
    tables = run.result.collections["openi"]
    assert len(tables["modules"].rows) == 5
    assert "simulated" in tables["modules"].title
    assert list(tables["findings"].rows) == ["Pleural Effusion (4)", "Cardiomegaly (6)", "Lung Opacity (6)"]
    run.result.save(tmp_path)
    assert "does not help measurably" in (tmp_path / "results.md").read_text("utf-8")
    assert {"openi-findings.png", "openi-sweep_tau.png"} <= {f.name for f in (tmp_path / "figures").iterdir()}


def test_without_favr_the_tags_are_believed(tiny_data):
    pipeline, path = Obedient(), tiny_data / "openi" / "images" / "test0-lateral.jpg"
    ablation._Unchecked(pipeline, favr=False).draft(
        Case([read_radiograph(path, tag) for tag in ("PA", None, "LL")])
    )
    assert pipeline.calls[View.PA, View.PA, View.OTHER] == 1


def test_an_unfinished_ablation_is_not_scored(run, tmp_path):
    for name in ("plain", "favr"):
        (tmp_path / name).symlink_to(run.out / name)
    with pytest.raises(InputError, match="no predictions of favr-tsl"):
        score_ablation(tmp_path)
    (tmp_path / "favr-tsl").mkdir()
    for file in (run.out / "favr-tsl").iterdir():
        (tmp_path / "favr-tsl" / file.name).write_bytes(
            file.read_bytes()[: -1 if file.suffix == ".jsonl" else None]
        )
    with pytest.raises(InputError, match="not run on the same studies"):
        score_ablation(tmp_path)


def test_data_with_no_reports_is_refused_before_training(tiny_data, tmp_path):
    with pytest.raises(InputError, match="has no reports"):
        ablation.run_variant(
            "favr", load_examples(tiny_data / "nih"), Recipe.load("compact"), tmp_path, Options()
        )
