"""A site's own bundles: learning one from signed reports, promoting it and rolling back."""

import datetime
from typing import TYPE_CHECKING

from storage.images import ImageStore
from suremed.bundle.folder import MANIFEST, Bundle
from suremed.domain.errors import InputError
from ui.settings import Settings
from ui.workflow.access import Reader
from ui.workflow.workspace import Workspace

if TYPE_CHECKING:
    from suremed.training.learning.comparison import Comparison

SHIPPED = "shipped"


def learn(workspace: Workspace, reader: Reader) -> tuple[str, "Comparison"]:
    """Write a new bundle into the data folder, without putting it to use. Returns its name.

    A report with an addendum is left out, since its signed text is known to be wrong or incomplete.
    """
    from suremed.training.learning import run
    from suremed.training.learning.reviews import Review

    reviews = (
        Review(r.patient_key, r.case, [view.repaired for view in r.result.views], r.findings, r.impression)
        for r in workspace.feedback.signed_reviews(reader)
        if r.result and not r.addenda
    )
    settings = workspace.settings
    name, current = f"site-{datetime.datetime.now():%Y%m%d-%H%M%S}", Bundle(settings.active_bundle())
    adopted = workspace.cohort.adopted(reader, current.hash)
    features = ImageStore(settings.data_dir / "images")
    taus = adopted and (adopted.tau, adopted.tau_high)
    comparison = run.learn(current, reviews, features, settings.bundles_dir / name, taus)
    workspace.audit.record(reader, "learn", detail=name)
    return name, comparison


class Shelf:
    """The bundles in a data folder. `current` names the one in use, and `previous` those before it."""

    def __init__(self, settings: Settings) -> None:
        self._folder = settings.bundles_dir

    def names(self) -> list[str]:
        return [SHIPPED, *sorted(file.parent.name for file in self._folder.glob(f"*/{MANIFEST}"))]

    @property
    def current(self) -> str:
        return next(iter(self._read("current")), SHIPPED)

    def promote(self, name: str) -> None:
        if name not in self.names():
            raise InputError(name, f"no such bundle; there are {', '.join(self.names())}")
        if name != SHIPPED:
            Bundle(self._folder / name).verify()
        if name != self.current:
            self._write("previous", [*self._read("previous"), self.current])
            self._use(name)

    def roll_back(self) -> str:
        """Go back to the latest earlier bundle that is still there."""
        earlier = [name for name in self._read("previous") if name in self.names()]
        if not earlier:
            raise InputError(self._folder, "there is no earlier bundle to go back to")
        self._use(earlier[-1])
        self._write("previous", earlier[:-1])
        return earlier[-1]

    def _use(self, name: str) -> None:
        self._write("current", [] if name == SHIPPED else [name])

    def _read(self, name: str) -> list[str]:
        file = self._folder / name
        return file.read_text(encoding="utf-8-sig").strip().splitlines() if file.is_file() else []

    def _write(self, name: str, lines: list[str]) -> None:
        partial = self._folder / f"{name}.partial"
        partial.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        partial.replace(self._folder / name)
