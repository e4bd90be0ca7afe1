import pytest

from suremed.domain.result import PriorSentence
from suremed.domain.vocabulary import Finding
from suremed.training.filtering import choose_taus


def sentences(similarities, **fields):
    return [
        PriorSentence(prior=0, text="x", start=0, end=1, findings=[Finding.EDEMA], similarity=s, **fields)
        for s in similarities
    ]


HUNDREDTHS = [step / 100 for step in range(100)]
SUPPORTED = sentences(HUNDREDTHS, verifiable=True)


@pytest.mark.parametrize(
    ("others", "tau"),
    [
        ([], 0.741),  # 25 of 100 are kept
        (sentences(HUNDREDTHS, verifiable=False), 0.491),  # 50 of 200, none of them unverifiable
        (sentences(HUNDREDTHS, verifiable=True, vanished=[Finding.EDEMA]), 0.591),  # 40, and 10 that vanished
    ],
)
def test_tau_keeps_as_much_as_the_limit_on_stale_sentences_allows(others, tau):
    stale = sentences(HUNDREDTHS, verifiable=True) + others
    assert choose_taus(stale, SUPPORTED, None, None) == (tau, 0.891)


def test_no_stale_sentence_is_kept_where_they_lie_apart():
    stale, supported = (sentences([s] * 10, verifiable=True) for s in (0.1, 0.9))
    assert choose_taus(stale, supported, None, None) == (0.5, 0.5)


def test_a_given_tau_stays_and_tau_high_is_never_below_it():
    assert choose_taus(SUPPORTED, SUPPORTED, 0.95, None) == (0.95, 0.95)
