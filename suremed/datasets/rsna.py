"""The RSNA Pneumonia Detection Challenge: frontal films with a radiologist's box round each opacity.

Its films are renamed NIH films, whose patients may be in any split there, so all are for training.
"""

from collections import defaultdict
from pathlib import Path

from suremed.datasets.boxes import box_observation, grid_box
from suremed.datasets.example import Box, Example, ImageRef
from suremed.datasets.tables import Row, one_of, read_table
from suremed.domain.observation import Concept
from suremed.domain.vocabulary import Finding, View

_CLASSES, _BOXES = "stage_2_detailed_class_info.csv", "stage_2_train_labels.csv"
_BOX_COLUMNS = ("x", "y", "width", "height")
_IS_NORMAL = {"Normal": True, "No Lung Opacity / Not Normal": False, "Lung Opacity": False}
_AIRSPACE = (Finding.LUNG_OPACITY, Finding.CONSOLIDATION, Finding.PNEUMONIA)
_ABSENT_IF_NORMAL = (
    *_AIRSPACE,
    Finding.CARDIOMEGALY,
    Finding.LUNG_LESION,
    Finding.EDEMA,
    Finding.ATELECTASIS,
    Finding.PNEUMOTHORAX,
    Finding.PLEURAL_EFFUSION,
)


def recognises(folder: Path) -> bool:
    return (folder / _CLASSES).is_file() and (folder / _BOXES).is_file()


def read(folder: Path) -> list[Example]:
    files = {path.stem: path for path in folder.glob("*images/*.*")}
    boxes: dict[str, list[Box]] = defaultdict(list)
    for name, box in read_table(folder / _BOXES, ("patientId", *_BOX_COLUMNS), _box):
        boxes[name] += [box] if box else []

    def study(row: Row) -> tuple[str, Example]:
        name, normal = row["patientId"], one_of(row, "class", _IS_NORMAL)
        if (row["class"].title() == "Lung Opacity") != bool(boxes[name]):
            raise ValueError(f"{name} is of class {row['class']}, but has {len(boxes[name])} boxes")
        return name, _study(name, files.get(name, folder / "images" / f"{name}.dcm"), normal, boxes[name])

    return list(dict(read_table(folder / _CLASSES, ("patientId", "class"), study)).values())


def _box(row: Row) -> tuple[str, Box | None]:
    return row["patientId"], grid_box(*(row[column] for column in _BOX_COLUMNS)) if row["x"] else None


def _study(name: str, path: Path, normal: bool, boxes: list[Box]) -> Example:
    absent = dict.fromkeys(_ABSENT_IF_NORMAL if normal else _AIRSPACE, False)
    return Example(
        id=name,
        source="rsna",
        patient=name,
        split="train",
        images=(ImageRef(path, views=frozenset({View.PA, View.AP})),),
        labels={Finding.LUNG_OPACITY: True} if boxes else absent,
        observations=tuple(box_observation(Concept.LUNG_OPACITY, box) for box in boxes),
        codes=frozenset(() if normal else ["Not Normal"]),
        boxes={Finding.LUNG_OPACITY: tuple(boxes)} if boxes else {},
    )
