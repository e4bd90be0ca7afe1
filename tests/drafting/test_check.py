import pytest

from suremed.domain.case import Choices
from suremed.domain.observation import Concept
from suremed.domain.result import Band
from suremed.drafting.check import check_text
from tests.drafting.support import AIR, EFFUSION, HEART, grounds


def verdicts(text, *args, **keywords):
    return [sentence.verdict for sentence in check_text(text, grounds(*args, **keywords))]


@pytest.mark.parametrize(
    ("band", "stating", "denying"),
    [
        (Band.STATED, "supported", "contradicted"),
        (Band.POSSIBLE, "doubtful", "doubtful"),
        (Band.OPEN, "doubtful", "doubtful"),
        (Band.DENIED, "contradicted", "supported"),
        (Band.NOT_ASSESSED, "cannot verify", "cannot verify"),
    ],
)
def test_each_band_has_its_verdicts(band, stating, denying):
    assert verdicts("There is an effusion. No effusion.", {EFFUSION: band}) == [stating, denying]
    assert verdicts("The heart is enlarged. Normal heart size.", {HEART: band}) == [stating, denying]


def test_each_finding_has_a_verdict_and_the_sentence_has_the_worst():
    (sentence,) = check_text("Cardiomegaly with a pneumothorax and a nodule.", grounds({HEART: Band.STATED}))
    assert {claim.observation.concept: claim.verdict for claim in sentence.claims} == {
        HEART: "supported",
        AIR: "contradicted",
        Concept.LUNG_LESION: "cannot verify",
    }
    assert (sentence.verdict, sentence.reasons) == ("contradicted", ["the image model gives it 1%"])


def test_a_sentence_with_no_finding_has_no_verdict_and_an_unknown_one_cannot_be_verified():
    assert verdicts("PA and lateral views were obtained. Flail chest with a lytic lesion.") == [
        None,
        "cannot verify",
    ]


def test_a_blanket_denial_is_judged_on_all_that_it_covers():
    assert verdicts("The lungs are clear.") == ["cannot verify"]
    assert verdicts("The lungs are clear.", {Concept.ATELECTASIS: Band.STATED}) == ["contradicted"]


def test_a_consolidation_is_contradicted_only_where_every_opacity_is_ruled_out():
    assert verdicts("Right lower lobe consolidation.") == ["contradicted"]
    assert verdicts("Right lower lobe consolidation.", {Concept.LUNG_OPACITY: Band.OPEN}) == ["cannot verify"]


def test_a_kept_prior_sentence_is_support_and_a_pruned_one_is_not():
    for kept, verdict in ((True, "supported"), (False, "doubtful")):
        assert verdicts("Left effusion.", {EFFUSION: Band.OPEN}, ["Left effusion."], kept) == [verdict]


def test_denying_what_a_prior_leaves_open_is_doubtful_even_where_the_image_rules_it_out():
    (sentence,) = check_text("No pneumothorax.", grounds(priors=["Tiny left pneumothorax."]))
    assert sentence.verdict == "doubtful" and "Tiny left pneumothorax." in sentence.reasons[0]


def test_a_side_is_set_against_the_images_and_the_priors():
    text, stated = "Left effusion. Right effusion. Bilateral effusions.", {EFFUSION: Band.STATED}
    assert verdicts(text, stated, side="left") == ["supported", "doubtful", "supported"]
    assert verdicts(text, stated, ["Right effusion."], kept=True) == ["doubtful", "supported", "supported"]


def test_a_comparison_needs_a_prior():
    stated = {HEART: Band.STATED}
    assert verdicts("Stable cardiomegaly.", stated) == ["contradicted"]
    assert verdicts("Stable cardiomegaly.", stated, ["Cardiomegaly."], kept=True) == ["supported"]


def test_the_reader_has_the_last_word():
    choices = Choices(findings={HEART: False, EFFUSION: True})
    assert verdicts("Cardiomegaly. Effusion.", {HEART: Band.STATED}, choices=choices) == [
        "contradicted",
        "supported",
    ]
