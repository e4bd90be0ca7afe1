"""Which studies an evaluation runs, and with which priors. The same data give the same plan."""

import hashlib
import random
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from suremed.datasets.example import Box, Example, Split
from suremed.datasets.grouping import grouped
from suremed.datasets.simulation import SentenceBank, side_stated, simulate_priors, with_follow_up_priors
from suremed.domain.errors import InputError
from suremed.domain.vocabulary import FINDINGS, Finding, Side
from suremed.evaluation.records import Collection, Plan, Point, PriorKind
from suremed.language.editing import mirrored
from suremed.reports.labeller import RuleLabeller

_MOST_TRAIN_STUDIES = 5000
"""For the sentence bank, and for each collection's retrieval gallery."""
_PROBES_PER_FINDING = 5
_SIDE_PROBES = 3


def make_plan(examples: Sequence[Example], split: Split, limit: int | None) -> tuple[Plan, list[Example]]:
    """The plan, and the studies to predict with their priors in place."""
    reported = [e for e in examples if e.split == "train" and e.findings]
    bank = SentenceBank(_sample(reported, _MOST_TRAIN_STUDIES), RuleLabeller())
    collections, studies = {}, []
    for source, members in grouped((example.source, example) for example in examples).items():
        held_out = [e for e in members if e.split == split]
        kind = _prior_kind(members)
        chosen = _with_priors(_sample([e for e in held_out if e.images], limit), held_out, kind, bank)
        if chosen:
            collections[source] = _describe([e for e in members if e.split == "train"], len(chosen), kind)
            studies += chosen
    if not studies:
        raise InputError(f"split {split}", "has no study with an image")
    content = repr([(e.source, e.id, e.findings, [prior.text for prior in e.priors]) for e in studies])
    digest = hashlib.sha256(content.encode()).hexdigest()
    probes, sides = _probes(bank), _side_probes(bank)
    plan = Plan(split=split, fingerprint=digest, collections=collections, probes=probes, side_probes=sides)
    return plan, studies


def choose_gallery(examples: Sequence[Example], plan: Plan, limit: int | None) -> list[Example]:
    """The `train` studies that retrieval may return: those with a report, where there are reports."""
    gallery = []
    for source in plan.collections:
        train = [e for e in examples if e.source == source and e.split == "train" and e.images]
        gallery += _sample([e for e in train if e.findings] or train, limit or _MOST_TRAIN_STUDIES)
    return gallery


def _sample(examples: list[Example], count: int | None) -> list[Example]:
    return examples if count is None or count >= len(examples) else random.Random(0).sample(examples, count)


def _prior_kind(examples: Sequence[Example]) -> PriorKind:
    if any(example.priors for example in examples):
        return "real"
    return "simulated" if any(example.findings for example in examples) else "follow-up"


def _with_priors(
    studies: list[Example], held_out: Sequence[Example], kind: PriorKind, bank: SentenceBank
) -> list[Example]:
    if kind == "real":
        return studies
    if kind == "simulated":
        return [
            replace(e, priors=simulate_priors(e, bank, random.Random(f"{e.source}/{e.id}"))) for e in studies
        ]
    return with_follow_up_priors(studies, held_out, bank)


def _probes(bank: SentenceBank) -> dict[str, Finding]:
    rng = random.Random(0)
    probes: dict[str, Finding] = {}
    for finding in FINDINGS:
        texts = sorted({sentence.text for sentence in bank.key_sentences(finding)})
        probes |= dict.fromkeys(rng.sample(texts, min(len(texts), _PROBES_PER_FINDING)), finding)
    return probes


def _side_probes(bank: SentenceBank) -> dict[Finding, list[tuple[str, str]]]:
    rng, probes = random.Random(0), {}
    for finding in FINDINGS:
        texts = {text for s in bank.key_sentences(finding) for text in (s.text, mirrored(s.text))}
        left = [text for text in sorted(texts) if side_stated([text], finding) is Side.LEFT]
        pairs = [(t, mirrored(t)) for t in left if side_stated([mirrored(t)], finding) is Side.RIGHT]
        probes[finding] = rng.sample(pairs, min(len(pairs), _SIDE_PROBES))
    return probes


def _describe(train: Sequence[Example], studies: int, kind: PriorKind) -> Collection:
    known = Counter(finding for e in train for finding in e.labels)
    positives = Counter(finding for e in train for finding, present in e.labels.items() if present)
    sides = grouped(pair for e in train for pair in e.sides.items())
    boxes = grouped((finding, box) for e in train for finding, each in e.boxes.items() for box in each)
    ratios = [e.cardiothoracic_ratio for e in train if e.cardiothoracic_ratio]
    return Collection(
        mean_ratio=statistics.fmean(ratios) if ratios else None,
        studies=studies,
        prior_kind=kind,
        train_positives=positives,
        train_prevalence={finding: positives[finding] / count for finding, count in known.items()},
        box_centres={finding: _mean_centre(each) for finding, each in boxes.items()},
        usual_sides={finding: statistics.mode(each) for finding, each in sides.items()},
    )


def _mean_centre(boxes: Sequence[Box]) -> Point:
    left, top, right, bottom = map(statistics.fmean, zip(*boxes, strict=True))
    return (left + right) / 2, (top + bottom) / 2
