"""Writes the data folder that later releases must open: python -m tests.storage.make_release

Run it once for each release that adds a migration. Never write an older one again.
"""

import datetime
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from suremed.domain.case import Prior
from suremed.domain.vocabulary import View
from tests.fakes import open_workspace
from tests.storage.support import ADA, BEN, add_study, drafted, query
from ui.workflow.access import Reader
from ui.workflow.deliveries import Channel, Delivery
from ui.workflow.errors import Conflict
from ui.workflow.values import Communication

RELEASES = Path(__file__).with_name("releases")
SIGNED_TEXT = "There is patchy opacity in the left lung. The heart is enlarged. Small left pneumothorax."


def fill(workspace):
    """Fictional rows in every table: one study signed, one in progress, one new."""
    reports = workspace.reports
    priors = [Prior("The heart is enlarged.", datetime.date(2025, 1, 1)), Prior("Small left effusion.")]
    first = add_study(workspace, "FICTIONAL-1", priors=priors, patient_name="Fictional^Ünë")
    drafted(workspace, first)
    workspace.reading.override_view(ADA, first, 0, View.AP)
    workspace.reading.override_sentence(ADA, first, 0, True)
    workspace.reading.add_time(ADA, first, 42)
    told = Communication("Fictional ward", datetime.datetime(2025, 6, 1, 11, tzinfo=datetime.UTC), "phone")
    reports.sign(ADA, first, SIGNED_TEXT, "Pneumothorax.", drafted(workspace, first).editor.token, told)
    reports.explain(ADA, first, reports.edits(ADA, first)[0].id, "Wrong side.")
    reports.add_addendum(BEN, first, "A drain was placed.")
    workspace.deliveries.record(ADA, first, Delivery(Channel.PACS, "pacs", "2.25.1", addenda=1, stored=True))

    second = add_study(workspace, "FICTIONAL-1", "2025-07-01 09:00", seed=1)
    token = drafted(workspace, second).editor.token
    reports.save(ADA, second, "Unfinished.", "", token)
    with suppress(Conflict):
        reports.save(BEN, second, "Ben's version.", "", token)

    add_study(workspace, "FICTIONAL-2", None, seed=2)
    workspace.macros.put(ADA, "clear", "The lungs are clear.")
    workspace.accounts.add("Ada", "fictional password")
    workspace.worklist.page(Reader.visiting("fictional"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        with open_workspace(Path(folder)) as workspace:
            fill(workspace)
            assert query(workspace, "PRAGMA foreign_key_check") == []
            workspace.upkeep.scrub()
            ((migration,),) = query(workspace, "SELECT version_num FROM alembic_version")
        passing = shutil.ignore_patterns("*.lock", "*.features", "tmp", "reserve")
        shutil.copytree(workspace.settings.data_dir, RELEASES / migration, ignore=passing)
