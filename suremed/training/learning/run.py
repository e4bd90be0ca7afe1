"""From signed reports to a new bundle and its comparison with the current one."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import torch
from tqdm import tqdm

from suremed.bundle.factory import Models
from suremed.bundle.folder import MODEL_CARD, Bundle
from suremed.errors import InputError
from suremed.language.labeller import load_labeller
from suremed.pipeline import Pipeline
from suremed.training.learning.comparison import Comparison, compare, draft_both
from suremed.training.learning.reviews import Review, SiteData, require_enough
from suremed.training.learning.tuning import tune
from suremed.training.workspace import Workspace
from suremed.vision.image_model import FeatureStore

_CARD = """# SURE-Med bundle `{name}`

The bundle `{parent}` ({hash}), fine-tuned on {count} reports signed at one site. Its weights and
vocabulary can hold words from those reports: treat it as patient data. The parent's card follows. Its
limits and terms still hold; its figures are the parent's.

{comparison}

---

{card}"""


class _SameEncoder:
    """Learning leaves the encoder alone, so both bundles use the features stored under the current one."""

    def __init__(self, store: FeatureStore, bundle: str) -> None:
        self._store, self._bundle = store, bundle

    def get(self, digest: str, bundle: str) -> bytes | None:
        return self._store.get(digest, self._bundle)

    def put(self, digest: str, bundle: str, data: bytes) -> None:
        self._store.put(digest, self._bundle, data)


def learn(
    current: Bundle, reviews: Callable[[], Iterable[Review]], features: FeatureStore, out: Path, epochs: float
) -> Comparison:
    """`reviews` is called once for each pass, so that only one study's pixels are in memory at a time."""

    def usable() -> Iterator[Review]:
        return (review for review in reviews() if review.usable)

    if current.manifest.decoder_vision:
        raise InputError(current.folder, "an imported bundle cannot learn; train one with the paper recipe")
    require_enough(usable())
    torch.manual_seed(0)
    labeller, shared = load_labeller(current.manifest.labeller), _SameEncoder(features, current.hash)
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".learning-", dir=out.parent) as scratch:
        workspace = Workspace(Path(scratch), seed=0)
        models = Models(current, features=shared)
        data = SiteData(tqdm(usable(), "reading reports"), models.images, labeller)
        manifest, changed = tune(models, data, workspace, epochs)
        parts = {part: current.tensors(part) for part in current.parts} | changed
        named = manifest.model_copy(update={"name": out.name})
        new = Bundle.write(Path(scratch) / "bundle", named, parts, "", current.encoder_folder)

        held_out = tqdm((review for review in usable() if review.split == "test"), "comparing")
        before, after = (Pipeline.load(bundle.folder, features=shared) for bundle in (current, new))
        comparison = compare(draft_both(held_out, before, after, labeller), labeller)
        parent_card = current.folder / MODEL_CARD
        card = _CARD.format(
            name=out.name,
            parent=current.manifest.name,
            hash=current.hash[:12],
            count=len(data.studies("train")),
            comparison=comparison.table(),
            card=parent_card.read_text(encoding="utf-8") if parent_card.exists() else "",
        )
        (new.folder / MODEL_CARD).write_text(card, encoding="utf-8")
        new.folder.rename(out)
    return comparison
