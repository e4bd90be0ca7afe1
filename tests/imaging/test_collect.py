"""Folders, zips and discs become patients and studies, and two patients never become one."""

import os
import zipfile
from pathlib import Path

import pytest
from pydicom import uid

from suremed.domain.case import Case
from suremed.domain.errors import InputError
from suremed.imaging import limits
from suremed.imaging.collect import collect, load_study
from suremed.imaging.read import parse_radiograph
from suremed.reports.admission import check_case
from tests.imaging.files import dicom, document, encode, item, picture, write, zipped

EARLIER = {"StudyInstanceUID": "1.2.2", "StudyDate": "20240115"}
DOSE_TITLE = [
    item(CodeValue="113701", CodingSchemeDesignator="DCM", CodeMeaning="X-Ray Radiation Dose Report")
]

DISC = {
    "DICOM/ST1/IM1": dicom(**EARLIER),
    "DICOM/ST1/SR1": encode(document(uid.BasicTextSRStorage, **EARLIER)),
    "DICOM/ST2/IM1": dicom(),
    "DICOM/ST2/IM2": dicom(ViewPosition="LL"),
    "REPORTS/2024.txt": b"FINDINGS: Small left effusion.",
}
CLUTTER = {
    "DICOMDIR": (encode(document(uid.MediaStorageDirectoryStorage)), "DICOMDIR"),
    "DICOM/ST2/DOSE1": (encode(document(uid.XRayRadiationDoseSRStorage)), "dose report"),
    "DICOM/ST2/DOSE2": (
        encode(document(uid.EnhancedSRStorage, ConceptNameCodeSequence=DOSE_TITLE)),
        "dose report",
    ),
    "DICOM/ST2/DOSE3": (dicom(SeriesDescription="Dose Report"), "dose report"),
    "DICOM/ST2/PR1": (encode(document(uid.GrayscaleSoftcopyPresentationStateStorage)), "not an image"),
    "DICOM/ST2/._IM1": (b"\0\5\x16\7", "system file"),
    "AUTORUN.INF": (b"[autorun]", "viewer file"),
    "README.TXT": (b"Start the viewer.", "viewer file"),
    "LOCKFILE": (b"", "empty"),
    "IHE_PDI/preview.jpg": (picture(format="JPEG"), "viewer file"),
    "VIEWER/viewer.exe": (b"MZ", "viewer file"),
    "VIEWER/settings.xml": (b"<settings/>", "viewer file"),
    "VIEWER/skin/broken.png": (b"junk", "viewer file"),
    "VIEWER/plugins.zip": (zipped({"icon.png": picture()}), "viewer file"),
}
TWO_PATIENTS = {
    "ids": ({}, {"PatientID": "P2"}),
    "issuers": ({"IssuerOfPatientID": "North"}, {"IssuerOfPatientID": "South"}),
    "blank ids": ({"PatientID": ""}, {"PatientID": "", "PatientName": "Other^Patient"}),
    "one blank id": ({}, {"PatientID": "", "PatientName": "Other^Patient"}),
    "a shared id": ({}, {"PatientName": "Other^Patient"}),
    "birth dates": ({"PatientBirthDate": "19500101"}, {"PatientBirthDate": "19800101"}),
}


@pytest.fixture(params=["folder", "zip"])
def disc(request, tmp_path):
    files = DISC | {name: data for name, (data, _) in CLUTTER.items()}
    if request.param == "zip":
        return write(tmp_path, {"cd": zipped(files)}) / "cd"
    return write(tmp_path / "cd", files)


def layout(collection):
    return [[[image.name for image in study.images] for study in p.studies] for p in collection.patients]


def names(paths):
    return [image.name for image in load_study(paths)[0]]


def test_a_disc_gives_its_studies_and_reports(disc):
    collection = collect([disc])
    assert layout(collection) == [[["cd/DICOM/ST2/IM1", "cd/DICOM/ST2/IM2"], ["cd/DICOM/ST1/IM1"]]]
    (patient,) = collection.patients
    assert [(r.source.name, r.header.study_uid) for r in patient.reports] == [
        ("cd/DICOM/ST1/SR1", "1.2.2"),
        ("cd/REPORTS/2024.txt", ""),
    ]
    assert [image.tagged for image in patient.studies[0].load()[0]] == ["PA", "LL"]


