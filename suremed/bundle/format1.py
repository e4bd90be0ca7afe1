"""The manifest of a format 1 bundle, said in format 2's terms. Its weights are read as they are.

Such a bundle has no patch heads, so its disease queries give every estimate. It has one threshold and no
floor: what it would have stated below even odds is hedged, and what it denies is marked to be confirmed.
"""

from typing import Any

from suremed.observation import CONCEPTS
from suremed.vocabulary import FINDINGS

_IMAGE_THRESHOLD = 0.5


def upgraded(fields: dict[str, Any]) -> dict[str, Any]:
    """Raises `ValueError` for a manifest that format 1 would not have taken either."""
    fields = dict(fields)
    try:
        thresholds = dict(fields.get("thresholds", {}))
        image = thresholds.pop("image", _IMAGE_THRESHOLD)
        findings = fields.pop("findings", {finding: {} for finding in FINDINGS})
        if missing := [str(finding) for finding in FINDINGS if finding not in findings]:
            raise ValueError(f"findings lacks {', '.join(missing)}")
        bands = {"possible": image, "stated": max(image, _IMAGE_THRESHOLD)}
        decoder = {key: value for key, value in fields["decoder"].items() if key != "min_sentences"}
        if fields.get("decoder_vision"):  # the authors' checkpoint, which was imported with one start token
            decoder["prompt"] = decoder.get("prompt", {}) | {"bos": 2}
        return fields | {
            "format": 2,
            "thresholds": thresholds,
            "concepts": {concept: findings.get(concept, {}) | bands for concept in CONCEPTS},
            "decoder": decoder | {"cues": "findings"},
            "scorer": fields.get("scorer", {}) | {"reads": "logits"},
        }
    except (TypeError, AttributeError, KeyError) as error:
        raise ValueError("it is not laid out as format 1 is") from error
