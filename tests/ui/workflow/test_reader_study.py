from types import SimpleNamespace

import pytest

from suremed.domain.case import Prior
from suremed.domain.errors import InputError
from suremed.domain.vocabulary import FINDINGS, FilterMode
from suremed.metrics.arms import Arm
from tests.fakes import DRAFT, OPENING, TAU, open_workspace
from tests.imaging.files import picture, write
from tests.storage.support import ADA, BEN, add_study, drafted, pixels_of, query, sign
from ui.cli.main import main
from ui.web.server.files import file_routes
from ui.workflow.access import Reader
from ui.workflow.errors import NotFound
from ui.workflow.exports import ExportFormat, Exports
from ui.workflow.reader_study.design import Design
from ui.workflow.reader_study.report import report

ORGANISER = Reader("Olga")
ARMS = ["no-draft", "draft", "draft-fixed", "plain-none"]


@pytest.fixture
def study(workspace):
    """Four patients with a prior each, for two readers under all four arms."""
    ids = [add_study(workspace, f"P{n}", seed=n, priors=[Prior("Small left effusion.")]) for n in range(4)]
    return workspace.reader_studies.create(ORGANISER, Design("<b>Pilot", ids, ["Ada", " Ben "], ARMS, 7))


def queue_of(workspace, reader):
    return workspace.reader_studies.all(reader)[0].queue


def reads_of(workspace, name):
    return dict(query(workspace, f"SELECT arm, study_id FROM assignments WHERE reader = '{name}'"))


def test_each_arm_shows_what_it_should_whatever_the_readers_own_switch(workspace, study):
    for arm, read in reads_of(workspace, "Ada").items():
        reading = drafted(workspace, read, read_first=arm != Arm.NO_DRAFT)
        assert reading.result.mode is Arm(arm).mode
        assert bool(reading.editor.findings) == bool(reading.result.estimates) == (arm != Arm.NO_DRAFT)
        with pytest.raises(InputError, match="only for the study"):
            workspace.reading.set_filter(ADA, read, FilterMode.NONE)
    blind = reads_of(workspace, "Ada")[Arm.NO_DRAFT]
    for peek in (workspace.reading.reveal, workspace.drafting.compare_modes):
        with pytest.raises(InputError):
            peek(ADA, blind)
    assert not sign(workspace, blind, "Clear lungs.").result.estimates


def test_a_read_is_its_readers_alone_and_never_a_clinical_report(workspace, study):
    read = queue_of(workspace, ADA).next
    ((original, patient),) = query(
        workspace,
        f"SELECT original_id, mrn FROM assignments JOIN studies s ON s.id = study_id "
        f"JOIN patients p ON p.id = s.patient_id WHERE study_id = {read}",
    )
    sign(workspace, read, "There is a secret mass.")
    for other in (BEN, ORGANISER, Reader("Ada", "a visitor")):
        with pytest.raises(NotFound):
            workspace.reading.get(other, read)
    with pytest.raises(InputError, match="only for the study"):
        Exports(workspace).export(ADA, read, ExportFormat.SR)
    later = add_study(workspace, patient, "2026-01-01 10:00", seed=9)
    seen = drafted(workspace, later, ORGANISER)
    assert not any("secret" in prior.text for prior in seen.priors)
    assert [each.id for each in seen.prior_studies] == [original]
    assert "secret" not in drafted(workspace, original, ORGANISER).editor.findings
    assert workspace.worklist.page(ADA).total == 5
    assert workspace.feedback.summary(ADA).signed == 0


def test_a_reader_stops_and_resumes_and_results_wait_for_the_end(workspace, study):
    first = queue_of(workspace, ADA).next
    workspace.reports.save(ADA, first, "Half done", "", drafted(workspace, first).editor.token)
    assert queue_of(workspace, ADA).next == first
    assert workspace.reading.open(ADA, first).editor.findings == "Half done"
    assert "No read has been signed" in report(workspace.reader_studies.analyse(ORGANISER, study))
    for reader in (ADA, BEN):
        with pytest.raises(InputError, match="finish your own" if reader is ADA else "only its organiser"):
            workspace.reader_studies.analyse(ADA, study)
        read = queue_of(workspace, reader).next
        for done in range(1, 5):
            assert sign(workspace, read, OPENING, reader=reader).queue.signed == done
            read = workspace.worklist.next_study(reader, read)
        assert read is None
    page = report(workspace.reader_studies.analyse(ADA, study))
    assert "too few" in page
    assert "&lt;b&gt;Pilot" in page


