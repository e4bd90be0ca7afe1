import datetime

import numpy as np
import pytest

from storage.errors import StorageError
from suremed.domain.case import Case, Header, Prior
from suremed.domain.errors import InputError
from tests.fakes import open_workspace, radiograph
from tests.imaging.files import dicom, phantom, picture, write, zipped
from tests.storage.support import ADA, add_study, drafted, file_report, pixels_of, query, sign
from ui.workflow.access import Reader
from ui.workflow.values import PastedPrior


def patients(workspace):
    """Each patient's studies."""
    groups = {}
    for row in workspace.worklist.page(ADA).rows:
        groups.setdefault(row.patient.key, []).append(row.id)
    return list(groups.values())


def other_picture():
    return picture((phantom()[::-1] >> 4).astype(np.uint8))


@pytest.mark.parametrize("as_zip", [False, True])
def test_a_cd_imports_whole_and_only_once(workspace, tmp_path, as_zip):
    files = {
        "DICOM/A1": dicom(),
        "DICOM/A2": dicom(phantom()[::-1].copy(), ViewPosition="LL"),
        "DICOM/B1": dicom(StudyInstanceUID="1.2.4", StudyDate="20240101"),
        "DICOM/C1": dicom(PatientID="P2", PatientName="Other^Person", StudyInstanceUID="1.2.5"),
        "DICOM/CUT": dicom(StudyInstanceUID="1.2.6")[:-500],
        "viewer.exe": b"MZ\x90\x00" + bytes(200),
    }
    folder = write(tmp_path / "cd", {"cd.zip": zipped(files)} if as_zip else files)
    first = workspace.imports.paths(ADA, [folder])
    assert (first.patients, first.studies, first.images) == (2, 3, 4)
    assert sorted(skipped.name.rsplit("/")[-1] for skipped in first.skipped) == ["CUT", "viewer.exe"]
    again = workspace.imports.paths(ADA, [folder])
    assert (again.patients, again.studies, again.images, again.duplicates) == (0, 0, 0, 4)
    assert again.study_ids == first.study_ids
    assert sorted(map(len, patients(workspace))) == [1, 2]


def test_pixels_keep_their_depth_and_the_header_reaches_the_signed_report(workspace):
    image = radiograph(patient_id="P1", study_uid="1.2", series_uid="1.2.3", instance_uid="1.2.3.4", sex="F")
    study = workspace.imports.case(ADA, Case([image]))
    np.testing.assert_array_equal(pixels_of(workspace, study), image.pixels)
    sign(workspace, study)
    assert workspace.reports.signed(ADA, study).images == [image.header]
    assert workspace.worklist.find(ADA, "1.2") == study


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ({"patient_name": "Müller^Eva"}, {"patient_name": "EVA MULLER"}, True),
        ({"patient_name": "Müller^Eva"}, {}, True),
        ({"patient_name": "Müller^Eva"}, {"patient_name": "Smith^Al"}, False),
        ({"birth_date": datetime.date(1950, 1, 1)}, {"birth_date": datetime.date(1960, 1, 1)}, False),
        ({"issuer": "North"}, {"issuer": "South"}, False),
        ({"patient_id": "", "patient_name": "Doe^J"}, {"patient_id": "", "patient_name": "Doe^J"}, False),
        ({"patient_id": "ANONYMOUS"}, {"patient_id": "ANONYMOUS"}, False),
        ({"patient_id": "000000"}, {"patient_id": "000000"}, False),
    ],
)
def test_two_studies_are_one_patients_only_on_good_evidence(workspace, one, other, same):
    add_study(workspace, when="2025-01-01", **one)
    add_study(workspace, **other)
    assert len(patients(workspace)) == (1 if same else 2)


def test_a_bare_number_that_fits_two_people_joins_neither(workspace):
    for name in ("Eva", "Al"):
        add_study(workspace, patient_name=name)
    assert add_study(workspace, when="2025-08-01") == add_study(workspace, when="2025-08-01")
    assert len(patients(workspace)) == 3


def test_pictures_in_folders_of_one_name_are_different_patients(workspace, tmp_path):
    for place, data in (("a", picture()), ("b", other_picture())):
        workspace.imports.paths(ADA, [write(tmp_path / place / "Upload", {"pa.png": data})])
    assert len(patients(workspace)) == 2


def test_a_loose_report_is_a_prior_only_if_dated_earlier_or_named_so(workspace, tmp_path):
    files = {"a/pa.png": picture(), "a/report.txt": b"Its own.", "a/prior.txt": b"An old effusion."}
    files |= {"b/pa.dcm": dicom(), "b/old.txt": b"Date: 2024-03-01\nFINDINGS: Old.", "b/own.txt": b"Its own."}
    summary = workspace.imports.paths(ADA, [write(tmp_path / "in", files)])
    priors = sorted(
        p.text[-4:] for study in summary.study_ids for p in workspace.reading.get(ADA, study).priors
    )
    assert priors == ["Old.", "ion."]
    assert sorted(skipped.name.rsplit("/")[-1] for skipped in summary.skipped) == ["own.txt", "report.txt"]
    assert workspace.imports.paths(ADA, [tmp_path / "in"]).reports == 0


