"""View repair: when the pixels overrule a tag."""

from collections.abc import Mapping, Sequence

from suremed.domain.case import Radiograph
from suremed.domain.result import ViewRepair
from suremed.domain.vocabulary import View
from suremed.imaging.tags import normalise_view


def repair_view(
    image: Radiograph,
    probabilities: Mapping[View, float],
    overrule_at: float,
    override: View | None = None,
    faults: Sequence[str] = (),
) -> ViewRepair:
    """A tag stands unless the classifier is sure that it is wrong. The reader's choice wins over both.

    No tag protects an image that looks like no chest radiograph, since a draft for it is the greater harm.
    """
    tag = normalise_view(image.tagged)
    seen = max(probabilities, key=lambda view: probabilities[view])
    predicted: View
    if seen is View.OTHER:
        predicted, reason = seen, "not a chest radiograph"
    elif tag is None:
        predicted, reason = seen, "tag not recognised" if image.tagged else "tag missing"
    elif tag is seen:
        predicted, reason = seen, "tag confirmed"
    elif 1 - probabilities[tag] >= overrule_at:
        predicted, reason = seen, "tag overruled"
    else:
        predicted, reason = tag, f"tag kept, though the image may be {seen}"
    repaired = override or predicted
    return ViewRepair(
        file=image.name,
        tagged=image.tagged,
        repaired=repaired,
        confidence=probabilities[repaired],
        predicted=predicted,
        reason="reader's choice" if override else reason,
        faults=list(faults),
    )
