import pytest

from suremed.composing.commands import Command, Verb
from suremed.composing.sheet import Page
from tests.storage.support import ADA, BEN, add_study, drafted, sign

OWN = "There is a small right-sided effusion."


def added(workspace, study, reader=ADA):
    drafted(workspace, study, reader)
    return workspace.composing.do(
        reader, study, Page(), Command(verb=Verb.ADD, value="sm r eff")
    ).page.findings


def test_a_signed_sentence_becomes_the_readers_own_until_it_is_forgotten(workspace):
    first, second = add_study(workspace), add_study(workspace, "P2", seed=1)
    sign(workspace, first, f"{OWN} An opacity projects over the right lung.")
    assert (added(workspace, second), added(workspace, second, BEN)) == (OWN, "Small right pleural effusion.")
    assert "An opacity projects over the right lung." in drafted(workspace, second).editor.findings
    flip = Command(verb=Verb.SET, row="Pleural Effusion 1", field="side", value="left")
    assert "left" in workspace.composing.do(ADA, second, Page(OWN), flip).page.findings
    workspace.wordings.forget(ADA, "Small right pleural effusion.")
    assert added(workspace, second) == "Small right pleural effusion."
    workspace.upkeep.erase(ADA, workspace.reading.get(ADA, first).study.patient.key)
    assert workspace.wordings.all(ADA) == {}


@pytest.mark.parametrize(
    "sentence",
    [
        "Small right effusion, discussed with Dr Fictional.",
        "Small loculated right effusion.",
        "Small right effusion, probably malignant.",
        "Small right effusion, unchanged.",
        "Small right effusion after the fall on 3 May.",
        "Small right effusion with atelectasis.",
    ],
)
def test_a_sentence_that_says_more_of_its_patient_is_never_reused(workspace, sentence):
    sign(workspace, add_study(workspace), sentence)
    assert workspace.wordings.all(ADA) == {}
