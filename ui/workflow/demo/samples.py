"""Fictional signed reports, for the pages that would otherwise start empty."""

import tempfile
import threading
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from suremed.case import Case, Prior
from ui.workflow.access import Reader
from ui.workflow.demo.patients import DemoPatients

if TYPE_CHECKING:
    from ui.workflow.workspace import Workspace

READER = Reader("Fictional reader")
_PRIORS_EACH = 3


class Samples:
    """They live in a throwaway data folder of their own. The drafts and scores are the model's real ones."""

    def __init__(self, site: "Workspace") -> None:
        self._site = site
        self._built: dict[str, Workspace] = {}
        self._open = ExitStack()
        self._lock = threading.Lock()

    def workspace(self) -> "Workspace":
        """Made when first asked for, and again for each new bundle."""
        bundle = self._site.pipeline().bundle_hash
        with self._lock:
            if bundle not in self._built:
                self._built[bundle] = self._build()
            return self._built[bundle]

    def close(self) -> None:
        self._open.close()

    def _build(self) -> "Workspace":
        site = self._site
        folder = Path(self._open.enter_context(tempfile.TemporaryDirectory(prefix="suremed-samples-")))
        workspace = type(site)(site.settings.detached(folder), lambda _: site.pipeline())
        self._open.enter_context(workspace)
        patients = DemoPatients(site.settings.films_dir)
        priors = patients.priors()
        for number, (images, findings, impression) in enumerate(patients.reported()):
            for turn in range(number, number + _PRIORS_EACH):
                case, name = Case(images, [Prior(priors[turn % len(priors)])]), f"FICTIONAL-{number}-{turn}"
                workspace.replay(READER, case, findings, impression, patient_id=name, study_key=name)
        return workspace
