"""A recipe: a TOML file that says which models to train, and how."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic import Field, ValidationError

from suremed.errors import InputError, describe
from suremed.model.manifest import DecoderSpec, EncoderSpec, ResamplerSpec, ScorerSpec, Spec
from suremed.reports.formats import decode

BUILT_IN = Path(__file__).parent / "recipes"
Settings = TypeVar("Settings", bound=Spec)


class Schedule(Spec):
    """AdamW with a warm-up and cosine decay. `batch` is the total over all processes."""

    epochs: float = Field(ge=0)
    batch: int = Field(gt=0)
    learning_rate: float = Field(gt=0)
    weight_decay: float = Field(default=0.01, ge=0)


class FindingSchedule(Schedule):
    encoder_learning_rate: float = Field(default=5e-4, gt=0)
    augment: bool = True
    """Off, with an encoder that is not adapted, trains on cached features."""
    mirror: bool = False
    """Mirror half of the studies, and swap their sides."""
    laterals: bool = True
    probe: float = Field(default=0.003, ge=0)
    """The pooled probe's inverse regularisation, scikit-learn's C; 0 leaves the probe out."""
    collections: tuple[str, ...] | None = None
    """Whose labels to learn from; None means all."""
    folds: int = Field(default=0, ge=0)
    """From 2 up, also cross-validate on `train`: more positives to calibrate on, and honest filter scores."""


class ViewSchedule(Schedule):
    images: int = Field(default=24000, gt=0)
    """How many augmented and synthetic images are encoded to train on."""


class TokenWeights(Spec):
    """Token-sensitive learning. T1 and T2 are counts per `per_studies`, and scale with the data."""

    enabled: bool = True
    alpha: float = Field(default=0.1, ge=0, le=1)
    gamma: float = Field(default=2.0, ge=0)
    t1: int = 20_000
    t2: int = 8_000
    per_studies: int = Field(default=222_758, gt=0)


class Recipe(Spec):
    name: str
    seed: int = Field(default=0, ge=0)
    fraction: float = Field(default=1.0, gt=0, le=1)
    """The share of training patients to use, in the collections that have reports."""
    cache: bool = True
    """Keep squashed images and encoder features on disk. Too large for all of MIMIC-CXR."""
    favr: bool = True
    """Off, for the ablation, believes the view tags and has no lateral branch."""
    hold_resampler: bool = True
    """Keep the resampler as the finding step left it, so that stages 1 and 2 train only its projection."""
    lateral_dropout: float = Field(default=0.25, ge=0, le=1)
    max_report_tokens: int = Field(default=100, gt=0)
    tau: float | None = Field(default=None, ge=-1, le=1)
    """None calibrates it on `val`, like `tau_high`."""
    tau_high: float | None = Field(default=None, ge=-1, le=1)
    labeller: str = "rules"
    encoder: EncoderSpec
    resampler: ResamplerSpec = ResamplerSpec()
    decoder: DecoderSpec
    scorer: ScorerSpec = ScorerSpec()
    tsl: TokenWeights = TokenWeights()
    findings: FindingSchedule
    views: ViewSchedule
    scorer_training: Schedule = Schedule(epochs=30, batch=128, learning_rate=3e-3)
    stage1: Schedule
    stage2: Schedule

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """A copy with other values under dotted keys, such as `{"stage2.epochs": 1}`."""
        fields = self.model_dump()
        for key, value in changes.items():
            *tables, name = key.split(".")
            table = fields
            for step in tables:
                table = table.get(step, ())
                if not isinstance(table, dict):
                    raise InputError(key, "no such setting in a recipe")
            table[name] = value
        return _validated(fields, type(self), f"recipe {self.name}")

    @classmethod
    def load(cls, source: str | Path) -> Self:
        """Read a built-in recipe by name, or any other by path."""
        names = sorted(file.stem for file in BUILT_IN.glob("*.toml"))
        file = BUILT_IN / f"{source}.toml" if source in names else Path(source)
        if not file.is_file():
            raise InputError(source, f"no such recipe file; the built-in recipes are {', '.join(names)}")
        return read_toml(file, cls)


def read_toml(file: Path, kind: type[Settings]) -> Settings:
    try:
        fields = tomllib.loads("\n".join(decode(file.read_bytes(), str(file)).splitlines()))
    except tomllib.TOMLDecodeError as error:
        raise InputError(file, f"not valid TOML ({error})") from error
    return _validated(fields, kind, file)


def _validated(fields: dict[str, Any], kind: type[Settings], source: object) -> Settings:
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        raise InputError(source, describe(error)) from error
