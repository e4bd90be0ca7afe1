"""The model card that training writes into a bundle."""

from collections import Counter

from suremed.model.manifest import Manifest
from suremed.training.calibration import MIN_AUC_BOUND, MIN_POSITIVES
from suremed.training.corpus import Corpus

_TERMS = {
    "openi": "Open-i, the Indiana University chest X-ray collection (Demner-Fushman et al., JAMIA 2016; "
    "US National Library of Medicine), CC BY-NC-ND 4.0: these weights are for **non-commercial research**",
    "nih": "ChestX-ray14 (Wang et al., CVPR 2017), provided by the NIH Clinical Center",
    "mimic": "MIMIC-CXR-JPG, under PhysioNet's credentialed data use agreement",
}

_CARD = """# SURE-Med bundle `{manifest.name}`

Research software, not a medical device, and not for diagnosis.

It builds on `{manifest.encoder.model}` and `{manifest.decoder.model}`, which are not in the bundle and
have their own licences. The licence of SURE-Med's code does not cover these weights.

## Training data

{data}

## What it assesses

A finding is assessed if the lower 95% bound of its AUC is above {bound} on at least {positives} positives
that the scoring model was not fitted to (`val`, and folds of `train` where the recipe has them). A draft
that is silent on any other finding, or denies it, is no evidence of its absence.

| Finding | Assessed | AUC, lower bound | Positives | Collection | States a side |
|---|---|---|---|---|---|
{rows}
"""


def model_card(manifest: Manifest, corpus: Corpus) -> str:
    counts = Counter(example.source for example in corpus.examples if example.split == "train")
    data = [f"- {count:,} studies of {_TERMS.get(source, source)}." for source, count in counts.items()]
    rows = [
        f"| {finding} | {'yes' if c.assessed else '**no**'} | {c.auc_lower_bound or 'too few positives'} "
        f"| {c.positives} | {c.collection or corpus.home} "
        f"| {'yes' if c.assessed and c.side_confidence else 'no'} |"
        for finding, c in manifest.findings.items()
    ]
    return _CARD.format(
        manifest=manifest,
        data="\n".join(data),
        rows="\n".join(rows),
        bound=MIN_AUC_BOUND,
        positives=MIN_POSITIVES,
    )
