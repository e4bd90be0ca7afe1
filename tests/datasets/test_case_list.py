import datetime
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from suremed.datasets.case_list import read_manifest
from suremed.domain.case import Case
from suremed.domain.errors import InputError
from tests.imaging.files import dicom, picture, write

LINE = {
    "id": "a",
    "images": [{"path": "in/1.png", "view": "LL"}, {"path": "in/2.dcm"}],
    "priors": [{"text": "Small effusion – “stable”, 5°.", "date": "2025-03-01"}],
    "indication": "cough",
}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = write(
        tmp_path_factory.mktemp("cases"), {"in/1.png": picture(), "in/2.dcm": dicom(), "empty": b""}
    )

    def read(*lines, encoding="utf-8", end="\n"):
        text = end.join(
            line if isinstance(line, str) else json.dumps(line, ensure_ascii=False) for line in lines
        )
        (folder / "cases.jsonl").write_bytes(text.encode(encoding))
        return list(read_manifest(folder / "cases.jsonl"))

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "\n \n"])
def test_a_line_becomes_a_case_however_the_file_was_saved(read, encoding, end):
    (first, case), (second, _) = read(LINE, LINE | {"id": 7}, "", encoding=encoding, end=end)
    assert (first, second) == ("a", 7)
    assert [(image.name, image.tagged) for image in case.images] == [("in/1.png", "LL"), ("in/2.dcm", "PA")]
    assert [(p.text, p.date) for p in case.priors] == [(LINE["priors"][0]["text"], datetime.date(2025, 3, 1))]
    assert case.indication == "cough"


def test_optional_values_may_be_null_or_blank_and_other_keys_are_ignored(read):
    line = {
        "ID": "a",
        "Images": [{"path": "in\\1.png", "view": None}],
        "priors": [{"text": " "}, {"text": "Clear.\u2028Normal.", "date": ""}],
        "indication": None,
        "note": "from the ward",
    }
    ((case_id, case),) = read(line)
    assert (case_id, case.images[0].tagged, case.indication) == ("a", None, "")
    assert [prior.date for prior in case.priors] == [None]


@pytest.mark.parametrize(
    ("line", "case_id", "message"),
    [
        ('{"id": "b", ', None, "line 2: not valid JSON"),
        ("[" * 100_000, None, "too deep"),
        ("[1]", None, "one JSON object"),
        ({"images": LINE["images"]}, None, "needs an id"),
        ({"id": "b"}, "b", "images: Field required"),
        (LINE | {"images": []}, "a", "at least 1"),
        (LINE | {"images": [{"path": "in/1.png"}] * 65}, "a", "at most 64"),
        (LINE | {"images": ["in/1.png"]}, "a", "expected a JSON object"),
        (LINE | {"images": [{"path": "gone.png"}]}, "a", "gone.png: no such file"),
        (LINE | {"images": [{"path": "empty"}]}, "a", "empty: the file is empty"),
        (LINE | {"images": [{"path": "a\0"}]}, "a", "null"),
        ({"id": "b", "images": LINE["images"], "prior": LINE["priors"]}, "b", "did you mean 'priors'"),
        (LINE | {"priors": [{"text": "Clear.", "date": "01/02/2024"}]}, "a", "line 2, prior 1: the date"),
        (LINE | {"priors": [{"text": "Clear. " * 20_000}]}, "a", "more than 100,000 characters"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_line_gives_its_error_and_does_not_stop_the_rest(read, line, case_id, message):
    (_, before), (found_id, error), (_, after) = read(LINE, line, LINE)
    assert isinstance(before, Case) and isinstance(after, Case)
    assert found_id == case_id and message in str(error)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()) | st.just("in/1.png"),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["path", "view", "text", "date"]), inner),
    max_leaves=6,
)


@given(st.dictionaries(st.sampled_from(list(LINE)), JSON))
def test_any_line_gives_one_case_or_one_error(read, changes):
    ((_, outcome),) = read(json.dumps(LINE | changes))
    assert isinstance(outcome, Case | InputError)


def test_an_empty_or_missing_manifest_is_an_error(read, tmp_path):
    with pytest.raises(InputError, match="no case"):
        read(" ", "")
    with pytest.raises(InputError, match="JSON array"):
        read(json.dumps([LINE], indent=2))
    with pytest.raises(InputError, match="no such file"):
        list(read_manifest(tmp_path / "gone.jsonl"))
