import random
import re

import pytest

from suremed.composing import replay
from suremed.composing.composer import Composer
from suremed.composing.passages import passages
from suremed.composing.rows import Report
from suremed.composing.template import STARTER
from suremed.domain.case import Prior
from suremed.domain.errors import InputError
from suremed.domain.observation import Concept, Observation
from suremed.domain.result import Author, Claim, DraftSentence, OpenQuestion, Result, Support, Verdict
from suremed.evidence.candidates import split_priors
from suremed.language.wording import write
from suremed.reports.checks import CheckKind, check_report
from suremed.reports.labeller import RuleLabeller

LINES = "Lungs are clear.\nNo pleural effusion or pneumothorax.\nHeart size is normal.\nTrachea is midline."
HEADED = (
    "Lines and tubes: None.\nLungs: Clear.\nPleura: No pleural effusion or pneumothorax.\n"
    "Heart and mediastinum: Normal.\nBones: No acute abnormality."
)
ALL_UNCHANGED, REST_NORMAL = {"verb": "all unchanged"}, {"verb": "rest normal"}


def add(letters):
    return {"verb": "add", "value": letters}


def put(row, field, value):
    return {"verb": "set", "row": row, "field": field, "value": value}


def on(row, verb):
    return {"verb": verb, "row": row}


def drafted(*sentences, doubted=(), prior="", author=Author.DECODER):
    return Result(
        bundle="b",
        mode="dynamic",
        tau=0,
        tau_high=0,
        views=[],
        prior_sentences=split_priors([Prior(prior)] if prior else [], RuleLabeller()),
        estimates=[],
        not_assessed=[],
        open=[OpenQuestion(concept=concept) for concept in doubted],
        sentences=[DraftSentence(text=text, support=Support.IMAGE, author=author) for text in sentences],
        raw_draft="\n".join(sentences),
    )


def states(done):
    return [row.state for row in done.rows]


@pytest.mark.parametrize("template", [STARTER, LINES, HEADED])
def test_adding_findings_never_leaves_a_contradiction_and_removing_them_restores_the_template(template):
    rng = random.Random(0)
    for _ in range(25):
        adding = [add(write(Observation(concept=concept))) for concept in rng.sample(list(Concept), 3)]
        done = replay(findings=template, commands=adding, template=template)
        assert CheckKind.CONTRADICTION not in {c.kind for c in check_report(*done[:2])}, done.findings
        removing = [on(rng.randrange(left), "drop") for left in (3, 2, 1)]
        done = replay(findings=template, commands=adding + removing, template=template)
        assert sorted(p.text for p in passages(done.findings)) == sorted(p.text for p in passages(template))


def test_a_sentence_lands_under_its_heading_and_no_chip_deletes_one():
    commands = [add("sm r eff"), add("rll cons"), add("r picc tip svc"), put(2, "side", "left")]
    assert replay(findings=HEADED, commands=commands, template=HEADED).findings.splitlines()[:3] == [
        "Lines and tubes: Right PICC tip in the SVC.",
        "Lungs: Right lower lobe consolidation.",
        "Pleura: Small left pleural effusion. No pneumothorax.",
    ]


def test_a_report_holds_any_number_of_findings_of_one_kind():
    typed = "Loculated bilateral effusions."
    done = replay(
        findings=typed, commands=[add("14mm rul nod"), add("4mm rul nod"), add("eff"), add("r eff")]
    )
    assert len(done.rows) == 5 and typed in done.findings and "14 mm" in done.findings


def test_a_command_takes_away_the_denial_that_it_contradicts_whoever_wrote_it():
    done = replay(findings="Right effusion. No left effusion or edema.", commands=[put(0, "side", "left")])
    assert done.findings == "Left effusion. No edema."


def test_typed_findings_displace_the_templates_denials_but_never_typed_ones():
    done = replay(findings=f"{STARTER} Left effusion. I see no effusion.", commands=[{"verb": "tidy"}])
    assert "No pleural effusion." not in done.findings and done.findings.endswith("I see no effusion.")


def test_a_declined_edit_changes_nothing():
    typed = "Right middle lobe opacity hides the right heart border."
    done = replay(findings=typed, commands=[put(0, "side", "left")])
    assert (done.findings, done.declined) == (typed, [0])
    with pytest.raises(InputError, match="no row 3"):
        replay(findings=typed, commands=[on(3, "drop")])


