"""Each demo patient's line on the worklist is true of the shipped bundle."""

import pytest

from suremed import Pipeline
from suremed.composing import replay
from tests.storage.support import ADA, drafted
from ui.settings import Settings
from ui.workflow.workspace import Workspace


def seen(result):
    return {o.concept for o in result.observations if o.seen}


def verdicts(result, finding):
    return {s.kept for s in result.prior_sentences if finding in s.findings}


def views(result):
    return [(view.tagged, view.repaired) for view in result.views]


def shows_the_method(result, lasting):
    vanished = [s for s in result.prior_sentences if s.vanished and s.similarity is not None]
    return (
        views(result) == [("LL", "PA")]
        and {s.prior for s in result.prior_sentences} == {0, 1}
        and verdicts(result, lasting) == {True}
        and verdicts(result, "Pleural Effusion") == {False}
        and any("Pleural Effusion" in s.vanished for s in vanished)
        and any(result.tau <= s.similarity < result.tau_high for s in vanished)  # only `dynamic` prunes it
        and lasting in seen(result) - {"Pleural Effusion"}
    )


def signs(result, *verbs):
    return replay(result=result, commands=[{"verb": verb} for verb in verbs])


STAND_INS = {
    "A wrong tag is repaired, a cleared effusion is pruned": lambda r: shows_the_method(r, "Lung Opacity"),
    "A missing tag": lambda r: views(r) == [(None, "PA")] and verdicts(r, "Cardiomegaly") == {False},
    "A miss: the model sees one mass": lambda r: "Mass" in seen(r) and "masses" not in r.draft,
    "Chest, follow-up": lambda r: bool(r.draft),
    "A leg": lambda r: views(r) == [("AP", "OTHER")] and r.draft is None,
}
FILMS = {
    "A wrong tag is repaired, cleared effusions": lambda r: shows_the_method(r, "Cardiomegaly"),
    "The frontal and lateral tags": lambda r: views(r) == [("PA", "LATERAL"), ("LL", "PA")],
    "An unchanged large heart": lambda r: "enlarged, unchanged" in signs(r, "all unchanged").findings,
    "A miss: the model does not see": lambda r: (
        not seen(r) & {"Lung Lesion", "Mass"} and "nodule" in signs(r, "all unchanged").findings
    ),
    "A critical finding": lambda r: {"Pneumothorax", "Mass"} <= seen(r),
    "A child's new pneumonia": lambda r: {"Lung Opacity", "Edema"} <= seen(r) and "Pneumonia" not in seen(r),
    "A normal study": lambda r: "No acute" in signs(r, "all normal").impression,
}


@pytest.mark.slow
@pytest.mark.parametrize("films", [False, True])
def test_every_line_is_true_and_the_first_shows_the_method(films, tmp_path, request):
    settings = {"films_dir": request.getfixturevalue("shared_data").with_name("demo")} if films else {}
    claims = FILMS if films else STAND_INS
    with Workspace(Settings(data_dir=tmp_path, **settings), lambda _: Pipeline.load()) as workspace:
        workspace.imports.demo()
        rows = workspace.worklist.page(ADA).rows
        lines = [next(line for line in claims if row.description.startswith(line)) for row in rows]
        assert lines[0] == next(iter(claims)) and sorted(lines) == sorted(claims)
        results = [drafted(workspace, row.id).result for row in rows]
    assert [line for line, result in zip(lines, results, strict=True) if not claims[line](result)] == []
