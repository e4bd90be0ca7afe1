"""Commands, suggestions, headings and what is each reader's own."""

import datetime
from contextlib import contextmanager

import pytest

from storage.database import Database
from suremed.composing.commands import Command
from suremed.composing.rows import Report
from suremed.domain.case import Case, Prior
from suremed.domain.errors import InputError
from suremed.language import reading as reader
from suremed.reports.checks import CheckKind
from tests.fakes import OPENING, radiograph
from tests.storage.support import ADA, BEN, add_study, drafted, query, saved, sign
from ui.workflow.exports import ExportFormat, Exports
from ui.workflow.reports import checks_of
from ui.workflow.values import Communication, Order


def test_chips_suggestions_and_carried_findings_are_logged_by_their_own_kinds(workspace, pipeline):
    pipeline.hedges = ("Possible left pneumothorax.", "Possible pulmonary edema.")
    study = add_study(workspace, priors=[Prior("There is a 9 mm nodule in the left lung.")])
    editor = drafted(workspace, study).editor
    page = Report(editor.findings)
    for command in (
        {"verb": "set", "row": "Lung Opacity 1", "field": "side", "value": "left"},
        {"verb": "take", "row": "Pneumothorax 1"},
        {"verb": "drop", "row": "Edema 1"},
        {"verb": "set", "row": "prior: Lung Lesion left 9.0", "field": "change", "value": "unchanged"},
    ):
        page = workspace.composing.do(ADA, study, page, Command(**command)).report
    workspace.reports.save(ADA, study, page.findings, "", editor.token)
    kinds = ["side", "suggestion taken", "suggestion dropped", "carried"]
    assert [kind for (kind,) in query(workspace, "SELECT kind FROM overrides ORDER BY id")] == kinds
    edits = {edit.kind for edit in workspace.reports.edits(ADA, study)}
    assert edits == {*kinds[:3], "carried from a prior"}
    assert "Edema 1" in workspace.reading.get(ADA, study).marks and pipeline.runs == 1


def test_an_undecided_prior_raises_a_check_and_a_deleted_false_finding_does_not(workspace):
    study = add_study(workspace, priors=[Prior("There is a hiatal hernia.")])
    drafted(workspace, study)
    (check,) = checks_of(workspace.reading.get(ADA, study), "No pneumothorax.", "As above.")
    assert (check.kind, check.sentences) == (CheckKind.PRIOR_UNADDRESSED, ["There is a hiatal hernia."])


def test_each_reader_gets_the_draft_in_their_own_template(workspace):
    workspace.macros.put(BEN, "Normal", "Lungs are clear.\nNo pleural effusion or pneumothorax.")
    drafted(workspace, study := add_study(workspace))
    assert workspace.reading.open(ADA, study).editor.findings == OPENING
    editor = workspace.reading.open(BEN, study).editor
    assert (
        editor.findings.endswith("\nNo pleural effusion or pneumothorax.") and "clear" not in editor.findings
    )
    workspace.reports.sign(BEN, study, editor.findings, editor.impression, editor.token)
    assert query(workspace, "SELECT count(*) FROM outcomes WHERE unchanged") == [(1,)]


def test_read_first_is_each_readers_own(workspace):
    drafted(workspace, study := add_study(workspace), read_first=True)
    assert workspace.reading.open(BEN, study).editor.findings == OPENING
    assert workspace.reading.get(ADA, study).editor.findings == ""
    workspace.reading.open(ADA, study, read_first=True)
    assert not workspace.reading.get(BEN, study).draft_hidden


def test_every_displaced_text_is_listed_with_its_author(workspace):
    study = add_study(workspace)
    editor = saved(workspace, BEN, study, "Ben's.", "", drafted(workspace, study).editor.token)
    editor = saved(workspace, ADA, study, "Ada's.", "", editor.token)
    editor = saved(workspace, ADA, study, "Ada's, longer.", "", editor.token)
    workspace.reports.take_draft(ADA, study, editor.token)
    kept = workspace.reading.get(ADA, study).conflicts
    assert [(text.reader, text.findings) for text in kept] == [("Ben", "Ben's."), ("Ada", "Ada's, longer.")]


def test_an_addendum_is_kept_for_its_writer_and_signing_twice_signs_once(workspace):
    study = add_study(workspace)
    token = drafted(workspace, study).editor.token
    signatures = set()
    for _ in range(2):
        workspace.reports.sign(ADA, study, "Clear.", "Normal.", token)
        signatures.add(workspace.reading.get(ADA, study).signature)
    workspace.reports.keep_addendum(ADA, study, "On review")
    assert [workspace.reading.get(who, study).unsigned_addendum for who in (ADA, BEN)] == ["On review", ""]
    for _ in range(2):
        workspace.reports.add_addendum(ADA, study, "On review, no change.")
    reading = workspace.reading.get(ADA, study)
    assert (len(signatures), len(reading.addenda), reading.unsigned_addendum) == (1, 1, "")


@pytest.mark.parametrize("format", [ExportFormat.TEXT, ExportFormat.SR])
def test_the_heading_is_filled_in_can_be_changed_and_reaches_the_export(workspace, format):
    images = [radiograph(1, indication="Cough"), radiograph(2, "lat.png")]
    study = workspace.imports.case(ADA, Case(images, [Prior("Clear.", datetime.date(2025, 3, 4))]))
    assert drafted(workspace, study).heading.indication == "Cough"
    workspace.reports.set_heading(ADA, study, "indication", "Cough and fever")
    sign(workspace, study)
    data = Exports(workspace).export(ADA, study, format).data
    for line in (b"Cough and fever", b"PA and lateral views of the chest.", b"The report of 4 Mar 2025."):
        assert line in data


