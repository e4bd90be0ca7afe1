import pytest

from tests.storage.support import ADA, BEN, add_study, drafted, sign
from ui.workflow.errors import NotFound
from ui.workflow.values import Order, StudyStatus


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


@pytest.mark.parametrize(
    "search", ["Brown, Mary 4003", "ID 4003", "5 May", "May 5, 2025", "may 2025", "mar", "brown may 4003"]
)
def test_a_name_that_begins_like_a_month_and_a_date_without_its_year_are_found(workspace, search):
    study = add_study(workspace, "4003", "2025-05-05 10:00", patient_name="Brown^Mary^May")
    add_study(workspace, "4005", "2025-03-15 10:00", patient_name="Green^Al")
    assert ids(workspace, search=search) == [study]


def test_names_are_sorted_whatever_their_accents(workspace):
    names = ["Adams^Al", "Åberg^Bo", "Émile^Cy", "evans^di", "Østby^Ed", "Zed^Flo"]
    studies = [add_study(workspace, f"P{n}", patient_name=name) for n, name in enumerate(names)]
    assert ids(workspace, order=Order("patient", False)) == [studies[1], studies[0], *studies[2:]]


def test_with_the_urgent_first_a_stat_study_that_arrives_meanwhile_is_next(workspace):
    open_now, later = add_study(workspace), add_study(workspace, "P2", "2025-01-01")
    stat, order = add_study(workspace, "P3", "2024-01-01", stat=True), Order(urgent_first=True)
    assert workspace.worklist.next_study(ADA, open_now, order) == stat
    workspace.reading.open(ADA, stat)
    assert workspace.worklist.next_study(ADA, open_now, order) == later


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
