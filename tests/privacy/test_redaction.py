import pytest

from suremed.domain.observation import Concept, Observation, Presence
from suremed.language.wording import write
from suremed.privacy.redaction import Redactor


@pytest.mark.parametrize(
    "text",
    [
        "Nodule 10-15 mm",
        "Patchy opacity in the right mid and lower lung, unchanged.",
        "1. Small left effusion.\n2. ET tube 4.5 cm above the carina.",
        "Fractures of the 4th and 5th ribs and of T12. A 3 x 2 x 1 cm mass, previously 8mm. CTR 0.55.",
        "SMALL LEFT EFFUSION, 8 MM NODULE.",
        "The effusion is small. Ground-glass opacity may represent edema; follow-up in 6-8 weeks.",
        "Swan-Ganz catheter, Hickman line and NG tube (unchanged). No chest wall mass.",
    ],
)
def test_clinical_text_stays_as_it_is(text):
    assert Redactor(["Small^Lung", "Wall^Left"])(text) == text


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("Effusion, shown to john small.", "Effusion, [removed] to [removed]."),
        ("Effusion with Long present.", "Effusion with [removed] present."),
        ("Pneumothorax noted by long.", "Pneumothorax noted by [removed]."),
        ("SMALL, CARINA. Small effusion.", "[removed], [removed]. Small effusion."),
        ("Effusion known to dr. heart", "Effusion known to [removed]"),
        ("Effusion known to Wei Heart", "Effusion known to [removed]"),
        ("Effusion since May. Hickman aware.", "Effusion since [removed]. [removed]."),
        ("Effusion seen by nguyen van an.", "Effusion seen by [removed]."),
        ("Nodule, small@lung.org", "Nodule, [removed]"),
        ("Nodule 12.03.21 cm", "Nodule [removed]"),
        ("Nodule 3/12 mm", "Nodule [removed]"),
        ("Nodule 4471902 mm", "Nodule [removed]"),
        ("Nodule, MRN: 123 mm", "Nodule, [removed]: [removed]"),
        ("Nodule on March 12 CM", "Nodule on [removed]"),
        ("Nodule T12345, 12mm7", "Nodule [removed], [removed]"),
        ("Fracture of rib 3 12 2021", "Fracture of rib [removed]"),
        ("Fracture on the 3rd", "Fracture on the [removed]"),
        ("Tere is no evidnce of pneumothorax", "[removed] is no [removed] of pneumothorax"),
        ("Effusion 王伟 Ме\u0301ри", "Effusion [removed]"),
    ],
)
def test_what_only_looks_clinical_goes(text, left):
    assert Redactor()(text) == left


def test_the_sites_own_names_and_numbers_count_even_where_they_are_listed_words():
    text = "Nodule 12MM seen with heart."
    assert Redactor()(text) == text
    assert Redactor(["HÉART^Ann"])(text, ["12mm"]) == "Nodule [removed] seen with [removed]."


def test_every_sentence_of_the_plain_drafter_stays():
    sentences = [write(Observation.of(concept, status)) for concept in Concept for status in Presence]
    assert list(map(Redactor(), sentences)) == sentences
