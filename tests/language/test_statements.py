import pytest

from suremed.language import statements
from suremed.language.cleaning import drop_comparison
from suremed.vocabulary import Finding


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
    assert statements.side_of(sentence, Finding(finding)) == side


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
    assert statements.contradicts(sentence, Finding(finding)) is expected


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("Calcified granuloma.", ["calcified", "granuloma"]),
        ("The aorta is tortuous.", ["tortuous"]),
        ("Lung volumes are low.", ["volumes are low"]),
        ("Prior sternotomy with clips.", ["sternotomy", "clips"]),
        ("The lungs are clear but hyperinflated.", ["hyperinflated"]),
        ("No effusion, mild scoliosis.", ["scoliosis"]),
        ("No adenopathy or free air.", []),
        ("No acute bony abnormality.", []),
        ("The heart is enlarged.", []),
    ],
)
def test_other_abnormalities(sentence, expected):
    assert statements.other_abnormalities(sentence) == expected


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("No pneumothorax or free air.", ["Pneumothorax", "free air"]),
        ("The trachea is midline, tortuous aorta.", ["trachea"]),
        ("The tube is in satisfactory position.", ["tube position"]),
        ("No acute bony abnormality.", ["Fracture", "bones"]),
        ("Small effusion.", []),
    ],
)
def test_denials(sentence, expected):
    assert list(statements.denials(sentence)) == expected


def test_comparisons_and_measurements():
    assert statements.compares("The effusion has increased.")
    assert not statements.compares("Increased opacity after prior sternotomy.")
    assert statements.measures("A 1.2 x 3cm nodule.")
    assert not statements.measures("Fracture of rib 7.")


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("Stable mild cardiomegaly.", "Mild cardiomegaly."),
        ("A small effusion is again seen.", "A small effusion is seen."),
        ("The left effusion is unchanged.", "The left effusion is present."),
        ("The heart remains enlarged, similar to the prior study.", "The heart is enlarged."),
        ("There is a new opacity.", "There is an opacity."),
        ("XXXX opacity, XXXX representing atelectasis.", "Opacity, likely representing atelectasis."),
        ("No pneumothorax.", "No pneumothorax."),
        ("The mediastinum is stable.", None),
        ("The effusion has resolved.", None),
        ("No new consolidation.", None),
        ("The XXXX are intact.", None),
    ],
)
def test_drop_comparison(sentence, expected):
    assert drop_comparison(sentence) == expected
