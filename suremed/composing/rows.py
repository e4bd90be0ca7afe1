"""A report's state, and its rows: each is a mention in the text, or a question for the reader."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from suremed.composing.passages import Passage
from suremed.domain.observation import Change
from suremed.drafting.open_findings import PriorFinding
from suremed.language.mention import Mention

COPIED, UNCONFIRMED = "copied ", "unconfirmed "
"""Before a row's key in `Report.marks`: its sentence came along with another row's answer; its size or tip is
still the prior's. The key alone marks a row that the reader has dismissed."""


class Report(NamedTuple):
    """All that a reader's commands change. Only the text is signed."""

    findings: str = ""
    marks: frozenset[str] = frozenset()


class State(StrEnum):
    STATED = "stated"
    SUGGESTED = "suggested"
    OPEN = "open"
    """The image does not rule it out."""
    ASKED = "asked"
    """A prior states it, and the report has not said how it has changed."""
    DROPPED = "dropped"


@dataclass(frozen=True)
class Row:
    key: str
    state: State
    text: str
    """Its sentence: the report's if it has a `passage`, and otherwise the prior's or the model's."""
    mention: Mention
    """A note on `text`."""
    passage: Passage | None = None
    prior: PriorFinding | None = None
    unconfirmed: tuple[str, ...] = ()
    """The sizes and tip positions that were carried from the prior, and not yet checked on this film."""

    @property
    def undecided(self) -> bool:
        return self.state not in (State.STATED, State.DROPPED)

    @property
    def change(self) -> Change | None:
        """What the report says of its course."""
        return self.mention.change if self.passage else None
