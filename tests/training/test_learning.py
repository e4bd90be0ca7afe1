import shutil

import pytest
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from suremed.domain.case import Case, Prior
from suremed.domain.errors import InputError, SuremedError
from suremed.domain.observation import CONCEPTS
from suremed.domain.result import Band
from suremed.domain.vocabulary import Finding
from suremed.imaging.read import read_radiograph
from suremed.language.sentences import split_sentences
from suremed.pipeline import Pipeline
from suremed.training.learning.comparison import CALIBRATION, F1
from suremed.training.learning.fitting import fit_site
from suremed.training.learning.reviews import Signed
from suremed.vision.specs import Calibration
from ui.cli.main import main
from ui.settings import Settings
from ui.workflow.access import Reader
from ui.workflow.bundles import Shelf, learn
from ui.workflow.workspace import Workspace

READER = Reader("reader")


def sign(workspace, examples):
    """This site's readers never report an enlarged heart."""
    for example in examples:
        kept = [s.text for s in split_sentences(example.findings) if "heart" not in s.text.lower()]
        case = Case([read_radiograph(example.images[0].path)])
        workspace.replay(
            READER, case, " ".join(kept), "As above.", patient_id=example.patient, study_key=example.id
        )


def test_learning_follows_a_sites_reports_and_waits_for_a_person(tiny_bundle, tiny_examples, tmp_path):
    with Workspace(Settings(data_dir=tmp_path, bundle=tiny_bundle.folder)) as workspace:
        sign(workspace, tiny_examples[:10])
        with pytest.raises(SuremedError, match=r"Too little to learn from.*60 and 12 are needed"):
            learn(workspace, READER)
        sign(workspace, tiny_examples[10:110])
        workspace.cohort.adopt(READER, 0.11, 0.44)
        name, comparison = learn(workspace, READER)
    (error_before, error_after), (f1_before, f1_after) = (
        comparison.figures[CALIBRATION],
        comparison.figures[F1],
    )
    assert error_after.value < error_before.value / 2
    assert f1_after.value > f1_before.value
    assert Shelf(Settings(data_dir=tmp_path)).current == "shipped"

    large = next(e for e in tiny_examples[110:] if e.labels[Finding.CARDIOMEGALY])
    case = Case([read_radiograph(large.images[0].path)], [Prior("The heart is enlarged.")])
    before, after = (
        Pipeline.load(folder).analyse(case) for folder in (tiny_bundle.folder, tmp_path / "bundles" / name)
    )
    assert after.findings[Finding.CARDIOMEGALY] < 0.5 < before.findings[Finding.CARDIOMEGALY]
    assert after.estimates[1].band is not Band.DENIED
    assert after.prior_sentences[0].similarity == pytest.approx(before.prior_sentences[0].similarity)
    assert (after.tau, after.tau_high) == (0.11, 0.44)


def test_the_head_learns_a_sites_prevalence_and_nothing_from_noise():
    generator = torch.Generator().manual_seed(0)
    inputs = torch.randn(1200, len(CONCEPTS), generator=generator)
    concepts = dict.fromkeys(CONCEPTS, Calibration(assessed=True))

    def gain(shift):
        truth = inputs + shift
        labels = torch.bernoulli(truth.sigmoid(), generator=generator)
        head = fit_site(Signed(list(map(str, range(800))), inputs[:800], labels[:800]), concepts)[0]
        old, new = (
            binary_cross_entropy_with_logits(logits, labels[800:])
            for logits in (inputs[800:], head(inputs[800:]))
        )
        return (old - new).item()

    assert gain(2) > 0.05
    assert abs(gain(0)) < 0.005


def test_a_person_promotes_and_rolls_back(tiny_bundle, tmp_path, capsys):
    settings = Settings(data_dir=tmp_path)
    Workspace(settings).close()
    shipped = settings.active_bundle()
    for name in "ab":
        shutil.copytree(tiny_bundle.folder, settings.bundles_dir / name)

    def run(*words):
        return main(["bundle", *words, "--data-dir", str(tmp_path)]), settings.active_bundle()

    assert run("promote", "a") == (0, settings.bundles_dir / "a")
    assert run("promote", "b") == (0, settings.bundles_dir / "b")
    assert run("promote", "../b") == (2, settings.bundles_dir / "b")
    assert run("rollback") == (0, settings.bundles_dir / "a")
    assert run("rollback") == (0, shipped)
    with pytest.raises(InputError, match="no earlier bundle"):
        Shelf(settings).roll_back()