def test_upload_takes_pasted_and_file_priors_and_orders_them_by_date(workspace, tmp_path):
    write(tmp_path, {"pa.png": picture(), "p.txt": b"Date: 2024-06-01\nFINDINGS: From a file."})
    priors = [
        PastedPrior("Pasted.", "2024-01-05"),
        PastedPrior(" "),
        PastedPrior("", file=tmp_path / "p.txt"),
    ]
    study = workspace.imports.upload(ADA, [tmp_path / "pa.png"], priors, " Cough ", "Test")
    reading = workspace.reading.get(ADA, study)
    assert [str(prior.date) for prior in reading.priors] == ["2024-06-01", "2024-01-05"]
    assert (reading.study.indication, reading.study.patient.label, reading.images[0].name) == (
        "Cough",
        "Test",
        "pa.png",
    )
    assert workspace.imports.upload(ADA, [tmp_path / "pa.png"], priors, "Cough", "Test") == study
    assert workspace.imports.upload(ADA, [tmp_path / "pa.png"], [PastedPrior("One more.")]) == study
    reading = workspace.reading.get(ADA, study)
    assert {prior.text[-7:] for prior in reading.priors + reading.unused_reports} == {
        "Pasted.",
        "a file.",
        "e more.",
    }
    assert workspace.imports.upload(ADA, [tmp_path / "pa.png"], patient_name="Someone Else") != study


def test_uploading_a_study_again_corrects_its_priors_until_it_is_signed(workspace, tmp_path):
    image = [write(tmp_path, {"pa.dcm": dicom()}) / "pa.dcm"]
    for text in ("Right effusion.", "Left effusion."):
        study = workspace.imports.upload(ADA, image, [PastedPrior(text, "2024-01-05")])
    assert [prior.text for prior in sign(workspace, study).priors] == ["Left effusion."]
    assert workspace.imports.upload(ADA, image) == study
    with pytest.raises(InputError, match="signed"):
        workspace.imports.upload(ADA, image, [PastedPrior("Too late.")])


@pytest.mark.parametrize(
    ("names", "priors", "message"),
    [
        (["pa.dcm", "stranger.dcm"], [], "two different patients"),
        (["pa.dcm"], [PastedPrior("Later.", "2025-04-01")], "after the study"),
        (["pa.dcm"], [PastedPrior("Unclear.", "03/04/2024")], "Pasted prior 1"),
        (["pa.dcm"], [PastedPrior("MRN: P9\nFINDINGS: Clear.")], "different patients"),
        (["pa.dcm"], [PastedPrior("One.")] * 3, "at most 2"),
        (["empty.png"], [], "empty.png"),
        ([], [], "at least one image"),
    ],
)
def test_a_bad_upload_is_refused_whole(tmp_path, names, priors, message):
    write(tmp_path, {"pa.dcm": dicom(), "stranger.dcm": dicom(PatientID="P2"), "empty.png": b""})
    with open_workspace(tmp_path) as workspace:
        with pytest.raises(InputError, match=message):
            workspace.imports.upload(ADA, [tmp_path / name for name in names], priors)
        assert patients(workspace) == []
    assert not list(tmp_path.rglob("*.gz"))


def test_a_late_image_joins_its_study_and_makes_the_draft_stale(workspace):
    study = add_study(workspace)
    drafted(workspace, study)
    assert add_study(workspace, seed=1) == study
    assert workspace.reading.get(ADA, study).result is None
    assert len(drafted(workspace, study).result.views) == 2


def test_importing_again_brings_back_a_lost_image_file(workspace):
    study = add_study(workspace)
    next(workspace.settings.data_dir.rglob("*.gz")).unlink()
    with pytest.raises(StorageError, match="Import the study again"):
        workspace.reading.pixels(ADA, study, 0)
    add_study(workspace)
    assert workspace.reading.pixels(ADA, study, 0).rows == 48


def test_a_report_must_name_its_patient(workspace):
    day = datetime.date(2024, 1, 1)
    with pytest.raises(InputError, match="whose"):
        file_report(workspace, Prior("Text.", day))
    with pytest.raises(InputError, match="different patients"):
        file_report(workspace, Prior("Text.", day, patient_id="P2"), header=Header("P1"))
    assert [file_report(workspace, Prior("Text.", day, patient_id="P1")) for _ in "12"] == [
        True,
        False,
    ]
    assert query(workspace, "SELECT mrn FROM patients") == [("P1",)]


def test_a_visitor_cannot_import_in_bulk(tmp_path):
    folder = write(tmp_path / "in", {f"{n}.dcm": dicom(StudyInstanceUID=f"1.{n}") for n in range(11)})
    with open_workspace(tmp_path, demo=True) as workspace, pytest.raises(InputError, match="at most 10"):
        workspace.imports.paths(Reader.visiting("one"), [folder])


def test_the_demo_shows_a_wrong_tag_a_missing_tag_and_a_vanished_finding(tmp_path):
    with open_workspace(tmp_path) as workspace:
        assert workspace.imports.demo().patients == 4
        rows = workspace.worklist.page(ADA).rows
        assert all(row.patient.fictional and "Fictional" in row.patient.label for row in rows)
        wrong, missing = (drafted(workspace, row.id).result for row in rows[:2])
        assert (wrong.views[0].tagged, missing.views[0].tagged) == ("LL", None)
        assert {f for s in wrong.prior_sentences for f in s.vanished} == {"Pleural Effusion"}

        workspace.upkeep.erase(ADA, rows[0].patient.key)
        assert workspace.imports.demo().patients == 0
        assert workspace.imports.demo(again=True).patients == 1
