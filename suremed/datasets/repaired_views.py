"""The table of repaired view labels for a whole data set: writing it, and reading it back."""

import csv
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from tqdm import tqdm

from suremed.datasets.example import Example, ImageRef
from suremed.datasets.tables import Row, read_table
from suremed.domain.case import Case
from suremed.domain.errors import InputError
from suremed.domain.result import Result
from suremed.domain.vocabulary import View
from suremed.imaging.read import read_radiograph
from suremed.imaging.tags import normalise_view

TABLE = "repaired_views.csv"
"""A table of this name in a data set's folder replaces the views that its tags give."""
_COLUMNS = ("collection", "study", "file", "tagged", "repaired", "confidence", "reason", "error")


class Analyser(Protocol):
    """What view repair asks of `suremed.pipeline.Pipeline`."""

    @property
    def bundle_hash(self) -> str: ...
    def analyse(self, case: Case) -> Result: ...


@dataclass(frozen=True)
class RepairCounts:
    images: int
    changed: int
    """Images whose tag was missing or was overruled."""
    unreadable: int


def repair_views(examples: Sequence[Example], root: Path, pipeline: Analyser, out: Path) -> RepairCounts:
    """Write a row for each image, with paths relative to `root`. A stopped run resumes."""
    partial = out.with_name(f"{out.name}.{pipeline.bundle_hash[:12]}.partial")
    out.parent.mkdir(parents=True, exist_ok=True)
    with partial.open("a+b") as raw:
        raw.seek(0)
        raw.truncate(raw.read().rfind(b"\n") + 1)
    started = partial.stat().st_size > 0
    done = set(read_table(partial, _COLUMNS, lambda row: row["file"]) if started else ())
    images = [(e, image) for e in examples for image in e.images if _name(image, root) not in done]
    with partial.open("a", encoding="utf-8-sig", newline="", buffering=1) as file:
        writer = csv.DictWriter(file, _COLUMNS)
        if not started:
            writer.writeheader()
        for example, image in tqdm(images, "Repairing views", unit="image", mininterval=2):
            row = {"collection": example.source, "study": example.id} | _repair(image, pipeline)
            writer.writerow({key: _inert(text) for key, text in row.items()} | {"file": _name(image, root)})
    partial.replace(out)
    rows = read_table(out, _COLUMNS, lambda row: (normalise_view(row["tagged"]), row["repaired"]))
    return RepairCounts(
        images=len(rows),
        changed=sum(bool(repaired) and repaired != tagged for tagged, repaired in rows),
        unreadable=sum(not repaired for _, repaired in rows),
    )


def with_repaired_views(examples: Iterable[Example], root: Path) -> list[Example]:
    """Apply the folder's table, if it has one. An image with no repaired label keeps its views."""
    if not (root / TABLE).is_file():
        return list(examples)
    choices = {view: frozenset({view}) for view in View}

    def parse(row: Row) -> tuple[str, frozenset[View] | None]:
        return row["file"], choices[View(row["repaired"].upper())] if row["repaired"] else None

    views = dict(read_table(root / TABLE, ("file", "repaired"), parse))
    return [
        replace(e, images=tuple(replace(i, views=views.get(_name(i, root)) or i.views) for i in e.images))
        for e in examples
    ]


def _repair(image: ImageRef, pipeline: Analyser) -> dict[str, str]:
    try:
        (view,) = pipeline.analyse(Case([read_radiograph(image.path, image.tagged)])).views
    except InputError as error:
        return {"tagged": image.tagged or "", "error": error.cause}
    return {
        "tagged": view.tagged or "",
        "repaired": view.repaired,
        "confidence": f"{view.confidence:.4f}",
        "reason": view.reason,
    }


def _name(image: ImageRef, root: Path) -> str:
    return _inert(os.path.relpath(image.path, root).replace(os.sep, "/"))


def _inert(text: str) -> str:
    """One line that a spreadsheet shows as text, and does not run as a formula."""
    line = " ".join(text.splitlines())
    return f"'{line}" if line.lstrip().startswith(("=", "+", "-", "@")) else line
