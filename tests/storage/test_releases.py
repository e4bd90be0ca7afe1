"""Every release must open the data of all releases before it, whole."""

import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.fakes import open_workspace, radiograph
from tests.storage.make_release import RELEASES, SIGNED_TEXT, fill
from tests.storage.support import ADA, query, sign
from ui.workflow.values import FeedbackFilter, StudyStatus


def row_counts(path):
    with closing(sqlite3.connect(path)) as connection:
        tables = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        return {name: connection.execute(f"SELECT count(*) FROM {name}").fetchone()[0] for (name,) in tables}


@pytest.mark.parametrize("release", ["0.1.0"])
def test_a_released_database_opens_whole(tmp_path, release):
    file = shutil.copytree(RELEASES / release, tmp_path / "data") / "suremed.sqlite"
    before = row_counts(file)
    assert all(before.values())
    with open_workspace(tmp_path) as workspace:
        assert row_counts(file).items() >= before.items()
        statuses = [row.status for row in workspace.worklist.page(ADA).rows]
        assert statuses == [StudyStatus.NEW, StudyStatus.IN_PROGRESS, StudyStatus.SIGNED]

        signed = workspace.reading.open(ADA, 1)
        assert (signed.study.patient.label, signed.editor.findings) == ("Fictional, Ünë", SIGNED_TEXT)
        assert [(s.similarity, s.kept) for s in signed.result.prior_sentences] == [(0.1, True), (0.45, False)]
        assert (signed.result.drafter, signed.result.findings["Lung Opacity"]) == ("suremed-0.1", 0.81)
        assert (signed.images[0].tagged, signed.images[0].view) == ("LL", "AP")
        assert (signed.addenda[0].reader, signed.communications[0].told) == ("Ben", "Fictional ward")
        assert workspace.reports.edits(ADA, 1)[0].reason == "Wrong side."
        assert workspace.deliveries.all(ADA, 1)[0].stored
        assert (workspace.reading.pixels(ADA, 1, 0).array() == radiograph(0).pixels).all()
        assert workspace.feedback.summary(ADA).active_seconds.median == 42
        assert workspace.feedback.export(ADA, FeedbackFilter(), tmp_path / "out.csv", format="csv") == 1
        assert workspace.accounts.verify("Ada", "fictional password")
        assert workspace.macros.all(ADA) == {"clear": "The lungs are clear."}

        begun = workspace.reading.open(ADA, 2)
        assert (begun.editor.findings, begun.conflicts[0].findings) == ("Unfinished.", "Ben's version.")
        assert SIGNED_TEXT in begun.priors[0].text
        assert sign(workspace, 2).signature and sign(workspace, 3).signature


def test_the_manuals_queries_run_and_find_rows(workspace):
    fill(workspace)
    manual = (Path(__file__).parents[2] / "docs" / "feedback.md").read_text(encoding="utf-8")
    queries = re.findall(r"```sql\n(.*?)```", manual, re.DOTALL)
    assert len(queries) >= 4
    assert all(query(workspace, sql) for sql in queries)
