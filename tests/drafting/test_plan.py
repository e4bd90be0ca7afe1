import pytest
from hypothesis import given
from hypothesis import strategies as st

from suremed.case import Choices, Prior
from suremed.drafting.free_writer import departures
from suremed.drafting.impression import write_impression
from suremed.drafting.plan import make_plan
from suremed.evidence.candidates import split_priors
from suremed.evidence.filter import apply_filter
from suremed.language.parser import parse
from suremed.language.rules import RuleLabeller
from suremed.language.sentences import split_sentences
from suremed.language.statements import contradicts
from suremed.observation import Concept
from suremed.result import Band, Estimate, Support
from suremed.vocabulary import FINDINGS, FilterMode

EFFUSION, HEART, AIR = Concept.PLEURAL_EFFUSION, Concept.CARDIOMEGALY, Concept.PNEUMOTHORAX
PROBABILITIES = {
    Band.STATED: 0.8,
    Band.POSSIBLE: 0.3,
    Band.OPEN: 0.1,
    Band.DENIED: 0.01,
    Band.NOT_ASSESSED: 0.01,
}
UNASSESSED = (Concept.FRACTURE, Concept.LUNG_LESION, Concept.ENLARGED_CARDIOMEDIASTINUM)


def planned(bands=None, priors=(), kept=False, mode="dynamic", choices=None, **fields):
    """All that is assessed is ruled out, but for `bands`. The keywords go to the estimates in those."""
    bands = bands or {}
    usual = {Concept(f): Band.NOT_ASSESSED if f in UNASSESSED else Band.DENIED for f in FINDINGS}
    estimates = [
        Estimate(
            concept=concept,
            probability=PROBABILITIES[band],
            threshold=0.2,
            assessed=band != Band.NOT_ASSESSED,
            band=band,
            **(fields if concept in bands else {}),
        )
        for concept, band in (usual | bands).items()
    ]
    split = split_priors([Prior(text) for text in priors], RuleLabeller())
    scored = [s.model_copy(update={"similarity": float(kept)}) for s in split]
    return make_plan(
        estimates, apply_filter(scored, FilterMode(mode), 0.5, 0.5), 0.05, (choices or Choices()).edits
    )


def findings(plan):
    return " ".join(line.plain for line in plan.lines)


def impression(plan):
    return write_impression([o for line in plan.lines for o in line.observations], bool(plan.open))


def denies(plan, finding):
    return any(contradicts(s.text, finding) for s in split_sentences(f"{findings(plan)} {impression(plan)}"))


def test_a_normal_study():
    plan = planned()
    assert findings(plan) == (
        "The heart size is normal. The mediastinal contours are normal. The lungs are clear. "
        "No pleural effusion. No pneumothorax. No acute bony abnormality."
    )
    assert impression(plan) == "No acute cardiopulmonary abnormality."
    assert {name for line in plan.lines for name in line.confirm} == set(UNASSESSED)


@pytest.mark.parametrize(
    ("band", "sentence", "summary"),
    [
        (Band.STATED, "Left pleural effusion.", "Left pleural effusion."),
        (Band.POSSIBLE, "Possible left pleural effusion.", "Possible left pleural effusion."),
        (Band.OPEN, None, "No consolidation, pulmonary edema or pneumothorax."),
        (Band.DENIED, "No pleural effusion.", "No acute cardiopulmonary abnormality."),
    ],
)
def test_the_four_bands(band, sentence, summary):
    plan = planned({EFFUSION: band}, side="left")
    assert next((line.plain for line in plan.lines if line.lead.concept is EFFUSION), None) == sentence
    assert [question.concept for question in plan.open] == [EFFUSION] * (band is Band.OPEN)
    assert impression(plan) == summary


@given(st.dictionaries(st.sampled_from([Concept(f) for f in FINDINGS]), st.sampled_from(Band)))
def test_nothing_stated_possible_or_open_is_ever_denied(bands):
    plan = planned(bands)
    for concept, band in bands.items():
        assert band in (Band.DENIED, Band.NOT_ASSESSED) or not denies(plan, concept.finding)


def test_the_impression_puts_the_urgent_first_and_leaves_out_the_incidental():
    bands = {HEART: Band.STATED, Concept.SCOLIOSIS: Band.STATED, EFFUSION: Band.STATED, AIR: Band.POSSIBLE}
    assert impression(planned(bands)) == "Possible pneumothorax. Pleural effusion. Cardiomegaly."


