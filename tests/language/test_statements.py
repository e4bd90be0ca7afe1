import pytest

from suremed.domain.observation import Observation, joint_side
from suremed.language.reading import compares, read
from suremed.language.wording import write


@pytest.mark.parametrize(
    ("sentence", "finding", "side"),
    [
        ("Small left pleural effusion.", "Pleural Effusion", "left"),
        ("Effusion on the right.", "Pleural Effusion", "right"),
        ("Small effusion.", "Pleural Effusion", None),
        ("Effusions, left greater than right.", "Pleural Effusion", "bilateral"),
        ("Small left and moderate right effusions.", "Pleural Effusion", "bilateral"),
        ("Left effusion and right pneumothorax.", "Pneumothorax", "right"),
        ("Left effusion and right pneumothorax.", "Pleural Effusion", "left"),
        ("Effusion on the left and right basal atelectasis.", "Pleural Effusion", "left"),
        ("No left effusion, but a right effusion.", "Pleural Effusion", "right"),
        ("No left effusion.", "Pleural Effusion", None),
        ("Right pneumothorax with a chest tube.", "Support Devices", None),
        ("Bibasilar atelectasis.", "Atelectasis", "bilateral"),
        ("Lingular opacity, likely atelectasis.", "Atelectasis", "left"),
        ("RLL pneumonia.", "Pneumonia", "right"),
        ("Left PICC with its tip in the right atrium.", "Support Devices", "left"),
        ("Catheter in the right atrium.", "Support Devices", None),
    ],
)
def test_side_of(sentence, finding, side):
    assert joint_side(m.side for m in read(sentence) if m.seen and m.concept == finding) == side


@pytest.mark.parametrize(
    ("sentence", "finding", "expected"),
    [
        ("The lungs are clear.", "Lung Opacity", True),
        ("The lungs are clear.", "Pleural Effusion", False),
        ("The lungs are otherwise clear.", "Lung Opacity", False),
        ("No focal airspace disease.", "Atelectasis", True),
        ("The cardiomediastinal silhouette is normal.", "Cardiomegaly", True),
        ("The mediastinum is unremarkable.", "Cardiomegaly", False),
        ("Heart enlarged, vascularity normal.", "Cardiomegaly", False),
        ("Heart enlarged, vascularity normal.", "Edema", True),
        ("The pleural spaces are clear.", "Pneumothorax", True),
        ("The bones are intact.", "Fracture", True),
        ("No acute cardiopulmonary abnormality.", "Pneumonia", True),
        ("No acute cardiopulmonary abnormality.", "Cardiomegaly", False),
        ("The osseous structures are without acute abnormality.", "Pneumonia", False),
        ("Normal chest.", "Cardiomegaly", True),
        ("No pleural effusion.", "Pleural Effusion", True),
        ("No change in the effusion.", "Pleural Effusion", False),
    ],
)
def test_contradicts(sentence, finding, expected):
    (claim,) = read(write(Observation(concept=finding)))
    assert any(denial.rules_out(claim) for denial in read(sentence)) is expected


@pytest.mark.parametrize(
    ("sentence", "open_"),
    [
        ("Honeycombing in the lungs, heart normal.", True),
        ("Bronchiectasis in otherwise normal lungs.", True),
        ("The lungs are clear but hyperinflated.", True),
        ("The left hemidiaphragm is not seen.", True),
        ("The heart is not normal.", True),
        ("Lateral view shows a button battery in the esophagus.", True),
        ("A zorkish quux.", True),
        ("No adenopathy or free air.", False),
        ("No zork.", False),
        ("The mediastinal contours are stable.", False),
        ("Lymph nodes: Normal.", False),
        ("Rotated AP view, limited by body habitus.", False),
        ("This was discussed with the surgical team.", False),
    ],
)
def test_what_is_not_understood_to_be_harmless_stays_open(sentence, open_):
    assert any(mention.seen for mention in read(sentence)) is open_


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("No improvement in the right consolidation.", [("right", None, "unchanged", None)]),
        (
            "Left chest drain for right pneumothorax.",
            [("left", None, None, "chest tube"), ("right", None, None, None)],
        ),
        (
            "The effusion has decreased on the right and increased on the left.",
            [("right", None, "better", None), ("left", None, "worse", None)],
        ),
        (
            "Bilateral effusions, small on the right and large on the left.",
            [("right", "mild", None, None), ("left", "severe", None, None)],
        ),
        ("The nodule has grown from 8 mm to 14 mm.", [(None, None, "worse", 14)]),
        ("The previously small right pneumothorax is now large.", [("right", "severe", None, None)]),
        ("A nodule lies 3 cm above the diaphragm.", [(None, None, None, None)]),
    ],
)
def test_a_qualifier_binds_to_its_own_finding(sentence, expected):
    assert [(m.side, m.severity, m.change, m.detail) for m in read(sentence)] == expected


def test_comparisons():
    assert compares("The effusion has increased.") and compares("The effusion is larger.")
    assert not compares("Increased opacity after prior sternotomy.")
    assert not compares("The left effusion is larger than the right.")
