import pytest

from tests.storage.support import ADA, BEN, add_study, drafted, sign
from ui.workflow.errors import NotFound
from ui.workflow.values import StudyStatus


def ids(workspace, **options):
    return [row.id for row in workspace.worklist.page(ADA, **options).rows]


def test_pages_run_newest_first_and_stay_in_range(workspace):
    assert workspace.worklist.page(ADA).pages == 1
    studies = [add_study(workspace, f"P{day}", f"2025-06-0{day}") for day in (3, 5, 1, 4, 2)]
    pages = [ids(workspace, page=page, size=2) for page in (0, 2, 99)]
    assert pages == [[studies[1], studies[3]], [studies[0], studies[4]], [studies[2]]]


@pytest.mark.parametrize(
    ("search", "found"),
    [("muller", True), ("EVA MÜLLER", True), ("Müller, Eva", True), ("acc-7", True), ("2025-06", True),
     ("p1", True), ("%", False), ("_", False), ("' OR 1=1 --", False), ("eva smith", False)],
)  # fmt: skip
def test_search(workspace, search, found):
    study = add_study(workspace, patient_name="Müller^Eva", accession="ACC-7")
    assert ids(workspace, search=search) == ([study] if found else [])


def test_status_filter(workspace):
    new, prepared, begun, signed = (add_study(workspace, f"P{n}") for n in range(4))
    drafted(workspace, prepared)
    workspace.reports.save(ADA, begun, "Text.", "", drafted(workspace, begun).editor.token)
    sign(workspace, signed)
    assert [ids(workspace, status=status) for status in StudyStatus] == [
        [new],
        [prepared],
        [begun],
        [signed],
        [],
    ]


def test_next_study_wraps_and_skips_what_is_signed_or_in_other_hands(workspace):
    top, signed, bens, last = (add_study(workspace, f"P{n}", f"2025-06-0{9 - n}") for n in range(4))
    sign(workspace, signed)
    workspace.reading.open(BEN, bens)
    assert [workspace.worklist.next_study(ADA, after) for after in (None, top, last)] == [top, last, top]
    assert workspace.worklist.next_study(BEN, top) == bens
    sign(workspace, last)
    assert workspace.worklist.next_study(ADA, top) is None


@pytest.mark.parametrize("study_id", [0, -1, 12, 10**30])
def test_an_unknown_study_is_not_found(workspace, study_id):
    with pytest.raises(NotFound):
        workspace.reading.open(ADA, study_id)
