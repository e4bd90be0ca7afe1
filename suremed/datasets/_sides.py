"""One side for a finding that was coded or boxed several times."""

from collections.abc import Iterable

from suremed.vocabulary import Side


def joint_side(sides: Iterable[Side]) -> Side | None:
    distinct = set(sides)
    return Side.BILATERAL if len(distinct) > 1 else next(iter(distinct), None)
