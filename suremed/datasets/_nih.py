"""NIH ChestX-ray14: frontal images with mined labels and a few boxes, and no reports."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from suremed.datasets._sides import joint_side
from suremed.datasets._tables import Row, read_table
from suremed.datasets.example import Box, Example, ImageRef, Split
from suremed.datasets.splits import parse_split, stable_split
from suremed.vocabulary import NO_FINDING, Finding, Side, View

_ENTRIES = "Data_Entry_2017.csv"
_BOX_GRID = 1024
_BOX_COLUMNS = ("Bbox [x", "y", "w", "h]")
# NIH has no label for devices, fractures or the mediastinum, so those stay unknown.
_FINDINGS = {
    "Atelectasis": Finding.ATELECTASIS,
    "Cardiomegaly": Finding.CARDIOMEGALY,
    "Consolidation": Finding.CONSOLIDATION,
    "Edema": Finding.EDEMA,
    "Effusion": Finding.PLEURAL_EFFUSION,
    "Infiltrate": Finding.LUNG_OPACITY,
    "Infiltration": Finding.LUNG_OPACITY,
    "Mass": Finding.LUNG_LESION,
    "Nodule": Finding.LUNG_LESION,
    "Pleural_Thickening": Finding.PLEURAL_OTHER,
    "Pneumonia": Finding.PNEUMONIA,
    "Pneumothorax": Finding.PNEUMOTHORAX,
}
_Boxes = Mapping[Finding, tuple[Box, ...]]


def recognises(folder: Path) -> bool:
    return (folder / _ENTRIES).is_file()


def read(folder: Path) -> list[Example]:
    files = {path.stem: path for path in folder.glob("images*/**/*.*")}
    boxes = _read_boxes(folder / "BBox_List_2017.csv")
    splits = _read_splits(folder / "split.csv")

    def study(row: Row) -> Example:
        name = row["Image Index"]
        if splits and name not in splits:
            raise ValueError(f"{name} is not in split.csv")
        path = files.get(Path(name).stem, folder / "images" / name)
        return _study(row, path, splits.get(name) or stable_split(row["Patient ID"]), boxes.get(name, {}))

    columns = ("Image Index", "Finding Labels", "Follow-up #", "Patient ID", "View Position")
    return read_table(folder / _ENTRIES, columns, study)


def _study(row: Row, path: Path, split: Split, boxes: _Boxes) -> Example:
    codes = frozenset(row["Finding Labels"].split("|")) - {NO_FINDING}
    present = {_FINDINGS[code] for code in codes if code in _FINDINGS} | set(boxes)
    sides = {f: joint_side(map(_side, each)) for f, each in boxes.items() if f is not Finding.CARDIOMEGALY}
    return Example(
        id=path.stem,
        source="nih",
        patient=row["Patient ID"],
        split=split,
        images=(ImageRef(path, row["View Position"], frozenset({View(row["View Position"])})),),
        labels={finding: finding in present for finding in _FINDINGS.values()},
        sides={finding: side for finding, side in sides.items() if side},
        codes=codes,
        boxes=boxes,
        visit=int(row["Follow-up #"]),
    )


def _side(box: Box) -> Side:
    """The image's left is the patient's right. A box far across the midline is on both sides."""
    left, _, right, _ = box
    if left < 0.35 and right > 0.65:
        return Side.BILATERAL
    return Side.RIGHT if left + right < 1 else Side.LEFT


def _read_splits(path: Path) -> dict[str, Split]:
    if not path.is_file():
        return {}
    return dict(
        read_table(path, ("Image Index", "split"), lambda r: (r["Image Index"], parse_split(r["split"])))
    )


def _read_boxes(path: Path) -> Mapping[str, _Boxes]:
    boxes: dict[str, dict[Finding, tuple[Box, ...]]] = defaultdict(dict)
    if path.is_file():
        for name, finding, box in read_table(path, ("Image Index", "Finding Label", *_BOX_COLUMNS), _box):
            boxes[name][finding] = (*boxes[name].get(finding, ()), box)
    return boxes


def _box(row: Row) -> tuple[str, Finding, Box]:
    if row["Finding Label"] not in _FINDINGS:
        raise ValueError(f"unknown label {row['Finding Label']!r}")
    x, y, width, height = (float(row[column]) / _BOX_GRID for column in _BOX_COLUMNS)
    return row["Image Index"], _FINDINGS[row["Finding Label"]], (x, y, min(x + width, 1), min(y + height, 1))
