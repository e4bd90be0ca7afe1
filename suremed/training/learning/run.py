"""From signed reports to a new bundle and its comparison with the current one."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

from tqdm import tqdm

from suremed.bundle.factory import Models
from suremed.bundle.folder import MODEL_CARD, Bundle
from suremed.domain.vocabulary import FINDINGS
from suremed.training.learning.comparison import Comparison, Verdicts, compare
from suremed.training.learning.fitting import fit_site
from suremed.training.learning.reviews import Review, Signed
from suremed.vision.image_model import FeatureStore
from suremed.vision.site_head import SITE

_CARD = """# SURE-Med bundle `{name}`

The bundle `{parent}` ({hash}), with probabilities and thresholds fitted to {count} reports signed at one
site. It holds no text from them. The parent's card follows. Its limits and terms still hold; its figures
are the parent's.

{comparison}

---

{card}"""


def learn(
    current: Bundle,
    reviews: Iterable[Review],
    features: FeatureStore,
    out: Path,
    taus: tuple[float, float] | None = None,
) -> Comparison:
    """`taus` are the τ and τ_high that the site has adopted, which hold since the filter is not changed."""
    models, manifest = Models(current, features=features), current.manifest
    learnt, held_out = Signed.of(tqdm(reviews, "reading reports"), models.images, models.labeller).split()
    head, concepts = fit_site(learnt, manifest.concepts)
    truth = held_out.labels[:, : len(FINDINGS)].double().numpy()
    before = models.images.estimator.probabilities(held_out.logits.to(models.device)).detach()
    verdicts = Verdicts(before, manifest.concepts), Verdicts(head(held_out.logits).sigmoid(), concepts)
    comparison = compare(held_out.patients, truth, *verdicts)
    thresholds = manifest.thresholds.model_copy(update={"tau": taus[0], "tau_high": taus[1]} if taus else {})
    parent_card = current.folder / MODEL_CARD
    card = _CARD.format(
        name=out.name,
        parent=manifest.name,
        hash=current.hash[:12],
        count=len(learnt.patients),
        comparison=comparison.table(),
        card=parent_card.read_text(encoding="utf-8") if parent_card.exists() else "",
    )
    manifest = manifest.model_copy(update={"name": out.name, "concepts": concepts, "thresholds": thresholds})
    parts = {part: current.tensors(part) for part in current.parts} | {SITE: head.state_dict()}
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".learning-", dir=out.parent) as scratch:
        written = Bundle.write(Path(scratch) / "bundle", manifest, parts, card, current.encoder_folder)
        written.folder.rename(out)
    return comparison
