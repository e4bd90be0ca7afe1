import csv
import datetime
import io
import json

import pytest
from PIL import Image

from suremed.domain.case import Case, Prior
from suremed.domain.errors import InputError
from suremed.domain.vocabulary import View
from tests.fakes import DRAFT, radiograph
from tests.storage.support import ADA, BEN, add_study, drafted, sign
from ui.workflow.feedback.figures import render
from ui.workflow.values import FeedbackFilter

EVERYTHING = FeedbackFilter()


@pytest.fixture
def signed(workspace):
    """Ada signs one draft unchanged; Ben overrules the model on another; a third is left unsigned."""
    first = add_study(workspace, "MRN-1", patient_name="Secret^Name", accession="ACC-9")
    for seconds in (12, 8, -5, float("nan")):
        workspace.reading.add_time(ADA, first, seconds)
    sign(workspace, first)
    workspace.reading.add_time(ADA, first, 100)
    second = add_study(
        workspace, "MRN-2", priors=[Prior("The heart is enlarged. There is edema. No effusion.")]
    )
    drafted(workspace, second, BEN)
    workspace.reading.add_time(BEN, second, 10_000)
    workspace.reading.override_sentence(BEN, second, 0, True)
    workspace.reading.override_view(BEN, second, 0, View.AP)
    text = drafted(workspace, second, BEN).editor.findings.replace("is enlarged", "is mildly enlarged")
    sign(workspace, second, text.replace("There is patchy opacity in the right lung. ", ""), reader=BEN)
    third = add_study(workspace, "MRN-3")
    workspace.reports.save(ADA, third, "Unsigned.", "", drafted(workspace, third).editor.token)


def exported(workspace, **options):
    file = io.StringIO(newline="")
    workspace.feedback.export(ADA, EVERYTHING, file, **options)
    return file.getvalue()


def test_filters(workspace, signed):
    today, day = datetime.date.today(), datetime.timedelta(days=2)
    for where, count in [
        (FeedbackFilter(reader="Ben"), 1),
        (FeedbackFilter(since=today - day, until=today), 2),
        (FeedbackFilter(since=datetime.date.min, until=datetime.date.max), 2),
        (FeedbackFilter(since=today + day), 0),
        (FeedbackFilter(until=today - day), 0),
        (FeedbackFilter(bundle="fff"), 2),
        (FeedbackFilter(bundle="%"), 0),
        (FeedbackFilter(drafters=("plain", "suremed")), 2),
        (FeedbackFilter(drafters=("plain",)), 0),
    ]:
        assert workspace.feedback.summary(ADA, where).signed == count, where
    assert sum(workspace.feedback.summary(ADA, FeedbackFilter(reader="Ada")).edits.values()) == 0
    assert workspace.feedback.options(ADA).readers == ["Ada", "Ben"]
    with pytest.raises(InputError, match="after the last"):
        workspace.feedback.summary(ADA, FeedbackFilter(since=today, until=today - day))


@pytest.mark.parametrize("format", ["csv", "jsonl"])
def test_an_export_has_identifiers_only_when_asked(workspace, signed, format):
    plain, full = (exported(workspace, format=format, identifiers=asked) for asked in (False, True))
    for identifier in ("MRN-1", "Secret", "ACC-9", "Ada", "2025-06-01"):
        assert identifier in full and identifier not in plain
    assert "Unsigned" not in full
    assert [event.action for event in workspace.audit.events(ADA)][-2:] == ["export feedback"] * 2


def test_both_formats_hold_the_same_reviews(workspace, signed):
    lines = [json.loads(line) for line in exported(workspace, format="jsonl").splitlines()]
    rows = list(csv.DictReader(io.StringIO(exported(workspace, format="csv"))))
    assert [row["draft"] for row in rows] == [line["draft"] for line in lines] == [DRAFT, DRAFT]
    assert [json.loads(row["overrides"]) for row in rows] == [line["overrides"] for line in lines]
    assert [override["kind"] for override in lines[1]["overrides"]] == ["sentence", "view"]
    edits = [json.loads(line) for line in exported(workspace, format="jsonl", per="edit").splitlines()]
    assert sorted(edit["kind"] for edit in edits) == ["carried from a prior", "false finding removed"]
    edit = next(edit for edit in edits if edit["kind"] == "carried from a prior")
    assert (edit["reader"], edit["kind"], edit["after"]) == (
        "reader 2",
        "carried from a prior",
        "The heart is mildly enlarged.",
    )


def test_no_cell_runs_as_a_formula(workspace, tmp_path):
    texts = ["=1+1", "+1", "- a bullet", "@SUM(A1)", "\t=1", " =1", "\n=1", "＝1"]
    for number, text in enumerate(texts):
        sign(workspace, add_study(workspace, f"={number}"), text, 'Größe, "quoted"\nline')
    workspace.feedback.export(ADA, EVERYTHING, tmp_path / "out.csv", format="csv", identifiers=True)
    with (tmp_path / "out.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["findings"] for row in rows] == [f"'{text}" for text in texts]
    assert (rows[0]["patient_id"], rows[0]["impression"]) == ("'=0", 'Größe, "quoted"\nline')


def test_figures_carry_the_numbers_and_survive_having_none(workspace, signed):
    assert "50% (1 of 2; 9–91%)".encode() in render(workspace.feedback.summary(ADA))["Signed unchanged"]
    empty = render(workspace.feedback.summary(ADA, FeedbackFilter(reader="Nobody")), dark=False, format="png")
    assert [Image.open(io.BytesIO(png)).format for png in empty.values()] == ["PNG"] * 7


def test_replayed_reports_come_back_for_learning(workspace):
    case = Case([radiograph(3, tagged="PA")], [Prior("The heart is enlarged.")], "Cough")
    for _ in range(2):
        workspace.replay(BEN, case, "Clear lungs.", "Normal.", patient_id="S1", study_key="1")
    (review,) = workspace.feedback.signed_reviews(ADA)
    assert (review.findings, review.reader, review.result.draft) == ("Clear lungs.", "Ben", DRAFT)
    assert (review.case.priors, review.case.indication) == (case.priors, "Cough")
    assert review.case.images[0].digest == case.images[0].digest
