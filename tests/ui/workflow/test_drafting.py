import threading

import pytest

from suremed.domain.case import Case, Prior
from suremed.domain.errors import InputError
from suremed.domain.vocabulary import FilterMode, View
from tests.fakes import DRAFT, OPENING, TAU, TAU_HIGH, FakePipeline, open_workspace, radiograph
from tests.storage.support import ADA, BEN, add_study, drafted, query, saved, sign
from ui.settings import Settings
from ui.workflow.values import StudyStatus
from ui.workflow.workspace import Workspace

PRIORS = [Prior("The heart is enlarged."), Prior("Small left pleural effusion.")]
WITH_PRIORS = OPENING.removeprefix("The heart size is normal. ")
"""The priors leave the heart's size open."""


def redraft(workspace, study):
    *_, reading = workspace.drafting.stream(ADA, study)
    return reading


def test_a_draft_streams_and_is_then_stored_with_its_evidence(workspace):
    study = add_study(workspace, priors=PRIORS)
    assert workspace.reading.open(ADA, study).draft_pending
    steps = list(workspace.drafting.stream(ADA, study))
    assert [step.draft_pending for step in steps] == [True, False]
    assert [step.editor.findings for step in steps] == ["", WITH_PRIORS]
    assert query(workspace, "SELECT text, bundle FROM drafts") == [(DRAFT, "f" * 64)]
    assert query(workspace, "SELECT tagged, repaired FROM view_repairs") == [("LL", "PA")]
    assert query(workspace, "SELECT similarity, threshold, kept FROM prior_sentences ORDER BY position") == [
        (0.1, TAU, False),
        (0.45, TAU_HIGH, False),
    ]


def test_a_prepared_study_opens_without_the_model(workspace, pipeline):
    study = add_study(workspace)
    assert workspace.drafting.prepare_next() and not workspace.drafting.prepare_next()
    reading = workspace.reading.open(ADA, study)
    assert (reading.draft_pending, reading.editor.findings) == (False, OPENING)
    assert reading.study.status is StudyStatus.DRAFTED
    assert len(list(workspace.drafting.stream(ADA, study))) == pipeline.runs == 1


def test_overrides_redraft_without_the_encoder_and_are_logged(workspace, pipeline):
    study = add_study(workspace, priors=PRIORS)
    drafted(workspace, study)
    workspace.reading.override_sentence(ADA, study, 0, True)
    assert redraft(workspace, study).editor.findings.startswith("The heart is enlarged.")
    workspace.reading.override_view(ADA, study, 0, View.LATERAL)
    assert redraft(workspace, study).result.draft is None
    workspace.reading.override_view(ADA, study, 0, None)
    assert redraft(workspace, study).editor.findings.startswith("The heart is enlarged.")
    assert (pipeline.runs, pipeline.encoded) == (3, 1)
    assert query(workspace, "SELECT kind, before, after FROM overrides ORDER BY id") == [
        ("sentence", "pruned", "kept"),
        ("view", "PA", "LATERAL"),
        ("view", "LATERAL", "withdrawn"),
    ]


def test_a_redraft_never_overwrites_typed_text(workspace):
    study = add_study(workspace, priors=PRIORS)
    workspace.reports.save(ADA, study, "My own words.", "Mine.", drafted(workspace, study).editor.token)
    workspace.reading.override_sentence(ADA, study, 0, True)
    steps = list(workspace.drafting.stream(ADA, study))
    assert {step.editor.findings for step in steps} == {"My own words."}
    assert steps[-1].editor.draft_offered
    workspace.reports.take_draft(ADA, study, steps[-1].editor.token)
    editor = workspace.reports.editor(ADA, study)
    assert (editor.findings, editor.impression, editor.draft_offered) == (
        steps[-1].composer.opening.findings,
        "Mine.",
        False,
    )
    assert ("My own words.",) in query(workspace, "SELECT findings FROM revisions")


