"""Read the fields of one mention from the tags that are said of it, and keep the span of each."""

import re
from dataclasses import replace
from itertools import pairwise
from typing import Any

from suremed.domain.observation import (
    Age,
    Bone,
    Change,
    Concept,
    Device,
    Presence,
    Severity,
    Zone,
    joint_side,
)
from suremed.domain.vocabulary import Side
from suremed.language.critical import critical_kind
from suremed.language.heads import organ_in
from suremed.language.mention import Mention, Span
from suremed.language.phrases import PREPOSITIONS, Head
from suremed.language.tagging import Tag

_DISTANCE = ("above", "below", "from", "beyond", "past")
"""After a length, these and phrases such as "distal to" make it a distance."""
_DESCRIBING = ("other", "description", "artifact", "misplaced", "coiled", "another", "which")
_STEM = 6


def mention_of(sentence: str, head: Head, tags: list[Tag], status: Presence, cue: Tag | None) -> Mention:
    """`cue` is the word that gave it its `status`."""
    concept, device = head.concept, head.concept is Concept.SUPPORT_DEVICES
    sharing = list(tags) if tags[0].start < head.tag.start else [head.tag]  # "small right" shares a noun
    noun = [tag for tag in head.group if tag in tags] or sharing
    while device and noun[-1].start > head.tag.start and not noun[-1].is_("device"):
        noun.pop()  # "tip 2 cm" says where it is
    extubated = head.tag.words.startswith("extubat")
    status = Presence.ABSENT if extubated else status
    gone = status is Presence.ABSENT and (
        extubated or bool(cue and (cue.is_("gone") or cue.words == "no longer"))
    )
    tip = _tip(tags, noun) if device else []
    read = _field_tags(head, tags, noun, tip)
    if status is Presence.ABSENT:
        read |= {"change": [cue] if gone and cue else [], "again": []}
    read["status"] = [cue] if cue and not gone else []

    severity = next((Severity(tag.get("severity")) for tag in read["severity"]), None)
    if head.tag.get("state") == "borderline" and concept and status is not Presence.ABSENT:
        status, severity = Presence.POSSIBLE, Severity.MINIMAL
    fault = not concept and head.tag.get("other") == "fault" and status is Presence.ABSENT and not gone
    fault = fault and not any(tag.is_("description") and tag.words != "focal" for tag in noun)
    limits = (tag for tag in tags if tag.start <= head.tag.start and not tag.is_("severity"))
    mention = Mention(
        concept,
        status,
        name=span_of([head.tag]),
        noun=span_of(noun),
        extent=span_of(tags),
        side=joint_side(Side(tag.get("side")) for tag in read["side"]),
        zones=zones_in(read["zones"]),
        severity=severity,
        change=Change.RESOLVED
        if gone
        else _course(sentence, read)
        if status is not Presence.ABSENT
        else None,
        detail=_detail(sentence, head, tags, noun, read["detail"]),
        age=next((Age(tag.get("age")) for tag in read["age"]), None),
        spans={name: tuple(span_of([tag]) for tag in found) for name, found in read.items() if found}
        | ({"tip": (span_of(tip),)} if any(tag.is_("organ", "size") for tag in tip) else {}),
        organ=head.organ or organ_in(tags) or "chest" * fault,
        words=_stems(sentence, head, tags),
        blanket=fault,
        advice=not concept and head.tag.is_("advice"),
        limited=status is Presence.ABSENT and not gone and any(tag.is_("limit") for tag in limits),
    )
    critical = critical_kind(sentence, mention, head.tag, tags) if mention.seen else ""
    return replace(mention, critical=critical) if critical else mention


def span_of(tags: list[Tag]) -> Span:
    return Span(min(tag.start for tag in tags), max(tag.end for tag in tags))


def zones_in(tags: list[Tag]) -> tuple[Zone, ...]:
    return tuple(zone for zone in Zone if any(zone in tag.get("zones").split() for tag in tags))


