import pytest
from hypothesis import given
from hypothesis import strategies as st

from suremed.domain.errors import InputError
from suremed.files.decoding import decode

LETTERS = st.text(st.characters(categories=["L", "N", "P", "Zs"]), max_size=8)


@given(LETTERS, st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_unicode_is_never_taken_for_a_code_page(words, encoding):
    line = f'{{"id": "a", "priors": [{{"text": "{words}"}}]}}\n'
    assert decode(line.encode(encoding), "cases.jsonl") == line


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_one_accent_at_the_end_of_a_long_file_counts(encoding):
    text = "The lungs are clear.\n" * 20_000 + "Dr Müller"
    assert decode(text.encode(encoding), "r") == text


def test_what_is_not_text_is_refused_by_name():
    with pytest.raises(InputError, match=r"^r\.txt: this is not text"):
        decode(bytes(range(256)), "r.txt")
