import math
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocoevalcap.bleu.bleu import Bleu
from sklearn.metrics import roc_auc_score

from suremed.domain.vocabulary import FINDINGS, Finding
from suremed.metrics import clinical
from suremed.metrics.bootstrap import Bootstrap, average
from suremed.metrics.text import TextScorer, tokenise

HEART, EDEMA, DEVICE = Finding.CARDIOMEGALY, Finding.EDEMA, Finding.SUPPORT_DEVICES


def independent(count):
    return Bootstrap([str(number) for number in range(count)])


def labels(*studies):
    return clinical.label_matrix({} if s is None else {f: f in s for f in FINDINGS} for s in studies)


def values(scores):
    return {name: score.value for name, score in scores.items()}


def text_scores(drafts, references):
    return TextScorer(meteor=False).score(drafts, references, independent(len(drafts)))


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("The heart is normal. No effusion, or edema.", "the heart is normal . no effusion or edema ."),
        ("A 3.5 cm right-sided mass..  Clear\nlungs", "a 35 cm right-sided mass . clear lungs ."),
        (" . ", ""),
    ],
)
def test_tokens(text, tokens):
    assert tokenise(text) == tokens


def test_bleu_and_rouge_by_hand():
    # 5 tokens against 6. Of 5 unigrams 5 match; of 4 bigrams 3; of 3 trigrams 2; of 2 four-grams 1.
    scores = values(text_scores(["the heart is normal"], ["the heart is normal today"]))
    brevity = math.exp(1 - 6 / 5)
    assert scores["BLEU-1"] == pytest.approx(brevity)
    assert scores["BLEU-2"] == pytest.approx(brevity * (3 / 4) ** (1 / 2))
    assert scores["BLEU-4"] == pytest.approx(brevity * (3 / 4 * 2 / 3 * 1 / 2) ** (1 / 4))
    precision, recall, beta = 1, 5 / 6, 1.2
    assert scores["ROUGE-L"] == pytest.approx(
        (1 + beta**2) * precision * recall / (recall + beta**2 * precision)
    )


def test_a_resample_of_bleu_is_the_package_score_of_that_resample():
    drafts = [
        "the lungs are clear today",
        "no effusion is seen",
        "",
        "the heart is large and the lungs are clear",
    ]
    references = ["the lungs are clear", "no effusion is seen here", "normal", "the heart is large"]
    bleu = text_scores(drafts, references)["BLEU-4"]
    for sample in range(1, 20):
        drawn = np.repeat(range(4), independent(4).weights[sample].astype(int))
        truths, guesses = ({n: [tokenise(t[i])] for n, i in enumerate(drawn)} for t in (references, drafts))
        expected = Bleu().compute_score(truths, guesses, verbose=0)[0][3]
        assert bleu.samples[sample] == pytest.approx(expected, abs=1e-3)


def test_a_study_with_no_reference_is_left_out_and_a_missing_draft_is_not():
    rouge = text_scores(["clear lungs", "anything", ""], ["clear lungs", "", "clear lungs"])["ROUGE-L"]
    assert (rouge.value, rouge.n) == (0.5, 2)


@pytest.mark.skipif(not shutil.which("java"), reason="METEOR needs Java")
@pytest.mark.slow
def test_meteor():
    scorer, references = TextScorer(), ["The heart is enlarged.", "The lungs are clear."]
    same = scorer.score(references, references, independent(2))["METEOR"]
    worse = scorer.score([references[0], ""], references, independent(2))["METEOR"]
    assert same.value == 1
    assert 0 < worse.value < 0.6
    assert worse.interval[0] < worse.value < worse.interval[1]


def test_clinical_scores_by_hand():
    truth = labels({HEART, EDEMA}, {HEART}, {DEVICE}, set(), None)
    stated = labels({HEART}, {HEART, EDEMA}, set(), set(), {HEART})
    bootstrap = independent(5)
    # Two hits, one false claim, two misses. The last study was never coded, so its claim is not judged.
    assert values(clinical.micro(truth, stated, bootstrap)) == pytest.approx(
        {"Precision": 2 / 3, "Recall": 2 / 4, "F1": 4 / 7}
    )
    assert clinical.macro(truth, stated, bootstrap)["F1"].value == pytest.approx((1 + 0 + 0) / 3)
    assert set(clinical.per_finding(truth, stated, bootstrap)) == {HEART, EDEMA, DEVICE}
    # "No Finding" ignores devices, so it adds two hits.
    fourteen = clinical.micro(clinical.with_no_finding(truth), clinical.with_no_finding(stated), bootstrap)
    assert fourteen["F1"].value == pytest.approx(8 / 11)


def test_auc_by_hand():
    # Of four pairs, two are won, one is tied and one is lost. The last two studies lack a label or a score.
    truth, scores = np.array([1, 1, 0, 0, np.nan, 1]), np.array([0.9, 0.2, 0.2, 0.5, 0.0, np.nan])
    assert clinical.auc(truth, scores, independent(6)).value == 2.5 / 4


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 5)), min_size=1, max_size=20))
def test_auc_agrees_with_scikit_learn_on_every_resample(pairs):
    truth, scores = np.array(pairs, dtype=float).T
    bootstrap = independent(len(pairs))
    result = clinical.auc(truth, scores, bootstrap)
    for weights, value in zip(bootstrap.weights[:3], result.samples, strict=False):
        if len(set(truth[weights > 0])) == 2:
            assert value == pytest.approx(roc_auc_score(truth, scores, sample_weight=weights))
        else:
            assert math.isnan(value)


def test_calibration_by_hand():
    truth, probabilities = np.array([[1], [0], [1], [np.nan]]), np.array([[0.25], [0.25], [1.0], [0.5]])
    bootstrap = independent(4)
    assert clinical.calibration_error(truth, probabilities, bootstrap).value == pytest.approx(2 / 3 * 0.25)


def test_an_interval_has_the_binomial_width():
    low, high = independent(400).share([[number % 2 == 0] for number in range(400)]).interval
    assert (low, high) == pytest.approx((0.5 - 0.049, 0.5 + 0.049), abs=0.008)


def test_copies_of_a_patients_study_do_not_narrow_the_interval():
    outcomes = [[number % 2 == 0] for number in range(40)]
    copies = Bootstrap([str(number) for number in range(40)] * 10).share(outcomes * 10)
    assert copies.interval == independent(40).share(outcomes).interval


def test_differences_are_paired():
    bootstrap, scores = independent(50), np.arange(50)
    difference = bootstrap.ratio(scores + 1, np.ones(50)) - bootstrap.ratio(scores, np.ones(50))
    assert difference.interval == pytest.approx((1, 1))


def test_an_average_skips_what_is_undefined():
    bootstrap = independent(3)
    always, never = bootstrap.share([[True]] * 3), bootstrap.share([[False], [], []])
    undefined = bootstrap.share([[]] * 3)
    assert average([always, never, undefined]).value == 0.5
    assert average([always, never, undefined], weighted=True).value == 0.75
    assert math.isnan(average([]).value)