def test_the_views_of_a_prior_that_has_no_draft_are_repaired(workspace):
    def add(year):
        image = radiograph(year, "lat.png", "PA", study_time=datetime.datetime(year, 1, 1))
        return workspace.imports.case(ADA, Case([image]), patient_id="P")

    _, study = add(2020), add(2021)
    assert not workspace.reading.get(ADA, study).prior_studies[0].images[0].checked
    workspace.drafting.repair_priors(ADA, study)
    assert workspace.reading.get(ADA, study).prior_studies[0].images[0].view == "LATERAL"


def test_the_worklist_sorts_by_any_column_and_puts_the_urgent_first(workspace):
    def add(name, file, **header):
        return workspace.imports.case(ADA, Case([radiograph(len(name), file, **header)]), patient_name=name)

    stat, suspected, plain = add("bb", "leg.png", stat=True), add("Ccc", "pa.png"), add("A", "leg.png")
    while workspace.drafting.prepare_next():
        pass

    def listed(*order):
        return [row.id for row in workspace.worklist.page(ADA, order=Order(*order)).rows]

    assert listed("patient", False) == listed("patient", True)[::-1] == [plain, stat, suspected]
    assert listed("study", True, True) == [stat, suspected, plain]
    assert workspace.worklist.page(ADA, search="Ccc").rows[0].suspected == "lung opacity"
    assert workspace.worklist.next_study(ADA, stat, Order("patient", False)) == suspected


def test_a_denial_over_the_models_suspicion_is_named_before_signing(workspace):
    drafted(workspace, study := add_study(workspace))
    (check,) = checks_of(workspace.reading.get(ADA, study), "The lungs are clear.", "As above.")
    assert check.kind is CheckKind.SUSPICION_DENIED and "Lung Opacity" in check.message


def test_a_suggestion_dropped_after_the_last_save_is_logged(workspace, pipeline):
    pipeline.hedges = ("Possible hiatal hernia.",)
    editor = drafted(workspace, study := add_study(workspace)).editor
    editor = saved(workspace, ADA, study, OPENING.replace("patchy", "hazy"), "", editor.token)
    workspace.composing.do(ADA, study, Report(editor.findings), Command(verb="drop", row="Hiatal Hernia 1"))
    workspace.reports.sign(ADA, study, editor.findings, "", editor.token)
    assert [edit.kind for edit in workspace.reports.edits(ADA, study)] == ["wording", "suggestion dropped"]


def test_an_impression_that_was_saved_stale_still_follows(workspace):
    token = drafted(workspace, study := add_study(workspace)).editor.token
    editor = saved(workspace, ADA, study, "Left effusion.", "1. Stale.", token, follows=True)
    assert (editor.impression, editor.impression_typed) == ("1. Left effusion.", False)


def test_a_heading_is_neither_overwritten_nor_signed_unseen(workspace):
    seen = drafted(workspace, study := add_study(workspace))
    assert workspace.reports.set_heading(BEN, study, "indication", "Fever", seen="") is None
    assert workspace.reports.set_heading(ADA, study, "indication", "Cough", seen="") == "Fever"
    with pytest.raises(InputError, match="changed while"):
        workspace.reports.sign(ADA, study, "Clear.", "Normal.", seen.editor.token, heading=seen.heading)
    assert not workspace.reading.get(ADA, study).signature


def test_an_open_field_and_a_call_in_the_future_are_refused(workspace):
    token = drafted(workspace, study := add_study(workspace)).editor.token
    with pytest.raises(InputError, match=r"fill in \[Small\]"):
        workspace.reports.sign(ADA, study, "[Small] effusion.", "Effusion.", token)
    assert workspace.reading.get(ADA, study).editor.findings == "[Small] effusion."
    call = Communication("Fictional ward", datetime.datetime.now() + datetime.timedelta(minutes=30))
    with pytest.raises(InputError, match="future"):
        workspace.reports.record_communication(ADA, study, call)


def test_no_text_is_read_under_the_write_lock(workspace, monkeypatch):
    study = add_study(workspace, priors=[Prior("There is a 9 mm nodule in the left lung.")])
    drafted(workspace, study)
    write, tags_of, locked, read_locked = Database.write, reader.tags_of, [], []

    @contextmanager
    def noted(self):
        with write(self) as session:
            reader.read.cache_clear()
            locked.append(True)
            yield session
            locked.pop()

    monkeypatch.setattr(Database, "write", noted)
    monkeypatch.setattr(reader, "tags_of", lambda text: read_locked.append(bool(locked)) or tags_of(text))
    editor = workspace.reading.open(ADA, study).editor
    report = workspace.composing.do(ADA, study, Report(editor.findings), Command(verb="all unchanged")).report
    editor = saved(workspace, ADA, study, report.findings, "", editor.token)
    workspace.reports.sign(ADA, study, f"{report.findings} Left pneumothorax.", "", editor.token)
    workspace.reports.add_addendum(ADA, study, "Free air.")
    assert read_locked and not any(read_locked)