def test_a_suggestion_is_neither_stated_nor_denied_until_it_is_taken_or_dropped():
    result = drafted("Possible left pleural effusion.", doubted=[Concept.PNEUMOTHORAX])
    opening = replay(result=result)
    assert not re.search("effusion|pneumothorax", opening.findings) and opening.impression == ""
    assert "Left pleural effusion." in replay(result=result, commands=[on(0, "take")]).findings
    dropped = replay(result=result, commands=[on(0, "drop")]).findings
    assert "No pleural effusion." in dropped and "pneumothorax" not in dropped
    assert replay(result=result, commands=[REST_NORMAL])[:2] == (
        STARTER,
        "No acute cardiopulmonary abnormality.",
    )


def test_a_critical_suggestion_is_listed_first():
    rows = replay(result=drafted("Possible lung opacity.", "Possible pneumothorax.")).rows
    assert [row.key for row in rows] == ["Pneumothorax 1", "Lung Opacity 1"]


def test_another_models_draft_opens_as_it_came():
    sentences = ("The lungs look fine.", "Possible effusion.")
    assert replay(result=drafted(*sentences, author=Author.OTHER)).findings == "\n".join(sentences)


def test_a_contradicted_finding_that_is_typed_away_does_not_come_back_as_a_suggestion():
    result = drafted("Cardiomegaly.", "Scarring.", author=Author.OTHER)
    refuted = Claim(
        observation=Observation(concept=Concept.CARDIOMEGALY), verdict=Verdict.CONTRADICTED, reason=""
    )
    result.sentences[0].claims.append(refuted)
    assert states(replay(findings="Lungs are clear.", result=result)) == ["dropped", "suggested"]


def test_all_normal_removes_the_drafts_findings_but_not_the_readers_nor_a_priors_question():
    result = drafted("Mild cardiomegaly.", prior="Tiny left apical pneumothorax.")
    done = replay(result=result, commands=[add("old pellets in neck"), {"verb": "all normal"}])
    assert not re.search("cardiomegaly|pneumothorax", done.findings)
    assert "The heart size is normal." in done.findings and "Old pellets in the neck." in done.findings


@pytest.mark.parametrize("verb", ["tidy", "rest normal", "all normal"])
@pytest.mark.parametrize("typed", ["The heart size is normal.", "No pneumothorax.", "The lungs are clear."])
def test_a_typed_denial_of_an_open_question_stays_though_the_template_has_the_same_words(verb, typed):
    result = drafted("Possible left lung opacity.", doubted=[Concept.PNEUMOTHORAX], prior="Cardiomegaly.")
    opening = replay(result=result).findings
    assert typed not in opening
    for text in (typed, f"{opening} {typed}"):
        assert replay(findings=text, result=result, commands=[{"verb": verb}]).findings.count(typed) == 1


@pytest.mark.parametrize(
    ("prior", "change", "sentence", "unconfirmed"),
    [
        ("Stable 8 mm spiculated left nodule.", "worse", "Worsened 8 mm spiculated left nodule.", ("8 mm",)),
        ("Decreased small right effusion.", "better", "Improved small right effusion.", ("small",)),
        ("There is a small right effusion.", "resolved", "The small right effusion has resolved.", ()),
        (
            "Right PICC ends in the SVC.",
            "unchanged",
            "Right PICC ends in the SVC, unchanged.",
            ("in the SVC",),
        ),
        ("Right PICC ends in the SVC.", "removed", "The right PICC has been removed.", ()),
        ("NG tube in place.", "advanced", "NG tube in place, advanced.", ()),
        ("Left nodule, 12 mm (previously 7 mm).", "unchanged", "Left nodule, 12 mm, unchanged.", ("12 mm",)),
        ("Small effusion has increased slightly.", "unchanged", "Small effusion is unchanged.", ("Small",)),
        ("Left atrial enlargement.", "unchanged", "Left atrial enlargement, unchanged.", ()),
        ("Nodule better seen laterally.", "unchanged", "Nodule better seen laterally, unchanged.", ()),
        ("There is a goiter.", "resolved", "The goiter has resolved.", ()),
        ("The drain was removed and a pneumothorax remains.", "worse", "A pneumothorax remains, worse.", ()),
    ],
)
def test_a_priors_finding_is_carried_in_its_own_words(prior, change, sentence, unconfirmed):
    assert states(replay(prior)) == ["asked"]
    (row,) = (done := replay(prior, commands=[put(0, "change", change)])).rows
    assert (done.findings, row.state, row.unconfirmed) == (sentence, "stated", unconfirmed)
    confirmed = replay(prior, commands=[put(0, "change", change), on(0, "take")])
    assert (confirmed.findings, confirmed.rows[0].unconfirmed) == (sentence, ())