def test_a_disc_lists_every_skipped_file_with_its_reason(disc):
    skipped = collect([disc]).skipped
    assert len(skipped) == len(CLUTTER)
    for name, (_, reason) in CLUTTER.items():
        (skip,) = (s for s in skipped if s.name in (f"cd/{name}", f"cd/{name}/icon.png"))
        assert reason in skip.reason and not skip.broken


def test_the_latest_study_on_a_disc_is_drafted_with_a_warning(disc):
    images, warnings = load_study([disc])
    assert [image.name for image in images] == ["cd/DICOM/ST2/IM1", "cd/DICOM/ST2/IM2"]
    assert "cd/DICOM/ST1/IM1: part of another study" in warnings[0]


@pytest.mark.parametrize("later", [{"Modality": "CT"}, {"BodyPartExamined": "KNEE"}])
def test_a_chest_radiograph_is_preferred_to_a_later_study_of_another_kind(later, tmp_path):
    write(tmp_path, {"chest": dicom(**EARLIER), "other": dicom(**later)})
    assert names([tmp_path / "other", tmp_path / "chest"]) == ["chest"]


@pytest.mark.parametrize(
    "files",
    [
        {"a": dicom(), "b": dicom(StudyInstanceUID="1.2.4")},
        {"a": dicom(), "b": picture()},
        {"x/a": picture(), "y/b": picture()},
    ],
    ids=["studies of one time", "DICOM and picture", "pictures in two folders"],
)
def test_images_that_cannot_be_told_apart_are_taken_together_with_a_warning(files, tmp_path):
    images, warnings = load_study([write(tmp_path, files)])
    assert len(images) == 2
    assert "check that they are" in warnings[0]


@pytest.mark.parametrize("case", TWO_PATIENTS)
def test_two_patients_are_separated_on_import_and_refused_for_a_draft(case, tmp_path):
    one, other = (dicom(**elements) for elements in TWO_PATIENTS[case])
    write(tmp_path / "in", {"a": one, "b": other})
    assert sorted(layout(collect([tmp_path / "in"]))) == [[["in/a"]], [["in/b"]]]
    with pytest.raises(InputError, match=r"in/a and in/b: .*two different patients"):
        load_study([tmp_path / "in"])
    with pytest.raises(InputError, match="two different patients"):
        check_case(Case([parse_radiograph(one, "a"), parse_radiograph(other, "b")]))


@pytest.mark.parametrize("spelling", ["TEST^PATIENT^^^", "Patient Tést", "Test^Patient^Middle", ""])
def test_one_patients_name_may_be_spelled_two_ways(spelling, tmp_path):
    write(tmp_path, {"a": dicom(), "b": dicom(PatientName=spelling, IssuerOfPatientID="North")})
    assert len(collect([tmp_path]).patients) == 1
    assert len(names([tmp_path])) == 2


def test_a_nameless_file_joins_neither_of_two_people_who_share_its_id(tmp_path):
    write(tmp_path, {"a": dicom(PatientName=""), "b": dicom(), "c": dicom(PatientName="Other^Person")})
    assert len(collect([tmp_path]).patients) == 3


def test_studies_with_no_identity_are_not_one_patients(tmp_path):
    blank = {"PatientID": "", "PatientName": ""}
    write(tmp_path, {"a": dicom(**blank), "b": dicom(**blank, **EARLIER)})
    assert len(collect([tmp_path]).patients) == 2


def test_pictures_are_grouped_by_folder_and_a_report_goes_only_to_its_own(tmp_path):
    files = {"a/1.png": picture(), "a/2.png": picture(), "b/1.png": picture()}
    write(tmp_path / "in", files | dict.fromkeys(["b/prior.txt", "whose.txt"], b"Clear."))
    collection = collect([tmp_path / "in"])
    assert layout(collection) == [[["in/a/1.png", "in/a/2.png"]], [["in/b/1.png"]]]
    assert [[r.source.name for r in p.reports] for p in collection.patients] == [[], ["in/b/prior.txt"]]
    assert [report.source.name for report in collection.unplaced] == ["in/whose.txt"]


def test_a_report_in_a_neighbouring_folder_is_not_the_only_patients(tmp_path):
    write(tmp_path, {"first/1.dcm": dicom(), "second/prior.txt": b"Clear."})
    assert collect([tmp_path]).patients[0].reports == []


def test_a_word_file_is_a_report_and_no_archive(tmp_path):
    word = zipped({"[Content_Types].xml": b"<Types/>", "word/media/logo.png": picture()})
    (patient,) = collect([write(tmp_path, {"a.dcm": dicom(), "prior.docx": word})]).patients
    assert [report.source.read() for report in patient.reports] == [word]


