"""Recognise a collection by its files and index it. No image is opened here."""

from pathlib import Path

from suremed.datasets import mimic, nih, openi, openi_tables, rsna, site, wingspan
from suremed.datasets.example import Example
from suremed.datasets.repaired_views import with_repaired_views
from suremed.datasets.splits import check_splits
from suremed.domain.errors import InputError

_READERS = (site, openi_tables, openi, nih, rsna, wingspan, mimic)


def load_examples(folder: Path) -> list[Example]:
    """Every study of a collection, or of a folder of collections."""
    if not folder.is_dir():
        raise InputError(folder, "is not a folder; give the folder that holds the data set")
    examples = _read(folder)
    if not examples:
        children = [child for child in sorted(folder.iterdir()) if child.is_dir()]
        examples = with_repaired_views((example for child in children for example in _read(child)), folder)
    if not examples:
        raise InputError(
            folder, f"holds no studies of Open-i, NIH or MIMIC-CXR-JPG, nor any in a {site.MANIFEST}"
        )
    _check_ids(examples, folder)
    check_splits(examples, folder)
    return examples


def is_collection(folder: Path) -> bool:
    """Whether the folder itself is laid out as a collection. Nothing is read."""
    return any(reader.recognises(folder) for reader in _READERS)


def _read(folder: Path) -> list[Example]:
    reader = next((reader for reader in _READERS if reader.recognises(folder)), None)
    return with_repaired_views(reader.read(folder), folder) if reader else []


def _check_ids(examples: list[Example], folder: Path) -> None:
    seen = set()
    for example in examples:
        if (example.source, example.id) in seen:
            raise InputError(folder, f"holds study {example.id} of {example.source} twice")
        seen.add((example.source, example.id))
