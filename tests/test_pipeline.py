import datetime
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from suremed.domain.case import Case, Choices, Header, Prior, Radiograph, latest_first
from suremed.domain.errors import InputError
from suremed.domain.observation import Concept, Observation
from suremed.domain.result import Author, Reason, Result, Support
from suremed.domain.vocabulary import Finding, Side, View
from suremed.pipeline import Pipeline
from suremed.reports.labeller import label_report, report_observations
from suremed.vision.encoder import Encoder
from tests.tiny import picture

HEART, EFFUSION = Finding.CARDIOMEGALY, Finding.PLEURAL_EFFUSION


@pytest.fixture(scope="module")
def pipeline(tiny_bundle):
    return Pipeline.load(tiny_bundle.folder)


def image(tagged=None, header=Header(), **content):  # noqa: B008
    return Radiograph("image.png", picture(seed=999, **content).astype(np.uint16) * 257, tagged, header)


def test_swapped_tags_are_repaired(pipeline):
    result = pipeline.analyse(Case([image("LL"), image("PA", lateral=True)]))
    assert [(view.tagged, view.repaired) for view in result.views] == [("LL", View.PA), ("PA", View.LATERAL)]
    assert result.draft is None


@pytest.mark.parametrize(
    ("content", "stated"), [({}, set()), ({"heart": True}, {HEART}), ({"effusion": Side.LEFT}, {EFFUSION})]
)
def test_the_draft_follows_the_image(pipeline, content, stated):
    result = pipeline.draft(Case([image(**content)]))
    assert label_report(result.draft).present == stated
    assert {e.concept for e in result.estimates if e.support is Support.IMAGE} == stated


def test_what_is_not_assessed_is_listed_and_never_denied(pipeline):
    result = pipeline.draft(Case([image()]))
    assert {"Pneumothorax", "Free Air", "tube position"} <= set(result.not_assessed)
    assert {o.concept for o in result.observations} == {HEART, EFFUSION}


@pytest.mark.parametrize("side", [Side.LEFT, Side.RIGHT])
def test_the_side_comes_from_the_image_and_reaches_the_impression(pipeline, side):
    summary = pipeline.draft(Case([image(effusion=side)])).summary()
    assert f"{side} pleural effusion" in summary["draft"].lower()
    assert f"{side} pleural effusion" in summary["impression"].lower()
    seen = [(o["concept"], o["side"]) for o in summary["observations"] if o["status"] != "absent"]
    assert seen == [(EFFUSION, side)]


@pytest.mark.parametrize("side", [Side.LEFT, Side.RIGHT])
def test_the_filter_scores_the_true_side_above_the_other(pipeline, side):
    prior = Prior("There is a left pleural effusion. There is a right pleural effusion.")
    left, right = pipeline.analyse(Case([image(effusion=side)], [prior])).prior_sentences
    assert (left.similarity > right.similarity) == (side is Side.LEFT)


@pytest.mark.parametrize(("content", "stated"), [({}, set()), ({"heart": True}, {HEART})])
def test_the_decoder_chooses_its_findings_from_the_image_before_any_check(pipeline, content, stated):
    assert label_report(pipeline.draft(Case([image(**content)])).raw_draft).present == stated


def test_each_drafter_has_its_own_words_for_the_same_findings(pipeline):
    decoded, plain = (
        pipeline.draft(Case([image(heart=True)]), Choices(drafter=name)) for name in (None, "plain")
    )
    assert [(r.drafter, r.sentences[0].text, r.sentences[0].author) for r in (decoded, plain)] == [
        ("suremed", "The heart is enlarged.", Author.DECODER),
        ("plain", "Cardiomegaly.", Author.PLAIN),
    ]
    with pytest.raises(InputError, match="set up: suremed, plain"):
        pipeline.draft(Case([image()]), Choices(drafter="hf:anything"))


def test_each_finding_of_a_prior_sentence_has_its_own_verdict_and_one_that_fails_prunes_it(pipeline):
    prior = Prior("Cardiomegaly, a left pleural effusion and a rib fracture.")
    (sentence,) = pipeline.analyse(Case([image(heart=True)], [prior])).prior_sentences
    assert list(sentence.verdicts.values()) == [
        Reason.SUPPORTED,
        Reason.BELOW_THRESHOLD,
        Reason.CANNOT_VERIFY,
    ]
    assert (sentence.kept, sentence.similarity) == (False, sentence.scores[EFFUSION])
    assert sentence.scores[HEART] > sentence.threshold > 0


