"""A table gives the same studies however it was saved, or is refused with the cause."""

import csv

import pytest

from suremed.datasets.load import load_examples
from suremed.domain.errors import InputError
from suremed.domain.vocabulary import FINDINGS, View

STUDIES = [
    ["uid", "split", "coded", "mesh", *FINDINGS, "indication", "findings", "impression"],
    [
        "1",
        "train",
        "1",
        "Cardiomegaly/mild;Spine",
        "1",
        *"0" * 12,
        "Cough, 38 °C",
        "Large heart;\nclear.",
        "",
    ],
    ["2", "test", "0", "No Indexing", *"0" * 13, "", "Clear.", "Normal."],
]
IMAGES = [
    ["uid", "image_id", "projection", "dicom_view_position", "rows", "columns"],
    ["1", "a", "frontal", "PA", "2000", "2500"],
    ["1", "b", "lateral", "PA", "2500", "2000"],
    ["2", "c", "frontal", "", "", ""],
]


def load(folder, studies=STUDIES, images=IMAGES, encoding="utf-8", **dialect):
    for name, rows in (("studies.csv", studies), ("images.csv", images)):
        with (folder / name).open("w", encoding=encoding, newline="") as file:
            csv.writer(file, **dialect).writerows(rows)
    return load_examples(folder)


def each_cell(change, rows):
    return [rows[0], *([change(cell) for cell in row] for row in rows[1:])]


SAVED = {
    "semicolons": {"delimiter": ";", "encoding": "cp1252"},
    "tabs": {"delimiter": "\t", "encoding": "utf-16"},
    "quoted, with a BOM": {"quoting": csv.QUOTE_ALL, "encoding": "utf-8-sig"},
    "headers in another case": {"studies": [[name.upper() for name in STUDIES[0]], *STUDIES[1:]]},
    "a title and a line of spaces": {"studies": [["Export"], [], *STUDIES, ["   "], [""] * 20]},
    "spaces": {"images": each_cell(lambda cell: f" {cell} ", IMAGES)},
    "non-breaking spaces": {"studies": each_cell(lambda cell: cell.replace(" ", "\xa0"), STUDIES)},
    "whole numbers as floats": {"images": each_cell(lambda c: f"{c}.0" if c.isdigit() else c, IMAGES)},
    "decimal commas": {
        "studies": each_cell(lambda c: f"{c},0" if c.isdigit() else c, STUDIES),
        "delimiter": ";",
    },
    "columns in another order": {"images": [row[::-1] for row in IMAGES]},
}


@pytest.mark.parametrize("way", SAVED)
def test_a_table_reads_as_the_clean_one(way, tmp_path):
    clean = load(tmp_path)
    assert [image.views for image in clean[0].images] == [{View.PA}, {View.LATERAL}]
    assert load(tmp_path, **SAVED[way]) == clean


REFUSED = {
    "line 5: projection must be one of frontal, lateral, not 'lat.'": [*IMAGES, ["2", "d", "lat.", ""]],
    "its uid '01' is not in studies.csv": each_cell(lambda c: f"0{c}" if len(c) == 1 else c, IMAGES),
    "its uid 'n/a' is not in studies.csv": [*IMAGES, ["n/a", "d", "frontal", ""]],
    "has no row for any study": IMAGES[:1],
    "line 5: it has more cells": [*IMAGES, ["2", "d", "e", "frontal", "PA", "1", "1"]],
    "has no column 'projection'": [[*row[:2], *row[3:]] for row in IMAGES],
    "has two columns named 'uid'": [[row[0], *row] for row in IMAGES],
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_table_that_would_be_misread_is_refused(cause, tmp_path):
    with pytest.raises(InputError, match=rf"images\.csv: {cause}"):
        load(tmp_path, images=REFUSED[cause])


def test_a_missing_finding_is_named_as_the_header_spells_it(tmp_path):
    with pytest.raises(InputError, match="has no column 'Edema'"):
        load(tmp_path, [[name.replace("Edema", "Oedema") for name in STUDIES[0]], *STUDIES[1:]])


def test_a_part_of_the_studies_may_keep_the_whole_table_of_images(tmp_path):
    assert [len(study.images) for study in load(tmp_path, STUDIES[:2])] == [2]
