"""SURE-Med: chest X-ray report drafting. Research software, not a medical device.

The names in `__all__` are the supported interface; the modules behind them may change. Each is imported
when first used, so that importing the package does not import torch.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from suremed.domain.case import Case, Choices, Prior, Radiograph
    from suremed.domain.errors import InputError, SuremedError
    from suremed.domain.observation import Concept, Observation
    from suremed.domain.result import Result
    from suremed.domain.vocabulary import FilterMode, Finding, View
    from suremed.drafting.drafter import Brief, Draft, Drafter, DrafterError
    from suremed.evidence.filter import apply_filter
    from suremed.imaging.read import read_radiograph
    from suremed.pipeline import Pipeline
    from suremed.reports.readers import read_prior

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
    "domain.case": ("Case", "Choices", "Prior", "Radiograph"),
    "drafting.drafter": ("Brief", "Draft", "Drafter", "DrafterError"),
    "domain.errors": ("InputError", "SuremedError"),
    "evidence.filter": ("apply_filter",),
    "imaging.read": ("read_radiograph",),
    "domain.observation": ("Concept", "Observation"),
    "pipeline": ("Pipeline",),
    "reports.readers": ("read_prior",),
    "domain.result": ("Result",),
    "domain.vocabulary": ("FilterMode", "Finding", "View"),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
