"""Change one field of a mention by replacing its span. Words outside the span stay as they are.

Each way of making a change is tried in turn, and the sentence is read again. The first that reads as that
change and no other is taken. Where none does, the edit is declined, and the reader makes it in the text.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any

from suremed.domain.observation import Age, Bone, Change, Concept, Device, Presence, Severity, Zone
from suremed.domain.vocabulary import Side
from suremed.language.comparing import comparison_splices, mentions_with
from suremed.language.mention import FIELDS, Mention, Span
from suremed.language.phrases import JOINTS
from suremed.language.reading import read
from suremed.language.splicing import Splice, is_noun, is_plural, made_singular, spliced, tags_in
from suremed.language.tagging import Tag, tags_of
from suremed.language.wording import BONES, grade, length

Ways = Iterator[list[Splice]]

_LONGEST = 1000
"""Characters in a sentence that is edited. Each try reads it again, so a longer one is declined."""
_ORDER = ("change", "size", "severity", "age", "description", "side", "zones")
"""That of English adjectives: "new 8 mm spiculated left apical nodule"."""
_ADVERBS = dict(zip(Severity, ("minimally", "mildly", "moderately", "severely"), strict=True))
_ADJECTIVES = dict(zip(Zone, ("apical", "upper zone", "mid zone", "basilar", "perihilar"), strict=True))
_NOUNS = dict(zip(Zone, ("apex", "upper zone", "mid zone", "base", "perihilar region"), strict=True))
_JOINT = re.compile(r",? (?:(and|or|nor) )?(?:an? |the )?", re.I)


def edit(sentence: str, mention: Mention, field: str, value: Any) -> str | None:
    """The sentence with `value` in that field, or None if declined. An empty `value` clears the field."""
    if getattr(mention, field) == value and field != "change":
        return sentence
    if len(sentence) > _LONGEST:
        return None
    mentions = read(sentence)
    group = mentions_with(mentions, mention)
    free = {field, *{"change": ("status", "severity"), "detail": ("change",)}.get(field, ())}
    if field == "change" and Change.RESOLVED not in (value, mention.change):
        free = {field}

    def fits(old: Mention, new: Mention) -> bool:
        if old is mention:
            return _same(old, new, free) and getattr(new, field) == value
        return _same(
            old, new, free if old in group or (old.name == mention.name and old.interprets) else set()
        )

    for splices in _WAYS[field](sentence, mention, value):
        text = spliced(sentence, splices)
        if len(read(text)) == len(mentions) and all(map(fits, mentions, read(text))):
            return text
    return None


def remeasured(sentence: str, mention: Mention, millimetres: float, before: float | None) -> str | None:
    """With a new size and, if it differs, the one `before`. For a device it is the distance of its tip."""
    at = read(sentence).index(mention)
    if mention.is_device:
        distance = f"{millimetres / 10:g} cm"
        if spans := mention.spans.get("distance"):
            return spliced(sentence, [Splice(*spans[0], distance)])
        unplaced = mention.detail is Device.ENDOTRACHEAL_TUBE and "tip" not in mention.spans
        tip = f" with its tip {distance} above the carina"
        return spliced(sentence, next(_appended(sentence, mention, tip))) if unplaced else None
    if before in (None, millimetres):
        return edit(sentence, mention, "detail", millimetres)
    sentence = edit(sentence, mention, "change", None) or sentence
    if (text := edit(sentence, read(sentence)[at], "detail", millimetres)) is None:
        return None
    ending = next(_appended(text, read(text)[at], f", previously {length(before or 0)}"))[0]
    return spliced(text, [ending._replace(text=ending.text + "," * bool(text[ending.end :].strip(".")))])


def without(sentence: str, mention: Mention) -> str | None:
    """The sentence less the mention and what interprets it: "" if nothing is left, None if it cannot go."""
    if len(sentence) > _LONGEST:
        return None
    mentions = read(sentence)
    group = mentions_with(mentions, mention)
    rest = [each for each in mentions if each not in group]
    if not rest:
        return ""
    for splices in _cuts(sentence, group, rest):
        text = _agreeing(spliced(sentence, splices))
        if len(read(text)) == len(rest) and all(
            _same(a, b, set()) for a, b in zip(rest, read(text), strict=True)
        ):
            return text
    return None


def keeping(sentence: str, wanted: Callable[[Mention], bool]) -> str:
    """The sentence less each mention that is not wanted, as far as they can be cut out."""
    for at in reversed(range(len(read(sentence)))):
        mentions = read(sentence)
        leads = at < len(mentions) and not mentions[at].interprets
        if leads and not any(map(wanted, mentions_with(mentions, mentions[at]))):
            shorter = without(sentence, mentions[at])
            sentence = sentence if shorter is None else shorter
    return sentence


def uncompared(sentence: str) -> str:
    """The sentence less its comparison words, as far as they can be taken out. What has resolved stays."""
    for at in range(len(read(sentence))):
        mention = read(sentence)[at]
        if mention.seen and mention.spans.keys() & {"change", "earlier", "again"}:
            sentence = edit(sentence, mention, "change", None) or sentence
    return sentence


def unheaded(sentence: str) -> str:
    """The sentence without a heading such as "Lungs:", unless it needs the heading: "Heart: Enlarged."."""
    heading, _, body = sentence.rpartition(": ")
    if not heading or read(f"{heading}:") or len(read(body)) != len(read(sentence)):
        return sentence
    pairs = zip(read(sentence), read(body), strict=True)
    return (
        body
        if all(_same(old, new, set()) and (old.organ == new.organ or not old.blanket) for old, new in pairs)
        else sentence
    )


def mirrored(text: str) -> str:
    """With "left" and "right" exchanged."""

    def other(word: re.Match[str]) -> str:
        swapped = "right" if word[0].lower() == "left" else "left"
        return swapped.title() if word[0][0].isupper() else swapped

    return re.sub(r"\b(?:left|right)\b", other, text, flags=re.I)


def _same(old: Mention, new: Mention, but: set[str]) -> bool:
    return old.concept is new.concept and all(
        getattr(old, n) == getattr(new, n) for n in FIELDS if n not in but
    )


def _slot(sentence: str, mention: Mention, kind: str) -> int:
    """Where an adjective of this kind belongs among those before the name."""

    def rank(tag: Tag) -> int:
        if tag.start >= mention.name.start or (
            tag.is_("organ", "concept", "device") and not tag.is_("side", "zones")
        ):
            return len(_ORDER)
        counts = tag.words in (
            "<number>",
            "multiple",
            "several",
            "few",
            "numerous",
            "two",
            "three",
            "scattered",
        )
        own = (_ORDER.index(each) for each in _ORDER if tag.is_(each))
        return (
            -1
            if counts or (tag.is_("filler") and not tag.is_("severity"))
            else next(own, _ORDER.index("description"))
        )

    tags = tags_in(sentence, mention.noun)
    return next((tag.start for tag in tags if rank(tag) > _ORDER.index(kind)), mention.name.start)


def _put(sentence: str, mention: Mention, field: str, kind: str, words: str) -> Ways:
    """In place of the field's words, or else before the name."""
    if spans := mention.spans.get(field):
        yield [Splice(*spans[0], words), *(Splice(*span) for span in spans[1:])]
    elif is_noun(sentence, mention):
        at = _slot(sentence, mention, kind)
        yield [Splice(at, at, f"{words} ")]