@pytest.mark.parametrize(
    ("prior", "rows"),
    [
        ("FINDINGS: Small right effusion. Large left effusion.\nIMPRESSION: Bilateral effusions.", 2),
        ("Small right and large left pleural effusions.", 2),
        ("Nodules measure 8 mm in the right upper lobe and 4 mm in the left lower lobe.", 2),
        ("Left 5th rib fracture. Left 9th rib fracture.", 2),
        ("FINDINGS: Right basal opacity.\nIMPRESSION: Right basal opacity, likely pneumonia.", 2),
        ("Flail chest. Something odd behind the heart. The trachea lies to the left.", 3),
        ("The chest tube has been removed. PA and lateral views. The lungs are clear.", 0),
        ("The side port of the nasogastric tube is in the stomach.", 1),
    ],
)
def test_each_finding_of_a_prior_is_asked_once_and_one_key_answers_all(prior, rows):
    assert states(replay(prior)) == ["asked"] * rows
    assert states(replay(prior, commands=[ALL_UNCHANGED])) == ["stated"] * rows


def test_an_unrecognised_finding_of_a_prior_stops_the_templates_blanket_denial():
    assert "bony" not in replay(result=drafted(prior="Flail chest on the left.")).findings


def test_a_finding_that_came_along_with_another_still_asks():
    done = replay("Small right and large left pleural effusions.", commands=[put(1, "change", "worse")])
    assert states(done) == ["asked", "stated"]


def test_devices_that_share_a_verb_are_answered_one_by_one():
    answers = [put(0, "change", "removed"), {"verb": "all unchanged"}]
    done = replay("ET and NG tubes are in unchanged position.", commands=answers)
    assert done.findings == "The ET tube has been removed. NG tube is unchanged."
    assert "Right PICC" in replay("Right PICC and chest tube are stable.", commands=answers[1:]).findings


def test_a_new_size_is_given_with_the_old():
    done = replay("Stable 8 mm right upper lobe nodule.", commands=[ALL_UNCHANGED, put(0, "detail", "14")])
    assert (done.findings, states(done)) == ("14 mm right upper lobe nodule, previously 8 mm.", ["stated"])
    done = replay(
        "ET tube tip 2 cm above the carina.", commands=[put(0, "change", "retracted"), put(0, "detail", "45")]
    )
    assert done.findings == "ET tube tip 4.5 cm above the carina, retracted."


def test_a_nodule_of_another_size_is_no_answer_to_the_priors():
    assert states(replay("14 mm right nodule.", commands=[add("4mm r nod")])) == ["asked", "stated"]


@pytest.mark.parametrize("prior", ["Small right effusion.", "Small right effusion. Small left effusion."])
def test_a_flipped_side_takes_no_answer_to_the_other_lung(prior):
    done = replay(prior, commands=[put(0, "change", "unchanged"), put(0, "side", "left")])
    assert done.findings == "Small left effusion."
    assert all(row.state == "asked" for row in done.rows if row.prior)


def test_the_impression_is_numbered_by_urgency_in_the_reports_own_words():
    findings = (
        "Stable cardiomegaly without edema. Mild scoliosis. Recommend CT. Something odd behind the heart. "
        "New loculated left effusion. The endotracheal tube ends in the right main bronchus. No pneumothorax."
    )
    assert replay(findings=findings).impression.splitlines() == [
        "1. The endotracheal tube ends in the right main bronchus.",
        "2. New loculated left effusion.",
        "3. Something odd behind the heart.",
        "4. Stable cardiomegaly.",
        "5. Recommend CT.",
    ]


def test_the_ratio_is_one_sentence_and_a_large_one_takes_the_normal_heart_away():
    ratios = [{"verb": "ratio", "value": value} for value in ("0.48", "0.62", "nan")]
    assert replay(findings=STARTER, commands=ratios[:1]).rows == []
    done = replay(findings=STARTER, commands=ratios)
    assert done.findings.count("ratio") == 1 and "heart size is normal" not in done.findings
    assert done.declined == [2]


def test_an_older_priors_finding_is_asked_only_if_the_latest_is_silent_on_it():
    older = Prior("Left effusion. Right basal pneumonia. A 6 mm left nodule. Right PICC.")
    sentences = split_priors([Prior("The lungs are clear. No effusion."), older], RuleLabeller())
    rows = Composer(STARTER, None, sentences).rows(Report())
    assert [row.text for row in rows] == ["A 6 mm left nodule.", "Right PICC."]


