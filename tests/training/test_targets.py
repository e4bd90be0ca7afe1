from suremed.datasets.example import Example
from suremed.language.labeller import load_labeller
from suremed.training.targets import Targets

TEXT = (
    "Stable cardiomegaly is seen. XXXX XXXX are seen. There is a patchy 2 cm opacity in the right "
    "lower lobe. Degenerative changes of the spine. There is no pneumothorax. No large effusion."
)
EXAMPLE = Example("1", "a", "1", "train", (), findings=TEXT)


def test_whole_reports_compare_only_with_a_prior_and_never_hold_a_mask():
    targets = Targets(load_labeller("rules"), {}, clean=False)
    alone, beside = (" ".join(line.text for line in targets.of(EXAMPLE, may)) for may in (False, True))
    assert "Cardiomegaly is seen." in alone
    assert "Stable cardiomegaly is seen." in beside
    assert "XXXX" not in alone + beside
