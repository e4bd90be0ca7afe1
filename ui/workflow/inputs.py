"""What a study's draft is made from, and whether the stored draft still matches it."""

import datetime
import hashlib
import json
import threading
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from cachetools import LRUCache, cached

from storage import tables
from storage.images import ImageStore, decode_pixels
from suremed.domain.case import Case, Choices, Prior, Radiograph, Standing
from suremed.domain.result import Result
from suremed.evidence.filter import apply_filter
from ui.workflow.history import priors_of
from ui.workflow.shared_pipeline import Setup

IDLE_AFTER = datetime.timedelta(minutes=15)
"""A study counts as on a reader's screen for this long after their last activity."""


def digest_of(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, default=str).encode()).hexdigest()


def _key(draft: tables.Draft, *more: object) -> Hashable:
    """A draft never changes, but its id can name another after a restore."""
    return draft.id, draft.created_at, *more


@cached(LRUCache(64), _key, threading.Lock())
def result_of(draft: tables.Draft) -> Result:
    """A stored draft's result. Every save and key needs it, and its heat maps are slow to read."""
    return Result.model_validate(draft.result)


@cached(LRUCache(32), _key, threading.Lock())
def _refiltered(draft: tables.Draft, overrides: tuple[tuple[int, bool], ...]) -> Result:
    result = result_of(draft)
    sentences = apply_filter(
        result.prior_sentences, result.mode, result.tau, result.tau_high, dict(overrides)
    )
    return result.model_copy(update={"prior_sentences": sentences})


def adopted_by_bundle(adoptions: Iterable[tables.Adoption]) -> dict[str, list[float]]:
    """`adoptions` are oldest first."""
    return {adoption.bundle: [adoption.tau, adoption.tau_high] for adoption in adoptions}


def with_thresholds(choices: Choices, adopted: Sequence[float] | None) -> Choices:
    """The site's thresholds stand wherever the reader has chosen none."""
    pairs = zip(("tau", "tau_high"), adopted or (), strict=False)
    return choices.model_copy(update={name: tau for name, tau in pairs if getattr(choices, name) is None})


@dataclass(frozen=True)
class _StoredImage:
    digest: str
    name: str
    rows: int
    columns: int
    tagged: str | None
    warnings: tuple[str, ...]

    def load(self, store: ImageStore) -> Radiograph:
        pixels = decode_pixels(store.read(self.digest, self.rows, self.columns), self.rows, self.columns)
        return Radiograph(self.name, pixels, self.tagged, warnings=self.warnings)


