import pytest

from suremed.model.constraints import is_normal_statement, is_publishable, states_cue
from suremed.model.manifest import Thresholds
from suremed.model.plan import Cue, Plan, departures, make_plan
from suremed.result import DraftSentence, FindingEstimate, PriorSentence, Reason, Support
from suremed.vocabulary import Finding, Side

EFFUSION, OPACITY = Finding.PLEURAL_EFFUSION, Finding.LUNG_OPACITY


def prior(text="Left pleural effusion.", kept=True, reason=Reason.SUPPORTED, index=0):
    return PriorSentence(
        prior=index, text=text, start=0, end=1, findings=[EFFUSION], kept=kept, reason=reason
    )


def plan(probability, sentences=(), assessed=True, side=None, decision=None):
    estimate = FindingEstimate(
        finding=EFFUSION, probability=probability, threshold=0.5, assessed=assessed, side=side
    )
    decisions = {} if decision is None else {EFFUSION: decision}
    return make_plan([estimate], sentences, Thresholds(image=0.5, with_prior=0.2), decisions)


@pytest.mark.parametrize(
    ("result", "support"),
    [
        (plan(0.5), Support.IMAGE),
        (plan(0.3), None),
        (plan(0.9, assessed=False), None),
        (plan(0.3, [prior()]), Support.PRIOR),
        (plan(0.1, [prior()]), None),
        (plan(0.3, [prior(kept=False)]), None),
        (plan(0.0, [prior(reason=Reason.UNFILTERED)], assessed=False), Support.PRIOR),
        (plan(0.0, [prior(reason=Reason.READER)]), Support.PRIOR),
        (plan(0.0, decision=True), Support.READER),
        (plan(0.9, [prior(reason=Reason.UNFILTERED)], decision=False), None),
    ],
)
def test_what_puts_a_finding_in_the_draft(result, support):
    assert [cue.support for cue in result.cues] == ([support] if support else [])


def test_a_pruned_sentence_leaves_no_trace():
    assert plan(0.9, [prior(kept=False)]) == plan(0.9)


def test_a_likely_or_kept_finding_is_not_denied_even_when_unstated():
    assert plan(0.9, assessed=False).undeniable == plan(0.1, [prior()]).undeniable == {EFFUSION}
    assert not plan(0.1).undeniable


def test_the_latest_prior_gives_the_side():
    assert plan(0.9, [prior(), prior("Right pleural effusion.", index=1)]).cues[0].side is Side.LEFT


def test_sides_that_disagree_are_left_out():
    result = plan(0.9, [prior()], side=Side.RIGHT)
    assert result.cues[0].side is None
    assert "the prior says left but the image suggests right" in result.warnings[0]
    assert plan(0.9, [prior(), prior("Right pleural effusion.")]).cues[0] == Cue(EFFUSION)


@pytest.mark.parametrize(
    ("sentence", "cue", "fits"),
    [
        ("There is a left pleural effusion.", Cue(EFFUSION, Side.LEFT), True),
        ("There is a right pleural effusion.", Cue(EFFUSION, Side.LEFT), False),
        ("There is a left pleural effusion.", Cue(EFFUSION), False),
        ("There is no pleural effusion.", Cue(EFFUSION), False),
        ("There is a small pleural effusion.", Cue(EFFUSION), False),
        ("There is a small pleural effusion.", Cue(EFFUSION, wording="Small effusion."), True),
        ("There are a pleural effusion.", Cue(EFFUSION), False),
        ("There is a few opacities.", Cue(OPACITY), False),
        ("Stable pleural effusion.", Cue(EFFUSION), False),
        ("Pleural effusion and pneumothorax.", Cue(EFFUSION), False),
        ("Opacity in the right lower lobe.", Cue(OPACITY, Side.RIGHT), False),
        (
            "Opacity in the right lower lobe.",
            Cue(OPACITY, Side.RIGHT, wording="Right lower lobe opacity."),
            True,
        ),
        ("A 2 cm opacity.", Cue(OPACITY, wording="A 2 cm opacity."), False),
        ("Opacity and a calcified granuloma.", Cue(OPACITY), False),
        ("Catheter tip in the SVC.", Cue(Finding.SUPPORT_DEVICES, wording="Catheter tip in the SVC."), False),
    ],
)
def test_a_finding_sentence_adds_nothing_of_its_own(sentence, cue, fits):
    assert states_cue(sentence, cue, ()) is fits


@pytest.mark.parametrize(
    ("sentence", "fits"),
    [
        ("There is no pneumothorax.", True),
        ("The lungs are clear.", False),
        ("Degenerative changes of the spine.", False),
        ("The heart is enlarged.", False),
        ("No pleural effusion or pneumothorax.", False),
        ("No XXXX of pneumothorax.", False),
    ],
)
def test_normal_statements_beside_an_opacity(sentence, fits):
    assert is_normal_statement(sentence, {OPACITY}, ["There is no pleural effusion."]) is fits


def test_a_comparison_needs_a_prior():
    assert is_publishable("Unchanged cardiomegaly.", may_compare=True)
    assert not is_publishable("Unchanged cardiomegaly.", may_compare=False)


@pytest.mark.parametrize(
    ("side", "texts", "warned"),
    [
        (Side.LEFT, ["Left pleural effusion."], False),
        (Side.LEFT, ["Pleural effusion. No right pleural effusion."], False),
        (Side.LEFT, ["A right-sided pleural effusion."], True),
        (Side.LEFT, ["Left pleural effusion.", "Right pleural effusion."], True),
        (Side.BILATERAL, ["Left pleural effusion.", "Right pleural effusion."], False),
        (None, ["Right pleural effusion."], False),
    ],
)
def test_a_draft_on_another_side_than_its_evidence_is_warned_of(side, texts, warned):
    sentences = [DraftSentence(text=text, finding=EFFUSION, support=Support.PRIOR) for text in texts]
    expected = ["Pleural Effusion: the draft says right, but the evidence says left."] * warned
    assert departures(Plan((Cue(EFFUSION, side),)), sentences) == expected
