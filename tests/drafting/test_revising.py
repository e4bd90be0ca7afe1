import pytest
from hypothesis import given
from hypothesis import strategies as st

from suremed.domain.observation import Concept, Observation, Presence, Severity, Zone
from suremed.domain.result import Author, Band
from suremed.domain.vocabulary import Side
from suremed.drafting.english import _sentences
from suremed.drafting.revising import revise
from suremed.language.reading import read
from tests.drafting.support import EFFUSION, HEART, grounds

ATELECTASIS = Concept.ATELECTASIS


def revised(text, *args, **keywords):
    return [
        (s.text, s.author is Author.DECODER) for s in revise(text, grounds(*args, **keywords), Author.DECODER)
    ]


@pytest.mark.parametrize(
    ("written", "bands", "fields", "expected"),
    [
        ("The heart is enlarged.", {HEART: Band.POSSIBLE}, {}, "The heart may be enlarged."),
        ("Stable severe cardiomegaly is seen.", {HEART: Band.STATED}, {}, "Cardiomegaly is seen."),
        (
            "There is a large left pleural effusion.",
            {EFFUSION: Band.STATED},
            {},
            "There is a pleural effusion.",
        ),
        (
            "There is a left pleural effusion.",
            {EFFUSION: Band.POSSIBLE},
            {"side": "right", "severity": "mild"},
            "There may be a small right pleural effusion.",
        ),
        (
            "There is patchy left basilar atelectasis and a nodule.",
            {ATELECTASIS: Band.STATED},
            {"side": "left", "zones": ["lower"]},
            "There is left basilar atelectasis.",
        ),
    ],
)
def test_the_decoders_sentence_is_hedged_and_trimmed_to_what_is_backed(written, bands, fields, expected):
    assert (expected, True) in revised(written, bands, **fields)


@pytest.mark.parametrize(
    "written",
    [
        "",
        "The heart size is normal.",
        "Cardiomegaly are the.",
        "There is a cardiomegaly.",
        "Cardiomegaly due to a leaking valve.",
    ],
)
def test_what_is_missing_broken_or_claims_more_gives_way_to_plain_wording(written):
    assert revised(written, {HEART: Band.STATED})[0] == ("Cardiomegaly.", False)


def test_repeats_contradicted_findings_and_unbacked_denials_go():
    written = (
        "Left pneumothorax. The lungs are clear. There is no pneumothorax or pleural effusion. "
        "No pneumothorax. No acute bony abnormality. The heart is normal in size. Normal heart size."
    )
    assert revised(written, {EFFUSION: Band.OPEN}) == [
        ("The heart is normal in size.", True),
        ("No pulmonary edema.", False),
        ("There is no pneumothorax.", True),
    ]


OBSERVATIONS = st.builds(
    Observation.of,
    st.sampled_from(Concept),
    st.sampled_from([Presence.PRESENT, Presence.POSSIBLE]),
    side=st.sampled_from([None, *Side]),
    zones=st.sampled_from([(), (Zone.LOWER,), (Zone.UPPER,)]),
    severity=st.sampled_from([None, *Severity]),
)


@given(OBSERVATIONS)
def test_every_sentence_that_may_stand_reads_as_its_observation_and_nothing_else(observation):
    for sentence in _sentences((observation,)):
        assert [mention.observation for mention in read(sentence)] == [observation], sentence


@given(st.lists(OBSERVATIONS, max_size=5), st.dictionaries(st.sampled_from(Concept), st.sampled_from(Band)))
def test_whatever_is_written_the_draft_says_exactly_what_is_backed(written, bands):
    found, text = grounds(bands), " ".join(min(_sentences((observation,))) for observation in written)
    said = [o for sentence in revise(text, found, Author.DECODER) for o in sentence.observations]
    assert sorted(said, key=repr) == sorted((each.observation for each in found.backed), key=repr)
