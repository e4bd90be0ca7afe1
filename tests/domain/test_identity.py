import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from suremed.domain.case import Header
from suremed.domain.identity import People, conflict, same_name

WORDS = ["Doe", "Roe", "Jane", "John", "J", "M", "Marie", "Müller", "Mueller", "Muller", "Mrs"]
HEADERS = st.builds(
    Header,
    patient_name=st.lists(st.sampled_from(WORDS), max_size=3).map("^".join),
    birth_date=st.sampled_from([None, datetime.date(1950, 1, 1), datetime.date(1960, 1, 1)]),
)


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("Doe^Jane^M", "Doe^Jane^Marie", True),
        ("O'Neil^Al", "Mr Al ONEIL", True),
        ("Müller^Eva", "MUELLER^EVA", True),
        ("Anonymous", "Doe^Jane", True),
        ("Doe^Jane^M", "Doe^Jane^Ann", False),
        ("Doe^Jane", "Doe^John", False),
        ("D^J", "Doe^Jane", False),
        ("Case^1", "Case^12", False),
    ],
)
def test_names(one, other, same):
    assert same_name(one, other) is same_name(other, one) is same


@given(st.lists(HEADERS, max_size=12), HEADERS)
def test_the_index_finds_exactly_those_whom_comparing_all_would(known, header):
    people = People()
    for number, each in enumerate(known):
        people.add(each, number)
    assert people.fitting(header) == [n for n, each in enumerate(known) if not conflict(each, header)]
