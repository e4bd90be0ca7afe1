import datetime

import pytest

from suremed.domain.case import Prior
from suremed.domain.errors import InputError
from suremed.reports.checks import CheckKind, critical_findings
from tests.fakes import DRAFT, OPENING, open_workspace
from tests.storage.support import ADA, BEN, add_study, drafted, query, saved, sign
from ui.workflow.deliveries import Channel, Delivery
from ui.workflow.errors import AlreadySigned, Conflict
from ui.workflow.reports import checks_of
from ui.workflow.values import Communication, StudyStatus

LEFT = OPENING.replace("right", "left")


@pytest.fixture
def study(workspace):
    return add_study(workspace)


def test_a_save_outlives_a_restart_beside_the_untouched_draft(workspace, study, tmp_path, database_url):
    workspace.reports.save(ADA, study, LEFT, "Opacity.", drafted(workspace, study).editor.token)
    workspace.close()
    with open_workspace(tmp_path, database_url=database_url) as again:
        reading = again.reading.open(BEN, study)
    assert (reading.editor.findings, reading.editor.impression) == (LEFT, "Opacity.")
    assert (reading.result.draft, reading.editor.baseline, reading.editor.saved_by) == (DRAFT, OPENING, "Ada")
    assert reading.study.status is StudyStatus.IN_PROGRESS


def test_edits_keep_their_reasons_until_they_are_undone(workspace, study):
    editor = saved(workspace, ADA, study, LEFT, "", drafted(workspace, study).editor.token)
    (edit,) = workspace.reports.edits(ADA, study)
    workspace.reports.explain(ADA, study, edit.id, "marker is on the left")
    editor = saved(workspace, ADA, study, LEFT + " Small left pleural effusion.", "", editor.token)
    assert [(e.kind, e.reason) for e in workspace.reports.edits(ADA, study)] == [
        ("side", "marker is on the left"),
        ("missed finding added", ""),
    ]
    workspace.reports.save(ADA, study, OPENING, "", editor.token)
    assert workspace.reports.edits(ADA, study) == []


def test_two_readers_get_a_conflict_and_both_texts_are_kept(workspace, study):
    token = drafted(workspace, study).editor.token
    workspace.reports.save(ADA, study, "Ada's text.", "", token)
    with pytest.raises(Conflict, match="Ada changed") as caught:
        workspace.reports.save(BEN, study, "Ben's text.", "", token)
    reading = workspace.reading.get(ADA, study)
    assert reading.editor.findings == caught.value.theirs.findings == "Ada's text."
    assert [(kept.reader, kept.findings) for kept in reading.conflicts] == [("Ben", "Ben's text.")]

    workspace.reports.save(BEN, study, "Ben's text.", "", caught.value.theirs.token)
    assert ("Ada's text.",) in query(workspace, "SELECT findings FROM revisions")


def test_signing_over_an_unseen_change_is_a_conflict(workspace, study):
    token = drafted(workspace, study).editor.token
    workspace.reports.save(ADA, study, LEFT, "", token)
    with pytest.raises(Conflict):
        workspace.reports.sign(BEN, study, DRAFT, "Opacity.", token)
    assert workspace.reading.get(ADA, study).signature is None


def test_a_repeated_save_is_no_conflict(workspace, study):
    token = drafted(workspace, study).editor.token
    first = saved(workspace, ADA, study, LEFT, "", token)
    assert saved(workspace, ADA, study, LEFT, "", token) == first


@pytest.mark.parametrize("token", [None, "", "x.y.z", "1.2"])
def test_a_text_cannot_land_on_another_study(workspace, study, token):
    other = add_study(workspace, "P2")
    with pytest.raises(InputError, match="another study"):
        token = drafted(workspace, study).editor.token if token is None else token
        workspace.reports.save(ADA, other, "For the first patient.", "", token)
    assert workspace.reading.get(ADA, other).editor.findings == ""