@pytest.mark.parametrize(
    ("prior", "finding"),
    [
        ("Tiny left apical pneumothorax.", AIR),
        ("A small pneumothorax cannot be excluded.", AIR),
        ("The right pneumothorax has resolved. Small left pneumothorax.", AIR),
        ("5 mm nodule in the lingula.", Concept.LUNG_LESION),
        ("Right hilar mass.", Concept.LUNG_LESION),
        ("Healed left rib fractures.", Concept.FRACTURE),
        ("Trace right effusion.", EFFUSION),
        ("Lytic lesion of the left humerus.", Concept.FRACTURE),
        ("Bronchiectasis in both lower lobes.", Concept.LUNG_OPACITY),
        ("Biapical scarring.", Concept.LUNG_OPACITY),
    ],
)
def test_what_the_latest_prior_leaves_open_is_denied_neither_by_name_nor_by_a_blanket(prior, finding):
    plan = planned(priors=[prior])
    assert not denies(plan, finding.finding)
    assert any(question.prior and question.prior in prior for question in plan.open)


@pytest.mark.parametrize(
    ("priors", "finding", "denied"),
    [
        (["Moderate left effusion."], EFFUSION, True),
        (["The pneumothorax has resolved."], AIR, True),
        (["No pneumothorax.", "Left pneumothorax."], AIR, True),
        (["No large pneumothorax.", "Small left pneumothorax."], AIR, False),
        (["The heart is normal.", "Left lung nodule."], Concept.LUNG_LESION, False),
    ],
)
def test_a_priors_finding_is_denied_only_once_it_is_known_to_have_gone(priors, finding, denied):
    assert denies(planned(priors=priors), finding.finding) == denied


@pytest.mark.parametrize(
    ("band", "side", "sentence", "confirm"),
    [
        (Band.POSSIBLE, None, "Small left pleural effusion.", ["side", "severity"]),
        (Band.STATED, "left", "Small left pleural effusion.", ["severity"]),
        (Band.STATED, "right", "Pleural effusion.", []),
        (Band.OPEN, None, "Possible small left pleural effusion.", ["side", "severity"]),
    ],
)
def test_kept_evidence_lends_what_the_image_is_not_sure_of(band, side, sentence, confirm):
    plan = planned({EFFUSION: band}, ["Stable small left effusion."], kept=True, side=side)
    (line,) = plan.seen
    assert (line.plain, line.confirm) == (sentence, tuple(f"{name}, from the prior" for name in confirm))
    assert bool(plan.warnings) == (side == "right")


@pytest.mark.parametrize(("prior", "image"), [("left", "bilateral"), ("bilateral", "right")])
def test_the_image_neither_adds_a_side_to_a_priors_nor_takes_one_away(prior, image):
    (line,) = planned({EFFUSION: Band.STATED}, [f"There is {prior} effusion."], kept=True, side=image).seen
    assert (line.lead.side, line.confirm) == (prior, ("side, from the prior",))


def test_without_the_filter_every_prior_finding_enters_but_never_its_size():
    plan = planned(priors=["A 9 mm nodule in the right upper lobe.", "Moderate effusion."], mode="none")
    assert [line.plain for line in plan.seen] == ["Right upper zone nodule.", "Moderate pleural effusion."]
    assert {line.support for line in plan.seen} == {Support.PRIOR}


def test_of_several_prior_devices_each_is_only_possible():
    plan = planned({Concept.SUPPORT_DEVICES: Band.STATED}, ["Left pacemaker. Right PICC."], kept=True)
    assert [line.plain for line in plan.seen] == [
        "Possible left-sided pacemaker.",
        "Possible right-sided PICC.",
    ]


def test_the_readers_observations_replace_the_models_and_settle_a_prior():
    edits = [*parse("Large right effusion."), *parse("The left pneumothorax has resolved.")]
    choices = Choices(observations=edits, findings={HEART: False})
    plan = planned(
        {EFFUSION: Band.STATED, HEART: Band.STATED}, ["Left pneumothorax."], choices=choices, side="left"
    )
    assert [line.plain for line in plan.lines if line.support is Support.READER] == [
        "The heart size is normal.",
        "Large right pleural effusion.",
        "The left pneumothorax has resolved.",
    ]
    assert not plan.open


@pytest.mark.parametrize(
    ("drafted", "warning"),
    [
        ("Left effusion.", None),
        ("Effusion.", None),
        ("Right effusion.", "says right"),
        ("No effusion.", "not state"),
    ],
)
def test_a_free_draft_that_departs_from_the_plan_is_warned_of(drafted, warning):
    notes = departures(planned({EFFUSION: Band.STATED}, side="left"), parse(drafted))
    assert [warning in note for note in notes] == [True] * bool(warning)
