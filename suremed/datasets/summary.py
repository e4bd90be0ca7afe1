"""What a data set holds, to check it before training on it."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from suremed.datasets.example import Example
from suremed.datasets.grouping import grouped
from suremed.domain.vocabulary import FINDINGS


def summarise(examples: Iterable[Example]) -> list[dict[str, Any]]:
    """Counts for each collection and split."""
    groups = grouped(((example.source, example.split), example) for example in examples)
    return [{"collection": key[0], "split": key[1]} | _count(groups[key]) for key in sorted(groups)]


def _count(examples: list[Example]) -> dict[str, Any]:
    images = [image for example in examples for image in example.images]
    positives = Counter(f for example in examples for f, present in example.labels.items() if present)
    return {
        "patients": len({example.patient for example in examples}),
        "studies": len(examples),
        "with findings": sum(bool(example.findings) for example in examples),
        "with labels": sum(bool(example.labels) for example in examples),
        "with priors": sum(bool(example.priors) for example in examples),
        "images": len(images),
        "view unknown": sum(not image.views for image in images),
        "file missing": sum(not image.path.is_file() for image in images),
        "positives": {str(finding): positives[finding] for finding in FINDINGS},
    }