def test_typing_into_the_old_draft_during_a_redraft_keeps_its_baseline(workspace):
    study = add_study(workspace, priors=PRIORS)
    token = drafted(workspace, study).editor.token
    workspace.reading.override_sentence(ADA, study, 0, True)
    redraft(workspace, study)
    editor = saved(workspace, ADA, study, WITH_PRIORS + " Rotated.", "", token)
    assert (editor.baseline, editor.draft_offered) == (WITH_PRIORS, True)


def test_sliders_run_no_model_and_modes_give_their_own_drafts(workspace, pipeline):
    study = add_study(workspace, priors=PRIORS)
    drafted(workspace, study)
    assert [s.kept for s in workspace.reading.get(ADA, study).refiltered(FilterMode.DYNAMIC, 0.2, 0.4)] == [
        False,
        True,
    ]
    assert pipeline.runs == 1
    results = workspace.drafting.compare_modes(ADA, study)
    assert len({result.draft for result in results.values()}) == 3
    workspace.reading.set_filter(ADA, study, FilterMode.FIXED)
    assert redraft(workspace, study).result.draft == results[FilterMode.FIXED].draft
    with pytest.raises(InputError, match="threshold"):
        workspace.reading.set_filter(ADA, study, FilterMode.FIXED, 7)


def test_a_new_bundle_redrafts_all_but_signed_studies(workspace, pipeline):
    signed, unsigned = add_study(workspace), add_study(workspace, "P2")
    sign(workspace, signed)
    workspace.drafting.prepare_next()
    pipeline.bundle_hash = "new"
    assert workspace.reading.get(ADA, unsigned).draft_pending
    assert workspace.drafting.prepare_next() and not workspace.drafting.prepare_next()
    assert [workspace.reading.get(ADA, s).result.bundle for s in (signed, unsigned)] == ["f" * 64, "new"]


def test_the_background_leaves_a_draft_that_is_on_screen(workspace, pipeline):
    drafted(workspace, add_study(workspace))
    pipeline.bundle_hash = "new"
    assert not workspace.drafting.prepare_next()


def test_the_background_gives_way_to_a_waiting_reader(workspace, pipeline):
    mine, other = add_study(workspace), add_study(workspace, "P2")
    readers_draft = workspace.drafting.stream(ADA, mine)
    stream = pipeline.stream

    def reader_comes_midway(case, choices):
        pipeline.stream = stream
        for result in stream(case, choices):
            next(readers_draft)
            yield result

    pipeline.stream = reader_comes_midway
    assert not workspace.drafting.prepare_next()
    assert not workspace.drafting.prepare_next()
    assert workspace.reading.get(ADA, other).result is None
    list(readers_draft)
    assert workspace.drafting.prepare_next()
    assert workspace.reading.get(ADA, other).result.draft == DRAFT


def test_a_failing_study_does_not_stop_the_others_or_reach_the_log(workspace, pipeline, caplog):
    good, bad = add_study(workspace), add_study(workspace, "P2")
    stream = pipeline.stream

    def fail_once(case, choices):
        pipeline.stream = stream
        raise ValueError("a patient's words")

    pipeline.stream = fail_once
    while workspace.drafting.prepare_next():
        pass
    problems = {row.id: row.problem for row in workspace.worklist.page(ADA).rows}
    assert problems == {good: "", bad: "Drafting failed (ValueError)."}
    assert "words" not in caplog.text
    assert drafted(workspace, bad).study.problem == ""


def test_read_first_hides_the_model_until_the_reader_has_written(workspace):
    study = add_study(workspace, priors=PRIORS)
    workspace.reading.open(ADA, study, read_first=True)
    for step in workspace.drafting.stream(ADA, study):
        assert (step.editor.findings, step.editor.baseline, step.editor.draft_offered) == ("", "", False)
        assert (step.result.draft, step.result.estimates, step.result.prior_sentences) == (None, [], [])
    assert workspace.reading.get(ADA, study).refiltered(FilterMode.FIXED, 0, 0) == []
    for peek in (workspace.reading.reveal, workspace.drafting.compare_modes):
        with pytest.raises(InputError, match="your own"):
            peek(ADA, study)
    workspace.reports.save(ADA, study, "The lungs are clear.", "", step.editor.token)
    assert workspace.reading.open(ADA, study, read_first=True).draft_hidden

    workspace.reading.reveal(ADA, study)
    reading = workspace.reading.get(ADA, study)
    assert (reading.result.draft, reading.editor.findings) == (DRAFT, "The lungs are clear.")
    assert query(workspace, "SELECT findings FROM revisions WHERE kind = 'first read'") == [
        ("The lungs are clear.",)
    ]
    workspace.reports.sign(ADA, study, reading.editor.findings, "", reading.editor.token)
    assert workspace.feedback.summary(ADA).read_first == 1