@pytest.mark.parametrize("modal", ["should", "could", "can"])
def test_advice_on_a_tube_is_carried_until_the_tube_has_moved_or_gone(modal):
    prior = f"The NG tube ends in the esophagus and {modal} be advanced 8 cm."
    assert f"{modal} be advanced 8 cm" in replay(prior, commands=[ALL_UNCHANGED]).findings
    for change in ("advanced", "resolved"):
        answer = put(0, "change", change)
        for commands in ([answer, ALL_UNCHANGED], [ALL_UNCHANGED, answer]):
            done = replay(prior, commands=commands)
            assert "8 cm" not in done.findings and done.findings.count("tube") == 1


def test_advice_that_may_concern_another_finding_is_still_asked():
    gone = put(0, "change", "resolved")
    done = replay("Left effusion and a right nodule, recommend CT.", commands=[gone])
    assert states(done) == ["stated", "asked", "asked"]


@pytest.mark.parametrize(("row", "name"), [(0, "small left"), (1, "moderate right")])
def test_one_of_two_effusions_resolves_in_the_singular(row, name):
    done = replay(
        "Small left and moderate right pleural effusions.", commands=[put(row, "change", "resolved")]
    )
    assert done.findings == f"The {name} pleural effusion has resolved."


def test_lung_markings_beside_low_volumes_withdraw_clear_lungs():
    commands = [add("lungs hypoinflated w inc peripheral lung markings"), REST_NORMAL]
    assert "clear" not in replay(commands=commands).findings


def test_the_checks_do_not_ask_again_about_what_the_reader_has_answered():
    prior = [
        "ET tube is at the carina and should be retracted.",
        "Left opacity, atelectasis or pneumonia.",
        "Healed rib fractures.",
    ]
    questions = zip([Concept.PNEUMONIA, Concept.FRACTURE], prior[1:], strict=True)
    result = drafted().model_copy(update={"open": [OpenQuestion(concept=c, prior=s) for c, s in questions]})

    def asked(findings):
        checks = check_report(
            f"{findings} The lungs are clear.", "Normal.", result=result, priors=[" ".join(prior)]
        )
        return {s for check in checks if check.kind is CheckKind.PRIOR_UNADDRESSED for s in check.sentences}

    assert not asked("The ET tube has been removed. The left opacity has resolved. No acute fracture.")
    assert asked("The ET tube is unchanged. No fracture.") >= {*prior}


def test_a_conceded_diagnosis_has_no_course_of_its_own():
    prior = "Bibasilar opacities may reflect atelectasis, though pneumonia cannot be excluded."
    assert replay(prior, commands=[ALL_UNCHANGED]).findings == f"{prior[:-1]}, unchanged."
    assert len(replay("Left opacity, though a pneumothorax cannot be excluded.").rows) == 2


def test_a_drafted_bilateral_finding_does_not_stand_beside_the_answers_for_each_side():
    result = drafted(
        "Small bilateral pleural effusions.", prior="Moderate right and small left pleural effusions."
    )
    done = replay(result=result, commands=[ALL_UNCHANGED])
    assert "bilateral" not in done.findings and "moderate right" in done.findings
    assert "No pleural effusion" not in replay(result=result).findings


def test_a_shadow_that_is_explained_away_reaches_the_impression_whole():
    sentence = "The nodular density represents an artifact."
    assert replay(findings=sentence).impression == f"1. {sentence}"


def test_the_impression_puts_a_stable_line_last_and_leaves_out_a_healed_rib():
    done = replay(findings="Right PICC, unchanged. Left nodule, unchanged. Healed left rib fracture.")
    assert done.impression == "1. Left nodule, unchanged.\n2. Right PICC, unchanged."


def test_one_unchanged_speaks_for_a_finding_and_what_comes_with_it():
    done = replay("Low lung volumes, causing streaky bibasilar atelectasis.", commands=[ALL_UNCHANGED])
    assert done.findings == "Unchanged low lung volumes, causing streaky bibasilar atelectasis."
    assert states(done) == ["stated", "stated"]


def test_a_degree_that_the_sentence_has_can_be_changed_on_any_finding():
    done = replay(findings="Lungs are minimally hypoinflated.", commands=[put(0, "severity", "moderate")])
    assert done.findings == "Lungs are moderately hypoinflated."
