import pytest

from suremed.domain.errors import InputError
from suremed.training.needs import estimates, model_presence
from suremed.training.recipe import BUILT_IN, Recipe
from tests import tiny


def test_the_paper_recipe_has_the_papers_values():
    paper = Recipe.load("paper")
    assert (paper.resampler.queries, paper.tau, paper.stage1.epochs, paper.stage2.epochs) == (128, 0.22, 2, 4)
    assert (paper.tsl.alpha, paper.tsl.gamma, paper.tsl.t1, paper.tsl.t2) == (0.1, 2, 20_000, 8_000)


@pytest.mark.parametrize("name", sorted(file.stem for file in BUILT_IN.glob("*.toml")))
@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")]
)
def test_a_recipe_reads_the_same_however_it_was_saved(tmp_path, name, encoding, newline):
    (tmp_path / "mine.toml").write_text((BUILT_IN / f"{name}.toml").read_text(), encoding, newline=newline)
    assert Recipe.load(tmp_path / "mine.toml") == Recipe.load(name)


@pytest.mark.parametrize(("text", "cause"), [("name = ", "not valid TOML"), ('name = "a"\nsede = 1', "sede")])
def test_a_bad_recipe_is_named(tmp_path, text, cause):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(InputError, match=rf"mine\.toml.*{cause}"):
        Recipe.load(tmp_path / "mine.toml")


@pytest.mark.parametrize(
    "changes", [{"stage9.epochs": 1}, {"stage2.epoch": 1}, {"stage2.batch": 0}, {"name.x": 1}]
)
def test_a_wrong_change_is_refused(changes):
    with pytest.raises(InputError):
        Recipe.load("compact").changed(changes)


def test_needs_are_told_without_downloading(tiny_models):
    recipe = tiny.recipe(tiny_models, decoder__model="nobody/nothing", labeller="chexbert:absent.pth")
    presence = {role: here for role, (_, here) in model_presence(recipe).items()}
    assert presence == {"encoder": True, "decoder": False, "labeller": False}
    assert estimates(recipe, 10) == {}
    paper = estimates(Recipe.load("paper"), 377_110)
    assert paper["disk for the feature cache, which is off"] == pytest.approx(791, abs=1)
    assert 14 < paper["memory to serve"] < 18


def test_a_recipe_extends_a_built_in_one_table_by_table(tmp_path):
    (tmp_path / "mine.toml").write_text('extends = "compact"\n[stage2]\nepochs = 9')
    assert Recipe.load(tmp_path / "mine.toml") == Recipe.load("compact").changed({"stage2.epochs": 9})
