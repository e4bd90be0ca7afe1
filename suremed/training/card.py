"""The model card that training writes into a bundle."""

from collections import Counter

from suremed.bundle.manifest import Manifest
from suremed.training.calibration.probabilities import MIN_AUC_BOUND, MIN_POSITIVES
from suremed.training.corpus import Corpus

_TERMS = {
    "openi": "Open-i, the Indiana University chest X-ray collection (Demner-Fushman et al., JAMIA 2016; "
    "US National Library of Medicine), CC BY-NC-ND 4.0: these weights are for **non-commercial research**",
    "nih": "ChestX-ray14 (Wang et al., CVPR 2017), provided by the NIH Clinical Center",
    "rsna": "the RSNA Pneumonia Detection Challenge (Shih et al., Radiology: AI 2019)",
    "wingspan": "Wingspan (Dong et al., MICCAI 2018; MIT licence), with masks of the lungs and heart",
    "mimic": "MIMIC-CXR-JPG, under PhysioNet's credentialed data use agreement",
}
_INHERITED = "- The encoder's first adaptation also saw the rest of Wingspan, and 922 further NIH films."
"""True of any bundle whose encoder starts from the shipped one."""

_CARD = """# SURE-Med bundle `{manifest.name}`

Research software, not a medical device, and not for diagnosis.

Its encoder is {encoder}. Its decoder is `{manifest.decoder.model}` with LoRA, and that
model is not in the bundle. Both have their own licences, and the licence of SURE-Med's code does not cover
these weights.

## Training data

{data}

## What it assesses

A concept is assessed if the lower 95% bound of its AUC is above {bound} on at least {positives} positives
that the model was not fitted to ({splits}). A draft that is silent on any other concept, or
denies it, is no evidence of its absence. A concept is ruled out only below a floor that at most one in ten
of its positives in `val` fell under.

| Concept | Assessed | AUC, lower bound | Positives | Collection | Rules it out | Names a side |
|---|---|---|---|---|---|---|
{rows}
"""


def model_card(manifest: Manifest, corpus: Corpus, from_shipped: bool) -> str:
    def yes(condition: object) -> str:
        return "yes" if condition else "no"

    counts = Counter(example.source for example in corpus.train)
    data = [f"- {count:,} studies of {_TERMS.get(source, source)}." for source, count in counts.items()]
    rows = [
        f"| {concept} | {'yes' if c.assessed else '**no**'} | {c.auc_lower_bound or 'too few positives'} "
        f"| {c.positives} | {c.collection or corpus.home} | {yes(c.floor)} | {yes(c.side_confidence)} |"
        for concept, c in manifest.concepts.items()
    ]
    model = f"`{manifest.encoder.model}`"
    adapted, public = f"adapted from {model}, and is in the bundle", f"{model}, which is not in it"
    return _CARD.format(
        manifest=manifest,
        encoder=adapted if manifest.encoder.bundled else public,
        splits="`val`, with `test` where `val` has too few" if corpus.assessing else "`val`",
        data="\n".join(data + [_INHERITED] * from_shipped),
        rows="\n".join(rows),
        bound=MIN_AUC_BOUND,
        positives=MIN_POSITIVES,
    )
