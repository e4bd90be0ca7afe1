import re
import tarfile

import pytest

from suremed.datasets.load import is_collection, load_examples
from suremed.datasets.mesh import coded_study
from suremed.domain.errors import InputError
from suremed.domain.vocabulary import FINDINGS, Finding, Side, View
from suremed.imaging.read import read_radiograph
from suremed.language.wording import write
from tests.datasets.trees import openi_xml, write_archive
from tests.evaluation.oracle import write_csv, write_nih, write_openi


def by_id(folder):
    return {example.id: example for example in load_examples(folder)}


def present(example):
    return {finding for finding, value in example.labels.items() if value}


@pytest.fixture
def coded(tmp_path):
    def read(*codes):
        write_archive(tmp_path / "NLMCXR_reports.tgz", {"ecgen-radiology/7.xml": openi_xml(7, codes)})
        return load_examples(tmp_path)[0]

    return read


def test_openi_tables(tmp_path):
    study = by_id(write_openi(tmp_path))["test6"]
    assert (study.source, study.split, present(study)) == ("openi", "test", {Finding.LUNG_OPACITY})
    assert (study.sides, study.codes) == ({Finding.LUNG_OPACITY: Side.LEFT}, {"Opacity"})
    assert [(image.tagged, image.views) for image in study.images] == [
        ("PA", {View.PA}),
        ("PA", {View.LATERAL}),
    ]


def test_openi_tables_may_give_the_original_shape(tmp_path):
    assert by_id(write_openi(tmp_path))["test0"].images[0].aspect is None
    columns = ["uid", "image_id", "projection", "dicom_view_position", "rows", "columns"]
    write_csv(tmp_path / "images.csv", columns, [["test0", "a", "frontal", "", 3000, 2000]])
    assert by_id(tmp_path)["test0"].images[0].aspect == 1.5


def test_an_absent_image_fails_at_use_and_not_at_indexing(tmp_path):
    (write_openi(tmp_path) / "images" / "test0-frontal.jpg").unlink()
    with pytest.raises(InputError, match=r"test0-frontal\.jpg"):
        read_radiograph(by_id(tmp_path)["test0"].images[0].path)


@pytest.mark.parametrize(
    ("codes", "findings"),
    [
        (["normal"], {}),
        (
            ["Pleural Effusion/left", "Pleural Effusion/right/small"],
            {Finding.PLEURAL_EFFUSION: Side.BILATERAL},
        ),
        (["Opacity/lung/base/left", "Calcified Granuloma/lung/right"], {Finding.LUNG_OPACITY: Side.LEFT}),
        (["Cardiac Shadow/borderline", "Density/thorax/left"], {Finding.CARDIOMEGALY: None}),
        (["Implanted Medical Device/humerus/right", "Thickening/lung/bronchi"], {}),
        (["Hydropneumothorax/apex/right"], {Finding.PNEUMOTHORAX: Side.RIGHT}),
    ],
)
def test_mesh_codes(coded, codes, findings):
    study = coded(*codes)
    assert len(study.labels) == len(FINDINGS)
    assert {finding: study.sides.get(finding) for finding in present(study)} == findings


def test_an_uncoded_study_has_no_labels(coded):
    study = coded("No Indexing")
    assert (study.labels, study.codes) == ({}, set())


@pytest.mark.parametrize("image_folder", [".", "images", "NLMCXR_png"])
def test_openi_unpacked_reads_like_its_archive(tmp_path, coded, image_folder):
    picture = tmp_path / image_folder / "CXR7_IM-0001.png"
    picture.parent.mkdir(exist_ok=True)
    picture.touch()
    packed = coded("Cardiomegaly")
    with tarfile.open(tmp_path / "NLMCXR_reports.tgz") as archive:
        archive.extractall(tmp_path, filter="data")
    (tmp_path / "NLMCXR_reports.tgz").unlink()
    (tmp_path / "ecgen-radiology" / "._7.xml").write_bytes(b"\0 left by a Mac")
    assert load_examples(tmp_path) == [packed]
    assert (packed.findings, packed.images[0].path) == ("The heart is enlarged.", picture)


def test_a_cut_off_archive_is_named(tmp_path):
    path = tmp_path / "NLMCXR_reports.tgz"
    write_archive(path, {f"{uid}.xml": openi_xml(uid, ["normal"]) for uid in range(200)})
    path.write_bytes(path.read_bytes()[:-1000])
    with pytest.raises(InputError, match=r"NLMCXR_reports\.tgz: is damaged"):
        load_examples(tmp_path)


def test_the_publishers_xml_gives_the_labels_of_the_tables(shared_data, tmp_path):
    (tmp_path / "NLMCXR_reports.tgz").symlink_to(shared_data / "openi" / "NLMCXR_reports.tgz")
    published = by_id(tmp_path)
    for uid, study in by_id(shared_data / "openi").items():
        assert (published[uid].labels, published[uid].sides) == (study.labels, study.sides), uid


def test_nih(tmp_path):
    studies = by_id(write_nih(tmp_path))
    first = studies["4_0"]
    assert present(first) == {Finding.CARDIOMEGALY, Finding.LUNG_OPACITY}
    unknown = {Finding.SUPPORT_DEVICES, Finding.FRACTURE, Finding.ENLARGED_CARDIOMEDIASTINUM}
    assert set(FINDINGS) - set(first.labels) == unknown
    assert first.boxes == {Finding.LUNG_OPACITY: ((0.625, 0, 1, 0.5),)}
    assert (first.split, first.images[0].views, studies["4_1"].visit) == ("test", {View.AP}, 1)


