import datetime
import gzip
import shutil

import pytest

from suremed.datasets.load import load_examples
from suremed.domain.case import latest_first
from suremed.domain.errors import InputError
from suremed.domain.vocabulary import FINDINGS, Finding, View
from tests.evaluation.oracle import write_csv

# Neither the ids nor the times, read as text, are in time order.
STUDIES = [
    ("10000032", "53", "21800506", "213014.531"),
    ("10000032", "51", "21800507", "509.0"),
    ("10000032", "54", "21800506", "80556.875"),
    ("10000032", "52", "21810101", "120000.0"),
    ("19000001", "55", "21500101", "120000.0"),
]
REPORT = """                                 FINAL REPORT
 INDICATION:  ___F with cough  // eval pneumonia

 FINDINGS:

 Study {} shows a small left
 effusion.

 IMPRESSION:

 Effusion.
"""


@pytest.fixture
def tree(tmp_path):
    metadata, splits = [], []
    for subject, study, date, time in STUDIES:
        for name, view in (("a", "PA"), ("b", "LL"), ("c", "")):
            metadata.append([f"{study}{name}", subject, study, view, date, time])
            splits.append(
                [f"{study}{name}", study, subject, "train" if subject == "10000032" else "validate"]
            )
        report = tmp_path / f"files/p{subject[:2]}/p{subject}/s{study}.txt"
        report.parent.mkdir(parents=True, exist_ok=True)
        report.write_text(REPORT.format(study))
    columns = ["dicom_id", "subject_id", "study_id", "ViewPosition", "StudyDate", "StudyTime"]
    write_csv(tmp_path / "mimic-cxr-2.0.0-metadata.csv", columns, metadata)
    write_csv(tmp_path / "mimic-cxr-2.0.0-split.csv", ["dicom_id", "study_id", "subject_id", "split"], splits)
    return tmp_path


def by_id(folder):
    return {example.id: example for example in load_examples(folder)}


def test_a_study(tree):
    study = by_id(tree)["55"]
    assert (study.patient, study.split, study.priors, study.labels) == ("19000001", "val", (), {})
    assert (study.findings, study.impression) == ("Study 55 shows a small left effusion.", "Effusion.")
    assert study.indication.startswith("___F with cough")
    assert study.images[0].path == tree / "files/p19/p19000001/s55/55a.jpg"
    assert [image.views for image in study.images] == [{View.PA}, {View.LATERAL}, set()]


def test_priors_are_the_two_latest_earlier_reports(tree):
    studies = by_id(tree)
    names = {uid: [prior.name for prior in latest_first(study.priors)] for uid, study in studies.items()}
    assert names == {"54": [], "53": ["54"], "51": ["53", "54"], "52": ["51", "53"], "55": []}
    latest = studies["52"].priors[0]
    assert (latest.text, latest.date) == (REPORT.format(51), datetime.date(2180, 5, 7))


def test_a_study_with_no_report_is_no_prior(tree):
    (tree / "files/p10/p10000032/s51.txt").unlink()
    studies = by_id(tree)
    assert [prior.name for prior in studies["52"].priors] == ["53", "54"]
    assert studies["51"].findings == ""


def test_chexpert_labels(tree):
    cells = {Finding.EDEMA: "-1.0", Finding.PLEURAL_EFFUSION: "1.0", Finding.PNEUMOTHORAX: "0.0"}
    row = ["19000001", "55", *(cells.get(finding, "") for finding in sorted(FINDINGS))]
    write_csv(tree / "mimic-cxr-2.0.0-chexpert.csv", ["subject_id", "study_id", *sorted(FINDINGS)], [row])
    assert by_id(tree)["55"].labels == {f: f in (Finding.EDEMA, Finding.PLEURAL_EFFUSION) for f in FINDINGS}


def test_packed_as_published(tree):
    unpacked = load_examples(tree)
    shutil.make_archive(str(tree / "mimic-cxr-reports"), "zip", tree, "files")
    shutil.rmtree(tree / "files")
    for table in tree.glob("*.csv"):
        table.with_suffix(".csv.gz").write_bytes(gzip.compress(table.read_bytes()))
        table.unlink()
    assert load_examples(tree) == unpacked


def test_images_without_their_reports_are_refused(tree):
    shutil.rmtree(tree / "files")
    with pytest.raises(InputError, match=r"has no reports; put mimic-cxr-reports\.zip"):
        load_examples(tree)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("52,10000032,train", "52,10000032,test", "are of one patient"),
        ("52a,52,10000032,train", "52a,52,10000032,test", "study 52 is in two splits"),
        (",52,", ",99,", "has no row for study 52"),
    ],
)
def test_bad_splits(tree, old, new, message):
    table = tree / "mimic-cxr-2.0.0-split.csv"
    table.write_text(table.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        load_examples(tree)
