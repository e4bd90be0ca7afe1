"""What every drafter is given, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, Protocol

from suremed.domain.case import Radiograph
from suremed.domain.errors import SuremedError
from suremed.domain.result import PriorSentence
from suremed.domain.vocabulary import View

if TYPE_CHECKING:
    from suremed.vision.estimator import Assessment

SUREMED, PLAIN = "suremed", "plain"
OWN_DRAFTERS = (SUREMED, PLAIN)
"""The check revises the drafts of these two. Any other drafter's text is kept as it came."""


def is_slow(name: str) -> bool:
    """Whether the drafter may take minutes, so that no page should wait for it."""
    return name not in OWN_DRAFTERS and not name.startswith("file:")


class DrafterError(SuremedError):
    """A drafter gave no draft. The message tells the reader why."""


@dataclass(frozen=True)
class Brief:
    """All that a drafter may know of a study. It never holds a pruned sentence or a non-chest image."""

    images: Sequence[tuple[Radiograph, View]]
    """The chest radiographs with their repaired views, frontals first."""
    indication: str = field(repr=False)
    evidence: Sequence[PriorSentence] = field(repr=False)
    """The prior sentences that the filter kept, latest first."""
    ids: Sequence[str] = field(repr=False)
    """What the study may be called in a file of drafts: its manifest id, accession number and UID."""
    assessment: "Assessment" = field(repr=False)
    """What the image model made of the study."""


class Draft(NamedTuple):
    findings: str
    impression: str = ""
    warnings: tuple[str, ...] = ()


class Drafter(Protocol):
    @property
    def name(self) -> str:
        """Stored with each of its drafts, so it should change whenever the model does."""

    def draft(self, brief: Brief) -> Draft:
        """Raise `DrafterError` if there is no draft to give."""