def test_signing_freezes_the_report_and_keeps_a_late_text(workspace, study):
    token = sign(workspace, study, LEFT).editor.token
    with pytest.raises(AlreadySigned):
        workspace.reports.save(BEN, study, "Too late.", "", token)
    with pytest.raises(AlreadySigned):
        workspace.reports.sign(BEN, study, LEFT, "As above.", token)
    with pytest.raises(AlreadySigned):
        workspace.reading.override_view(BEN, study, 0, None)
    with pytest.raises(AlreadySigned):
        workspace.reports.take_draft(BEN, study, token)
    workspace.reports.add_addendum(BEN, study, "On review, the right side.")
    reading = workspace.reading.get(BEN, study)
    assert (reading.editor.findings, reading.signature.reader) == (LEFT, "Ada")
    assert reading.conflicts[0].findings == "Too late."
    (addendum,) = workspace.reports.signed(ADA, study).addenda
    assert addendum.reader == "Ben" and addendum.at > reading.signature.at


def test_an_unsigned_report_has_no_addendum_and_no_export(workspace, study):
    with pytest.raises(InputError, match="not signed"):
        workspace.reports.add_addendum(ADA, study, "More.")
    with pytest.raises(InputError, match="not signed"):
        workspace.reports.signed(ADA, study)
    with pytest.raises(InputError, match="before you sign"):
        workspace.reports.sign(ADA, study, " ", "", drafted(workspace, study).editor.token)


def test_checks_see_pruned_priors_and_do_not_block(workspace):
    study = add_study(workspace, priors=[Prior("There is a 9 mm nodule in the left lung.")])
    reading = drafted(workspace, study)
    kinds = {check.kind for check in checks_of(reading, reading.editor.findings, "")}
    assert not reading.result.prior_sentences[0].kept
    assert kinds == {CheckKind.PRIOR_UNADDRESSED, CheckKind.EMPTY_IMPRESSION}
    assert sign(workspace, study, impression="").signature


def test_a_critical_finding_is_signed_with_who_was_told(workspace, study):
    text = "There is a large left pneumothorax."
    told = Communication("the ward doctor", datetime.datetime(2025, 6, 1, 10, tzinfo=datetime.UTC), "phone")
    assert critical_findings(text)
    workspace.reports.sign(ADA, study, text, "", drafted(workspace, study).editor.token, told)
    assert workspace.reading.get(ADA, study).communications == [told]
    (sentence,) = workspace.reports.signed(ADA, study).communications
    assert sentence.startswith("Told the ward doctor at ") and sentence.endswith("(phone).")
    with pytest.raises(InputError, match="who was told"):
        workspace.reports.record_communication(ADA, study, Communication(" ", told.at))


def test_any_text_is_stored_as_text(workspace, study):
    text = "'); DROP TABLE reviews; -- <b>Größe</b> 5 µm 肺 \x00\ud800"
    editor = saved(workspace, ADA, study, text, "", drafted(workspace, study).editor.token)
    assert workspace.reading.get(ADA, study).editor.findings == text[:-2] + "\ufffd\ufffd"
    with pytest.raises(InputError, match="20,000"):
        workspace.reports.save(ADA, study, "x" * 20_001, "", editor.token)


def test_the_audit_trail_says_who_opened_signed_and_sent(workspace, study):
    sign(workspace, study, reader=BEN)
    for stored in (False, True):
        workspace.deliveries.record(ADA, study, Delivery(Channel.PACS, "pacs", "1", addenda=0, stored=stored))
    events = [(e.reader, e.action, e.detail) for e in workspace.audit.events(ADA, study_ids=[study])]
    assert events[1:] == [
        ("Ben", "open", ""),
        ("Ben", "sign", ""),
        ("Ada", "send", "failed"),
        ("Ada", "send", "stored"),
    ]
    assert [delivery.stored for delivery in workspace.deliveries.all(ADA, study)] == [False, True]


def test_macros_are_each_readers_own(workspace):
    workspace.macros.put(ADA, "clear", "Clear.")
    workspace.macros.put(ADA, "clear", "The lungs are clear.")
    workspace.macros.remove(BEN, "clear")
    assert (workspace.macros.all(ADA), workspace.macros.all(BEN)) == ({"clear": "The lungs are clear."}, {})
    workspace.macros.remove(ADA, "clear")
    assert workspace.macros.all(ADA) == {}
