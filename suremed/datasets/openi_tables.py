"""The Indiana University collection (Open-i) as tables, with a split and each image's projection."""

from collections import defaultdict
from pathlib import Path

from suremed.datasets.example import Example, ImageRef
from suremed.datasets.mesh import Coding
from suremed.datasets.splits import parse_split
from suremed.datasets.tables import Row, one_of, read_table
from suremed.domain.errors import InputError
from suremed.domain.vocabulary import FINDINGS, View

_SECTIONS = ("indication", "findings", "impression")
_FLAGS = {"0": False, "1": True, "false": False, "true": True}


def recognises(folder: Path) -> bool:
    return (folder / "studies.csv").is_file() and (folder / "images.csv").is_file()


def read(folder: Path) -> list[Example]:
    images: dict[str, list[ImageRef]] = defaultdict(list)
    for uid, image in read_table(
        folder / "images.csv",
        ("uid", "image_id", "projection", "dicom_view_position"),
        lambda row: (row["uid"], _image(row, folder)),
        optional=("rows", "columns"),
    ):
        images[uid].append(image)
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


def _image(row: Row, folder: Path) -> ImageRef:
    tagged = row["dicom_view_position"].upper() or None
    # The tags are unreliable here, so only the commonest, PA, is taken to give a frontal's direction.
    frontal = {View.PA} if tagged == "PA" else {View.PA, View.AP}
    views = one_of(row, "projection", {"frontal": frontal, "lateral": {View.LATERAL}, "": set()})
    rows, columns = (float(row[key] or 0) for key in ("rows", "columns"))
    aspect = rows / columns if rows > 0 and columns > 0 else None
    return ImageRef(folder / "images" / f"{row['image_id']}.jpg", tagged, frozenset(views), aspect)


def _study(row: Row, images: list[ImageRef]) -> Example:
    coding = Coding(row["mesh"].split(";"), f"{row['findings']} {row['impression']}")
    labels = {f: one_of(row, f, _FLAGS) for f in FINDINGS} if one_of(row, "coded", _FLAGS) else {}
    return Example(
        id=row["uid"],
        source="openi",
        patient=row["uid"],
        split=parse_split(row["split"]),
        images=tuple(images),
        findings=row["findings"],
        impression=row["impression"],
        indication=row["indication"],
        labels=labels,
        observations=coding.observations,
        looked_for=coding.looked_for,
        codes=coding.headings,
    )
