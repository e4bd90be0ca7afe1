import pytest

from suremed.domain.result import Estimate, PriorSentence, Result
from suremed.domain.vocabulary import FilterMode, Finding
from suremed.reports.checks import CheckKind, check_report, critical_findings


def result(estimates=(), prior_sentences=()):
    return Result(
        bundle="test",
        mode=FilterMode.DYNAMIC,
        tau=0.2,
        tau_high=0.3,
        views=[],
        prior_sentences=list(prior_sentences),
        estimates=list(estimates),
        not_assessed=[],
    )


def kinds(findings, impression="As above.", **context):
    return [check.kind for check in check_report(findings, impression, **context) if check.kind != "critical"]


@pytest.mark.parametrize(
    ("findings", "impression"),
    [
        ("No pneumothorax.", "Small pneumothorax."),
        ("Right basal opacity. The lungs are clear.", "As above."),
        ("The heart is normal in size.", "Cardiomegaly."),
        ("Right lower lobe pneumonia.", "No acute cardiopulmonary disease."),
        ("Large effusion.", "No large effusion."),
        ("No left effusion.", "Left effusion."),
        ("Small effusion.", "No large pneumothorax or effusion. No effusion."),
    ],
)
def test_contradictions(findings, impression):
    assert kinds(findings, impression) == [CheckKind.CONTRADICTION]


@pytest.mark.parametrize(
    ("findings", "impression"),
    [
        ("The lungs are clear. No effusion.", "Normal chest."),
        ("Right effusion. No left effusion.", "Right effusion."),
        ("Right basal opacity. The left lung is clear.", "Right basal pneumonia."),
        ("Basal atelectasis. The lungs are otherwise clear.", "Atelectasis."),
        ("Small effusion. No large effusion.", "Small effusion."),
        ("Old rib fracture. No acute fracture.", "No acute bony abnormality."),
        ("Cardiomegaly.", "No acute cardiopulmonary disease."),
        ("Left PICC. No chest tube.", "As above."),
        ("Bilateral effusions.", "Left effusion."),
        ("Left effusion. Right effusion.", "Bilateral effusions."),
        ("No prior study is available for comparison.", "Comparison with earlier films would help."),
    ],
)
def test_a_sound_report_has_no_warning(findings, impression):
    assert kinds(findings, impression) == []


@pytest.mark.parametrize(
    ("findings", "impression"),
    [
        ("Small left effusion.", "Small right effusion."),
        ("Left lower lobe opacity.", "Right lower lobe pneumonia."),
        ("Left lower lobe consolidation.", "Right lower lobe pneumonia."),
        ("The left diaphragm is elevated.", "Elevation of the right diaphragm."),
    ],
)
def test_sides_must_agree(findings, impression):
    (check,) = check_report(findings, impression)
    assert (check.kind, check.sentences) == (CheckKind.SIDE_MISMATCH, [findings, impression])


def test_a_comparison_needs_a_prior():
    assert kinds("Stable cardiomegaly.") == [CheckKind.COMPARISON_WITHOUT_PRIOR]
    assert kinds("Stable cardiomegaly.", priors=["Cardiomegaly."]) == []


@pytest.mark.parametrize(
    ("probability", "assessed", "findings", "warned"),
    [
        (0.8, True, "No effusion.", True),
        (0.8, True, "Possible pneumonia.", False),
        (0.8, True, "Basal opacity.", False),
        (0.2, True, "No effusion.", False),
        (0.8, False, "No effusion.", False),
    ],
)
def test_a_likely_finding_left_out(probability, assessed, findings, warned):
    estimate = Estimate(concept="Lung Opacity", probability=probability, threshold=0.4, assessed=assessed)
    assert kinds(findings, result=result([estimate])) == [CheckKind.LIKELY_FINDING_OMITTED] * warned


