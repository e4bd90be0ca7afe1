import random

import pytest

from suremed.case import Prior
from suremed.composing.commands import Command, Refused, Verb, carry_out, completions
from suremed.composing.passages import passages
from suremed.composing.sheet import Page, Sheet
from suremed.composing.shorthand import ENTRIES, expand
from suremed.composing.template import STARTER
from suremed.evidence.candidates import split_priors
from suremed.language.checks import CheckKind, check_report
from suremed.language.parser import parse
from suremed.language.rules import RuleLabeller
from suremed.language.wording import write
from suremed.observation import Concept, Observation
from suremed.result import DraftSentence, OpenQuestion, Result, Support

OWN_TEMPLATE = (
    "Lungs are clear.\nNo pleural effusion or pneumothorax.\nHeart size is normal.\nTrachea is midline."
)


def sheet_with(*drafted, doubted=(), prior="", template=STARTER):
    sentences = [DraftSentence(text=t, support=Support.IMAGE, observations=list(parse(t))) for t in drafted]
    result = Result(
        bundle="b",
        mode="dynamic",
        tau=0,
        tau_high=0,
        views=[],
        prior_sentences=split_priors([Prior(prior)] if prior else [], RuleLabeller()),
        estimates=[],
        not_assessed=[],
        open=[OpenQuestion(concept=concept) for concept in doubted],
        sentences=sentences or [DraftSentence(text="No pneumothorax.", support=Support.IMAGE)],
    )
    return Sheet(template, result)


def do(sheet, page, verb, row="", field="side", value=""):
    return carry_out(sheet, page, Command(verb=verb, row=row, field=field, value=value))[0]


@pytest.mark.parametrize(
    ("letters", "sentence"),
    [
        ("sm r eff", "Small right pleural effusion."),
        ("EFF  Left large", "Large left pleural effusion."),
        ("8 mm rul nod", "8 mm right upper zone nodule."),
        ("bb atel", "Bibasilar atelectasis."),
        ("?l ptx", "Possible left pneumothorax."),
        ("right lower eff", "Right pleural effusion."),
        ("l rib fx", "Left rib fracture."),
        ("no mass", "No mass."),
        ("no nod", "No nod."),
        ("loculated r eff", "Loculated r eff."),
    ],
)
def test_a_few_letters_give_a_sentence_and_what_is_not_understood_stays_as_typed(letters, sentence):
    assert completions(letters)[0] == sentence


def test_every_concept_can_be_added_by_a_name():
    assert {o.concept for entry in ENTRIES for o in expand(entry.words.split()[0])} == set(Concept)


@pytest.mark.parametrize("template", [STARTER, OWN_TEMPLATE])
def test_adding_findings_never_leaves_a_contradiction_and_removing_them_restores_the_template(template):
    rng, sheet = random.Random(0), sheet_with(template=template)
    assert sheet.opening.findings == template
    for _ in range(25):
        page = sheet.opening
        for concept in rng.sample(list(Concept), 3):
            page = do(sheet, page, Verb.ADD, value=write(Observation(concept=concept)))
        kinds = {check.kind for check in check_report(page.findings, sheet.impression(page))}
        assert CheckKind.CONTRADICTION not in kinds, page.findings
        while stated := [row for row in sheet.rows(page) if row.passage]:
            page = do(sheet, page, Verb.DROP, rng.choice(stated).key)
        assert sorted(p.text for p in passages(page.findings)) == sorted(p.text for p in passages(template))


def test_a_chip_rewrites_one_sentence_in_place_and_no_row_moves():
    sheet = sheet_with("There is a right pleural effusion.", "Mild cardiomegaly.")
    page = do(sheet, sheet.opening, Verb.SET, "Pleural Effusion 1", "side", "left")
    assert page.findings == sheet.opening.findings.replace("There is a right", "Left")
    assert [row.key for row in sheet.rows(page)] == [row.key for row in sheet.rows(sheet.opening)]
    assert sheet.impression(page) == "Left pleural effusion. Mild cardiomegaly."


def test_a_suggestion_is_neither_stated_nor_denied_until_it_is_taken_or_dropped():
    sheet = sheet_with("Possible left pleural effusion.", doubted=[Concept.PNEUMOTHORAX])
    assert "effusion" not in sheet.opening.findings and "pneumothorax" not in sheet.opening.findings
    assert "No acute" not in sheet.impression(sheet.opening)
    assert "Left pleural effusion." in do(sheet, sheet.opening, Verb.TAKE, "Pleural Effusion 1").findings
    dropped = do(sheet, sheet.opening, Verb.DROP, "Pleural Effusion 1")
    assert "No pleural effusion." in dropped.findings and "pneumothorax" not in dropped.findings
    rest = do(sheet, dropped, Verb.REST_NORMAL)
    assert (rest.findings, sheet.impression(rest)) == (STARTER, "No acute cardiopulmonary abnormality.")


