import csv
import datetime
import io
import json
import random
import re
import time
import unicodedata

import pytest

from suremed.composing.commands import Command, Verb
from suremed.composing.rows import Report
from suremed.domain.case import Case, Prior
from suremed.domain.observation import Concept
from suremed.reports.edits import EditKind
from tests.fakes import OPENING, radiograph
from tests.storage.support import ADA, BEN, add_study, drafted, query, sign
from ui.workflow.values import FeedbackFilter

EVERYTHING = FeedbackFilter()


def exported(workspace, format="json", where=EVERYTHING, **options):
    file = io.StringIO()
    workspace.feedback.export(ADA, where, file, format=format, **options)
    return file.getvalue()


def test_the_default_export_names_nobody(workspace):
    prior = Prior(
        "Quill, Zora 4471902 born 12/03/1961 seen by Wren Oakhurst\n"
        "Small left effusion, shown to Dr. Ives Marlow on 3 March 2025."
    )
    study = add_study(workspace, "4471902", priors=[prior], patient_name="QUILL^ZORA", accession="AC77")
    drafted(workspace, study)
    workspace.reading.override_sentence(
        ADA, study, len(drafted(workspace, study).result.prior_sentences) - 1, False
    )
    sign(
        workspace, study, "Zora has a long left effusion of 12 mm, see AC77. Told Jo Pike, RN on 2025-06-01."
    )
    secrets = [
        "Quill",
        "Zora",
        "4471902",
        "1961",
        "Oakhurst",
        "Marlow",
        "3 March",
        "AC77",
        "Pike",
        "2025-06-01",
    ]
    for per in ("review", "edit"):
        text = exported(workspace, per=per)
        assert [secret for secret in secrets if secret in text] == []
        assert "a long left effusion of 12 mm" in text
    assert all(secret in exported(workspace, identifiers=True) for secret in secrets)


NAMES = (
    "José Müller Zoë Åberg Nguyễn Øystein Łukasz Siobhán O'Brien D'Angelo Smith-Jones Okafor Patel Kowalski "
    "García Hernández Ivanov Иванова 王伟 Rossi Dubois Yılmaz Chen Kim Haddad Mark Will May June Young White "
    "Rose Hope Grace Ray Bill Black Brown Hickman Swan Kerley Long Wall Cage Glass Gross Sharp Short Major"
).split()
PLACES = (
    "Small left effusion, discussed with {}.",
    "{}: the heart is enlarged.",
    "Left effusion ({}) is unchanged.",
    "Right pneumothorax was noted by {}.",
    "Atelectasis is stable, per {} at the bedside.",
    "Pulmonary edema since {}, as before.",
)


def planted(rng):
    day = datetime.date(1931, 1, 1) + datetime.timedelta(days=rng.randrange(30_000))
    forms = "%Y-%m-%d|%d/%m/%Y|%m/%d/%y|%d.%m.%y cm|%d %B %Y|%B %d, %Y|%d%b%Y|%Y%m%d|%d %m %Y|%B %d".split(
        "|"
    )
    number = str(rng.randrange(10**3, 10 ** rng.randint(4, 10)))
    secret = rng.choice(
        [
            rng.choice(NAMES),
            rng.choice([" ", ", ", "^", "-"]).join(rng.sample(NAMES, 2)),
            day.strftime(rng.choice(forms)),
            rng.choice(["{}", "ab{}", "T{}", "{} mm", "{}-12 cm", "12.{}cm", "555-{}"]).format(number),
        ]
    )
    unaccented = "".join(c for c in unicodedata.normalize("NFD", secret) if not unicodedata.combining(c))
    secret = rng.choice([secret, unaccented, unicodedata.normalize("NFD", secret)])
    return rng.choice([str, str.lower, str.upper, str.title])(secret)


def words_in(value):
    if isinstance(value, dict | list):
        return {
            word for each in (value.values() if isinstance(value, dict) else value) for word in words_in(each)
        }
    return set(re.findall(r"\w{2,}", value.casefold())) if isinstance(value, str) else set()


