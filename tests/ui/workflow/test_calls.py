import datetime

from tests.storage.support import ADA, BEN, add_study, drafted, sign
from ui.workflow.access import Reader
from ui.workflow.values import Communication

CRITICAL = "There is a large right pneumothorax."


def waiting(workspace, reader=BEN):
    listed, total = workspace.calls.waiting(reader)
    assert total == len(listed)
    return [(each.study.id, each.findings.lower(), each.signature.reader) for each in listed]


def call(finding="", minutes_ago=0):
    return Communication(
        "Ward", datetime.datetime.now() - datetime.timedelta(minutes=minutes_ago), "", finding
    )


def test_a_signed_critical_finding_is_listed_until_a_call_is_recorded(workspace):
    missed, told, denied, unsigned = (add_study(workspace, f"P{n}") for n in range(4))
    sign(workspace, missed, CRITICAL)
    workspace.reports.sign(ADA, told, CRITICAL, "", drafted(workspace, told).editor.token, call())
    sign(workspace, denied, "No pneumothorax.")
    workspace.reports.save(ADA, unsigned, CRITICAL, "", drafted(workspace, unsigned).editor.token)
    ((study, findings, signer),) = waiting(workspace)
    assert (study, "pneumothorax" in findings, signer) == (missed, True, "Ada")
    assert waiting(workspace, Reader.visiting("a")) == []
    workspace.reports.record_communication(BEN, missed, call())
    assert waiting(workspace) == []


def test_a_finding_that_an_addendum_adds_needs_its_own_call(workspace):
    study = add_study(workspace)
    workspace.reports.sign(ADA, study, CRITICAL, "", drafted(workspace, study).editor.token, call("", 5))
    workspace.reports.add_addendum(ADA, study, CRITICAL)
    assert waiting(workspace) == []
    workspace.reports.add_addendum(ADA, study, "There is pneumoperitoneum.")
    ((_, findings, _),) = waiting(workspace)
    assert "pneumothorax" not in findings
    workspace.reports.record_communication(ADA, study, call(findings, 1))
    assert waiting(workspace) == []