def _appended(sentence: str, mention: Mention, words: str) -> Ways:
    """At the end of the clause that names it, and so before ", unchanged" or "with its tip in"."""
    tags = tags_in(sentence, Span(mention.noun.end, mention.extent.end))
    joints = (tag for tag in tags if tag.is_(*JOINTS) and tag.words not in ("and", "or"))
    at = len(sentence[: next((tag.start for tag in joints), mention.extent.end)].rstrip())
    yield [Splice(at, at, words)]


def _side(sentence: str, mention: Mention, side: Side | None) -> Ways:
    tags, spans = tags_of(sentence), mention.spans.get("side", ())
    own = [tag for tag in tags if Span(tag.start, tag.end) in spans]
    if (
        side is Side.LEFT
        and Zone.MIDDLE in mention.zones
        and re.search(r"middle lobe|\brml", mention.extent.of(sentence), re.I)
    ):
        return  # The left lung has no middle lobe.
    if not own:
        placed = [
            tag
            for tag in tags_in(sentence, mention.extent)
            if tag.is_("zones", "bone") or tag.get("organ") in ("diaphragm", "angles", "hila", "lungs")
        ]
        if (
            placed
            and placed[0].start >= mention.noun.end
            and side is not Side.BILATERAL
            and not is_plural(placed[0].words)
        ):
            yield [Splice(placed[0].start, placed[0].start, f"{side} ")]
        if side is not Side.BILATERAL or _takes_bilateral(sentence, mention):
            yield from _put(sentence, mention, "side", "side", str(side))
        yield from _appended(
            sentence, mention, " bilaterally" if side is Side.BILATERAL else f" on the {side}"
        )
        return
    if (len(own) > 1 and len({tag.get("side") for tag in own}) > 1) or " than " in own[0].words:
        if len(own) == 2 and _JOINT.fullmatch(sentence[own[0].end : own[1].start]) and side:
            yield [
                Splice(own[0].start, own[1].end, side),
                *made_singular(sentence, tags_in(sentence, mention.extent)),
            ]
        return
    if side in (Side.LEFT, Side.RIGHT):
        words = [_one_side(sentence, tag, side) for tag in own]
        singular = (
            made_singular(sentence, tags_in(sentence, mention.extent))
            if mention.side is Side.BILATERAL
            else []
        )
        plural_verb = any(tag.words in ("are", "have", "appear", "remain") for tag in tags)
        if all(words) and not (
            plural_verb and any(mention.name.start < each.end <= mention.name.end for each in singular)
        ):
            yield [
                *(Splice(tag.start, tag.end, word) for tag, word in zip(own, words, strict=True)),
                *singular,
            ]
        return
    cleared = [_no_side(tags, tag) for tag in own]
    if side is None:
        yield cleared
        return
    if (
        len(own) == 1
        and own[0].start < mention.name.start
        and own[0].words in ("left", "right")
        and _takes_bilateral(sentence, mention)
    ):
        yield [cleared[0]._replace(text="bilateral")]
    for ending in _appended(sentence, mention, " bilaterally"):
        yield cleared + ending


