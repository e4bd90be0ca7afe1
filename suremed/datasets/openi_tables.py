"""The Indiana University collection (Open-i) as tables, with a split and each image's projection."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from suremed.datasets.example import Example, ImageRef
from suremed.datasets.grouping import grouped
from suremed.datasets.mesh import coded_study
from suremed.datasets.splits import parse_split
from suremed.datasets.tables import Row, one_of, read_table
from suremed.domain.errors import InputError
from suremed.domain.vocabulary import FINDINGS, View

_SECTIONS = ("indication", "findings", "impression")
_FLAGS = {"0": False, "1": True, "false": False, "true": True}


def recognises(folder: Path) -> bool:
    return (folder / "studies.csv").is_file() and (folder / "images.csv").is_file()


def read(folder: Path) -> list[Example]:
    columns = ("uid", "image_id", "projection", "dicom_view_position")
    images = grouped(read_table(folder / "images.csv", columns, partial(_image, folder), ("rows", "columns")))
    studies = read_table(
        folder / "studies.csv",
        ("uid", "split", "coded", "mesh", *FINDINGS, *_SECTIONS),
        lambda row: _study(row, images.pop(row["uid"], [])),
    )
    # Either table may be a part of the whole. Leftovers in both mean that they spell their uids differently.
    bare = [study.id for study in studies if not study.images]
    if strays := [uid for uid in images if bare or not uid.isdigit()]:
        raise InputError(folder / "images.csv", f"its uid {strays[0]!r} is not in studies.csv")
    if bare and len(bare) == len(studies):
        raise InputError(folder / "images.csv", "has no row for any study")
    return studies


def _image(folder: Path, row: Row) -> tuple[str, ImageRef]:
    tagged = row["dicom_view_position"].upper() or None
    # The tags are unreliable here, so only the commonest, PA, is taken to give a frontal's direction.
    frontal = {View.PA} if tagged == "PA" else {View.PA, View.AP}
    views = one_of(row, "projection", {"frontal": frontal, "lateral": {View.LATERAL}, "": set()})
    rows, columns = (float(row[key] or 0) for key in ("rows", "columns"))
    aspect = rows / columns if rows > 0 and columns > 0 else None
    return row["uid"], ImageRef(
        folder / "images" / f"{row['image_id']}.jpg", tagged, frozenset(views), aspect
    )


def _study(row: Row, images: list[ImageRef]) -> Example:
    labels = {f: one_of(row, f, _FLAGS) for f in FINDINGS} if one_of(row, "coded", _FLAGS) else {}
    sections = {name: row[name] for name in _SECTIONS}
    study = coded_study(row["uid"], parse_split(row["split"]), images, row["mesh"].split(";"), **sections)
    return replace(study, labels=labels)