def _field_tags(head: Head, tags: list[Tag], noun: list[Tag], tip: list[Tag]) -> dict[str, list[Tag]]:
    device = head.concept is Concept.SUPPORT_DEVICES
    # The word that makes an organ a finding qualifies nothing: "large" in "the heart is large".
    paired = head.concept and head.tag.is_("state") and not _moves(head.tag, tags)
    free = [tag for tag in tags if not (paired and tag is head.tag)]
    graded = [tag for tag in free if not (tag.is_("severity") and _grades_a_change(tag, tags))]
    degrees, old_degrees = _now_and_then(graded, "severity")
    sizes, old_sizes = sizes_in(free)
    of_organs = [tag for tag, following in pairwise(tags) if following.is_("organ")]  # "over a healed rib"
    placed = not device and head.concept is not Concept.HILAR_ENLARGEMENT
    return {
        "side": _nearest("side", [tag for tag in free if tag not in tip], noun) or _side_of_chest(tip),
        "zones": [tag for tag in free if tag.is_("zones") and placed],
        "severity": [] if device else degrees[-1:],
        "detail": [] if device else sizes[:1],
        "distance": [tag for tag in tip if tag.is_("size") and tag not in old_sizes][-1:],
        "age": [tag for tag in free if tag.is_("age") and (tag in noun or tag not in of_organs)][:1],
        "change": [tag for tag in free if tag.is_("change") and _is_change(tag, free, noun, device)],
        "earlier": [*old_sizes, *old_degrees, *(t for t in tags if t.is_("since") and not t.is_("filler"))],
        "again": [tag for tag in tags if tag.is_("again") or tag.words == "now"],
    }


def _nearest(kind: str, tags: list[Tag], noun: list[Tag]) -> list[Tag]:
    candidates = [tag for tag in tags if tag.is_(kind)]
    return [tag for tag in candidates if tag in noun] or candidates


def _detail(sentence: str, head: Head, tags: list[Tag], noun: list[Tag], sizes: list[Tag]) -> Any:
    if head.concept is Concept.SUPPORT_DEVICES:
        return Device(head.tag.get("device")) if head.tag.get("device") not in ("", "some") else None
    if head.concept is Concept.FRACTURE:
        return next((Bone(tag.get("bone")) for tag in _nearest("bone", tags, noun)), None)
    return _millimetres(sentence, sizes[0]) if sizes else None


def _course(sentence: str, read: dict[str, list[Tag]]) -> Change | None:
    """A word for it or, failing that, what a size and an earlier size say."""
    sizes = [_millimetres(sentence, t) for t in [*read["detail"], *read["earlier"][:1]] if t.is_("size")]
    if read["change"] or not (read["detail"] and len(sizes) == 2 and sizes[0] and sizes[1]):
        return _change(read["change"])
    return (
        Change.UNCHANGED if sizes[0] == sizes[1] else Change.WORSE if sizes[0] > sizes[1] else Change.BETTER
    )


def _stems(sentence: str, head: Head, tags: list[Tag]) -> frozenset[str]:
    def describes(tag: Tag) -> bool:
        if tag is head.tag or tag.is_("concept"):
            return tag is head.tag and not head.concept
        state = tag.is_("state") and not tag.is_("severity", "change")
        return (not tag.senses or tag.is_(*_DESCRIBING) or state) and tag.get("other") != "fault"

    said = (sentence[t.start : t.end].lower() if "<" in t.words else t.words for t in tags if describes(t))
    return frozenset(word[:_STEM] for words in said for word in words.split())


def _moves(tag: Tag, tags: list[Tag]) -> bool:
    """Whether "increased" says how the finding has changed, and not only what it is."""
    return tag.words == "enlarging" or (
        tag.words.endswith("creased") and any(t.is_("since") or t.words in ("has", "have") for t in tags)
    )


def _tip(tags: list[Tag], noun: list[Tag]) -> list[Tag]:
    """What is said of where a device lies."""
    after = [tag for tag in tags if tag.start >= noun[-1].end or (tag.is_("tip") and tag in noun)]
    first = next((at for at, tag in enumerate(after) if tag.is_("in", "at", "size", "organ")), len(after))
    last = max(
        (at for at, tag in enumerate(after) if tag.is_("organ", "size", "side", "zones") or not tag.senses),
        default=-1,
    )
    return after[first : last + 1]


def _side_of_chest(tip: list[Tag]) -> list[Tag]:
    """A device has the side of the chest that it lies over, but not that of the bronchus it ends in."""
    return (
        [tag for tag in tip if tag.is_("side")][:1]
        if organ_in(tip) in ("", "chest", "tissues", "pleura")
        else []
    )


