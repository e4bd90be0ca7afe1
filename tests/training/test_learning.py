import shutil

import pytest

from suremed.bundle.folder import Bundle
from suremed.bundle.manifest import Thresholds
from suremed.case import Case
from suremed.errors import InputError, SuremedError
from suremed.imaging.read import read_radiograph
from suremed.result import PriorSentence, Reason
from suremed.training.learning.comparison import EDITS, F1
from suremed.training.learning.tuning import filter_thresholds
from suremed.vocabulary import Finding
from ui.cli.main import main
from ui.settings import Settings
from ui.workflow.access import Reader
from ui.workflow.bundles import Shelf, learn
from ui.workflow.workspace import Workspace

READER = Reader("reader")


def sign(workspace, examples):
    """This site words the normal heart in its own way."""
    for example in examples:
        text = example.findings.replace("The heart is normal in size.", "The heart is normal.")
        case = Case([read_radiograph(example.images[0].path)])
        workspace.replay(READER, case, text, "As above.", patient_id=example.patient, study_key=example.id)


def test_learning_takes_up_a_sites_wording_and_waits_for_a_person(tiny_bundle, tiny_examples, tmp_path):
    with Workspace(Settings(data_dir=tmp_path, bundle=tiny_bundle.folder)) as workspace:
        sign(workspace, tiny_examples[:10])
        with pytest.raises(SuremedError, match=r"Too little to learn from.*60, 15 and 20 are needed"):
            learn(workspace, READER, 1)
        sign(workspace, tiny_examples[:150])
        name, comparison = learn(workspace, READER, 8)
    (edits_before, edits_after), (f1_before, f1_after) = comparison.figures[EDITS], comparison.figures[F1]
    assert edits_after.value < edits_before.value
    assert f1_after.value >= f1_before.value > 0.9
    assert Bundle(tmp_path / "bundles" / name).hash != tiny_bundle.hash
    assert Shelf(Settings(data_dir=tmp_path)).current == "shipped"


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


@pytest.mark.parametrize(("overrides", "tau"), [(9, 0.2), (10, 0.305)])
def test_tau_follows_the_readers_once_they_have_overridden_enough(overrides, tau):
    def sentence(similarity, kept, reason):
        fields = {"prior": 0, "text": "", "start": 0, "end": 0, "findings": [Finding.EDEMA]}
        return PriorSentence(**fields, similarity=similarity, kept=kept, reason=reason)

    sentences = [sentence(0.3, False, Reason.READER)] * overrides + [
        sentence(0.5, True, Reason.SUPPORTED)
    ] * 20
    moved = filter_thresholds(Thresholds(tau=0.2, tau_high=0.6), sentences)
    assert (moved.tau, moved.tau_high) == (tau, 0.6)