def test_a_stale_prior_enters_unfiltered_and_has_no_effect_once_pruned(pipeline):
    case = Case([image()], [Prior("The lungs are clear."), Prior("There is a right pleural effusion.")])
    pruned = pipeline.draft(case)
    stale = pruned.prior_sentences[1]
    assert (stale.vanished, stale.threshold, stale.reason) == (
        [EFFUSION],
        pruned.tau_high,
        Reason.BELOW_THRESHOLD,
    )
    assert pruned.draft == pipeline.draft(Case(case.images)).draft
    assert "right pleural effusion" in pipeline.draft(case, Choices(mode="none")).draft.lower()


def test_a_supported_prior_is_kept_and_gives_its_side(pipeline):
    result = pipeline.draft(Case([image(effusion=Side.LEFT)], [Prior("There is a left pleural effusion.")]))
    assert result.prior_sentences[0].kept
    assert "left pleural effusion" in result.draft.lower()


def test_the_readers_decisions_win(pipeline):
    result = pipeline.draft(Case([image(heart=True)]), Choices(findings={HEART: False, EFFUSION: True}))
    assert label_report(result.draft).present == {EFFUSION}
    assert [s.support for s in result.sentences if s.finding] == [Support.READER]


def test_an_accepted_finding_gets_nothing_that_the_reader_did_not_choose(pipeline):
    result = pipeline.draft(Case([image()]), Choices(findings={Finding.FRACTURE: True}))
    assert [o for o in report_observations(result.draft) if o.seen] == [Observation(concept=Concept.FRACTURE)]


def test_without_a_frontal_there_are_views_and_priors_but_no_draft(pipeline):
    summary = pipeline.draft(Case([image(lateral=True)], [Prior("Cardiomegaly.")])).summary()
    assert summary["draft"] is None
    assert "no frontal" in summary["warnings"][0]
    assert summary["prior_sentences"][0]["reason"] == "cannot verify"
    assert list(json.loads(json.dumps(summary))["findings"].values()) == [None] * 13


def test_the_stream_gives_the_analysis_and_then_a_result_that_round_trips(pipeline):
    first, last = pipeline.stream(Case([image(heart=True), image()]))
    assert (first.sentences, first.estimates) == (None, last.estimates)
    assert set(last.estimates[0].heat_maps) == {0, 1}
    assert Result.model_validate_json(last.model_dump_json()) == last


def test_two_patients_are_refused(pipeline):
    with pytest.raises(InputError):
        pipeline.draft(Case([image(header=Header(patient_id="1")), image(header=Header(patient_id="2"))]))


def test_a_redraft_after_a_restart_does_not_run_the_encoder(tiny_bundle, monkeypatch):
    class Store:
        kept = {}  # noqa: RUF012

        def get(self, digest, bundle):
            return self.kept.get((digest, bundle))

        def put(self, digest, bundle, data):
            self.kept[digest, bundle] = data

    store, case = Store(), Case([image(heart=True)])
    first = Pipeline.load(tiny_bundle.folder, reference=True, features=store).draft(case)
    monkeypatch.delattr(Encoder, "forward")
    again = Pipeline.load(tiny_bundle.folder, reference=True, features=store).draft(case)
    assert (again.draft, again.estimates) == (first.draft, first.estimates)


def test_threads_do_not_mix_studies(pipeline):
    cases = [Case([image(heart=True)]), Case([image(effusion=Side.RIGHT)]), Case([image()])] * 3
    with ThreadPoolExecutor(4) as pool:
        together = [result.draft for result in pool.map(pipeline.draft, cases)]
    assert together == [pipeline.draft(case).draft for case in cases]


def test_priors_go_by_date_where_they_have_one_and_only_two_are_used(pipeline):
    old, new = (
        Prior("Cardiomegaly.", datetime.date(2020, 1, 1)),
        Prior("No effusion.", datetime.date(2021, 1, 1)),
    )
    undated = Prior("The lungs are clear.")
    assert latest_first([old, undated, new]) == [new, undated, old]
    result = pipeline.analyse(Case([image()], [old, undated, new]))
    assert [sentence.text for sentence in result.prior_sentences] == [new.text, undated.text]
    assert result.warnings == ["Only the latest 2 of 3 priors are used."]