def _now_and_then(tags: list[Tag], kind: str) -> tuple[list[Tag], list[Tag]]:
    """Tell today's values from those after "previously" or "from", or before "on the prior study"."""
    current, past, then = list[Tag](), list[Tag](), False
    for at, tag in enumerate(tags):
        if tag.is_(kind):
            dated = any(each.is_("before") and not each.is_("verb", "at") for each in tags[at + 1 : at + 2])
            dated = dated and not any(each.is_(kind) for each in tags[at + 2 : at + 4])
            (past if then or dated else current).append(tag)
        elif tag.is_("before", "now") or tag.words in ("to", "is", "are", "measures") or tag.is_("concept"):
            then = tag.is_("before")
    if len(current) > 1 and any(tag.is_("now") for tag in tags):
        return current[-1:], past + current[:-1]
    return (
        (current, past)
        if current
        else (past if any(t.is_("verb") and t.is_("before") for t in tags) or kind == "severity" else [], [])
    )


def sizes_in(tags: list[Tag]) -> tuple[list[Tag], list[Tag]]:
    """Sizes now and then. A distance or a step is none: "3 cm above the diaphragm", "grown by 2 mm"."""
    edged = [None, *tags, None]
    distances = [
        tag
        for last, tag, following in zip(edged, tags, edged[2:], strict=False)
        if tag.is_("size")
        and ((following and _is_distance(tags, following)) or (last and last.words == "by"))
    ]
    return _now_and_then([tag for tag in tags if tag not in distances], "size")


def _is_distance(tags: list[Tag], following: Tag) -> bool:
    old_size = any(tag.is_("size") for tag in tags[tags.index(following) + 1 :][:1])
    placing = following.words in _DISTANCE or (following.is_("at") and following.words.endswith(" to"))
    return placing and not old_size


def _millimetres(sentence: str, size: Tag) -> float | None:
    """The largest dimension."""
    text = sentence[size.start : size.end].lower().replace(",", ".")
    largest = max(map(float, re.findall(r"\d*\.?\d+", text))) * (10 if re.search(r"cm|centi", text) else 1)
    return round(largest, 1) if 0.1 <= largest < 999 else None


def _grades_a_change(tag: Tag, tags: list[Tag]) -> bool:
    """As in "slightly improved", "increased slightly" and "mild interval increase"."""
    if tag.words.endswith("ly") and any(t.is_("change") for t in tags[: tags.index(tag)][-1:]):
        return not any(t.is_("state", "description", "misplaced") for t in tags[tags.index(tag) + 1 :][:1])
    following = [each for each in tags[tags.index(tag) + 1 :][:2] if each.words != "interval"][:1]
    adverb_or_noun = following and (
        tag.words.endswith("ly")
        or any(t.is_(*PREPOSITIONS) for t in tags[tags.index(following[0]) + 1 :][:1])
    )
    return bool(adverb_or_noun and following[0].get("change") in ("better", "worse", "some"))


def _is_change(tag: Tag, tags: list[Tag], noun: list[Tag], device: bool) -> bool:
    """ "Increased markings" and "larger than the right" describe one film."""
    value, after = tag.get("change"), tags[tags.index(tag) + 1 :][:3]
    if value in ("advanced", "retracted"):
        return device and not any(each.is_("advice") for each in tags)
    if tag.words == "enlargement":  # of an effusion, and not of an atrium
        grows = any(each.is_("of", "in") for each in after[:1]) and any(each.is_("concept") for each in tags)
        return grows or any(each.words == "interval" for each in tags)
    if tag.words in ("larger", "smaller", "worse", "bigger") and any(each.is_("side") for each in after):
        return after[0].words != "than" and not (
            after[0].is_("at") and any(t.get("side") == "bilateral" or t.words.endswith("s") for t in noun)
        )
    if tag.words in ("increased", "diminished", "reduced") and tag in noun and tag is not noun[-1]:
        return any(each.is_("since") or each.words == "interval" for each in tags) or any(
            each.get("concept") in ("Pleural Effusion", "Pneumothorax", "Edema") for each in noun
        )
    return value != "some" and not (
        tag.words in ("placement", "insertion") and not any(t.is_("of") for t in after[:1])
    )


def _change(tags: list[Tag]) -> Change | None:
    """The last word on it stands, but "persistent" yields to any other."""
    values = [
        tag.get("change")
        for tag in sorted(tags, key=lambda tag: not tag.words.startswith(("persist", "continu", "redemon")))
    ]
    moving = [value for value in values if value != "unchanged"]
    return Change((moving or values)[-1]) if values else None
