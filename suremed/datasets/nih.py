"""NIH ChestX-ray14: frontal images with mined labels and a few boxes, and no reports."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from suremed.datasets.boxes import box_observation, grid_box
from suremed.datasets.example import Box, Example, ImageRef, Split
from suremed.datasets.splits import parse_split, stable_split
from suremed.datasets.tables import Row, one_of, read_table
from suremed.domain.observation import Concept, Observation
from suremed.domain.vocabulary import NO_FINDING, Finding, View

_ENTRIES = "Data_Entry_2017.csv"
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
_OTHERS = {"Mass": Concept.MASS, "Fibrosis": Concept.SCARRING, "Hernia": Concept.HIATAL_HERNIA}
_LABELS = {label: label for label in (*_FINDINGS, *_OTHERS, "Emphysema", NO_FINDING)}
_Boxes = Mapping[Finding, tuple[Box, ...]]


def recognises(folder: Path) -> bool:
    return (folder / _ENTRIES).is_file()


def read(folder: Path) -> list[Example]:
    files = {path.stem: path for path in folder.glob("images*/**/*.*")}
    boxes = _read_boxes(folder / "BBox_List_2017.csv")
    table = folder / "split.csv"
    splits = dict(read_table(table, ("Image Index", "split"), _split)) if table.is_file() else {}

    def study(row: Row) -> Example:
        name = row["Image Index"]
        if name not in splits and table.is_file():
            raise ValueError(f"{name} is not in split.csv")
        path = files.get(Path(name).stem, folder / "images" / name)
        return _study(row, path, splits.get(name) or stable_split(row["Patient ID"]), boxes.get(name, {}))

    columns = ("Image Index", "Finding Labels", "Follow-up #", "Patient ID", "View Position")
    return read_table(folder / _ENTRIES, columns, study)


def _study(row: Row, path: Path, split: Split, boxes: _Boxes) -> Example:
    written = ({"each label": label.strip()} for label in row["Finding Labels"].split("|"))
    codes = frozenset(one_of(label, "each label", _LABELS) for label in written) - {NO_FINDING}
    present = {_FINDINGS[code] for code in codes if code in _FINDINGS} | set(boxes)
    boxed = [box_observation(Concept(finding), box) for finding, each in boxes.items() for box in each]
    others = [Observation(concept=concept) for code, concept in _OTHERS.items() if code in codes]
    return Example(
        id=path.stem,
        source="nih",
        patient=row["Patient ID"],
        split=split,
        images=(ImageRef(path, row["View Position"], frozenset({View(row["View Position"].upper())})),),
        labels={finding: finding in present for finding in _FINDINGS.values()},
        observations=(*boxed, *others),
        looked_for=frozenset(_OTHERS.values()),
        codes=codes,
        boxes=boxes,
        visit=int(row["Follow-up #"]),
    )


def _split(row: Row) -> tuple[str, Split]:
    return row["Image Index"], parse_split(row["split"])


def _read_boxes(path: Path) -> Mapping[str, _Boxes]:
    boxes: dict[str, dict[Finding, tuple[Box, ...]]] = defaultdict(dict)
    if path.is_file():
        for name, finding, box in read_table(path, ("Image Index", "Finding Label", *_BOX_COLUMNS), _box):
            boxes[name][finding] = (*boxes[name].get(finding, ()), box)
    return boxes


def _box(row: Row) -> tuple[str, Finding, Box]:
    box = grid_box(*(row[column] for column in _BOX_COLUMNS))
    return row["Image Index"], one_of(row, "Finding Label", _FINDINGS), box
