import random
from collections import Counter
from dataclasses import replace

import pytest

from suremed.datasets.example import Example
from suremed.datasets.simulation import SentenceBank, simulate_priors
from suremed.domain.case import latest_first
from suremed.domain.observation import Concept, Observation
from suremed.domain.vocabulary import FINDINGS, Finding, Side, Status
from suremed.reports.labeller import RuleLabeller, label_report

EFFUSION = Finding.PLEURAL_EFFUSION
REPORTS = [
    "Small left pleural effusion. No pneumothorax.",
    "Small right pleural effusion. The heart is normal in size.",
    "Stable left pleural effusion. XXXX pleural effusion. Possible pleural effusion. There is a 2 cm nodule.",
    "The heart is enlarged. No pleural effusion.",
    "Right basilar atelectasis. Atelectasis and pleural effusion are present.",
]
STUDY = Example(
    "x",
    "test",
    "x",
    "test",
    (),
    labels={f: f is EFFUSION for f in FINDINGS},
    observations=(Observation(concept=Concept(EFFUSION), side=Side.LEFT),),
)


@pytest.fixture(scope="module")
def bank():
    reports = [Example(str(n), "test", str(n), "train", (), findings=text) for n, text in enumerate(REPORTS)]
    return SentenceBank(reports, RuleLabeller())


@pytest.fixture(scope="module")
def histories(bank):
    return [simulate_priors(STUDY, bank, random.Random(seed)) for seed in range(400)]


def test_the_bank_keeps_clean_sentences_on_one_finding(bank):
    assert [sentence.side for sentence in bank.key_sentences(EFFUSION)] == [Side.LEFT, Side.RIGHT]
    assert not bank.key_sentences(Finding.LUNG_LESION)


def test_a_patient_is_not_given_their_own_sentence(bank):
    assert bank.draw(EFFUSION, replace(STUDY, patient="0"), random.Random(0)) is None


def test_supported_sentences_keep_the_coded_side(histories):
    text = " ".join(prior.text for priors in histories for prior in priors)
    assert "left pleural effusion" in text
    assert "right pleural effusion" not in text


def test_every_kind_of_history_occurs(histories):
    assert {len(priors) for priors in histories} == {0, 1, 2}
    stated = [label_report(" ".join(p.text for p in priors)).present for priors in histories if priors]
    assert {(EFFUSION in s, bool(s - {EFFUSION})) for s in stated} >= {
        (True, True),
        (True, False),
        (False, True),
    }


def test_stale_findings_have_more_often_vanished_than_not(histories):
    places = Counter()
    for priors in filter(lambda priors: len(priors) == 2, histories):
        assert latest_first(priors) == list(priors)
        latest, older = (label_report(prior.text).present - {EFFUSION} for prior in priors)
        places.update(vanished=len(older - latest), lasting=len(latest))
    assert places["vanished"] > places["lasting"] > 0


def test_no_prior_denies_what_it_states(histories):
    for text in {prior.text for priors in histories for prior in priors}:
        report = label_report(text)
        denied = {f for s in report.sentences for f, status in s.labels.items() if status is Status.NEGATIVE}
        assert not denied & report.present, text


def test_the_seed_decides_and_an_unlabelled_study_gets_none(bank, histories):
    assert simulate_priors(STUDY, bank, random.Random(5)) == histories[5]
    assert not any(simulate_priors(replace(STUDY, labels={}), bank, random.Random(seed)) for seed in range(9))
