import pytest
from hypothesis import given
from hypothesis import strategies as st

from suremed.domain.case import Choices
from suremed.domain.observation import Concept
from suremed.domain.result import Author, Band, Support
from suremed.domain.vocabulary import FINDINGS
from suremed.drafting.english import plain_wording
from suremed.drafting.revising import revise
from suremed.evaluation import safety_tables
from suremed.language.reading import observations
from tests.drafting.support import AIR, EFFUSION, HEART, UNASSESSED, grounds


def findings(found):
    return " ".join(sentence.text for sentence in revise("", found, Author.PLAIN))


def denies(found, finding):
    return safety_tables.denies(findings(found), finding)


def worded(found):
    return [plain_wording(each.observation) for each in found.seen]


def test_a_normal_study_denies_only_what_the_model_assesses():
    assert (
        findings(grounds())
        == "The heart size is normal. No pulmonary edema. No pleural effusion. No pneumothorax."
    )
    assert not any(denies(grounds(), concept.finding) for concept in UNASSESSED)


@pytest.mark.parametrize(
    ("band", "sentence"),
    [
        (Band.STATED, "Left pleural effusion."),
        (Band.POSSIBLE, "Possible left pleural effusion."),
        (Band.OPEN, None),
        (Band.DENIED, "No pleural effusion."),
        (Band.NOT_ASSESSED, None),
    ],
)
def test_the_bands(band, sentence):
    found = grounds({EFFUSION: band}, side="left")
    assert next((plain_wording(o) for o, *_ in found.backed if o.concept is EFFUSION), None) == sentence
    assert [question.concept for question in found.open] == [EFFUSION] * (band is Band.OPEN)


@given(st.dictionaries(st.sampled_from([Concept(f) for f in FINDINGS]), st.sampled_from(Band)))
def test_nothing_stated_possible_or_open_is_ever_denied(bands):
    found = grounds(bands)
    for concept, band in bands.items():
        assert band is Band.DENIED or not denies(found, concept.finding)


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
    found = grounds(priors=[prior])
    assert not denies(found, finding.finding)
    assert any(question.prior and question.prior in prior for question in found.open)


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
    assert denies(grounds(priors=priors), finding.finding) == denied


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
    found = grounds({EFFUSION: band}, ["Stable small left effusion."], kept=True, side=side)
    (line,) = found.seen
    assert (plain_wording(line.observation), line.confirm) == (
        sentence,
        tuple(f"{name}, from the prior" for name in confirm),
    )
    assert bool(found.warnings) == (side == "right")


@pytest.mark.parametrize(("prior", "image"), [("left", "bilateral"), ("bilateral", "right")])
def test_the_image_neither_adds_a_side_to_a_priors_nor_takes_one_away(prior, image):
    (line,) = grounds({EFFUSION: Band.STATED}, [f"There is {prior} effusion."], kept=True, side=image).seen
    assert (line.observation.side, line.confirm) == (prior, ("side, from the prior",))


def test_without_the_filter_every_prior_finding_enters_but_never_its_size():
    found = grounds(priors=["A 9 mm nodule in the right upper lobe.", "Moderate effusion."], mode="none")
    assert worded(found) == ["Right upper zone nodule.", "Moderate pleural effusion."]
    assert {line.support for line in found.seen} == {Support.PRIOR}


def test_of_several_prior_devices_each_is_only_possible():
    found = grounds({Concept.SUPPORT_DEVICES: Band.STATED}, ["Left pacemaker. Right PICC."], kept=True)
    assert worded(found) == [
        "Possible left-sided pacemaker.",
        "Possible right-sided PICC.",
    ]


def test_the_readers_observations_replace_the_models_and_settle_a_prior():
    edits = [*observations("Large right effusion."), *observations("The left pneumothorax has resolved.")]
    choices = Choices(observations=edits, findings={HEART: False})
    found = grounds(
        {EFFUSION: Band.STATED, HEART: Band.STATED}, ["Left pneumothorax."], choices=choices, side="left"
    )
    assert [s.text for s in revise("", found, Author.PLAIN) if s.support is Support.READER] == [
        "The heart size is normal.",
        "Large right pleural effusion.",
        "The left pneumothorax has resolved.",
    ]
    assert not found.open