def test_priors_stay_as_they_were_at_the_start(workspace, study):
    for original in range(1, 5):
        workspace.priors.add(ORGANISER, original, Prior("Large right pneumothorax."))
    assert [p.text for p in drafted(workspace, queue_of(workspace, BEN).next, BEN).priors] == [
        "Small left effusion."
    ]


def test_reads_follow_a_split_and_go_with_their_patient_or_their_study(workspace, study):
    add_study(workspace, "P0", "2024-01-01 10:00", seed=8)
    workspace.amending.split(ORGANISER, 1)
    same = "SELECT count(*) FROM assignments JOIN studies c ON c.id = study_id"
    same += " JOIN studies o ON o.id = original_id"
    assert query(workspace, f"{same} WHERE c.patient_id = o.patient_id") == [(8,)]
    with pytest.raises(InputError, match="in a reader study"):
        workspace.amending.remove(ORGANISER, 2)
    workspace.upkeep.erase(ADA, workspace.reading.get(ORGANISER, 2).study.patient.key)
    assert queue_of(workspace, ADA).total == 3
    with pytest.raises(InputError, match="only its organiser"):
        workspace.reader_studies.delete(ADA, study)
    workspace.reader_studies.delete(ORGANISER, study)
    assert query(workspace, "SELECT count(*) FROM studies") == [(4,)]
    assert pixels_of(workspace, 3).any()


def test_drafts_and_thresholds_are_frozen_when_it_is_made(workspace, pipeline, study):
    runs = pipeline.runs
    workspace.cohort.adopt(ORGANISER, 0.9, 0.95)
    pipeline.bundle_hash, pipeline.hedges = "e" * 64, ["Possible hiatal hernia."]
    reads = reads_of(workspace, "Ada")
    for arm, drafter in [("suremed", "suremed"), ("plain-none", "plain")]:
        result = drafted(workspace, reads[arm]).result
        assert (result.tau, result.bundle, result.prior_sentences[0].kept) == (TAU, "f" * 64, True)
        assert query(workspace, f"SELECT drafter FROM drafts WHERE study_id = {reads[arm]}") == [(drafter,)]
    with pytest.raises(InputError, match="only for the study"):
        workspace.reading.override_sentence(ADA, reads["suremed"], 0, False)
    assert pipeline.runs == runs == 4 * 3


def test_an_organiser_who_reads_sees_no_results_until_they_have_finished(workspace):
    ids = [add_study(workspace, f"P{n}", seed=n) for n in range(2)]
    number = workspace.reader_studies.create(ADA, Design("Own", ids, ["ADA", "ada", "Ben"], ARMS[:2], 1))
    for _ in ids:
        with pytest.raises(InputError, match="finish your own"):
            workspace.reader_studies.analyse(ADA, number, as_administrator=True)
        sign(workspace, queue_of(workspace, ADA).next, "Clear lungs.")
    assert workspace.reader_studies.analyse(ADA, number).overview.progress == {"Ben": (0, 2), "ada": (2, 2)}


def test_a_patient_gives_one_study_and_the_count_applies_to_listed_ids(workspace):
    ids = [add_study(workspace, f"P{n // 2}", f"202{n}-01-01", seed=n) for n in range(4)]
    assert workspace.reader_studies.pick(ADA, "", None, 1) == [ids[1], ids[3]]
    assert len(workspace.reader_studies.pick(ADA, ids, 3, 1)) == 3
    with pytest.raises(InputError, match="one for each patient"):
        workspace.reader_studies.create(ADA, Design("Twice", ids, ["Ada"], ARMS[:2], 1))


def test_the_reference_judges_even_if_a_study_has_none_or_has_no_labels(workspace, tmp_path):
    header = ",".join(["uid,split,coded,mesh,indication,findings,impression", *FINDINGS])
    rows = [f"{uid},test,0,,,{text}," + ",0" * 13 for uid, text in enumerate(["Edema.", "Edema.", ""], 1)]
    images = ["uid,image_id,projection,dicom_view_position,rows,columns"]
    images += [f"{uid},CXR{uid},frontal,PA,96,80" for uid in "123"]
    files = {"studies.csv": "\n".join([header, *rows]).encode(), "images.csv": "\n".join(images).encode()}
    folder = write(tmp_path / "openi", files | {f"images/CXR{n}.jpg": picture(format="JPEG") for n in "123"})
    ids = workspace.imports.paths(ORGANISER, [folder], references=True).study_ids
    number = workspace.reader_studies.create(ORGANISER, Design("Pilot", ids, ["Ada"], ARMS[:2], 1))
    while read := queue_of(workspace, ADA).next:
        sign(workspace, read, "Mild edema.")
    analysis = workspace.reader_studies.analyse(ADA, number)
    assert (analysis.standard, analysis.judged, list(analysis.results.by_finding)) == (
        "reference",
        2,
        ["Edema"],
    )


