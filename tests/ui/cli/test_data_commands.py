"""import, worklist, feedback, user, backup, restore, erase and audit."""

import io
import json
import subprocess
import sys

import numpy as np
import pytest

from suremed.domain.vocabulary import FINDINGS
from tests.fakes import open_workspace
from tests.imaging.files import dicom, phantom, picture, write
from tests.storage.support import ADA, add_study, sign
from ui.cli.main import main


@pytest.fixture
def run(tmp_path, capsys, monkeypatch):
    def run(*arguments, stdin="", data="data"):
        monkeypatch.setattr(sys, "stdin", io.StringIO(stdin))
        status = main([*map(str, arguments), "--data-dir", str(tmp_path / data)])
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def signed(tmp_path):
    with open_workspace(tmp_path) as workspace:
        sign(workspace, add_study(workspace, "MRN-1", patient_name="Test^Eva"), "The lungs are clear.")


def test_import_lists_what_it_skipped_and_fails_only_for_a_broken_image(run, tmp_path):
    folder = write(
        tmp_path / "in", {"a": dicom(PatientName="Two\x1b[2JLines"), "viewer.exe": b"MZ" + bytes(99)}
    )
    status, out, err = run("import", folder)
    assert (status, "1 study" in out, "viewer.exe" in err) == (0, True, True)
    assert "\x1b" not in run("worklist", "two")[1] and "2025-03-01\tnew\tP1" in run("worklist")[1]
    write(folder, {"cut": dicom(StudyInstanceUID="1.9")[:-300]})
    status, out, err = run("import", folder)
    assert (status, "Already here: 1 file" in out, "cut" in err.splitlines()[-1]) == (2, True, True)
    assert [run("import", *paths)[0] for paths in ([], [tmp_path / "nowhere"], [folder / "viewer.exe"])] == [
        2
    ] * 3


def test_open_i_comes_with_its_tags_and_shape_but_not_its_own_report(run, tmp_path):
    header = ",".join(["uid,split,coded,mesh,indication,findings,impression", *FINDINGS])
    rows = [f"{uid},test,0,,Cough,Its own findings.,Normal." + ",0" * 13 for uid in "123"]
    images = ["uid,image_id,projection,dicom_view_position,rows,columns"]
    images += [f"{uid},CXR{uid},lateral,PA,3000,2000" for uid in "123"]
    square = picture((phantom(64, 64) >> 4).astype(np.uint8), "JPEG")
    files = {"studies.csv": "\n".join([header, *rows]).encode(), "images.csv": "\n".join(images).encode()}
    folder = write(tmp_path / "openi", files | {f"images/CXR{uid}.jpg": square for uid in "12"})
    assert "1 patient, 1 study" in run("import", folder, "--limit", 1)[1]
    status, out, err = run("import", folder)
    assert (status, "1 patient, 1 study" in out, "CXR3" in err) == (0, True, True)
    with open_workspace(tmp_path) as workspace:
        reading = workspace.reading.get(ADA, 2)
    (image,) = reading.images
    assert (reading.priors, reading.study.indication, "Open-i" in reading.study.credit) == ([], "Cough", True)
    assert (image.tagged, image.rows, image.columns) == ("PA", 96, 64)


def test_feedback_report_and_export(run, tmp_path, signed):
    status, out, _ = run("feedback", "report", "--figures", tmp_path / "figures")
    assert status == 0 and "0% (0 of 1; 0–80%)" in out and "Lung Opacity" in out
    assert len(list((tmp_path / "figures").glob("*.png"))) == 7
    assert (
        json.loads(run("feedback", "report", "--json", "--reader", "Ada", "--bundle", "ff")[1])["signed"] == 1
    )
    assert "No signed reports" in run("feedback", "report", "--until", "2020-01-01")[1]
    _, out, err = run("feedback", "export")
    assert out.startswith('"study"') and "MRN-1" not in out and "only known clinical words" in err
    run("feedback", "export", tmp_path / "out.jsonl", "--identifiers")
    assert json.loads((tmp_path / "out.jsonl").read_text())["patient_id"] == "MRN-1"
    status, _, err = run("feedback", "export", tmp_path / "no" / "out.csv")
    assert status == 2 and err.endswith("out.csv'\n")


def test_users(run, tmp_path):
    assert run("user", "add", "ada", stdin="short\n")[0] == 2
    assert run("user", "add", "ada", stdin="first password\n")[0] == 0
    assert run("user", "password", "ada", stdin=" with spaces \r\n")[0] == 0
    with open_workspace(tmp_path) as workspace:
        assert workspace.accounts.verify("ada", " with spaces ")
    assert run("user", "list")[1] == "ada\n"
    assert [run("user", "remove", "ada")[0] for _ in range(2)] == [0, 2]


def test_backup_erase_audit_and_restore(run, tmp_path, signed):
    archive = tmp_path / "backup.zip"
    assert "holds no SURE-Med database" in run("backup", archive, data="mistyped")[2]
    assert run("backup", archive)[0] == 0
    events = [json.loads(line) for line in run("audit", "--patient", "MRN-1", "--json")[1].splitlines()]
    assert [(event["reader"], event["action"]) for event in events][1:] == [("Ada", "open"), ("Ada", "sign")]

    status, _, err = run("erase", "MRN-1")
    assert status == 2 and "Test, Eva" in err and "--yes" in err
    assert [run("erase", "MRN-1", "--yes")[0] for _ in range(2)] == [0, 2]
    assert run("worklist")[1] == "" and "\terase\t1" in run("audit", "--study", 1, "--since", "2020-01-01")[1]
    assert run("erase", "--scrub")[0] == 0

    assert run("restore", archive, data="elsewhere")[0] == 0
    assert "signed\tMRN-1" in run("worklist", data="elsewhere")[1]
    assert run("restore", archive, data="elsewhere")[0] == 2
    assert "before-restore-" in run("restore", archive, "--replace", data="elsewhere")[1]


def test_erase_does_not_guess_between_patients_of_one_id(run, tmp_path, signed):
    with open_workspace(tmp_path) as workspace:
        other = add_study(workspace, "MRN-1", patient_name="Other^Al")
    assert "--study" in run("erase", "MRN-1", "--yes")[2]
    assert run("erase", "--study", other, "--yes")[0] == 0
    assert run("worklist")[1].endswith("Test, Eva\n")


def test_commands_without_a_model_do_not_import_torch(tmp_path):
    script = "import sys; from ui.cli.main import main; main(sys.argv[1:]); sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", script, "feedback", "report", "--data-dir", tmp_path], check=True)