def test_a_draft_seen_before_does_not_count_as_read_first(workspace):
    study = add_study(workspace)
    drafted(workspace, study, BEN)
    editor = workspace.reading.open(BEN, study, read_first=True).editor
    workspace.reports.sign(BEN, study, "Clear.", "", editor.token)
    assert workspace.feedback.summary(ADA).read_first == 0


def test_drafting_a_loose_case_stores_nothing(tmp_path):
    with open_workspace(tmp_path) as workspace:
        assert workspace.drafting.draft_case(ADA, Case([radiograph()])).draft == DRAFT
        assert workspace.worklist.page(ADA).total == 0
    assert not list((tmp_path / "data" / "images").glob("*/*"))


def test_the_server_prepares_drafts_by_itself(tmp_path):
    begun = threading.Event()

    class Announcing(FakePipeline):
        def stream(self, case, choices=None):
            begun.set()
            return super().stream(case, choices)

    with open_workspace(tmp_path, Announcing()) as workspace:
        workspace.start()
        add_study(workspace)
        assert begun.wait(60)
        assert workspace.model.state.ready


def test_a_missing_model_is_reported_and_reading_goes_on(tmp_path):
    def load(features):
        raise InputError("encoder", "is missing")

    with Workspace(Settings(data_dir=tmp_path), load) as workspace:
        study = add_study(workspace)
        with pytest.raises(InputError):
            drafted(workspace, study)
        assert workspace.model.state.error == "encoder: is missing"
        token = workspace.reading.open(ADA, study).editor.token
        workspace.reports.sign(ADA, study, "Clear.", "Normal.", token)
        assert workspace.reading.get(ADA, study).signature


def test_a_promoted_bundle_is_loaded_without_a_restart(tmp_path):
    settings = Settings(data_dir=tmp_path)
    with Workspace(settings, lambda _: FakePipeline(bundle_hash=settings.active_bundle().name)) as workspace:
        assert workspace.model.get().bundle_hash == "bundle"
        (settings.bundles_dir / "site").mkdir(parents=True)
        (settings.bundles_dir / "current").write_text("site\n")
        assert workspace.model.get().bundle_hash == "site"


def test_the_observations_and_the_impression_are_stored(workspace, pipeline):
    pipeline.impressions = True
    assert (
        drafted(workspace, add_study(workspace)).editor.impression == "1. Patchy opacity in the right lung."
    )
    assert query(workspace, "SELECT impression FROM drafts") == [("1. Patchy opacity in the right lung.",)]
    assert query(workspace, "SELECT concept, status, side FROM draft_observations ORDER BY position") == [
        ("Lung Opacity", "present", "right"),
        ("Cardiomegaly", "absent", None),
        ("Pneumothorax", "absent", None),
    ]


@pytest.mark.parametrize("typed", [None, "My own.", ""])
def test_the_impression_follows_a_redraft_until_it_is_typed_or_cleared(workspace, pipeline, typed):
    pipeline.impressions = True
    editor = drafted(workspace, study := add_study(workspace, priors=PRIORS)).editor
    workspace.reports.save(
        ADA, study, editor.findings, editor.impression if typed is None else typed, editor.token
    )
    workspace.reading.override_sentence(ADA, study, 0, True)
    editor = redraft(workspace, study).editor
    assert "The heart is enlarged." in editor.findings
    assert editor.impression == (
        "1. Patchy opacity in the right lung.\n2. The heart is enlarged." if typed is None else typed
    )


def test_read_first_hides_the_impression_too(workspace, pipeline):
    pipeline.impressions = True
    reading = drafted(workspace, add_study(workspace), read_first=True)
    assert (reading.editor.impression, reading.result.impression, reading.result.observations) == (
        "",
        None,
        [],
    )


