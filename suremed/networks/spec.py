"""The base of every model's settings. Like them, it imports no torch."""

from pydantic import BaseModel, ConfigDict

SHARD_BYTES = 9_500_000
"""The most that one file of weights holds, so that any git host takes it."""


class Spec(BaseModel):
    """Settings that refuse unknown keys, so that a typing error cannot pass unseen."""

    model_config = ConfigDict(frozen=True, extra="forbid")