def test_a_for_processing_image_gives_way_to_its_twin_only(tmp_path):
    raw = {"PresentationIntentType": "FOR PROCESSING"}
    write(tmp_path / "in", {"pa": dicom(), "pa-raw": dicom(**raw), "ll-raw": dicom(ViewPosition="LL", **raw)})
    assert names([tmp_path / "in"]) == ["in/ll-raw", "in/pa"]
    assert layout(collect([tmp_path / "in"])) == [[["in/ll-raw", "in/pa"]]]


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("IM2", dicom()[:-900]),
        ("IM2", dicom()[:400]),
        ("2.png", b""),
        ("2.jpg", b"junk"),
        ("2.zip", zipped(DISC)[:-99]),
    ],
    ids=["cut in the pixels", "cut in the header", "empty", "junk", "cut-off zip"],
)
def test_a_broken_image_stops_a_draft_but_not_an_import(name, data, tmp_path):
    write(tmp_path / "in", {"IM1": dicom(), name: data})
    with pytest.raises(InputError, match=f"in/{name}: "):
        load_study([tmp_path / "in"])
    collection = collect([tmp_path / "in"])
    images, broken = collection.patients[0].studies[0].load()
    assert [image.name for image in images] == ["in/IM1"]
    assert [(skip.name, skip.broken) for skip in collection.skipped + broken] == [(f"in/{name}", True)]


def test_an_unknown_file_is_an_error_only_when_named(tmp_path):
    write(tmp_path, {"a.png": picture(), "scan": b"junk"})
    assert "scan: not an image" in load_study([tmp_path])[1][0]
    with pytest.raises(InputError, match=r"^scan: not a DICOM"):
        load_study([tmp_path / "a.png", tmp_path / "scan"])


def test_nothing_to_draft_is_an_error(tmp_path):
    with pytest.raises(InputError, match="no image found"):
        load_study([tmp_path])
    with pytest.raises(InputError, match="gone: no such file"):
        collect([tmp_path / "gone"])


def test_each_file_is_met_once_in_the_order_given(tmp_path, monkeypatch):
    write(tmp_path / "in", {"a.png": picture(), "b.png": picture()})
    (tmp_path / "in" / "loop").symlink_to(tmp_path / "in")
    monkeypatch.chdir(tmp_path / "in")
    assert names([Path("b.png"), Path()]) == ["in/b.png", "in/a.png"]


def test_a_name_that_is_not_utf8_can_be_printed(tmp_path):
    (tmp_path / os.fsdecode(b"r\xf6ntgen.png")).write_bytes(picture())
    assert names([tmp_path])[0].encode().endswith(b"ntgen.png")


def test_a_zip_writes_nothing_whatever_its_names(tmp_path):
    entries = ["../../out.png", f"{tmp_path}/absolute.png", "..\\windows.png", "__MACOSX/._out.png"]
    write(tmp_path / "a" / "b", {"study.zip": zipped(dict.fromkeys(entries, picture()))})
    before = sorted(tmp_path.rglob("*"))
    found = names([tmp_path / "a" / "b" / "study.zip"])
    assert len(found) == 3 and all(name.startswith("study.zip/") and ".." not in name for name in found)
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.parametrize(
    "limit",
    ["MAX_ARCHIVE_FILES", "MAX_ARCHIVE_BYTES", "MAX_FILE_BYTES", "MAX_STUDY_IMAGES", "MAX_STUDY_PIXELS"],
)
def test_a_zip_past_a_limit_is_refused(limit, tmp_path, monkeypatch):
    write(tmp_path, {"study.zip": zipped({"a": dicom(), "b": dicom()})})
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(InputError, match=r"study\.zip.*over the limit"):
        load_study([tmp_path / "study.zip"])


def locked(data):
    flags = data.index(b"PK\1\2") + 8
    return data[:flags] + b"\1" + data[flags + 1 :]


@pytest.mark.parametrize(
    "data",
    [
        locked(zipped({"a": dicom()})),
        zipped({"a": dicom()}, zipfile.ZIP_BZIP2),
        zipped({"in.zip": zipped(DISC)}),
    ],
    ids=["password", "bzip2", "nested"],
)
def test_a_zip_that_cannot_be_read_in_place_says_to_unpack_it(data, tmp_path):
    with pytest.raises(InputError, match="unpack it first"):
        load_study([write(tmp_path, {"study.zip": data}) / "study.zip"])
