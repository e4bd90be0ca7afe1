import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from suremed.domain.errors import InputError
from suremed.reports.dates import parse_date

SPELLINGS = ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%Y%m%d083000", "%Y-%m-%dT23:30:00-05:00"]


@given(
    st.dates(datetime.date(1950, 1, 1), datetime.date(2049, 1, 1)),
    st.sampled_from([*SPELLINGS, "%d %B %Y", "%b %d, %Y", "%d-%b-%Y", " %A, %d %B %Y "]),
)
def test_unambiguous_spellings(day, spelling):
    assert parse_date(day.strftime(spelling), "date") == day


@pytest.mark.parametrize(
    "text", ["14/03/2025", "3/14/2025", "14.03.2025", "3/14/25", "14th March 2025", "14-Mar-25"]
)
def test_a_day_past_twelve_settles_the_order(text):
    assert parse_date(text, "date") == datetime.date(2025, 3, 14)


def test_equal_day_and_month_are_not_ambiguous():
    assert parse_date("03/03/2025", "date") == datetime.date(2025, 3, 3)


@pytest.mark.parametrize("text", ["01/02/2024", "1.2.2024", "01-02-24"])
def test_ambiguous_dates_show_both_readings(text):
    with pytest.raises(InputError, match=r"cases\.jsonl: .*ambiguous \(2024-01-02 or 2024-02-01\)"):
        parse_date(text, "cases.jsonl")


@pytest.mark.parametrize(
    "text", ["", "soon", "March 2025", "14 March", "2025", "2025-14-03", "2025-02-30", "9" * 99]
)
def test_incomplete_and_impossible_dates(text):
    with pytest.raises(InputError, match="not a date"):
        parse_date(text, "date")
