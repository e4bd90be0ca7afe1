"""The arms of a reader study, and who reads what under which."""

import random
from collections.abc import Sequence
from enum import StrEnum

from suremed.vocabulary import FilterMode


class Arm(StrEnum):
    NO_DRAFT = "no-draft"
    DRAFT = "draft"
    FIXED_FILTER = "draft-fixed"
    NO_FILTER = "draft-none"

    @property
    def mode(self) -> FilterMode:
        """Without a draft, it is that of the draft which is written and never shown."""
        return {Arm.FIXED_FILTER: FilterMode.FIXED, Arm.NO_FILTER: FilterMode.NONE}.get(
            self, FilterMode.DYNAMIC
        )

    @property
    def label(self) -> str:
        if self is Arm.NO_DRAFT:
            return "No draft"
        return f"Draft, {'no' if self.mode is FilterMode.NONE else self.mode} filter"


def allocate(
    cases: Sequence[int], readers: Sequence[str], arms: Sequence[Arm], seed: int
) -> dict[str, list[tuple[int, Arm]]]:
    """Each reader's queue: every case once, in a random order of the reader's own.

    The arms form a Latin square, so they are balanced for each reader and for each case. A queue is
    made of blocks that hold each arm once, so it is also balanced for a reader who stops early.
    """
    rng, count = random.Random(seed), len(arms)
    dealt = rng.sample(sorted(cases), len(cases))
    queues = {}
    for turn, reader in enumerate(rng.sample(sorted(readers), len(readers))):
        piles = [
            [(case, arms[(pile + turn) % count]) for case in dealt[pile::count]] for pile in range(count)
        ]
        for pile in piles:
            rng.shuffle(pile)
        blocks = ([pile[at] for pile in piles if at < len(pile)] for at in range(len(piles[0])))
        queues[reader] = [read for block in blocks for read in rng.sample(block, len(block))]
    return queues
