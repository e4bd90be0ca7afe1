import random

from suremed.datasets.example import Example
from suremed.reports.rules import RuleLabeller
from suremed.result import PriorSentence
from suremed.training.targets import Targets
from suremed.vocabulary import Finding

TEXT = (
    "The lungs are clear. Stable mild cardiomegaly. XXXX XXXX are seen. There is a 2 cm opacity in the right "
    "lower lobe. Degenerative changes of the spine. There is no pneumothorax."
)
EXAMPLE = Example("1", "a", "1", "train", (), findings=TEXT)


def planned(evidence=()):
    lines = Targets([EXAMPLE], RuleLabeller()).planned(EXAMPLE, evidence, random.Random(0))
    return [(str(line.cue or ""), line.text) for line in lines]


def test_planned_targets_put_findings_first_and_claim_only_what_can_be_known():
    assert planned() == [
        ("cardiomegaly", "There is cardiomegaly."),
        ("lung opacity", "There is an opacity."),
        ("", "There is no pneumothorax."),
    ]


def test_a_kept_prior_lends_its_side_and_wording():
    text = "There is a patchy opacity in the right lower lobe."
    prior = PriorSentence(prior=0, text=text, start=0, end=1, findings=[Finding.LUNG_OPACITY], kept=True)
    assert ("right lung opacity", text) in planned([prior])


def test_free_targets_compare_only_with_a_prior_and_never_hold_a_mask():
    targets = Targets([EXAMPLE], RuleLabeller())
    alone, beside = (" ".join(line.text for line in targets.free(EXAMPLE, may)) for may in (False, True))
    assert "Mild cardiomegaly." in alone
    assert "Stable mild cardiomegaly." in beside
    assert "XXXX" not in alone + beside
