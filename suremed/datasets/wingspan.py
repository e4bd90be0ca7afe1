"""Wingspan: frontal films with masks of the lungs and heart, and measured cardiothoracic ratios."""

from pathlib import Path

from suremed.datasets.example import Example, ImageRef
from suremed.datasets.splits import stable_split
from suremed.datasets.tables import Row, read_table
from suremed.domain.vocabulary import View

_RATIOS = "ctr_ground_truth.csv"
_MASKS = ("right_lung", "left_lung", "heart")


def recognises(folder: Path) -> bool:
    return (folder / _RATIOS).is_file()


def read(folder: Path) -> list[Example]:
    ratios = dict(read_table(folder / _RATIOS, ("id", "ctr"), _ratio))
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


def _ratio(row: Row) -> tuple[str, float]:
    if not 0 < float(row["ctr"]) < 1:
        raise ValueError(f"ctr must lie between 0 and 1, not {row['ctr']!r}")
    return Path(row["id"]).stem, float(row["ctr"])