def test_the_images_left_is_the_patients_right(tmp_path):
    studies = by_id(write_nih(tmp_path))
    assert studies["0_0"].boxes[Finding.LUNG_OPACITY][0][0] == 0
    assert studies["0_0"].sides == {Finding.LUNG_OPACITY: Side.RIGHT}
    assert studies["4_0"].sides == {Finding.LUNG_OPACITY: Side.LEFT}


def test_nih_without_a_split_is_split_by_patient(tmp_path):
    (write_nih(tmp_path) / "split.csv").unlink()
    studies = by_id(tmp_path)
    assert all(studies[f"{patient}_0"].split == studies[f"{patient}_1"].split for patient in range(8))
    assert len({study.split for study in studies.values()}) > 1


def test_a_patient_in_two_splits_is_refused(tmp_path):
    split = write_nih(tmp_path) / "split.csv"
    split.write_text(split.read_text().replace("0_1.png,train", "0_1.png,test"))
    with pytest.raises(InputError, match=r"0_0 \(train\) and 0_1 \(test\) are of one patient"):
        load_examples(tmp_path)


def test_a_folder_of_collections(tmp_path):
    write_nih(tmp_path / "a")
    write_openi(tmp_path / "b")
    (tmp_path / "README.md").touch()
    assert [is_collection(tmp_path / name) for name in ("a", "b", ".", "README.md")] == [
        True,
        True,
        False,
        False,
    ]
    assert {example.source for example in load_examples(tmp_path)} == {"nih", "openi"}
    write_nih(tmp_path / "copy")
    with pytest.raises(InputError, match="study 0_0 of nih twice"):
        load_examples(tmp_path)


def test_bad_tables_are_named(tmp_path):
    write_nih(tmp_path)
    write_csv(tmp_path / "split.csv", ["Image Index", "split"], [["0_0.png", "train"], ["0_1.png", "tets"]])
    with pytest.raises(InputError, match=r"split\.csv: line 3: the split must be"):
        load_examples(tmp_path)
    write_csv(tmp_path / "split.csv", ["Image Index", "fold"], [])
    with pytest.raises(InputError, match=r"split\.csv: has no column 'split'"):
        load_examples(tmp_path)


@pytest.mark.parametrize(
    ("table", "clean", "typed", "cause"),
    [
        ("Data_Entry_2017.csv", "Cardiomegaly|", "Cardiomegaly;", "line 2: each label must be one of"),
        ("Data_Entry_2017.csv", ",Cardiomegaly,", ",,", "line 3: each label must be one of"),
        ("BBox_List_2017.csv", ",640,", ",NaN,", "line 6: the box NaN, 0, 384, 512 is not on a grid"),
        ("split.csv", r"\n.*", "", "0_0.png is not in split.csv"),
    ],
)
def test_nih_rows_that_would_be_misread_are_refused(tmp_path, table, clean, typed, cause):
    path = write_nih(tmp_path) / table
    path.write_text(re.sub(clean.replace("|", r"\|"), typed, path.read_text()))
    with pytest.raises(InputError, match=cause):
        load_examples(tmp_path)


def test_what_is_no_data_set_is_refused(tmp_path):
    with pytest.raises(InputError, match="holds no studies"):
        load_examples(tmp_path)
    with pytest.raises(InputError, match="is not a folder"):
        load_examples(tmp_path / "absent")


def test_codes_become_observations_with_side_zone_and_severity():
    codes = ["Pulmonary Atelectasis/base/left/mild", "Aorta/tortuous"]
    study = coded_study("1", "train", (), codes, "Median sternotomy.", "", "")
    assert [write(observation) for observation in study.observations] == [
        "Mild left basilar atelectasis.",
        "Tortuosity of the aorta.",
        "Sternotomy changes.",
    ]


def test_rsna_gives_boxes_and_only_the_labels_that_its_classes_settle(tmp_path):
    classes = "patientId,class\na,Normal\nb,Lung Opacity\nb,Lung Opacity\nc,No Lung Opacity / Not Normal\n"
    boxes = "patientId,x,y,width,height,Target\na,,,,,0\nb,0,0,256,512,1\nb,768,0,256,512,1\nc,,,,,0\n"
    (tmp_path / "stage_2_detailed_class_info.csv").write_text(classes)
    (tmp_path / "stage_2_train_labels.csv").write_text(boxes)
    normal, boxed, other = load_examples(tmp_path)
    assert boxed.boxes[Finding.LUNG_OPACITY] == ((0, 0, 0.25, 0.5), (0.75, 0, 1, 0.5))
    assert boxed.sides == {Finding.LUNG_OPACITY: Side.BILATERAL}
    assert [e.labels.get(Finding.PLEURAL_EFFUSION) for e in (normal, boxed, other)] == [False, None, None]

    (tmp_path / "stage_2_train_labels.csv").write_text(boxes.partition("b,")[0])
    with pytest.raises(InputError, match="line 3: b is of class Lung Opacity, but has 0 boxes"):
        load_examples(tmp_path)


def test_wingspan_gives_masks_and_the_ratios_that_were_measured(tmp_path):
    (tmp_path / "images").mkdir()
    for name in ("1.2.jpg", "1.3.jpg"):
        (tmp_path / "images" / name).touch()
    (tmp_path / "ctr_ground_truth.csv").write_text("id,ctr\n1.2.png,0.52\n")
    measured, other = load_examples(tmp_path)
    assert (measured.cardiothoracic_ratio, other.cardiothoracic_ratio) == (0.52, None)
    assert measured.masks[0] == tmp_path / "mask" / "right_lung" / "1.2.png"

    for ratio in ("NaN", "52"):
        (tmp_path / "ctr_ground_truth.csv").write_text(f"id,ctr\n1.2.png,{ratio}\n")
        with pytest.raises(InputError, match="line 2: ctr must lie between 0 and 1"):
            load_examples(tmp_path)