@pytest.mark.slow
def test_none_of_a_thousand_planted_identifiers_is_in_the_default_export(workspace):
    rng, secrets = random.Random(0), []

    def text(count):
        secrets.extend(planted(rng) for _ in range(count))
        return " ".join(rng.choice(PLACES).format(secret) for secret in secrets[-count:])

    for n in range(10):
        case = Case([radiograph(n, tagged=text(1))], [Prior(f"FINDINGS: {text(40)}")], text(9))
        study = workspace.imports.case(ADA, case)
        for index, sentence in enumerate(drafted(workspace, study).result.prior_sentences[:4]):
            if sentence.findings:
                workspace.reading.override_sentence(ADA, study, index, True)
        sign(workspace, study, f"Nodule 10-15 mm. {text(30)}", text(10))
        workspace.reports.explain(ADA, study, workspace.reports.edits(ADA, study)[0].id, text(5))
        workspace.reports.add_addendum(ADA, study, text(5))

    def leaked(**options):
        rows = [
            row for per in ("review", "edit") for row in json.loads(exported(workspace, per=per, **options))
        ]
        words = words_in([row | {"signed_month": "", "reader": ""} for row in rows])
        return [secret for secret in secrets if words_in(secret) - {"mm", "cm", "10", "15"} & words]

    assert len(secrets) == len(leaked(identifiers=True)) == 1000
    assert leaked() == []
    assert all(row["findings"].startswith("Nodule 10-15 mm.") for row in json.loads(exported(workspace)))


def test_a_reader_has_the_same_pseudonym_in_every_export(workspace):
    for n, reader in enumerate((ADA, BEN)):
        sign(workspace, add_study(workspace, f"P{n}", seed=n), reader=reader)
    assert [row["reader"] for row in json.loads(exported(workspace))] == ["reader 1", "reader 2"]
    assert json.loads(exported(workspace, where=FeedbackFilter(reader="Ben")))[0]["reader"] == "reader 2"


def test_an_empty_export_still_has_its_shape(workspace):
    empty = {per: exported(workspace, "csv", per=per, identifiers=True) for per in ("review", "edit")}
    assert json.loads(exported(workspace)) == []
    sign(workspace, add_study(workspace), "Clear lungs.")
    for per, header in empty.items():
        (row, *_) = json.loads(exported(workspace, per=per, identifiers=True))
        assert sorted(next(csv.reader([header]))) == sorted(row)


def test_a_first_read_is_exported(workspace):
    study = add_study(workspace)
    workspace.reports.save(
        ADA, study, "Clear lungs.", "", drafted(workspace, study, read_first=True).editor.token
    )
    workspace.reading.reveal(ADA, study)
    sign(workspace, study, OPENING)
    sign(workspace, add_study(workspace, "P2", seed=1))
    assert [row["first_read_findings"] for row in json.loads(exported(workspace))] == ["Clear lungs.", None]


def test_a_study_with_no_frontal_view_has_labels_and_no_say_on_the_filter(workspace):
    study = workspace.imports.case(ADA, Case([radiograph(name="lat.png")], [Prior("Small left effusion.")]))
    sign(workspace, study, "Small left effusion.")
    assert json.loads(exported(workspace))[0]["signed_labels"] == ["Pleural Effusion"]
    summary = workspace.feedback.summary(ADA)
    assert summary.kept_agreement.of == summary.pruned_agreement.of == 0


def test_edits_are_counted_by_observation_and_punctuation_is_no_distance(workspace):
    def signed(findings):
        sign(workspace, add_study(workspace, findings, seed=len(findings)), findings)
        return json.loads(exported(workspace))[-1]

    assert signed(OPENING.replace("effusion. No", "effusion; no"))["edit_distance"] == 0
    assert signed(f"{OPENING} Fracture of rib 7.")["edits"][0]["after"] == "Fracture of rib 7."
    signed(OPENING.replace("right lung", "right upper lung") + " Moderate hiatal hernia.")
    study = add_study(workspace, "rejected", seed=1)
    drafted(workspace, study)
    rejected = workspace.composing.do(
        ADA, study, Report(OPENING), Command(verb=Verb.DROP, row="Lung Opacity 1")
    )
    sign(workspace, study, rejected.report.findings)
    assert workspace.feedback.summary(ADA).edits_by_concept == {
        Concept.LUNG_OPACITY: {EditKind.FALSE_FINDING_REMOVED: 1, EditKind.ZONE: 1},
        Concept.FRACTURE: {EditKind.MISSED_FINDING_ADDED: 1},
        Concept.HIATAL_HERNIA: {EditKind.MISSED_FINDING_ADDED: 1},
    }


@pytest.fixture
def in_auckland(monkeypatch):
    monkeypatch.setenv("TZ", "NZST-12")
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


def test_months_and_the_date_filter_share_one_clock(in_auckland, workspace):
    for n, moment in enumerate(["2025-05-31 11:59:00.000000", "2025-05-31 12:01:00.000000"]):
        sign(workspace, study := add_study(workspace, f"P{n}", seed=n))
        query(workspace, f"UPDATE outcomes SET signed_at = '{moment}' WHERE study_id = {study}")
    assert {m: s.of for m, s in workspace.feedback.summary(ADA).unchanged_by_month.items()} == {
        "2025-05": 1,
        "2025-06": 1,
    }
    june = FeedbackFilter(since=datetime.date(2025, 6, 1))
    assert [row["signed_month"] for row in json.loads(exported(workspace, where=june))] == ["2025-06"]