def _takes_bilateral(sentence: str, mention: Mention) -> bool:
    """ "Bilateral" needs a plural or a mass noun. Any other keeps its number, and takes "bilaterally"."""
    name = mention.noun.of(sentence).lower()
    uncounted = name.endswith(("sis", "ing", "ema", "disease", "tion", "nia", "fluid"))
    return (is_plural(name) or uncounted) and not re.search(r"\ban? $", sentence[: mention.noun.start], re.I)


def _one_side(sentence: str, tag: Tag, side: Side) -> str:
    if re.fullmatch(r"[rl][uml][lz]", tag.words):
        return (side[0].upper() if sentence[tag.start].isupper() else side[0]) + sentence[
            tag.start + 1 : tag.end
        ]
    other = {"bilaterally": f"on the {side}", "both": f"the {side}", "lingula": "", "lingular": ""}
    if tag.words == "both" and sentence[tag.end :].startswith(" the "):
        return ""
    return other.get(tag.words, f"{side} {tag.words[2:]}" if tag.is_("zones") else side)


def _no_side(tags: list[Tag], tag: Tag) -> Splice:
    at = tags.index(tag)
    before, after = [each.words for each in tags[max(0, at - 2) : at]], tags[at + 1 : at + 2]
    end = after[0].end if after and after[0].words in ("sided", "side") else tag.end
    if tag.is_("zones"):
        lobe = f"{tag.get('zones')} {'zone' if tag.words.endswith('z') else 'lobe'}"
        return Splice(tag.start, end, tag.words[2:] if tag.words.startswith("bi") else lobe)
    alone = not after or end > tag.end or not (after[0].is_("organ", "zones", "plain") or not after[0].senses)
    return Splice(
        tags[at - 2].start if alone and before[-1:] == ["the"] and before[0] in ("on", "at") else tag.start,
        end,
    )