@dataclass(frozen=True)
class Inputs:
    """A copy that outlives the transaction, so that no model runs inside one."""

    images: Sequence[_StoredImage]
    priors: Sequence[Prior]
    indication: str
    digest: str
    """Of the three above."""
    choices: Choices
    adopted: Mapping[str, list[float]]
    """The site's τ and τ_high, by bundle."""
    frozen: bool = False
    """A reader study's copy keeps its draft, whatever becomes of the bundle, drafters and thresholds."""
    ids: Sequence[str] = ()
    problem: str = ""
    """A drafter's failure stands for as long as this repeats it. Clearing it asks for another try."""

    @classmethod
    def of(cls, study: tables.Study) -> Self:
        """A signed study and a reader study's copy keep their priors; any other follows the history."""
        signed = study.status == tables.StudyStatus.SIGNED
        keeper = study.assignment or (study.draft if signed else None)
        priors = _stored_priors(keeper) if keeper else priors_of(study)
        images = [
            _StoredImage(i.digest, i.name, i.rows, i.columns, i.tagged, tuple(i.warnings))
            for i in study.images
        ]
        digest = digest_of([(i.digest, i.tagged) for i in images], _wording(priors), study.indication)
        choices = Choices.model_validate(study.review.choices if study.review else {})
        if study.draft and _wording(_stored_priors(study.draft)) != _wording(priors):
            # Sentences are chosen by position, which means nothing in other priors.
            choices = choices.model_copy(update={"sentences": {}})
        adopted, frozen = adopted_by_bundle(study.patient.adoptions), bool(study.assignment and study.draft)
        ids = study.identity, study.accession, study.uid
        return cls(images, priors, study.indication, digest, choices, adopted, frozen, ids, study.problem)

    def drafter(self, setup: Setup) -> str:
        """The reader's choice, unless the site no longer offers it."""
        return next((name for name in setup.drafters if name == self.choices.drafter), setup.drafters[0])

    def choices_for(self, setup: Setup) -> Choices:
        choices = with_thresholds(self.choices, self.adopted.get(setup.bundle))
        return choices.model_copy(update={"drafter": self.drafter(setup)})

    def case(self, store: ImageStore) -> Case:
        return Case([image.load(store) for image in self.images], self.priors, self.indication, self.ids)

    def gave(self, draft: tables.Draft | None, setup: Setup | None) -> bool:
        """Whether drafting now would only write `draft` again."""
        if draft is None or self.frozen or setup is None:
            return draft is not None and self.frozen
        failed_before = draft.text is None and draft.result.get("failure", "") not in ("", self.problem)
        same = self.analysed_in(draft, setup.bundle) and draft.drafter == self.drafter(setup)
        return same and not failed_before

    def analysed_in(self, draft: tables.Draft | None, bundle: str) -> bool:
        """Whether `draft` has the views, estimates and filtered priors that these inputs would give."""
        return (
            draft is not None
            and (draft.inputs, draft.bundle, draft.adopted) == (self.digest, bundle, self.adopted.get(bundle))
            and Choices.model_validate(draft.choices | {"drafter": self.choices.drafter}) == self.choices
        )

    def result_in(self, draft: tables.Draft | None) -> Result | None:
        """The draft's result, unless it speaks of other images or priors than these.

        What the reader has kept or pruned since shows at once, since that needs no model.
        """
        if not (draft and draft.inputs == self.digest):
            return None
        overrides = self.choices.sentences
        if overrides == Choices.model_validate(draft.choices).sentences:
            return result_of(draft)
        return _refiltered(draft, tuple(overrides.items()))

    def stored_priors(self) -> list[dict[str, Any]]:
        return [
            {"text": p.text, "date": p.date and p.date.isoformat(), "name": p.name, "status": p.status}
            for p in self.priors
        ]

    def record(self, result: Result) -> tables.Draft:
        return tables.Draft(
            inputs=self.digest,
            bundle=result.bundle,
            drafter=result.drafter,
            text=result.draft,
            impression=result.impression,
            observations=_observation_rows(result),
            choices=self.choices.model_dump(mode="json"),
            priors=self.stored_priors(),
            adopted=self.adopted.get(result.bundle),
            result=result.model_dump(mode="json"),
            views=_rows(tables.ViewRepair, result.views),
            prior_sentences=_rows(tables.PriorSentence, result.prior_sentences),
        )


def _rows(table: type[tables.Base], items: Sequence[Any]) -> list[Any]:
    """Spread part of a result over a table with the same field names, for those who query it."""
    columns = set(table.__table__.columns.keys())
    return [
        table(position=n, **item.model_dump(mode="json", include=columns)) for n, item in enumerate(items)
    ]


def _observation_rows(result: Result) -> list[tables.DraftObservation]:
    said = [(sentence, each) for sentence in result.sentences or () for each in sentence.observations]
    return [
        tables.DraftObservation(
            position=position,
            **observation.model_dump(mode="json", exclude={"detail", "age"}),
            detail=observation.detail and str(observation.detail),
            sentence=sentence.text,
            support=sentence.support,
            author=sentence.author,
            verdict=next((c.verdict for c in sentence.claims if c.observation == observation), None),
        )
        for position, (sentence, observation) in enumerate(said)
    ]


def _wording(priors: Sequence[Prior]) -> list[tuple[object, ...]]:
    return [(p.text, p.date, *[True] * (p.status is Standing.PRELIMINARY)) for p in priors]


def _stored_priors(keeper: tables.Draft | tables.Assignment) -> list[Prior]:
    return [
        Prior(
            p["text"],
            p["date"] and datetime.date.fromisoformat(p["date"]),
            p["name"],
            status=Standing(p.get("status", "final")),
        )
        for p in keeper.priors
    ]
