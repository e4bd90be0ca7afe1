"""The scorer's settings."""

from typing import Literal

from suremed.networks.spec import Spec


class ScorerSpec(Spec):
    model: str | None = None
    """An open_clip architecture, `hf-hub:` name or `local-dir:` folder; None is the bundle's own."""
    weights: str | None = None
    """An open_clip pretrained tag or a file, where `model` names only an architecture."""
    preprocessing: Literal["open_clip", "cxr-repair"] = "open_clip"
    reads: Literal["tokens", "logits"] = "tokens"
    """What the bundle's own image tower is given. With only the 13 logits, it cannot tell sides."""
