from suremed.datasets.example import Example
from suremed.domain.observation import Concept
from suremed.reports.labeller import load_labeller
from suremed.training.targets import CleanTargets, Targets
from suremed.vision.specs import Calibration

TEXT = (
    "Stable cardiomegaly is seen. XXXX XXXX are seen. There is a patchy 2 cm opacity in the right "
    "lower lobe. Degenerative changes of the spine. There is no pneumothorax. No large effusion."
)
EXAMPLE = Example("1", "a", "1", "train", (), findings=TEXT)


def test_whole_reports_compare_only_with_a_prior_and_never_hold_a_mask():
    targets = Targets(load_labeller("rules"))
    alone, beside = (" ".join(line.text for line in targets.of(EXAMPLE, may)) for may in (False, True))
    assert "Cardiomegaly is seen." in alone
    assert "Stable cardiomegaly is seen." in beside
    assert "XXXX" not in alone + beside


def test_clean_targets_keep_a_reports_words_but_claim_only_what_the_image_model_may():
    assessed = Calibration(assessed=True, side_confidence=0.5)
    concepts = dict.fromkeys(map(Concept, ("Cardiomegaly", "Lung Opacity", "Pneumothorax")), assessed)
    taught = CleanTargets(load_labeller("rules"), concepts, [EXAMPLE]).of(EXAMPLE, may_compare=True)
    assert [(line.key, line.text) for line in taught] == [
        ("cardiomegaly", "Cardiomegaly is seen."),
        ("right lung opacity", "There is an opacity in the right lung."),
        ("", "There is no pneumothorax."),
    ]
