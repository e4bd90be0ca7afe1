import datetime

import pytest

from suremed.domain.case import Header, Prior
from suremed.domain.errors import InputError
from tests.storage.support import ADA, add_study, drafted, file_report, saved, sign


def prior_texts(workspace, study):
    return [prior.text for prior in workspace.reading.get(ADA, study).priors]


def add_report(workspace, text, date, patient="P1", **header):
    prior = Prior(text, date and datetime.date.fromisoformat(date), "report.txt")
    return file_report(workspace, prior, header=Header(patient_id=patient, **header))


def test_priors_are_the_two_latest_earlier_reports_of_this_patient(workspace):
    study = add_study(workspace, when="2025-06-01 10:00")
    for text, date in [("oldest", "2025-01-01"), ("later", "2025-07-01"), ("same day", "2025-06-01")]:
        add_report(workspace, text, date)
    add_report(workspace, "older", "2025-02-01")
    add_report(workspace, "stranger", "2025-05-30", "P2")
    earlier = add_study(workspace, when="2025-03-01 09:00")
    sign(workspace, earlier, "Signed in March.")
    sign(workspace, add_study(workspace, when="2025-06-01 15:00"), "Signed that afternoon.")
    sign(workspace, add_study(workspace, "P2", "2025-05-01 09:00"), "Another patient.")
    workspace.reports.add_addendum(ADA, earlier, "And a nodule.")
    assert prior_texts(workspace, study) == [
        "FINDINGS:\nSigned in March.\n\nIMPRESSION:\nAs above.\n\nADDENDUM:\nAnd a nodule.",
        "older",
    ]
    assert workspace.reading.get(ADA, study).prior_studies[0].id == earlier


@pytest.mark.parametrize(
    ("other", "this", "is_prior"),
    [
        ("2025-06-01 08:00", "2025-06-01 10:00", True),
        ("2025-06-01 00:00", "2025-06-01 10:00", False),
        ("2025-05-31 00:00", "2025-06-01 00:00", True),
        (None, "2025-06-01 10:00", False),
        ("2025-06-01 10:00", None, False),
    ],
)
def test_a_report_is_a_prior_only_if_known_to_be_earlier(workspace, other, this, is_prior):
    sign(workspace, add_study(workspace, when=other))
    assert bool(prior_texts(workspace, add_study(workspace, when=this))) is is_prior


def test_a_studys_own_report_is_a_prior_only_for_later_studies(workspace):
    first, second = add_study(workspace, study_uid="1.1"), add_study(workspace, when="2025-08-01")
    add_report(workspace, "Its own, misdated.", "2025-01-01", study_uid="1.1")
    assert (prior_texts(workspace, first), prior_texts(workspace, second)) == ([], ["Its own, misdated."])
    sign(workspace, first, "Read again here.")
    (text,) = prior_texts(workspace, second)
    assert "Read again here." in text


def test_a_new_prior_makes_the_draft_stale_and_drops_choices_of_sentences(workspace):
    study = add_study(workspace)
    add_report(workspace, "The heart is enlarged.", "2025-01-01")
    drafted(workspace, study)
    workspace.reading.override_sentence(ADA, study, 0, True)
    add_report(workspace, "There is pulmonary edema.", "2025-02-01")
    stale = workspace.reading.get(ADA, study)
    assert stale.draft_pending and stale.result is None
    with pytest.raises(InputError, match="not ready"):
        workspace.reading.override_sentence(ADA, study, 0, True)
    assert [sentence.kept for sentence in drafted(workspace, study).result.prior_sentences] == [False, False]


def test_signing_a_study_redrafts_the_next_in_the_background(workspace):
    first, second = add_study(workspace, when="2025-01-01"), add_study(workspace)
    while workspace.drafting.prepare_next():
        pass
    sign(workspace, first, "Small left pleural effusion.")
    assert workspace.drafting.prepare_next()
    assert "effusion" in workspace.reading.open(ADA, second).editor.findings


def test_signing_the_oldest_of_many_redrafts_a_few_and_the_rest_on_opening(workspace, pipeline):
    first, second, *_ = (add_study(workspace, when=f"2025-01-{day:02}") for day in range(1, 9))
    while workspace.drafting.prepare_next():
        pass
    sign(workspace, first, "Small left pleural effusion.")
    before = pipeline.runs
    while workspace.drafting.prepare_next():
        pass
    assert pipeline.runs - before == 3
    assert workspace.reading.open(ADA, second).draft_pending
    assert drafted(workspace, second).result.prior_sentences


def test_the_text_stays_while_a_dropped_prior_is_redrafted(workspace):
    study = add_study(workspace, priors=[Prior("Small left pleural effusion.")])
    before = drafted(workspace, study)
    workspace.priors.drop(ADA, study, before.priors[0].report)
    editor = saved(workspace, ADA, study, before.editor.findings, "", before.editor.token)
    assert editor.findings == workspace.reading.get(ADA, study).editor.findings == before.editor.findings
    assert (
        drafted(workspace, study).editor.findings
        == drafted(workspace, add_study(workspace, "P2")).editor.findings
    )


def test_a_draft_whose_priors_change_while_it_streams_is_written_again(workspace):
    study = add_study(workspace)
    stream = workspace.drafting.stream(ADA, study)
    next(stream)
    add_report(workspace, "Small left pleural effusion.", "2025-01-01")
    *_, reading = stream
    assert "effusion" in reading.result.draft


def test_a_signed_study_keeps_the_priors_that_its_reader_saw(workspace):
    study = add_study(workspace, priors=[Prior("Seen.")])
    sign(workspace, study)
    add_report(workspace, "Arrived afterwards.", "2025-05-01")
    assert prior_texts(workspace, study) == ["Seen."]
    assert workspace.reading.get(ADA, study).result is not None


def test_two_undated_priors_are_named_once_in_the_comparison(workspace):
    study = add_study(workspace, priors=[Prior("Edema."), Prior("Effusion.")])
    assert drafted(workspace, study).heading.comparison == "Two undated reports."
