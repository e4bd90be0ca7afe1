"""Recognise a collection by its files and index it. No image is opened here."""

from pathlib import Path

from suremed.datasets import _nih, _openi
from suremed.datasets.example import Example
from suremed.datasets.splits import check_splits
from suremed.errors import InputError

_READERS = (_openi, _nih)


def load_examples(folder: Path) -> list[Example]:
    """Every study of a collection, or of a folder of collections."""
    if not folder.is_dir():
        raise InputError(folder, "is not a folder")
    examples = _read(folder) or [e for child in sorted(folder.iterdir()) for e in _read(child)]
    if not examples:
        raise InputError(
            folder, "holds no studies of Open-i, NIH ChestX-ray14, MIMIC-CXR-JPG or a site manifest"
        )
    check_splits(examples, folder)
    return examples


def _read(folder: Path) -> list[Example]:
    reader = next((reader for reader in _READERS if reader.recognises(folder)), None)
    return reader.read(folder) if reader else []
