import random

from suremed.datasets.example import Example
from suremed.language.rules import RuleLabeller
from suremed.training.targets import Targets

TEXT = (
    "Stable cardiomegaly is seen. XXXX XXXX are seen. There is a patchy 2 cm opacity in the right "
    "lower lobe. Degenerative changes of the spine. There is no pneumothorax. No large effusion."
)
EXAMPLE = Example("1", "a", "1", "train", (), findings=TEXT)


def test_planned_targets_take_a_reports_own_words_only_where_those_say_just_the_cue():
    targets, rng = Targets([EXAMPLE], RuleLabeller()), random.Random(0)
    taught = {(line.cue, line.text) for _ in range(30) for line in targets.planned(EXAMPLE, rng)}
    assert taught >= {
        ("cardiomegaly", "Cardiomegaly is seen."),
        ("possible cardiomegaly", "Possible cardiomegaly."),
        ("lung opacity", "Lung opacity."),
        ("no pneumothorax", "There is no pneumothorax."),
        ("no pleural effusion", "No pleural effusion."),
    }
    assert not any(word in text for _, text in taught for word in ("patchy", "XXXX", "Stable", "No large"))


def test_free_targets_compare_only_with_a_prior_and_never_hold_a_mask():
    targets = Targets([EXAMPLE], RuleLabeller())
    alone, beside = (" ".join(line.text for line in targets.free(EXAMPLE, may)) for may in (False, True))
    assert "Cardiomegaly is seen." in alone
    assert "Stable cardiomegaly is seen." in beside
    assert "XXXX" not in alone + beside
