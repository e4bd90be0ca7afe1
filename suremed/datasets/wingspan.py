"""Wingspan: frontal films with masks of the lungs and heart, and measured cardiothoracic ratios."""

from pathlib import Path

from suremed.datasets.example import Example, ImageRef
from suremed.datasets.splits import stable_split
from suremed.datasets.tables import read_table
from suremed.domain.vocabulary import View

_RATIOS = "ctr_ground_truth.csv"
_MASKS = ("right_lung", "left_lung", "heart")


def recognises(folder: Path) -> bool:
    return (folder / _RATIOS).is_file()


def read(folder: Path) -> list[Example]:
    ratios = dict(
        read_table(folder / _RATIOS, ("id", "ctr"), lambda r: (Path(r["id"]).stem, float(r["ctr"])))
    )
    return [
        Example(
            id=path.stem,
            source="wingspan",
            patient=path.stem,
            split=stable_split(path.stem),
            images=(ImageRef(path, views=frozenset({View.PA, View.AP})),),
            masks=tuple(folder / "mask" / organ / f"{path.stem}.png" for organ in _MASKS),
            cardiothoracic_ratio=ratios.get(path.stem),
        )
        for path in sorted(folder.glob("images/[!.]*"))
    ]