def test_a_preference_study_hides_which_report_is_which(workspace):
    ids = [add_study(workspace, f"P{n}", seed=n) for n in range(7)]
    for study in ids[:6]:
        sign(workspace, study, "Clear\n  lungs.", reader=ORGANISER)
    design, warnings = Design("Which", ids, ["Ada"], ["draft", "reference"], 1, "preference"), []
    number = workspace.reader_studies.create(ORGANISER, design, warnings.append)
    assert warnings == [f"Study {ids[6]} is left out: no Findings for The reference."]
    places = []
    for answer in ["Clear lungs."] * 4 + [DRAFT, None]:
        reading = workspace.reading.open(ADA, read := queue_of(workspace, ADA).next)
        assert not (reading.result.sentences or reading.result.drafter or reading.editor.findings)
        with pytest.raises(InputError, match="nothing to sign"):
            workspace.reports.sign(ADA, read, "Mine.", "", reading.editor.token)
        reports, _ = workspace.reader_studies.pair(ADA, read)
        assert sorted(reports) == [["Clear lungs."], [DRAFT]]
        places.append(reports.index([DRAFT]))
        workspace.reader_studies.prefer(
            ADA, read, ["first", "second"][reports.index([answer])] if answer else "equal"
        )
    assert sorted(places) == [0, 0, 0, 1, 1, 1]
    with pytest.raises(InputError, match="your choices stand"):
        workspace.reader_studies.prefer(ADA, read, "first")
    results = workspace.reader_studies.analyse(ADA, number).results
    assert {arm: round(6 * figure.value) for arm, figure in results.answers.items()} == {
        "suremed": 1,
        "": 1,
        "reference": 4,
    }
    assert results.first == (0.25, None, 6)


def test_the_organiser_hears_which_reports_a_mask_would_give_away(workspace):
    ids = [add_study(workspace, f"P{n}", seed=n) for n in range(3)]
    for study, text in zip(ids, ["No XXXX of edema.", "No edema.", "As on ___."], strict=True):
        sign(workspace, study, text, reader=ORGANISER)
    design, warnings = Design("Which", ids, ["Ada"], ["draft", "reference"], 1, "preference"), []
    workspace.reader_studies.create(ORGANISER, design, warnings.append)
    assert warnings == ["In #1 #3, a mask such as XXXX can show readers whose report is whose."]


def test_the_command_and_the_export_judge_by_the_standard_that_was_chosen(tmp_path, capsys):
    with open_workspace(tmp_path) as workspace:
        ids = [add_study(workspace, f"P{n}", seed=n) for n in range(2)]
        for study in ids:
            sign(workspace, study, "Mild edema.", reader=ORGANISER)
        workspace.reader_studies.create(ORGANISER, Design("Pilot", ids, ["Ada", "Ben", "Cy"], ARMS[:2], 1))
        for reader in (ADA, BEN, Reader("Cy")):
            while read := queue_of(workspace, reader).next:
                sign(workspace, read, "Mild cardiomegaly.", reader=reader)
        (export,) = (each for each in file_routes(workspace).routes if "reader-study" in each.path)
        request = SimpleNamespace(state=SimpleNamespace(reader=ADA))
        for standard, sensitivity in [("reference", 0.0), ("majority", 1.0)]:
            main(["reader-study", "report", "1", "--against", standard, "--data-dir", str(tmp_path / "data")])
            for page in (capsys.readouterr().out, export.endpoint(request, 1, standard).body.decode()):
                assert f'data-figure="Sensitivity/no-draft" data-value="{sensitivity}"' in page


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"readers": [" "]}, "name at least one"),
        ({"arms": ["draft", "suremed"]}, "at least two"),
        ({"studies": [1]}, "fewer than one for each arm"),
        ({"arms": ["draft", "reference"]}, "only in a preference study"),
        ({"kind": "preference"}, "compares two"),
        ({"seed": -1}, "whole number"),
        ({"name": ""}, "is empty"),
    ],
)
def test_a_design_that_cannot_work_is_refused(workspace, change, message):
    design = {"name": "Pilot", "studies": [1, 2], "readers": ["Ada"], "arms": ARMS[:2], "seed": 1}
    with pytest.raises(InputError, match=message):
        workspace.reader_studies.create(ORGANISER, Design(**design | change))
