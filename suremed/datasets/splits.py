"""Train, validation and test splits, which never share a patient."""

import hashlib
from collections.abc import Iterable

from suremed.datasets.example import Example, Split
from suremed.domain.errors import InputError

_SPELLINGS: dict[str, Split] = {
    "train": "train",
    "val": "val",
    "validate": "val",
    "validation": "val",
    "test": "test",
}


def parse_split(text: str) -> Split:
    try:
        return _SPELLINGS[text.strip().lower()]
    except KeyError:
        raise ValueError(f"the split must be train, val or test, not {text!r}") from None


def stable_split(patient: str) -> Split:
    """70% train, 10% val, 20% test, by a hash: adding patients never moves one."""
    bucket = int.from_bytes(hashlib.sha256(patient.encode()).digest()[:8]) % 10
    return "train" if bucket < 7 else "val" if bucket == 7 else "test"


def check_splits(examples: Iterable[Example], source: object) -> None:
    """Refuse a collection in which one patient's studies sit in two splits."""
    first: dict[tuple[str, str], Example] = {}
    for example in examples:
        other = first.setdefault((example.source, example.patient), example)
        if other.split != example.split:
            raise InputError(
                source,
                f"studies {other.id} ({other.split}) and {example.id} ({example.split}) are of one patient; "
                "splits must not share a patient",
            )
