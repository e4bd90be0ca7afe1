"""Why a use case refused."""

from suremed.domain.errors import SuremedError
from ui.workflow.values import Editor


class NotFound(SuremedError):
    """It does not exist, or belongs to someone else; a caller cannot tell which."""


class RateLimited(SuremedError):
    """A demo visitor has used up their share for now."""


class AlreadySigned(SuremedError):
    def __init__(self, reader: str) -> None:
        super().__init__(f"{reader} has already signed this report. Put any change in an addendum.")


class Conflict(SuremedError):
    """The report was saved from another page meanwhile. Both texts are stored."""

    def __init__(self, theirs: Editor) -> None:
        who = theirs.saved_by or "Someone else"
        super().__init__(
            f"{who} changed this report since you opened it. "
            "Both texts are kept: compare them, then choose which to go on with."
        )
        self.theirs = theirs
