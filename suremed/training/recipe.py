"""A recipe: a TOML file that says which models to train, and how."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic import Field, ValidationError

from suremed.domain.errors import InputError, describe
from suremed.drafting.specs import DecoderSpec
from suremed.evidence.specs import ScorerSpec
from suremed.files.decoding import decode
from suremed.files.paths import DEFAULT_BUNDLE
from suremed.networks.spec import Spec
from suremed.vision.specs import EncoderSpec, ResamplerSpec

BUILT_IN = Path(__file__).parent / "recipes"
SHIPPED = "shipped"
"""As `encoder.model`, the adapted encoder of the shipped bundle."""
Settings = TypeVar("Settings", bound=Spec)


class Schedule(Spec):
    """AdamW with a warm-up and cosine decay. `batch` is the total over all processes."""

    epochs: float = Field(ge=0)
    batch: int = Field(gt=0)
    learning_rate: float = Field(gt=0)
    weight_decay: float = Field(default=0.01, ge=0)


class FindingSchedule(Schedule):
    """The resampler's disease queries, which learn on the adapted encoder's tokens."""

    laterals: bool = True
    probe: float = Field(default=0.003, ge=0)
    """The pooled probe's inverse regularisation, scikit-learn's C; 0 leaves the probe out."""
    collections: tuple[str, ...] | None = None
    """Whose labels to learn from; None means all."""


class Adaptation(Schedule):
    """Adapting the encoder and its patch heads. An epoch is as many films as `train` has, drawn by weight."""

    head_learning_rate: float = Field(default=5e-4, gt=0)
    block_decay: float = Field(default=0.85, gt=0, le=1)
    """Each block learns at this share of the next one's rate."""
    frozen_blocks: int | None = Field(default=None, ge=0)
    """How many of the first blocks stay as they are. None freezes the whole encoder."""
    home_share: float = Field(default=0.35, gt=0, lt=1)
    """The share of films drawn from the collection with most reports."""
    drawn: float = Field(default=0.25, ge=0, le=1)
    """The share of frontal films into which a line, a generator or a nodule is drawn."""
    teacher: str | None = None
    """The folder of a larger adapted encoder, whose outputs are learnt beside the labels."""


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
    others: int | None = Field(default=None, ge=0)
    """After adaptation, use at most so many training studies of each collection that has no reports."""
    assess_on_test: bool = False
    """Where `val` has too few positives to tell whether a concept is assessed, count `test` too."""
    cache: bool = True
    """Keep encoder features on disk. Too large for all of MIMIC-CXR."""
    favr: bool = True
    """Off, for the ablation, believes the view tags and has no lateral branch."""
    hold_resampler: bool = True
    """Keep the resampler as the finding step left it, so that stages 1 and 2 train only its projection."""
    lateral_dropout: float = Field(default=0.25, ge=0, le=1)
    max_report_tokens: int = Field(default=100, gt=0)
    abnormal_repeats: int = Field(default=1, ge=1)
    """How often a study with a finding comes up in one epoch of a decoder."""
    clean_targets: bool = False
    """Teach the decoder only what the image model assesses, findings first, and not the whole report."""
    tau: float | None = Field(default=None, ge=-1, le=1)
    """None calibrates it on `val`, like `tau_high`."""
    tau_high: float | None = Field(default=None, ge=-1, le=1)
    labeller: str = "rules"
    encoder: EncoderSpec
    descends_from: str | None = None
    """The public model to credit, where `encoder.model` is an adapted one."""
    resampler: ResamplerSpec = ResamplerSpec()
    decoder: DecoderSpec
    scorer: ScorerSpec = ScorerSpec()
    tsl: TokenWeights = TokenWeights()
    adaptation: Adaptation = Adaptation(epochs=0.5, batch=32, learning_rate=1e-4)
    findings: FindingSchedule
    views: ViewSchedule
    scorer_training: Schedule = Schedule(epochs=30, batch=128, learning_rate=3e-3)
    stage1: Schedule
    stage2: Schedule

    @property
    def start(self) -> EncoderSpec:
        """The encoder that adaptation starts from."""
        shipped = {"model": str(DEFAULT_BUNDLE / "encoder")}
        return self.encoder.model_copy(update=shipped) if self.encoder.model == SHIPPED else self.encoder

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
        return _validated(_recipe_fields(source), cls, source)


def read_toml(file: Path, kind: type[Settings]) -> Settings:
    return _validated(_toml(file), kind, file)


def _recipe_fields(source: str | Path) -> dict[str, Any]:
    """A recipe that `extends` a built-in one has that one's settings, table by table, under its own."""
    names = sorted(file.stem for file in BUILT_IN.glob("*.toml"))
    file = BUILT_IN / f"{source}.toml" if source in names else Path(source)
    if not file.is_file():
        raise InputError(source, f"no such recipe file; the built-in recipes are {', '.join(names)}")
    own = _toml(file)
    if (parent := own.pop("extends", None)) is None:
        return own
    if parent not in names:
        raise InputError(file, f"extends must be one of {', '.join(names)}")
    base = _recipe_fields(parent)
    tables = {key for key in own if isinstance(own[key], dict) and isinstance(base.get(key), dict)}
    return base | own | {key: base[key] | own[key] for key in tables}


def _toml(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads("\n".join(decode(file.read_bytes(), str(file)).splitlines()))
    except tomllib.TOMLDecodeError as error:
        raise InputError(file, f"not valid TOML ({error})") from error


def _validated(fields: dict[str, Any], kind: type[Settings], source: object) -> Settings:
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        raise InputError(source, describe(error)) from error