SLOW = "openai:slow@http://127.0.0.1:1"


def test_a_reader_chooses_among_the_sites_drafters_and_each_draft_records_its_own(workspace, pipeline):
    study = add_study(workspace)
    drafted(workspace, study)
    for name in ("plain", "suremed", "plain"):
        workspace.drafting.choose_drafter(ADA, study, name)
        assert redraft(workspace, study).result.drafter == name
    assert query(workspace, "SELECT drafter FROM drafts ORDER BY id") == [("suremed",), ("plain",)]
    with pytest.raises(InputError, match="set up"):
        workspace.drafting.choose_drafter(ADA, study, SLOW)
    pipeline.drafters = ("suremed",)
    assert redraft(workspace, study).result.drafter == "suremed"


def test_a_new_default_drafter_redrafts_what_waits(workspace, pipeline):
    study = add_study(workspace)
    workspace.drafting.prepare_next()
    pipeline.drafters = ("plain", "suremed")
    assert workspace.drafting.prepare_next() and not workspace.drafting.prepare_next()
    assert workspace.reading.get(ADA, study).result.drafter == "plain"


def test_a_slow_drafter_leaves_the_reader_the_analysis_and_serves_the_latest_study_first(workspace, pipeline):
    pipeline.drafters = (SLOW, "suremed")
    left, mine = add_study(workspace), add_study(workspace, "P2")
    for study in (left, mine):
        (reading,) = workspace.drafting.stream(ADA, study, wait=False)
        assert reading.draft_pending and reading.result.estimates and reading.result.draft is None
    assert not list(workspace.drafting.stream(ADA, mine, wait=False))
    workspace.reading.override_view(ADA, mine, 0, "AP")
    assert workspace.drafting.draft_queued()
    (reading,) = workspace.drafting.stream(ADA, mine, wait=False)
    assert (reading.draft_pending, reading.result.drafter, reading.images[0].view) == (False, SLOW, "AP")
    assert workspace.reading.get(ADA, left).draft_pending
    assert workspace.drafting.draft_queued() and not workspace.drafting.draft_queued()


def test_a_slow_default_drafter_works_through_the_list_unasked(workspace, pipeline):
    pipeline.drafters = (SLOW,)
    studies = add_study(workspace), add_study(workspace, "P2")
    while workspace.drafting.prepare_next():
        assert workspace.drafting.draft_queued()
    assert [workspace.reading.get(ADA, study).result.drafter for study in studies] == [SLOW, SLOW]


def test_a_failed_drafter_leaves_a_study_that_can_be_signed_and_is_tried_again_on_opening(
    workspace, pipeline
):
    pipeline.failure = "No draft: the server is down."
    study, other = add_study(workspace), add_study(workspace, "P2")
    for _ in range(2):
        assert workspace.reading.open(ADA, study).draft_pending
        reading = redraft(workspace, study)
        assert (reading.draft_pending, reading.study.problem) == (False, pipeline.failure)
    assert len(query(workspace, "SELECT id FROM drafts")) == 1
    assert sign(workspace, other, "Clear lungs.").signature
    pipeline.failure = ""
    workspace.reading.open(ADA, study)
    assert redraft(workspace, study).result.draft


def test_keep_and_prune_show_before_the_model_runs_and_leave_the_text_to_the_redraft(workspace, pipeline):
    study = add_study(workspace, priors=[Prior("The heart is enlarged.")])
    before, runs = drafted(workspace, study), pipeline.runs
    for keep, kept in ((True, True), (None, False), (True, True)):
        workspace.reading.override_sentence(ADA, study, 0, keep)
        reading = workspace.reading.get(ADA, study)
        (row,) = [row for row in reading.composer.rows(reading.composer.opening) if row.prior]
        assert reading.result.prior_sentences[0].kept == row.prior.sentence.kept == kept
        assert reading.editor.findings == before.editor.findings
    assert reading.draft_pending and pipeline.runs == runs
    assert drafted(workspace, study).result.prior_sentences == reading.result.prior_sentences