def _zones(sentence: str, mention: Mention, zones: tuple[Zone, ...]) -> Ways:
    tags, zone = tags_of(sentence), zones[0] if zones else None
    own = [at for at, tag in enumerate(tags) if Span(tag.start, tag.end) in mention.spans.get("zones", ())]
    if not own and zone:
        lung = next(
            (tag for tag in tags_in(sentence, mention.extent) if tag.words in ("lung", "lungs")), None
        )
        if lung and zone is not Zone.APICAL:
            yield [Splice(lung.start, lung.start, f"{'mid' if zone is Zone.MIDDLE else zone} ")]
        yield from _put(sentence, mention, "zones", "zones", _ADJECTIVES[zone])
        yield from _appended(sentence, mention, f" in the {_NOUNS[zone]}")
    if len(own) != 1:
        return
    tag, after = tags[own[0]], tags[own[0] + 1 : own[0] + 2]
    region = after[0] if after and re.fullmatch(r"(?:lobe|zone|lung|region|area)s?", after[0].words) else None
    side = {"left": "left ", "right": "right ", "bilateral": "bilateral "}.get(tag.get("side"), "")
    before = tags[own[0] - 1].words if own[0] else ""
    upright = zone in (Zone.UPPER, Zone.LOWER) or (zone is Zone.MIDDLE and mention.side is Side.RIGHT)
    if re.fullmatch(r"[rl][uml][lz]", tag.words) and zone and upright:
        yield [
            Splice(
                tag.start + 1, tag.start + 2, zone[0].upper() if sentence[tag.start].isupper() else zone[0]
            )
        ]
    elif region and zone and (upright or not region.words.startswith("lobe")):
        yield [
            Splice(tag.start, tag.end, "mid" if zone is Zone.MIDDLE and region.words[:4] != "lobe" else zone)
        ]
    elif before == "lung" and zone and zone not in (Zone.APICAL, Zone.LOWER):
        yield [
            Splice(
                tags[own[0] - 1].start,
                tag.end,
                f"{'mid' if zone is Zone.MIDDLE else zone} lung zone{'s' * is_plural(tag.words)}",
            )
        ]
    elif zone is None:
        place = "" if tag.start < mention.name.start or before == "lung" else "lung"
        yield [Splice(tag.start, (region or tag).end, side + place)]
    else:
        noun = (
            _NOUNS[zone].replace("apex", "apice") + "s" if is_plural((region or tag).words) else _NOUNS[zone]
        )
        attributive = (region or tag).end <= mention.name.start or (
            not region and re.search(r"(?:al|ar|iac)$", tag.words)
        )
        yield [Splice(tag.start, (region or tag).end, side + (_ADJECTIVES[zone] if attributive else noun))]


def _severity(sentence: str, mention: Mention, severity: Severity | None) -> Ways:
    spans = mention.spans.get("severity", ())
    word = grade(mention.concept, severity) if severity else ""
    adverb = _ADVERBS[severity] if severity else ""
    participle = mention.name.of(sentence).lower().endswith(("ed", "tortuous", "low", "large", "prominent"))
    if spans:
        yield [Splice(*spans[0], adverb if spans[0].of(sentence).lower().endswith("ly") else word)]
    elif participle and not (mention.concept is None and is_noun(sentence, mention)):
        yield [Splice(mention.name.start, mention.name.start, f"{adverb} ")]
    else:
        yield from _put(sentence, mention, "severity", "severity", word)
        yield from _appended(sentence, mention, f", {word}")


def _detail(sentence: str, mention: Mention, detail: Device | Bone | float | None) -> Ways:
    if mention.is_device:
        named = [tag for tag in tags_in(sentence, mention.noun) if tag.is_("device")]
        yield from ([Splice(tag.start, named[-1].end, str(detail or "support device"))] for tag in named[:1])
    elif mention.concept is Concept.FRACTURE:
        bone = next((tag for tag in tags_in(sentence, mention.extent) if tag.is_("bone")), None)
        adjective = BONES[detail] if isinstance(detail, Bone) else ""
        if bone:
            yield [
                Splice(
                    bone.start,
                    bone.end,
                    adjective if bone.start < mention.name.start else str(detail or "bone"),
                )
            ]
        else:
            yield [Splice(mention.name.start, mention.name.start, f"{adjective} ")]
    else:
        words = length(detail) if isinstance(detail, float) else ""
        yield from _put(sentence, mention, "detail", "size", words)
        yield from _appended(sentence, mention, f", measuring {words}")


def _age(sentence: str, mention: Mention, age: Age | None) -> Ways:
    old = "healed" if mention.concept is Concept.FRACTURE else "chronic"
    word = {None: "", Age.ACUTE: "acute", Age.OLD: old}[age]
    yield from _put(sentence, mention, "age", "age", word)
    yield from _appended(sentence, mention, f", {word}")