@pytest.mark.parametrize(
    ("prior", "addressed"),
    [
        ("An 8 mm nodule in the left apex.", "The nodule is no longer seen."),
        ("Possible hilar mass.", "No mass."),
        ("Right PICC in the SVC.", "The PICC has been removed."),
        ("Endotracheal tube.", "Lines and tubes are unchanged."),
        ("FINDINGS: Clear.\nRECOMMENDATION: Radiograph in six weeks.", "No further follow-up is needed."),
        ("IMPRESSION: CT is recommended.", "CT is still advised."),
    ],
)
def test_a_prior_left_unaddressed(prior, addressed):
    assert kinds("The lungs are clear. Left pacemaker.", priors=[prior]) == [CheckKind.PRIOR_UNADDRESSED]
    assert kinds(addressed, priors=[prior]) == []


@pytest.mark.parametrize(
    "prior", ["No nodule. No follow-up is needed.", "INDICATION: Follow-up of a nodule."]
)
def test_a_prior_with_nothing_to_address(prior):
    assert kinds("The lungs are clear.", priors=[prior]) == []


def test_a_pruned_nodule_still_counts():
    pruned = PriorSentence(prior=0, text="Left nodule.", start=0, end=12, findings=[Finding.LUNG_LESION])
    (check,) = check_report("The lungs are clear.", "Normal.", result(prior_sentences=[pruned]))
    assert check.sentences == ["Left nodule."]


def test_empty_impression_and_placeholders():
    assert kinds("A [size] effusion.", " \n") == [CheckKind.PLACEHOLDER, CheckKind.EMPTY_IMPRESSION]


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("Possible apical pneumothorax.", ["pneumothorax"]),
        ("Free air under the diaphragm.", ["free air"]),
        ("The endotracheal tube tip is in the right main bronchus.", ["misplaced tube or line"]),
        ("The feeding tube ends in the right lower lobe.", ["misplaced tube or line"]),
        ("The endotracheal tube is 8 mm above the carina.", ["misplaced tube or line"]),
        ("The feeding tube ends in the stomach and the lungs are clear.", []),
        ("Air is seen under the right hemidiaphragm.", ["free air"]),
        ("Right PICC tip in the right internal jugular vein.", ["misplaced tube or line"]),
        ("NG tube with its proximal port in the esophagus.", ["misplaced tube or line"]),
        ("Left chest tube with its side hole outside the thorax.", ["misplaced tube or line"]),
        ("Catheter via the right internal jugular vein ends in the SVC.", []),
        ("Gas outlines the mediastinum.", ["pneumomediastinum"]),
        ("Rupture of the thoracic aorta is suspected.", ["aortic injury or dissection"]),
        ("The mediastinum is pushed to the left.", ["mediastinal shift"]),
        (
            "Widened mediastinum, concerning for aortic dissection.",
            ["widened mediastinum", "aortic injury or dissection"],
        ),
        ("No pneumothorax, pneumomediastinum or free air.", []),
        ("The pneumothorax has resolved.", []),
        ("Small effusion.", []),
    ],
)
def test_critical_findings(sentence, expected):
    assert critical_findings("The heart is normal.", sentence) == expected


def drafted(**fields):
    settings = {"bundle": "", "mode": "dynamic", "tau": 0, "tau_high": 0, "not_assessed": []}
    return Result(**settings, views=[], prior_sentences=[], estimates=[], **fields)


@pytest.mark.parametrize(
    ("findings", "warned"),
    [
        ("There is a small left pleural effusion.", False),
        ("Small right pleural effusion.", True),
        ("Large left pleural effusion.", True),
        ("The heart is normal.", True),
    ],
)
def test_a_drafted_impression_that_the_findings_have_left_behind_is_raised(findings, warned):
    impression = "Small left pleural effusion."
    kinds = [check.kind for check in check_report(findings, impression, drafted(impression=impression))]
    assert ("impression left behind" in kinds) == warned


@pytest.mark.parametrize(
    ("findings", "warned"), [("No pneumothorax.", True), ("The pneumothorax has resolved.", False)]
)
def test_a_plain_denial_of_what_a_prior_leaves_open_is_raised(findings, warned):
    prior = "Tiny left pneumothorax."
    result = drafted(open=[{"concept": "Pneumothorax", "prior": prior}])
    assert bool(check_report(findings, "Clear lungs.", result, [prior])) == warned
