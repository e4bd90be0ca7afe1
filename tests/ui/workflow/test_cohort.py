import pytest

from suremed.domain.case import Prior
from suremed.domain.errors import InputError
from suremed.domain.vocabulary import FilterMode, Finding
from tests.fakes import TAU, TAU_HIGH
from tests.storage.support import ADA, add_study, drafted, sign
from ui.workflow.feedback.cohort import Tally
from ui.workflow.values import FeedbackFilter

EFFUSION = Prior("Small left pleural effusion. Right lung nodule.")


def test_scores_are_split_by_what_the_report_kept(workspace):
    for n, text in enumerate(["Small left effusion.", "No effusion.", "No effusion."]):
        sign(workspace, add_study(workspace, f"P{n}", seed=n, priors=[EFFUSION]), text)
    drafted(workspace, add_study(workspace, "unsigned", seed=5, priors=[EFFUSION]))
    scores = workspace.cohort.scores(ADA, FeedbackFilter())
    assert (scores.studies, scores.unverifiable) == (3, {Finding.LUNG_LESION: 3})
    (points,) = scores.points.values()
    assert [(p.study, p.score, p.signed) for p in points] == [
        (1, 0.45, True),
        (2, 0.45, False),
        (3, 0.45, False),
    ]
    assert Tally.of(points, 0.45, 0.9) == (1, 0, 2, 2)
    assert Tally.of(points, 0.46, 0.9) == (1, 1, 2, 0)
    assert Tally.of([p._replace(vanished=True) for p in points], 0.1, 0.9) == (1, 1, 2, 0)
    assert workspace.cohort.scores(ADA, FeedbackFilter(), "P1").studies == 1


def test_adopted_thresholds_reach_unsigned_studies_and_can_be_taken_back(workspace):
    signed, waiting, own = (add_study(workspace, f"P{n}", seed=n, priors=[EFFUSION]) for n in range(3))
    sign(workspace, signed)
    assert drafted(workspace, waiting).result.prior_sentences[0].kept
    drafted(workspace, own)
    workspace.reading.set_filter(ADA, own, FilterMode.DYNAMIC, 0.2, None)

    def taus():
        return [(r.tau, r.tau_high) for s in (signed, waiting, own) for r in [drafted(workspace, s).result]]

    workspace.cohort.adopt(ADA, 0.4, 0.7)
    workspace.cohort.adopt(ADA, 0.5, 0.8)
    assert taus() == [(TAU, TAU_HIGH), (0.5, 0.8), (0.2, 0.8)]
    assert not drafted(workspace, waiting).result.prior_sentences[0].kept
    workspace.cohort.go_back(ADA)
    assert taus()[1] == (0.4, 0.7)
    workspace.cohort.go_back(ADA)
    assert taus()[1] == (TAU, TAU_HIGH)
    with pytest.raises(InputError, match="nothing to go back to"):
        workspace.cohort.go_back(ADA)
    with pytest.raises(InputError, match="threshold"):
        workspace.cohort.adopt(ADA, 2, 0)