def test_all_normal_removes_the_drafts_findings_but_not_the_readers_nor_a_priors_question():
    sheet = sheet_with("Mild cardiomegaly.", prior="Tiny left apical pneumothorax.")
    page = do(sheet, Page(f"{sheet.opening.findings} Old gunshot pellets."), Verb.ALL_NORMAL)
    assert "cardiomegaly" not in page.findings and "pneumothorax" not in page.findings
    assert "The heart size is normal." in page.findings and page.findings.endswith("Old gunshot pellets.")


@pytest.mark.parametrize(
    ("field", "value", "expected"),
    [
        ("side", "left", "There is an extensive loculated left effusion with adjacent atelectasis."),
        ("severity", "mild", "There is a small loculated right effusion with adjacent atelectasis."),
        ("side", "bilateral", None),
    ],
)
def test_a_chip_changes_one_word_of_the_readers_sentence_or_nothing(field, value, expected):
    typed = "There is an extensive loculated right effusion with adjacent atelectasis."
    sheet = sheet_with()
    if expected:
        assert do(sheet, Page(typed), Verb.SET, "Pleural Effusion 1", field, value).findings == expected
    else:
        with pytest.raises(Refused, match="own words"):
            do(sheet, Page(typed), Verb.SET, "Pleural Effusion 1", field, value)
    with pytest.raises(Refused, match="more than"):
        do(sheet, Page(typed), Verb.DROP, "Atelectasis 1")


def test_typed_findings_displace_the_templates_denials_but_never_typed_ones():
    sheet = sheet_with()
    page = do(sheet, Page(f"{STARTER} Left effusion. I see no effusion."), Verb.TIDY)
    assert "No pleural effusion." not in page.findings and page.findings.endswith("I see no effusion.")


@pytest.mark.parametrize("verb", [Verb.TIDY, Verb.REST_NORMAL, Verb.ALL_NORMAL])
@pytest.mark.parametrize("typed", ["The heart size is normal.", "No pneumothorax.", "The lungs are clear."])
def test_a_typed_denial_of_an_open_question_stays_though_the_template_has_the_same_words(verb, typed):
    sheet = sheet_with("Possible left lung opacity.", doubted=[Concept.PNEUMOTHORAX], prior="Cardiomegaly.")
    assert typed not in sheet.opening.findings
    for text in (typed, f"{sheet.opening.findings} {typed}"):
        assert do(sheet, Page(text), verb).findings.count(typed) == 1


@pytest.mark.parametrize(
    "typed", ["Pneumomediastinum.", "Something odd behind the heart", "No effusion but the hilum worries me."]
)
def test_what_is_not_understood_reaches_the_impression_word_for_word(typed):
    assert sheet_with().impression(Page(f"{STARTER} {typed}")) == f"{typed.rstrip('.')}."


@pytest.mark.parametrize(
    ("prior", "change", "sentence"),
    [
        (
            "Stable 8 mm spiculated left upper lobe nodule.",
            "worse",
            "[8 mm] spiculated left upper lobe nodule, worse.",
        ),
        ("New small right effusion.", "unchanged", "[Small] right effusion, unchanged."),
        ("Small right effusion.", "resolved", "The right pleural effusion has resolved."),
        ("Right PICC with its tip in the SVC.", "unchanged", "Right-sided PICC, unchanged."),
        ("There is a large goiter.", "better", "There is a [large] goiter, improved."),
        ("There is a large goiter.", "resolved", "No longer seen: large goiter."),
    ],
)
def test_a_priors_finding_is_carried_in_its_own_words_with_its_size_to_confirm(prior, change, sentence):
    sheet = sheet_with(prior=prior)
    (asked,) = sheet.rows(sheet.opening)
    page = do(sheet, sheet.opening, Verb.SET, asked.key, "change", change)
    (row,) = sheet.rows(page)
    assert (asked.undecided, row.undecided, row.change, row.passage.text) == (True, False, change, sentence)
    assert "[" not in do(sheet, page, Verb.TAKE, row.key).findings


def test_a_finding_in_both_sections_of_a_prior_is_asked_once_and_each_side_by_itself():
    prior = "FINDINGS: Small right effusion. Large left effusion.\nIMPRESSION: Right pleural effusion."
    sheet = sheet_with(prior=prior)
    assert [row.observation.side for row in sheet.rows(sheet.opening)] == ["right", "left"]


def test_the_ratio_is_one_sentence_that_states_no_finding():
    sheet = sheet_with()
    page = do(sheet, do(sheet, sheet.opening, Verb.RATIO, value="0.48"), Verb.RATIO, value="0.56")
    assert page.findings.count("ratio") == 1 and "0.56" in page.findings and sheet.rows(page) == []
    with pytest.raises(Refused):
        do(sheet, page, Verb.RATIO, value="nan")


def test_a_critical_suggestion_is_listed_first():
    sheet = sheet_with("Possible lung opacity.", "Possible pneumothorax.")
    assert [row.key for row in sheet.rows(sheet.opening)] == ["Pneumothorax 1", "Lung Opacity 1"]
