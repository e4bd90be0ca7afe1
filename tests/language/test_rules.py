import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from suremed.domain.errors import InputError
from suremed.domain.vocabulary import Finding, Status
from suremed.reports.labeller import label_report, load_labeller


def phrasings():
    lines = (Path(__file__).parent / "phrasings.txt").read_text(encoding="utf-8").splitlines()
    for line in lines:
        if "|" in line and not line.startswith("# "):
            text, labels = line.split("|")
            expected = {
                Finding(name): Status.POSITIVE if sign == "+" else Status.UNCERTAIN
                for name, sign in re.findall(r"(\w[\w ]+)([+?])", labels)
            }
            yield text.strip().replace("\\n", "\n"), expected


PHRASINGS = list(phrasings())


def stated(text):
    return {name: status for name, status in label_report(text).labels.items() if status != "negative"}


@pytest.mark.parametrize(("text", "expected"), PHRASINGS, ids=[text for text, _ in PHRASINGS])
def test_phrasing(text, expected):
    assert stated(text) == expected


@pytest.mark.parametrize(
    "retype",
    [
        str.upper,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace(" ", "\xa0"),
        lambda text: text.replace(" ", "  ").replace("'", "’"),
        lambda text: " " + text.replace("\n", " \n "),
    ],
    ids=["capitals", "CRLF", "CR", "no-break spaces", "word processor", "indented"],
)
def test_labels_do_not_depend_on_typing(retype):
    assert [text for text, expected in PHRASINGS if stated(retype(text)) != expected] == []


def test_shared_sentences(shared_data):
    for line in (shared_data / "sentences.jsonl").read_text().splitlines():
        case = json.loads(line)
        assert stated(case["text"]) == case["labels"], case["text"]


@given(st.dates(), st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%d.%m.%y", "%B %d, %Y", "%d %b. %Y", "%b %Y"]))
def test_labels_do_not_depend_on_dates(day, spelling):
    template = "No pneumothorax since {0} or edema. As on {0}, effusion. The nodule of {0} has resolved."
    dated = template.format(day.replace(year=2024, day=min(day.day, 28)).strftime(spelling))
    assert label_report(dated).labels == label_report(template.format("___")).labels


def test_a_denied_finding_is_negative_and_an_unmentioned_one_absent():
    assert label_report("No pneumothorax.").labels == {Finding.PNEUMOTHORAX: Status.NEGATIVE}


def test_positive_beats_uncertain_beats_negative():
    assert stated("Left effusion. No right effusion. Possible edema. No edema.") == {
        Finding.PLEURAL_EFFUSION: Status.POSITIVE,
        Finding.EDEMA: Status.UNCERTAIN,
    }


@pytest.mark.parametrize(
    ("text", "no_finding"),
    [
        ("Clear lungs.", True),
        ("Left pacemaker.", True),
        ("Possible edema.", False),
        ("HISTORY: Cough.", False),
    ],
)
def test_no_finding(text, no_finding):
    assert ("No Finding" in label_report(text).summary()["labels"]) is no_finding


def test_unknown_labeller_is_refused():
    with pytest.raises(InputError, match="unknown labeller"):
        load_labeller("negbio")
