import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from suremed.domain.observation import Bone, Change, Concept, Device, Observation, Presence, Severity, Zone
from suremed.domain.vocabulary import Finding, Side
from suremed.language.editing import mirrored
from suremed.language.reading import observations as parse
from suremed.language.reading import read
from suremed.language.wording import write


def maybe(values):
    return st.sampled_from([None, *values])


@st.composite
def observations(draw):
    concept, status = draw(st.sampled_from(Concept)), draw(st.sampled_from(Presence))
    details = {Concept.SUPPORT_DEVICES: Device, Concept.FRACTURE: Bone}.get(concept, [3.0, 7.5, 12.0, 45.0])
    moves = () if concept is Concept.SUPPORT_DEVICES else (Change.ADVANCED, Change.RETRACTED)
    changes = (c for c in Change if (c is Change.RESOLVED) == (status is Presence.ABSENT) and c not in moves)
    return Observation.of(
        concept,
        status,
        side=draw(maybe(Side)),
        zones=draw(st.lists(st.sampled_from(Zone), max_size=3)),
        severity=draw(maybe(Severity)),
        change=draw(maybe(changes)),
        detail=draw(maybe(details)),
    )


@settings(max_examples=600)
@given(observations())
def test_what_is_written_is_parsed_back(observation):
    assert parse(write(observation)) == [observation]


@given(observations())
def test_a_mirrored_sentence_has_the_other_side_and_nothing_else_changes(observation):
    other = {Side.LEFT: Side.RIGHT, Side.RIGHT: Side.LEFT}.get(observation.side, observation.side)
    assert parse(mirrored(write(observation))) == [observation.but(side=other)]


@given(observations())
def test_an_observation_survives_json(observation):
    assert Observation.model_validate_json(observation.model_dump_json()) == observation


def test_the_first_13_concepts_are_the_findings():
    assert [concept.finding for concept in Concept][:13] == list(Finding)


@pytest.mark.parametrize(
    "fields",
    [
        {"concept": "Cardiomegaly", "side": "left"},
        {"concept": "Lung Lesion", "detail": "pacemaker"},
        {"concept": "Edema", "change": "resolved"},
        {"concept": "Edema", "status": "absent", "change": "worse"},
    ],
)
def test_an_observation_that_makes_no_sense_cannot_be_made(fields):
    with pytest.raises(ValidationError):
        Observation(**fields)


@pytest.mark.parametrize(
    ("sentence", "plain"),
    [
        ("Effusion on the right, small.", "Small right pleural effusion."),
        ("Small to moderate left effusion has increased.", "Moderate left pleural effusion, worse."),
        ("Patchy opacity in the right middle and lower lobes.", "Right mid and lower zone opacity."),
        ("RUL nodule measuring 0.8 x 1.2 cm is stable.", "12 mm right upper zone nodule, unchanged."),
        ("The heart is mildly enlarged.", "Mild cardiomegaly."),
        ("The heart is large.", "Cardiomegaly."),
        ("Old fracture of the left clavicle.", "Old left clavicle fracture."),
        ("Right IJ line ends in the low SVC.", "A right-sided central venous catheter is present."),
        ("The endotracheal tube has been removed.", "The endotracheal tube has been removed."),
        ("The left hemidiaphragm is elevated.", "Elevation of the left hemidiaphragm."),
        ("The thoracic aorta is mildly tortuous.", "Mild tortuosity of the aorta."),
        ("Cannot exclude a tiny left apical pneumothorax.", "Possible trace left apical pneumothorax."),
        ("Minimal scarring in both lung bases.", "Minimal bibasilar scarring."),
        ("No free air under the diaphragm.", "No free intraperitoneal air."),
    ],
)
def test_a_radiologists_sentence_in_plain_wording(sentence, plain):
    assert [write(observation) for observation in parse(sentence)] == [plain]


def test_each_finding_of_a_sentence_keeps_its_own_fields():
    parsed = parse("Large left effusion and a small right apical pneumothorax.")
    assert {write(o) for o in parsed} == {"Large left pleural effusion.", "Small right apical pneumothorax."}


def test_an_organs_age_is_not_its_neighbours():
    assert [m.age for m in read("Left opacity overlying a healed rib.")] == [None]
    assert [m.age for m in read("Healed rib fracture.")] == ["old"]
