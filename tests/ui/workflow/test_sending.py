"""The outbox: signed reports go to the RIS by themselves, and a failure is shown and tried again."""

import datetime

import pytest

from storage.columns import now
from suremed.domain.errors import SuremedError
from tests.exchange.servers import accept, hl7_text, read_hl7, ris, scripted
from tests.fakes import open_workspace
from tests.imaging.files import dicom, picture
from tests.ui.workflow.test_pacs import READER, imported, sign
from ui.cli.main import main
from ui.workflow.deliveries import Channel
from ui.workflow.sending import Sending


@pytest.fixture
def listener():
    with ris() as listener:
        yield listener


@pytest.fixture
def workspace(listener, tmp_path):
    with open_workspace(tmp_path, hl7_address=listener.address) as workspace:
        yield workspace


@pytest.fixture
def wait(monkeypatch):
    def wait(minutes):
        later = datetime.timedelta(minutes=minutes)
        monkeypatch.setattr("ui.workflow.deliveries.now", lambda: now() + later)

    return wait


def work_off(workspace):
    sending = Sending(workspace)
    sending.queue_signed()
    for channel in sending.destinations:
        while sending.send_next(channel):
            pass


def states(workspace, study):
    return [status.state for status in Sending(workspace).statuses(READER, study)]


def failing(workspace):
    return [(each.study.id, each.channel) for each in workspace.deliveries.failing(READER)[0]]


def test_a_report_is_sent_once_when_signed_and_again_with_an_addendum(workspace, listener, tmp_path):
    study = sign(workspace, imported(workspace, tmp_path, dicom()))
    assert states(workspace, study) == ["being sent"]
    work_off(workspace)
    work_off(workspace)
    assert states(workspace, study) == ["sent"]
    workspace.reports.add_addendum(READER, study, "Also a rib fracture.")
    work_off(workspace)
    first, second = map(read_hl7, listener.messages)
    assert hl7_text(first, "59776-5") == hl7_text(second, "59776-5") == "Small left pleural effusion."
    assert hl7_text(second, "55107-7").startswith("Also a rib fracture.")


def test_a_refusal_is_listed_and_retried_even_after_a_restart(workspace, listener, tmp_path, wait):
    listener.answer = lambda number: accept(number, "AE")
    study = sign(workspace, imported(workspace, tmp_path, dicom()))
    for minutes, tries in ((0, 1), (0, 1), (1, 2), (2, 3)):
        wait(minutes)
        work_off(workspace)
        assert len(listener.messages) == tries
    assert (states(workspace, study), failing(workspace)) == (["failed"], [(study, "RIS")])
    listener.answer = accept
    wait(3)
    with open_workspace(tmp_path, hl7_address=listener.address) as restarted:
        work_off(restarted)
    assert (states(workspace, study), failing(workspace)) == (["sent"], [])
    assert [each.stored for each in workspace.deliveries.all(READER, study, Channel.RIS)] == [False, True]


def test_an_addendum_made_while_the_report_is_on_its_way_is_sent_too(workspace, listener, tmp_path):
    study = sign(workspace, imported(workspace, tmp_path, dicom()))

    def amend_first(number):
        listener.answer = accept
        workspace.reports.add_addendum(READER, study, "Also a rib fracture.")
        Sending(workspace).queue_signed()
        return accept(number)

    listener.answer = amend_first
    work_off(workspace)
    assert [b"rib fracture" in message for message in listener.messages] == [False, True]


def test_a_restored_report_is_held_so_that_it_cannot_undo_an_addendum(workspace, listener, tmp_path, wait):
    study = sign(workspace, imported(workspace, tmp_path, dicom()))
    Sending(workspace).queue_signed()
    workspace.upkeep.back_up(READER, tmp_path / "backup.zip")
    workspace.reports.add_addendum(READER, study, "Also a rib fracture.")
    work_off(workspace)
    workspace.upkeep.restore(READER, tmp_path / "backup.zip", replace=True)
    wait(60 * 24)
    work_off(workspace)
    assert [b"rib fracture" in message for message in listener.messages] == [True]
    assert (states(workspace, study), failing(workspace)) == (["not sent"], [(study, "RIS")])
    Sending(workspace).send(READER, study, Channel.RIS)
    assert (states(workspace, study), failing(workspace), len(listener.messages)) == (["sent"], [], 2)


def test_earlier_reports_and_demo_patients_are_not_sent(workspace, listener, tmp_path):
    with open_workspace(tmp_path) as before:
        sign(before, imported(before, tmp_path, dicom()))
        work_off(before)
    sign(workspace, workspace.imports.demo().study_ids[-1])
    work_off(workspace)
    assert listener.messages == []


def test_a_report_with_no_patient_id_is_listed_until_someone_gives_it_up(workspace, listener, tmp_path):
    study = sign(workspace, imported(workspace, tmp_path, picture()))
    work_off(workspace)
    assert (listener.messages, failing(workspace)) == ([], [(study, "RIS")])
    workspace.deliveries.give_up(READER, study, Channel.RIS)
    assert failing(workspace) == []


@pytest.mark.parametrize("automatic", [False, True])
def test_the_pacs_gets_a_report_only_when_asked_and_a_failure_is_retried(automatic, tmp_path, wait):
    posts = []

    def broken(request):
        posts.extend([request] * (request.command == "POST"))
        return (500 if request.command == "POST" else 204), b""

    with (
        scripted(broken) as url,
        open_workspace(tmp_path, pacs_url=url, pacs_send_signed=automatic) as workspace,
    ):
        study = sign(workspace, imported(workspace, tmp_path, dicom()))
        work_off(workspace)
        assert len(posts) == automatic
        Sending(workspace).send(READER, study, Channel.PACS)
        assert failing(workspace) == [(study, "PACS")]
        wait(1)
        work_off(workspace)
        assert len(posts) == automatic + 2
        with pytest.raises(SuremedError, match="SUREMED_HL7_ADDRESS"):
            Sending(workspace).send(READER, study, Channel.RIS)


def test_the_commands_export_and_send(workspace, listener, tmp_path, monkeypatch):
    study = sign(workspace, imported(workspace, tmp_path, dicom()))
    flags = [str(study), "--data-dir", str(workspace.settings.data_dir)]
    assert main(["export", *flags, "-o", str(tmp_path / "report.hl7")]) == 0
    assert hl7_text(read_hl7((tmp_path / "report.hl7").read_bytes()), "19005-8") == "Effusion."
    monkeypatch.setenv("SUREMED_HL7_ADDRESS", listener.address)
    assert main(["pacs", "send", "--hl7", *flags]) == 0
    assert len(listener.messages) == 1
