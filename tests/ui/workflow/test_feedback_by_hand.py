"""Two readers sign six studies with known edits. Every figure is checked against one worked out by hand."""

import io
import json
import re
from pathlib import Path

import pytest

from suremed.composing.commands import Command
from suremed.composing.rows import Report
from suremed.domain.case import Case, Prior
from suremed.domain.result import Claim, Verdict
from suremed.domain.vocabulary import View
from tests.fakes import FakePipeline, open_workspace, radiograph
from tests.storage.support import ADA, BEN, drafted, query, saved, sign
from ui.cli.main import main
from ui.workflow.access import Reader
from ui.workflow.macros import TEMPLATE
from ui.workflow.reader_study.design import Design
from ui.workflow.values import FeedbackFilter

HEART, OPACITY = "The heart size is normal.", "There is patchy opacity in the right lung."
PLEURA = "No pleural effusion. No pneumothorax."
VERDICTS = {"Lung Opacity": Verdict.SUPPORTED, "Hiatal Hernia": Verdict.DOUBTFUL}


class Checked(FakePipeline):
    """It hedges the indication, and gives verdicts: any finding but those two is contradicted."""

    def stream(self, case, choices=None):
        self.hedges = [case.indication] * bool(case.indication)
        *_, result = super().stream(case, choices)
        for s in result.sentences:
            verdicts = ((o, VERDICTS.get(o.concept, Verdict.CONTRADICTED)) for o in s.observations if o.seen)
            s.claims.extend(Claim(observation=o, verdict=verdict, reason="") for o, verdict in verdicts)
        yield result


class Read:
    def __init__(self, workspace, reader, drafter, seconds, prior="", hedge="", **options):
        case = Case([radiograph(seconds)], [Prior(prior)] * bool(prior), hedge)
        self.workspace, self.at = workspace, (reader, workspace.imports.case(reader, case))
        workspace.drafting.choose_drafter(*self.at, drafter)
        self.follow(**options)
        workspace.reading.add_time(*self.at, seconds)

    def follow(self, **options):
        editor = drafted(self.workspace, self.at[1], self.at[0], **options).editor
        self.report, self.token = Report(editor.findings), editor.token
        return self

    def do(self, verb, concept=None, **command):
        rows = self.workspace.composing.read(*self.at, self.report).composer.rows(self.report)
        row = next((row.key for row in rows if concept and row.mention.concept == concept), "")
        self.report = self.workspace.composing.do(
            *self.at, self.report, Command(verb=verb, row=row, **command)
        ).report
        return self

    def save(self):
        self.token = saved(self.workspace, *self.at, self.report.findings, "", self.token).token
        return self

    def sign(self, *sentences):
        assert self.report.findings == " ".join(sentences)
        self.workspace.reports.sign(*self.at, self.report.findings, "As above.", self.token)


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    with open_workspace(tmp_path_factory.mktemp("by-hand"), Checked()) as w:
        for reader in (ADA, BEN):
            w.macros.put(reader, TEMPLATE, f"{HEART} {PLEURA}")
        # 1. Confirming is no edit.
        Read(w, ADA, "suremed", 10).do("take", "Lung Opacity").sign(HEART, OPACITY, PLEURA)
        # 2. The hedge is not taken. The effusion's denial goes with it, as one edit: 2 words of 19.
        read = Read(w, ADA, "suremed", 20, hedge="Possible hiatal hernia.")
        read.do("add", value="Small left pleural effusion.").save()
        w.feedback.mark_significant(*read.at, None)
        read.sign(HEART, OPACITY, "Small left pleural effusion. No pneumothorax.")
        # 3. Keep overrules the filter and carries a sentence where the page had none: 4 words of 17.
        # The fracture has no verdict.
        read = Read(w, ADA, "suremed", 30, prior="The heart is enlarged. Left rib fracture.")
        w.reading.override_sentence(*read.at, 0, True)
        read.follow().do("drop", "Fracture").sign("The heart is enlarged.", OPACITY, PLEURA)
        # 4. A kept sentence is answered "resolved", a pruned one is dismissed, and the view is corrected.
        read = Read(w, BEN, "plain", 40, prior="Small left effusion. There is edema.")
        w.reading.override_view(*read.at, 0, View.AP)
        read.follow().do("set", "Pleural Effusion", field="change", value="resolved").do("drop", "Edema")
        read.sign(HEART, OPACITY, "The small left effusion has resolved. No pneumothorax.")
        # 5. The suggestion is dropped after the last change of text. The pruned sentence is not answered.
        read = Read(w, BEN, "plain", 50, prior="There is edema.", hedge="Possible hiatal hernia.")
        read.do("set", "Lung Opacity", field="side", value="left").save().do("drop", "Hiatal Hernia")
        read.sign(HEART, OPACITY.replace("right", "left"), PLEURA)
        # 6. Read first.
        read = Read(w, BEN, "plain", 200, read_first=True)
        read.do("add", value="Mild scoliosis.").sign("Mild scoliosis.")
        # Neither an unsigned report nor a read in a reader study counts.
        Read(w, ADA, "suremed", 70).do("add", value="Mild scoliosis.").save()
        w.reader_studies.create(ADA, Design("Pilot", [1, 2], ["Cy"], ["draft", "plain"], 1))
        sign(w, w.reader_studies.all(Reader("Cy"))[0].queue.next, "Mild scoliosis.", reader=Reader("Cy"))
        yield w


def counts(share):
    return share["count"], share["of"]


