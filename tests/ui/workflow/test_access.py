import datetime
import inspect

import pytest

from suremed.composing.commands import Command
from suremed.composing.rows import Report
from suremed.domain.case import Case, Prior
from suremed.domain.vocabulary import FilterMode
from tests.fakes import open_workspace, radiograph
from tests.storage.support import ADA, add_study, drafted, query, sign
from ui.workflow.access import Reader
from ui.workflow.errors import NotFound, RateLimited
from ui.workflow.values import Communication, StudyStatus

ONE, TWO = Reader.visiting("one"), Reader.visiting("two")
ARGUMENTS = {
    "index": 0, "seconds": 1, "mode": FilterMode.NONE, "tau": 0, "tau_high": 0, "findings": "x",
    "impression": "x", "text": "x", "addenda": 0, "stored": True,
    "communication": Communication("x", datetime.datetime(2025, 1, 1)),
    "prior": Prior("Edema."), "typed": Prior("Edema."), "report": Report(), "command": Command(verb="tidy"),
    "name": "plain", "date": datetime.date(2025, 1, 1), "before": "", "reason": "x", "drafter": "plain",
}  # fmt: skip
"""Those that are looked at before the study is. Any other is 1."""


def publish(workspace):
    case = Case([radiograph(7)], [Prior("The heart is enlarged.")])
    return workspace.imports.case(ADA, case, patient_id="PUBLIC", public=True)


def studies(workspace, reader):
    return {row.patient.patient_id: row for row in workspace.worklist.page(reader).rows}


def test_a_visitor_sees_public_patients_and_only_their_own_work(workspace):
    add_study(workspace, "REAL")
    publish(workspace)
    workspace.drafting.prepare_next()
    add_study(workspace, "MINE", reader=ONE)
    sign(workspace, studies(workspace, ONE)["PUBLIC"].id, "One's words.", reader=ONE)
    workspace.macros.put(ONE, "m", "One's macro.")
    assert set(studies(workspace, ONE)) == {"PUBLIC", "MINE"}
    assert set(studies(workspace, ADA)) == {"PUBLIC", "REAL"}
    (copy,) = studies(workspace, TWO).values()
    reading = workspace.reading.open(TWO, copy.id)
    assert (copy.status, reading.draft_pending, reading.editor.typed) == (StudyStatus.DRAFTED, False, False)
    assert reading.priors[0].text == "The heart is enlarged."
    assert [workspace.feedback.summary(reader).signed for reader in (ONE, TWO, ADA)] == [1, 0, 0]
    assert workspace.macros.all(TWO) == {}


def test_an_upload_under_someone_elses_number_gets_none_of_their_reports(workspace):
    sign(workspace, add_study(workspace, "REAL", "2025-01-01"))
    reading = workspace.reading.open(ONE, add_study(workspace, "REAL", reader=ONE))
    assert (reading.priors, reading.prior_studies) == ([], [])


@pytest.mark.parametrize("owner", [ADA, ONE])
def test_every_use_case_that_takes_a_study_refuses_a_stranger(workspace, owner):
    study = add_study(workspace, reader=owner)
    sign(workspace, study, reader=owner)
    groups = [group for name, group in vars(workspace).items() if not name.startswith(("_", "settings"))]
    methods = [m for g in groups for name, m in inspect.getmembers(g, inspect.ismethod) if name[0] != "_"]
    tried = 0
    for method in methods:
        names = inspect.signature(method).parameters
        if "study_id" in names:
            tried += 1
            with pytest.raises(NotFound):
                given = {n: ARGUMENTS.get(n, 1) for n, each in names.items() if each.default is each.empty}
                answer = method(**given | {"reader": TWO, "study_id": study})
                list(answer)
    assert tried >= 24


def test_a_visitors_work_expires_and_the_public_patients_stay(workspace):
    public = publish(workspace)
    sign(workspace, add_study(workspace, "MINE", reader=ONE, seed=1), "One's words.", reader=ONE)
    workspace.macros.put(ONE, "m", "One's macro.")
    kept = add_study(workspace, "KEPT", reader=TWO, seed=2)
    query(workspace, f"UPDATE visitors SET seen_at = '2020-01-01 00:00:00' WHERE owner = '{ONE.owner}'")
    workspace.expire_visitors()
    for table in ("patients", "macros", "audit_events", "visitors"):
        assert not query(workspace, f"SELECT 1 FROM {table} WHERE owner = '{ONE.owner}'")
    assert not list(workspace.settings.data_dir.rglob(f"{radiograph(1).digest}*"))
    assert workspace.reading.pixels(ADA, public, 0) and workspace.reading.pixels(TWO, kept, 0)
    assert set(studies(workspace, ONE)) == {"PUBLIC"}


def test_uploads_and_drafts_are_rationed_for_visitors_only(tmp_path):
    with open_workspace(tmp_path, demo=True, demo_uploads="2/hour", demo_drafts="1/hour") as workspace:
        first, second = (add_study(workspace, f"P{n}", reader=ONE) for n in range(2))
        with pytest.raises(RateLimited, match="2 uploads per hour"):
            add_study(workspace, "P3", reader=ONE)
        drafted(workspace, first, ONE)
        drafted(workspace, first, ONE)  # A stored draft costs nothing.
        with pytest.raises(RateLimited, match="1 drafts per hour"):
            drafted(workspace, second, ONE)
        assert drafted(workspace, add_study(workspace, reader=TWO), TWO).result
        assert all(add_study(workspace, f"P{n}") for n in range(3))


def test_fresh_identities_do_not_escape_the_ration(tmp_path):
    with open_workspace(tmp_path, demo=True, demo_drafts="1/hour") as workspace:
        for number in range(20):
            workspace.drafting.draft_case(Reader.visiting(str(number)), Case([radiograph()]))
        with pytest.raises(RateLimited, match="all visitors"):
            workspace.drafting.draft_case(ONE, Case([radiograph()]))
