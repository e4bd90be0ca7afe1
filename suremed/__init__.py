"""SURE-Med: chest X-ray report drafting. Research software, not a medical device.

The names in `__all__` are the supported interface; the modules behind them may change. Each is imported
when first used, so that importing the package does not import torch.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from suremed.case import Case, Choices, Prior, Radiograph
    from suremed.drafting.drafter import Brief, Draft, Drafter, DrafterError
    from suremed.errors import InputError, SuremedError
    from suremed.evidence.filter import apply_filter
    from suremed.imaging.read import read_radiograph
    from suremed.observation import Concept, Observation
    from suremed.pipeline import Pipeline
    from suremed.reports.readers import read_prior
    from suremed.result import Result
    from suremed.vocabulary import FilterMode, Finding, View

__all__ = [
    "Brief",
    "Case",
    "Choices",
    "Concept",
    "Draft",
    "Drafter",
    "DrafterError",
    "FilterMode",
    "Finding",
    "InputError",
    "Observation",
    "Pipeline",
    "Prior",
    "Radiograph",
    "Result",
    "SuremedError",
    "View",
    "apply_filter",
    "read_prior",
    "read_radiograph",
]

_MODULES = {
    "case": ("Case", "Choices", "Prior", "Radiograph"),
    "drafting.drafter": ("Brief", "Draft", "Drafter", "DrafterError"),
    "errors": ("InputError", "SuremedError"),
    "evidence.filter": ("apply_filter",),
    "imaging.read": ("read_radiograph",),
    "observation": ("Concept", "Observation"),
    "pipeline": ("Pipeline",),
    "reports.readers": ("read_prior",),
    "result": ("Result",),
    "vocabulary": ("FilterMode", "Finding", "View"),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
