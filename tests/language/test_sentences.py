import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from suremed.language.sections import split_sections
from suremed.language.sentences import split_sentences
from suremed.reports.labeller import label_report

PROSE = [
    "There is no evidence of focal consolidation, pleural effusion or pneumothorax.",
    "The tip of the tube lies 3.5 cm above the carina.",
    "Left basal atelectasis vs. pneumonia is seen.",
    "The heart is mildly enlarged.",
    "There are fractures of ribs 4 to 6 on the right.",
]


def texts(text):
    return [sentence.text for sentence in split_sentences(text)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("IMPRESSION:\n1.No pneumonia.\n2.Mild cardiomegaly.", ["No pneumonia.", "Mild cardiomegaly."]),
        ("- no effusion\n- rib fracture", ["no effusion", "rib fracture"]),
        ("No effusion\n \t\nrib fracture", ["No effusion", "rib fracture"]),
        ("Told Dr. Example at 9 a.m. by phone. Done.", ["Told Dr. Example at 9 a.m. by phone.", "Done."]),
        ("A nodule of approx.\n3.5 cm. No effusion.", ["A nodule of approx. 3.5 cm.", "No effusion."]),
        ("2.5 cm nodule.", ["2.5 cm nodule."]),
        ("1. 2.5 cm nodule.", ["2.5 cm nodule."]),
        ("Left-\nsided pneumo-\nthorax.", ["Left-sided pneumothorax."]),
        ("Lungs: clear\nHeart: large", ["Lungs: clear", "Heart: large"]),
        ("... \n", []),
    ],
)
def test_splitting(text, expected):
    assert texts(text) == expected


@given(st.permutations(PROSE), st.integers(30, 100), st.sampled_from([str, str.upper]))
def test_hard_wrapping_changes_nothing(sentences, width, case):
    assert texts(case(textwrap.fill(" ".join(sentences), width))) == [case(s) for s in sentences]


PIECES = [
    "FINDINGS:",
    "no",
    "Effusion",
    "of:",
    ".",
    "?",
    "\n",
    "\r",
    " ",
    "1.",
    "- ",
    "•",
    "é",
    "vs",
    "(",
    ",",
]


@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join) | st.text())
def test_sentences_are_ordered_spans_of_the_text(text):
    for sentences in (split_sentences(text), label_report(text).sentences):
        position = 0
        for sentence in sentences:
            assert position <= sentence.start < sentence.end
            assert [c for c in text[sentence.start : sentence.end] if c.isalnum()] == [
                c for c in sentence.text if c.isalnum()
            ]
            position = sentence.end


def test_sections():
    text = "XR CHEST\n NDICATION: Cough.\nComparison(s): None.\nFindings\nClear. IMPRESSION: Normal."
    assert [(s.kind, text[s.start : s.end].strip()) for s in split_sections(text)] == [
        ("untitled", "XR CHEST"),
        ("indication", "Cough."),
        ("comparison", "None."),
        ("findings", "Clear."),
        ("impression", "Normal."),
    ]
