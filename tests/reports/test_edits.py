import pytest
from hypothesis import given
from hypothesis import strategies as st

from suremed.reports.edits import relative_edit_distance, sentence_edits, word_diff

REMOVED, ADDED = "false finding removed", "missed finding added"
TEXTS = st.lists(st.sampled_from(["No ", "left ", "effusion", ". ", "\n", "3.5", "é", "<b>"])).map("".join)


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("Small effusion. Clear lungs.", "Clear lungs.", [(REMOVED, ["Pleural Effusion"])]),
        ("Cardiomegaly.", "The heart size is normal.", [(REMOVED, ["Cardiomegaly"])]),
        ("No pneumothorax.", "Tiny apical pneumothorax.", [(ADDED, ["Pneumothorax"])]),
        ("The lungs are clear.", "Basal atelectasis.", [(ADDED, ["Atelectasis"])]),
        ("Clear lungs.", "Clear lungs. Hiatal hernia.", [(ADDED, [])]),
        (
            "Left basal atelectasis.",
            "Left basal pneumonia.",
            [(REMOVED, ["Atelectasis"]), (ADDED, ["Pneumonia"])],
        ),
        ("Small left effusion.", "Large right effusion.", [("side", ["Pleural Effusion"])]),
        ("Elevated left diaphragm.", "Elevated right diaphragm.", [("side", [])]),
        ("Mild edema.", "Severe edema.", [("severity", ["Edema"])]),
        ("A 5 mm nodule.", "A 15 mm nodule.", [("severity", ["Lung Lesion"])]),
        ("Left basal opacity.", "Left upper lobe opacity.", [("zone", ["Lung Opacity"])]),
        ("Mild edema.", "Mild edema, improved.", [("change", ["Edema"])]),
        ("Possible edema.", "Edema.", [("certainty", ["Edema"])]),
        ("Left shoulder dislocation.", "Right shoulder dislocation.", [("side", [])]),
        ("Mild cardiomegaly.", "The heart is mildly enlarged.", [("wording", [])]),
        ("Cardiomegaly. The heart is enlarged.", "Cardiomegaly.", [("wording", [])]),
        ("No effusion.", "No large effusion.", [("wording", [])]),
        ("No effusion. Mild edema.", "Mild  edema.\nNo effusion.", []),
    ],
)
def test_kinds(before, after, expected):
    assert [
        (edit.kind, [c.finding for c in edit.concepts if c.finding]) for edit in sentence_edits(before, after)
    ] == expected


def test_sentences_are_paired_by_finding_when_they_move():
    edits = sentence_edits("Left effusion. Mild edema.", "There is severe edema. Effusion on the right.")
    assert [(edit.before, edit.after) for edit in edits] == [
        ("Left effusion.", "Effusion on the right."),
        ("Mild edema.", "There is severe edema."),
    ]


def test_distances_count_words():
    assert relative_edit_distance("Small left effusion.", "small  right pleural effusion") == 2 / 4
    assert relative_edit_distance("Small left effusion.", "Small right pleural effusion.") == 2 / 4
    assert relative_edit_distance("", "") == 0


def test_word_diff_puts_the_old_word_first():
    assert word_diff("Small left effusion.", "Small right effusion.") == [
        ("Small ", None),
        ("left ", "-"),
        ("right ", "+"),
        ("effusion.", None),
    ]


def test_word_diff_marks_an_added_sentence_whole():
    assert word_diff("No edema.", "No edema. Small effusion.") == [
        ("No edema. ", None),
        ("Small effusion.", "+"),
    ]


@given(TEXTS, TEXTS)
def test_word_diff_spells_both_texts(before, after):
    runs = word_diff(before, after)
    assert "".join(text for text, mark in runs if mark != "-") == after
    assert "".join("".join(text for text, mark in runs if mark != "+").split()) == "".join(before.split())


def test_an_edit_names_concepts_beyond_the_13_labels():
    (edit,) = sentence_edits("Elevated left hemidiaphragm.", "Elevated right hemidiaphragm.")
    assert (edit.kind, edit.concepts) == ("side", ["Elevated Hemidiaphragm"])
