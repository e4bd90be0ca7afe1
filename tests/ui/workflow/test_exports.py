import datetime

import pytest

from suremed.domain.errors import InputError
from suremed.reports.readers import parse_prior
from tests.fakes import open_workspace
from tests.imaging.files import dicom, picture, write
from ui.cli.main import main
from ui.workflow.access import Reader
from ui.workflow.errors import NotFound
from ui.workflow.exports import ExportFormat, Exports
from ui.workflow.values import Communication

READER = Reader("Test Reader")


def signed_study(workspace, folder, data, reader=READER):
    study_id = workspace.imports.upload(reader, [write(folder, {"image": data}) / "image"])
    token = workspace.reading.open(reader, study_id).editor.token
    with pytest.raises(InputError, match="sign"):
        Exports(workspace).export(reader, study_id, ExportFormat.TEXT)
    told = Communication("the ward doctor", datetime.datetime.now(), "phone", "pneumothorax")
    workspace.reports.sign(reader, study_id, "Large right pneumothorax.", "Pneumothorax.", token, told)
    workspace.reports.add_addendum(reader, study_id, "No rib fracture.")
    return study_id


@pytest.mark.parametrize("format", ExportFormat)
@pytest.mark.parametrize("image", [dicom(), picture()], ids=["DICOM", "picture"])
def test_an_export_holds_the_whole_report_and_is_audited(format, image, tmp_path):
    with open_workspace(tmp_path) as workspace:
        study_id = signed_study(workspace, tmp_path, image)
        export = Exports(workspace).export(READER, study_id, format)
        exported = [(e.reader, e.detail) for e in workspace.audit.events(READER) if e.action == "export"]
    text = parse_prior(export.data, export.file_name).text
    assert all(part in text for part in ("Large right pneumothorax.", "No rib fracture.", "the ward doctor"))
    assert export.file_name.startswith(f"report-{study_id}.")
    assert exported == [("Test Reader", format)]


def test_a_demo_visitor_cannot_export_anothers_report(tmp_path):
    with open_workspace(tmp_path, demo=True) as workspace:
        study_id = signed_study(workspace, tmp_path, dicom(), Reader.visiting("a" * 32))
        with pytest.raises(NotFound):
            Exports(workspace).export(Reader.visiting("b" * 32), study_id, ExportFormat.TEXT)


def test_the_command_prints_text_or_writes_a_new_private_file(tmp_path, capsys):
    with open_workspace(tmp_path) as workspace:
        study_id = signed_study(workspace, tmp_path, dicom())
    command = ["export", str(study_id), "--data-dir", str(tmp_path / "data")]
    assert main(command) == 0
    assert "FINDINGS:\nLarge right pneumothorax." in capsys.readouterr().out
    assert main([*command, "--format", "fhir"]) == 0
    assert '"DiagnosticReport"' in capsys.readouterr().out
    pdf = tmp_path / "report.PDF"
    assert main([*command, "-o", str(pdf)]) == 0
    assert pdf.read_bytes().startswith(b"%PDF") and pdf.stat().st_mode & 0o077 == 0
    for output, cause in ((pdf, "already exists"), (tmp_path / "report.doc", "give --format")):
        assert main([*command, "-o", str(output)]) == 2
        assert cause in capsys.readouterr().err
