"""The findings that someone must be told of at once."""

import re

from suremed.domain.observation import Concept, Device
from suremed.language.mention import Mention
from suremed.language.tagging import Tag

MISPLACED = "misplaced tube or line"

_CONCEPTS = {Concept.PNEUMOTHORAX: "pneumothorax", Concept.FREE_AIR: "free air"}
_AIRWAY = {"bronchus", "trachea", "lungs", "pleura", "carina"}
_ASTRAY_IN_A_VEIN = {"aorta", "azygos", "pleura"}
_NEVER_IN: dict[Device | None, set[str]] = {
    Device.ENDOTRACHEAL_TUBE: {"bronchus", "esophagus", "abdomen"},
    Device.TRACHEOSTOMY: {"bronchus", "esophagus", "tissues"},
    Device.ENTERIC_TUBE: _AIRWAY - {"carina"},
    Device.CENTRAL_LINE: _ASTRAY_IN_A_VEIN,
    Device.PICC: _ASTRAY_IN_A_VEIN,
    Device.PORT: _ASTRAY_IN_A_VEIN,
    Device.CATHETER: {"azygos"},
    None: {"bronchus", "azygos"},
}
"""The organs that each kind of device must not enter."""
_NEVER_ENDS_IN: dict[Device | None, set[str]] = {
    Device.ENDOTRACHEAL_TUBE: {"neck", "carina"},
    Device.ENTERIC_TUBE: {"esophagus", "neck", "junction"},
    Device.CENTRAL_LINE: {"neck"},
    Device.PICC: {"neck"},
    Device.CHEST_TUBE: {"tissues", "abdomen"},
}
_ABOVE = ("above", "proximal to", "superior to", "short of", "from")
_BELOW = ("below", "beyond", "past", "distal to", "inferior to", "beneath", "under")
_BESIDE = ("level with", "near", "adjacent to", "via", "behind", "along", "toward", "towards")
_NEAREST_MM = 20
"""A breathing tube any nearer to the carina can enter a bronchus when the neck bends."""


def critical_kind(sentence: str, mention: Mention, name: Tag, tags: list[Tag]) -> str:
    """The kind of critical finding that a mention is, or "". `tags` are all that is said of it."""
    states = {tag.get("state") for tag in tags}
    if kind := next((t.get("other") for t in tags if t.get("other") not in ("", "some", "fault")), ""):
        return kind if mention.concept is not Concept.PNEUMOTHORAX else "pneumothorax"
    if mention.concept is Concept.ENLARGED_CARDIOMEDIASTINUM and name.words.startswith("wide"):
        return "widened mediastinum"
    if mention.concept is None and "shifted" in states and mention.organ.endswith("mediastinum"):
        return "mediastinal shift"
    if mention.is_device or mention.advice or (mention.concept is None and name.is_("misplaced")):
        return MISPLACED if _is_misplaced(sentence, mention, name, tags) else ""
    return _CONCEPTS.get(mention.concept, "") if mention.concept else ""


def _is_misplaced(sentence: str, mention: Mention, name: Tag, tags: list[Tag]) -> bool:
    denial = next((tag.start for tag in tags if tag.is_("deny") and tag.start > name.start), len(sentence))
    tags = [tag for tag in tags if tag.start < denial]
    if any(tag.is_("advice") for tag in tags) and any(tag.is_("move") for tag in tags):
        return True
    if any(tag.is_("misplaced") for tag in tags) or not mention.is_device:
        return not mention.advice and not any(
            tag.is_("before") or tag.is_("now") for tag in tags[1:] if not tag.is_("verb")
        )
    kind = mention.detail if isinstance(mention.detail, Device) else None
    today = max((tag.start for tag in tags if tag.is_("now")), default=0)
    places = _places([tag for tag in tags if tag.start > max(name.start, today)])
    inside = [tag.get("organ") for relation, tag in places if relation not in (*_ABOVE, *_BELOW, *_BESIDE)]
    if _NEVER_IN.get(kind, set()).intersection(inside):
        return True
    coiled = any(tag.is_("coiled") for tag in tags)
    if coiled and {"neck", "esophagus"}.intersection(inside):
        return True
    if kind is Device.ENDOTRACHEAL_TUBE and any(tag.words in ("low", "high", "deep") for tag in tags[-2:]):
        return True
    relation, last = places[-1] if places else ("", name)
    if kind is Device.CHEST_TUBE and relation == "outside":
        return True
    organ = last.get("organ")
    if organ == "carina" and kind in (Device.ENDOTRACHEAL_TUBE, None) and relation in _ABOVE:
        length = re.search(
            r"(\d*\.?\d+)\s*([cm])m\W+(?:\w+\W+){1,5}$",
            sentence[max(0, last.start - 60) : last.start].lower(),
        )
        return bool(length and float(length[1]) * (10 if length[2] == "c" else 1) < _NEAREST_MM)
    if kind is Device.ENTERIC_TUBE and organ in ("junction", "diaphragm"):
        return relation in _ABOVE or (organ == "junction" and relation not in _BELOW)
    in_ventricle = "ventricle" in last.words and kind in (Device.CENTRAL_LINE, Device.PICC, Device.PORT)
    passes = relation in ("through", "down", "via", "from", "along") or (
        relation in _BELOW and organ != "carina"
    )
    return (in_ventricle or organ in _NEVER_ENDS_IN.get(kind, ())) and not passes


def _places(tags: list[Tag]) -> list[tuple[str, Tag]]:
    """Each organ, with the preposition or verb that puts the device there."""
    places, relation = [], ""
    for tag in tags:
        if tag.is_("in", "at", "verb") and not (tag.words == "to" and relation in _ABOVE):
            relation = tag.words
        elif tag.words == "level" and relation == "at":
            relation = "at the level"
        elif (
            tag.is_("organ")
            and relation
            and not (relation == "at the level" and tag.get("organ") in _ASTRAY_IN_A_VEIN)
        ):
            places.append((relation, tag))
    return places
