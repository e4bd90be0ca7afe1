"""The arms of a reader study, and who reads what under which."""

import random
from collections.abc import Sequence
from typing import ClassVar

from suremed.domain.vocabulary import FilterMode


class Arm(str):
    """`no-draft`, `reference`, or a drafter's name, with `-fixed` or `-none` after it for that filter mode.

    The name `draft` stands for the site's default drafter.
    """

    NO_DRAFT: ClassVar[str] = "no-draft"
    REFERENCE: ClassVar[str] = "reference"

    @property
    def mode(self) -> FilterMode:
        return next(
            (m for m in (FilterMode.FIXED, FilterMode.NONE) if self.endswith(f"-{m}")), FilterMode.DYNAMIC
        )

    @property
    def drafter(self) -> str | None:
        return None if self in (self.NO_DRAFT, self.REFERENCE) else str(self).removesuffix(f"-{self.mode}")

    def naming(self, default_drafter: str) -> "Arm":
        drafter = default_drafter if self.drafter == "draft" else self.drafter
        return Arm.of(drafter, self.mode) if drafter else self

    @classmethod
    def of(cls, drafter: str, mode: FilterMode) -> "Arm":
        return cls(drafter if mode is FilterMode.DYNAMIC else f"{drafter}-{mode}")

    @property
    def label(self) -> str:
        if not self.drafter:
            return "No draft" if self == self.NO_DRAFT else "The reference"
        return self.drafter + {FilterMode.FIXED: ", fixed filter", FilterMode.NONE: ", no filter"}.get(
            self.mode, ""
        )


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