def figures(measures):
    return {
        "signed": measures["signed"],
        "unchanged": counts(measures["unchanged"]),
        "distance": pytest.approx(measures["edit_distance"]["mean"]),
        "seconds": measures["active_seconds"]["median"],
        "edits": {kind: count for kind, count in measures["edits"].items() if count},
        "significant": counts(measures["significant"]),
        "findings": {
            each["finding"]: (counts(each["precision"]), counts(each["recall"]))
            for each in measures["findings"]
            if each["precision"]["of"] or each["recall"]["of"]
        },
        "verdicts": {name: counts(share) for name, share in measures["verdicts"].items() if share["of"]},
        "agreement": [counts(measures[f"{name}_agreement"]) for name in ("kept", "pruned", "view")],
    }


OURS, PLAIN = [0, 2 / 19, 4 / 17], [5 / 21, 1 / 18]
"""The words changed, of the longer text."""


def test_the_summary(workspace):
    summary = workspace.feedback.summary(ADA).model_dump(mode="json")
    assert figures(summary) == {
        "signed": 6,
        "unchanged": (1, 5),
        "distance": sum(OURS + PLAIN) / 5,
        "seconds": 30,
        "edits": {
            "false finding removed": 1,
            "missed finding added": 1,
            "side": 1,
            "suggestion dropped": 1,
            "carried from a prior": 1,
        },
        "significant": (1, 5),
        "findings": {
            "Cardiomegaly": ((0, 0), (0, 1)),
            "Lung Opacity": ((5, 5), (5, 5)),
            "Pleural Effusion": ((0, 1), (0, 1)),
            "Hiatal Hernia": ((0, 2), (0, 0)),
        },
        "verdicts": {"supported": (5, 5), "doubtful": (0, 2), "contradicted": (0, 1)},
        "agreement": [(0, 1), (1, 2), (4, 5)],
    }
    assert summary["unchanged"]["interval"] == pytest.approx([0.0362, 0.6245], abs=1e-4)
    assert counts(summary["reports_with"]["missed finding added"]) == (1, 5)
    assert summary["edits_by_concept"]["Pleural Effusion"] == {
        "false finding removed": 1,
        "missed finding added": 1,
    }
    assert figures(summary["drafters"]["plain"]) == {
        "signed": 2,
        "unchanged": (0, 2),
        "distance": sum(PLAIN) / 2,
        "seconds": 45,
        "edits": {"false finding removed": 1, "side": 1, "suggestion dropped": 1},
        "significant": (0, 2),
        "findings": {
            "Lung Opacity": ((2, 2), (2, 2)),
            "Pleural Effusion": ((0, 1), (0, 0)),
            "Hiatal Hernia": ((0, 1), (0, 0)),
        },
        "verdicts": {"supported": (2, 2), "doubtful": (0, 1), "contradicted": (0, 1)},
        "agreement": [(0, 1), (1, 1), (1, 2)],
    }
    first = figures(summary["read_first_only"])
    assert (summary["read_first"], first["seconds"], first["edits"]) == (1, 200, {})
    assert first["findings"] == {"Lung Opacity": ((0, 1), (0, 0)), "Scoliosis": ((0, 0), (0, 1))}


def test_the_command_prints_the_same(workspace, capsys):
    main(["feedback", "report", "--json", "--data-dir", str(workspace.settings.data_dir)])
    assert json.loads(capsys.readouterr().out) == workspace.feedback.summary(ADA).model_dump(mode="json")
    main(["feedback", "report", "--data-dir", str(workspace.settings.data_dir)])
    assert re.search(r"Agreement with the filter +33% \(1 of 3; 6–80%\)", capsys.readouterr().out)


def test_the_export_holds_the_same(workspace):
    workspace.feedback.export(ADA, FeedbackFilter(), file := io.StringIO(), format="json")
    *rows, first = json.loads(file.getvalue())
    assert [row["edit_distance"] for row in rows] == pytest.approx(OURS + PLAIN)
    assert [(row["drafter"], row["read_first"]) for row in (rows[0], first)] == [
        ("suremed", False),
        ("plain", True),
    ]
    assert [[edit["significant"] for edit in row["edits"]] for row in rows] == [
        [],
        [True],
        [None],
        [None],
        [None] * 2,
    ]
    assert [row["kept_overridden"] + row["pruned_overridden"] for row in rows] == [0, 0, 1, 1, 0]
    assert rows[1]["edits"][0]["findings"] == ["Pleural Effusion"]
    assert rows[1]["signed_labels"] == ["Lung Opacity", "Pleural Effusion"]


def test_the_manuals_queries_give_the_same(workspace):
    manual = (Path(__file__).parents[3] / "docs" / "feedback.md").read_text(encoding="utf-8")
    assert [sorted(query(workspace, sql)) for sql in re.findall(r"```sql\n(.*?)```", manual, re.DOTALL)] == [
        [("plain", 2, pytest.approx(sum(PLAIN) / 2)), ("suremed", 3, pytest.approx(sum(OURS) / 3))],
        [("Cardiomegaly", 1), ("Pleural Effusion", 1)],
        [
            ("carried from a prior", 1),
            ("false finding removed", 1),
            ("missed finding added", 1),
            ("side", 1),
            ("suggestion dropped", 1),
        ],
        [(2, 3)],
    ]


def test_outcomes_of_an_earlier_release_are_worked_out_again(workspace):
    before = workspace.feedback.summary(ADA)
    query(workspace, "UPDATE outcomes SET definition = 0, pruned = 9, drafter = ''")
    assert workspace.feedback.summary(ADA) == before