def _status(sentence: str, mention: Mention, status: Presence) -> Ways:
    tags = tags_in(sentence, mention.extent)
    verb = next((tag for tag in tags if tag.words in ("is", "are", "appears", "appear")), None)
    if status is Presence.POSSIBLE and mention.seen:
        if verb and (
            not is_noun(sentence, mention) or tags[0].is_("there") or verb.start > mention.name.start
        ):
            yield [Splice(verb.start, verb.end, "may be")]
        yield [Splice(mention.noun.start, mention.noun.start, "possible ")]
    elif status is Presence.PRESENT:
        for cue in (
            span
            for span in mention.spans.get("status", ())
            if span.start >= mention.extent.start and mention.seen
        ):
            if sentence[cue.end :].startswith(" be "):
                yield [
                    Splice(cue.start, cue.end + 3, "are" if is_plural(mention.noun.of(sentence)) else "is")
                ]
            elif re.fullmatch(
                r"(?i)possibl[ey]|probabl[ey]|likely|questionable|suspected|equivocal|\?", cue.of(sentence)
            ):
                yield [Splice(*cue, "present" if cue.start > mention.name.start else "")]


def _cuts(sentence: str, group: list[Mention], rest: list[Mention]) -> Ways:
    """As an item of a list, which shares its cue and verb with the others, or else as a clause of its own."""
    first = group[0]
    earlier = [
        each for each in rest if each.extent.start < first.extent.start or each.name.start < first.name.start
    ]
    later = [each for each in rest if each not in earlier]
    end = max(each.extent.end for each in group)
    if (
        earlier
        and len(group) == 1
        and (joint := _JOINT.fullmatch(sentence, earlier[-1].noun.end, first.noun.start))
    ):
        comma = len(earlier) > 1 and _JOINT.fullmatch(sentence, earlier[-2].noun.end, earlier[-1].noun.start)
        moved = [Splice(*comma.span(), f" {joint[1]} ")] if comma and joint[1] and not comma[1] else []
        if not first.seen:
            yield [Splice(joint.start(), first.noun.end), *moved]
    if later and not first.seen and _JOINT.fullmatch(sentence, first.noun.end, later[0].noun.start):
        yield [Splice(first.noun.start, later[0].noun.start)]
    if earlier:
        start = max(each.extent.end for each in earlier)
        if (
            earlier[-1].name == first.name and start < first.name.start
        ):  # "small right and large left effusions"
            organs = (
                t for t in tags_in(sentence, first.noun) if t.is_("organ") and not t.is_("side", "zones")
            )
            yield [
                Splice(start, min([first.name.start, *(tag.start for tag in organs)]), " "),
                *made_singular(sentence, tags_in(sentence, first.name)),
            ]
        if _has_joint(sentence[start : first.extent.start + len("without")]):
            yield [Splice(start, end)]
    if later and _has_joint(sentence[end : later[0].extent.start + len("without")]):
        shared = made_singular(sentence, tags_in(sentence, first.name)) if later[0].name == first.name else []
        heading = sentence.rfind(": ", 0, first.extent.start) if not earlier else None
        start = first.extent.start if heading is None else heading + 2 if heading >= 0 else 0
        lacking = re.compile("without", re.I).match(sentence, later[0].extent.start)
        yield [
            Splice(start, lacking.end(), "no") if lacking else Splice(start, later[0].extent.start),
            *shared,
        ]


def _has_joint(gap: str) -> bool:
    return any(tag.is_(*JOINTS) or tag.words == "without" for tag in tags_of(gap)[:1])


def _agreeing(text: str) -> str:
    """A list that has shrunk to one item takes "is", and one that has shrunk to two takes no comma."""
    if len(read(text)) == 2:
        text = re.sub(r",(?= (?:or|and) )", "", text) if text.count(",") == 1 else text
    if len(read(text)) == 1 and not is_plural((noun := read(text)[0].noun).of(text)):
        return text[: noun.end] + re.sub(
            r"^ (are|appear)\b", lambda verb: " is" if verb[1] == "are" else " appears", text[noun.end :]
        )
    return text


_WAYS: dict[str, Callable[[str, Mention, Any], Ways]] = {
    "side": _side,
    "zones": _zones,
    "severity": _severity,
    "detail": _detail,
    "age": _age,
    "status": _status,
    "change": comparison_splices,
}
