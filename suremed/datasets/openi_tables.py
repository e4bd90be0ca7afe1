"""The Indiana University collection (Open-i) as tables, with a split and each image's projection."""

from collections import defaultdict
from pathlib import Path

from suremed.datasets.example import Example, ImageRef
from suremed.datasets.mesh import Coding
from suremed.datasets.splits import parse_split
from suremed.datasets.tables import Row, read_table
from suremed.vocabulary import FINDINGS, View

_SECTIONS = ("indication", "findings", "impression")


def recognises(folder: Path) -> bool:
    return (folder / "studies.csv").is_file() and (folder / "images.csv").is_file()


def read(folder: Path) -> list[Example]:
    images: dict[str, list[ImageRef]] = defaultdict(list)
    columns = ("uid", "image_id", "projection", "dicom_view_position")
    for uid, image in read_table(folder / "images.csv", columns, lambda r: (r["uid"], _image(r, folder))):
        images[uid].append(image)
    return read_table(
        folder / "studies.csv",
        ("uid", "split", "coded", "mesh", *FINDINGS, *_SECTIONS),
        lambda row: _study(row, images[row["uid"]]),
    )


def _image(row: Row, folder: Path) -> ImageRef:
    tagged = row["dicom_view_position"] or None
    # The tags are unreliable here, so only the commonest, PA, is taken to give a frontal's direction.
    frontal = {View.PA} if tagged == "PA" else {View.PA, View.AP}
    views = {View.LATERAL} if row["projection"].lower() == "lateral" else frontal
    rows, columns = (float(row.get(key) or 0) for key in ("rows", "columns"))
    aspect = rows / columns if rows > 0 and columns > 0 else None
    return ImageRef(folder / "images" / f"{row['image_id']}.jpg", tagged, frozenset(views), aspect)


def _study(row: Row, images: list[ImageRef]) -> Example:
    coding = Coding(row["mesh"].split(";"), f"{row['findings']} {row['impression']}")
    labels = {finding: bool(int(row[finding])) for finding in FINDINGS} if int(row["coded"]) else {}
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
