"""The manifests of formats 1 and 2, said in today's terms. No other module knows that there were formats."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from suremed.bundle.manifest import FORMAT
from suremed.domain.observation import CONCEPTS
from suremed.domain.vocabulary import FINDINGS
from suremed.drafting.specs import PromptSpec

Fields = dict[str, Any]
_EVEN_ODDS = 0.5
_DECODER_PARTS = ("decoder", "projection", "vocabulary")


def converted(fields: Fields, folder: Path, digest_of: Callable[[Path], str]) -> tuple[Fields, str]:
    """Today's fields, and the hash that the bundle has always had, by which stored drafts name it.

    Raises `ValueError` for a manifest that its own release would not have taken either.
    """
    identity = hashlib.sha256(json.dumps(fields, sort_keys=True).encode())
    try:
        if fields.get("format", 1) == 1:  # it listed no files
            files = {file.name: digest_of(file) for file in sorted(folder.glob("*.safetensors"))}
            for name, digest in files.items():
                identity.update(name.encode() + bytes.fromhex(digest))
            fields = _from_format_1(fields) | {"files": files}
        if fields["format"] == 2:
            fields = _from_format_2(fields)
    except (TypeError, AttributeError, KeyError) as error:
        raise ValueError("it is not laid out as its format is") from error
    return fields, identity.hexdigest()


def _from_format_1(fields: Fields) -> Fields:
    """It has no patch heads, one threshold and no floor: it hedges below even odds, and denies nothing."""
    thresholds = dict(fields.get("thresholds", {}))
    image = thresholds.pop("image", _EVEN_ODDS)
    findings = fields.get("findings", {finding: {} for finding in FINDINGS})
    if missing := [str(finding) for finding in FINDINGS if finding not in findings]:
        raise ValueError(f"findings lacks {', '.join(missing)}")
    bands = {"possible": image, "stated": max(image, _EVEN_ODDS)}
    return _without(fields, "findings") | {
        "format": 2,
        "thresholds": thresholds,
        "concepts": {concept: findings.get(concept, {}) | bands for concept in CONCEPTS},
        "scorer": fields.get("scorer", {}) | {"reads": "logits"},
    }


def _from_format_2(fields: Fields) -> Fields:
    """A decoder that worded a plan gives way to the plain wording. One that wrote freely is kept."""
    decoder = _without(fields["decoder"], "planned", "cues", "min_sentences")
    if fields.get("decoder_vision"):  # the authors' checkpoint
        prompt = PromptSpec.model_validate(_without(decoder.get("prompt", {}), "bos"))
        decoder["prompt"] = prompt.as_the_authors_feed_it().model_dump()
    planned = fields["decoder"].get("planned", True)
    unused = ("free_", *(_DECODER_PARTS if planned else ()))
    return _without(fields, "free_decoder") | {
        "format": FORMAT,
        "decoder": None if planned else decoder,
        "files": {
            name: digest for name, digest in fields.get("files", {}).items() if not name.startswith(unused)
        },
    }


def _without(fields: Fields, *names: str) -> Fields:
    return {name: value for name, value in fields.items() if name not in names}
