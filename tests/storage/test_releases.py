"""Every release must open the data of all releases before it, whole."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.fakes import open_workspace, radiograph
from tests.storage.make_release import RELEASES, SIGNED_TEXT
from tests.storage.support import ADA, BEN, pixels_of, query, sign
from ui.workflow.access import Reader
from ui.workflow.values import FeedbackFilter, StudyStatus

CY = Reader("Cy")


def row_counts(path):
    with closing(sqlite3.connect(path)) as connection:
        tables = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        return {name: connection.execute(f"SELECT count(*) FROM {name}").fetchone()[0] for (name,) in tables}


@pytest.mark.parametrize("release", ["0001", "0003"])
def test_a_released_database_opens_whole(tmp_path, release):
    file = shutil.copytree(RELEASES / release, tmp_path / "data") / "suremed.sqlite"
    before = row_counts(file)
    assert all(before.values())
    with open_workspace(tmp_path) as workspace:
        unmerged = {"patients": before["patients"] + (release == "0003")}
        macros = {"macros": before["macros"] + before.pop("wordings", 0)}
        assert row_counts(file).items() >= (before | unmerged | macros).items()
        statuses = [row.status for row in workspace.worklist.page(ADA).rows][:3]
        assert statuses == [StudyStatus.NEW, StudyStatus.IN_PROGRESS, StudyStatus.SIGNED]

        signed = workspace.reading.open(ADA, 1)
        assert (signed.study.patient.label, signed.editor.findings) == ("Fictional, Ünë", SIGNED_TEXT)
        assert [(s.similarity, s.kept) for s in signed.result.prior_sentences] == [(0.1, True), (0.45, False)]
        assert (signed.result.drafter, signed.result.findings["Lung Opacity"]) == ("suremed-0.1", 0.81)
        assert (signed.images[0].tagged, signed.images[0].view) == ("LL", "AP")
        assert (signed.addenda[0].reader, signed.communications[0].told) == ("Ben", "Fictional ward")
        assert workspace.reports.edits(ADA, 1)[0].reason == "Wrong side."
        assert workspace.deliveries.all(ADA, 1)[0].stored
        assert (pixels_of(workspace, 1) == radiograph(0).pixels).all()
        assert workspace.feedback.summary(CY).active_seconds.median == 42
        assert (
            workspace.feedback.export(CY, FeedbackFilter(), tmp_path / "out.csv", format="csv")
            == before["outcomes"]
        )
        assert workspace.accounts.verify("Ada", "fictional password")
        assert workspace.macros.all(ADA).items() >= {"clear": "The lungs are clear."}.items()

        begun = workspace.reading.open(ADA, 2)
        assert (begun.editor.findings, begun.conflicts[0].findings) == ("Unfinished.", "Ben's version.")
        assert SIGNED_TEXT in begun.priors[0].text
        assert sign(workspace, 2).signature and sign(workspace, 3).signature


def test_merges_splits_and_reader_studies_of_format_3_carry_over(tmp_path):
    """That release merged 4 into 5's patient, and left 6 under the name of 7 by a merge and a split."""
    shutil.copytree(RELEASES / "0003", tmp_path / "data")
    with open_workspace(tmp_path) as workspace:
        maiden, married, uno, due = (workspace.reading.get(CY, study) for study in (4, 5, 6, 7))
        names = [each.study.patient.name.partition("^")[0] for each in (maiden, married, uno, due)]
        assert names == ["Maiden", "Married", "Uno", "Due"]
        assert [row.id for row in workspace.worklist.page(CY, search="uno 7 Jun 1950").rows] == [6]
        assert (uno.lookalikes, uno.links) == ([], [(due.study.patient, False)])
        assert married.priors[0].text == "Earlier that day." and "pneumothorax" in married.priors[1].text
        assert [each.study.id for each in workspace.calls.waiting(CY)[0]] == [4]
        assert workspace.cohort.adopted(CY, "f" * 64).tau == 0.2
        reads = query(workspace, "SELECT study_id FROM assignments WHERE reader = 'Ben'")
        assert [workspace.reading.open(BEN, read).queue.total for (read,) in reads] == [2, 2]

        workspace.amending.keep_apart(CY, 5, maiden.study.patient.key)
        assert [prior.text for prior in workspace.reading.get(CY, 5).priors] == ["Earlier that day."]
