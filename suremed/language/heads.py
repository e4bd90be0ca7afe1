"""Find the word that names each finding: a term, an organ with a state, or a word that is not known."""

from collections.abc import Iterator

from suremed.domain.observation import Concept
from suremed.language.lexicon import ORGANS
from suremed.language.phrases import Head, Phrase, is_filler
from suremed.language.tagging import Tag

_NAMING = ("concept", "device")
_QUALIFYING = ("severity", "change", "description")
_LISTED = ("and", "or", "comma", "colon", "dash")
_HOLDS_A_TIP = ("veins", "pericardium", "carina", "trachea", "bronchus", "esophagus", "junction", "abdomen")
_NEARBY = 4
"""Phrases in which an organ is looked for."""


def find_heads(phrases: list[Phrase]) -> None:
    has_device = False
    for at, phrase in enumerate(phrases):
        nearby = phrases[max(0, at - _NEARBY) : at], phrases[at + 1 : at + 1 + _NEARBY]
        for group in phrase.groups:
            if not any(tag.is_("service") for tag in group):  # as in "the fracture clinic"
                heads = [*_named(phrase, group), *_paired(phrase, group, *nearby)]
                phrase.heads += sorted(heads, key=lambda head: head.tag.start) or _unnamed(phrase, group)
        has_device = has_device or phrase.has("device")
        tip = next((tag for tag in phrase.tags if tag.is_("tip")), None)
        if tip and not has_device and organ_in(phrase.after(tip)) in _HOLDS_A_TIP:
            group = next(group for group in phrase.groups if tip in group)
            phrase.heads = [
                Head(tip, group, Concept.SUPPORT_DEVICES),
                *(h for h in phrase.heads if not h.weak),
            ]
            has_device = True
    for at, phrase in enumerate(phrases):
        _call_normal(phrase, phrases[max(0, at - 2 * _NEARBY) : at], phrases[at + 1 : at + 1 + 2 * _NEARBY])


def organ_in(tags: list[Tag]) -> str:
    """The last organ that the tags name. The chest as a whole counts only where there is no other."""
    organs = [tag.get("organ") for tag in tags if tag.is_("organ")]
    return next((organ for organ in reversed(organs) if organ != "chest"), organs[0] if organs else "")


def _named(phrase: Phrase, group: list[Tag]) -> list[Head]:
    """Terms for one concept that stand together, as in "PICC line", name one finding."""
    heads: list[Head] = []
    for tag in (tag for tag in group if tag.is_(*_NAMING)):
        concept = Concept(tag.get("concept") or Concept.SUPPORT_DEVICES)
        kinds = {each.get("device") for each in (tag, heads[-1].tag)} if heads else set()
        if heads and heads[-1].concept is concept and len(kinds - {"some", "catheter"}) < 2:
            heads[-1].tag = tag if tag.get("device") not in ("some", "catheter") else heads[-1].tag
            continue
        home = _home(phrase, group)
        organ = organ_in(home)
        broken = concept is Concept.FRACTURE and not any(each.is_("bone") for each in group)
        subject = [each for each in phrase.before(tag) if tag.words == "fractured"]
        hardware = broken and any(
            each.is_("device", "tip") or each.words.endswith(("wire", "wires", "screw", "screws", "hardware"))
            for each in home + subject
        )
        elsewhere = (
            organ and concept in ORGANS[organ].excludes and not any(t.words == "pleural" for t in group)
        )
        heads.append(Head(tag, group, None if hardware or elsewhere else concept, organ))
    return heads


def _home(phrase: Phrase, group: list[Tag]) -> list[Tag]:
    """The group if it names an organ, or else with the one that it is "of" or "in"."""
    later = phrase.groups[phrase.groups.index(group) + 1 :]
    preposition = phrase.preposition_of(later[0]) if later else None
    inside = preposition and preposition.is_("of", "in") and not organ_in(group)
    return group + later[0] if inside and not any(tag.is_(*_NAMING) for tag in later[0]) else group


def _paired(phrase: Phrase, group: list[Tag], earlier: list[Phrase], later: list[Phrase]) -> Iterator[Head]:
    """A state and the organ that it is said of: "enlarged heart", "the aorta is tortuous"."""
    for at, tag in enumerate(group):
        rest = group[at + 1 :]
        predicative = any(each.is_("verb") for each in phrase.before(group[0])[-1:])
        last = next((each for each in reversed(rest) if not each.is_("plain", "filler")), None)
        if not tag.is_("state") or (
            last and (last.is_(*_NAMING) or last.get("other") == "some" or not (last.senses or predicative))
        ):
            continue
        if tag.get("state") == "borderline" and any(each.is_("state") for each in rest):
            continue
        for organ in _organs_for(phrase, group, tag, earlier, later):
            concept = ORGANS[organ].states.get(tag.get("state"))
            if concept and concept not in (each.get("concept") for each in group):
                yield Head(tag, group, concept, organ)


def _organs_for(
    phrase: Phrase, group: list[Tag], tag: Tag, earlier: list[Phrase], later: list[Phrase]
) -> list[str]:
    if own := organ_in(group[group.index(tag) :]) or organ_in(group):
        return [own, *_listed_with(phrase, earlier)] if tag.start > group[0].start else [own]
    following = [g for g in phrase.groups[phrase.groups.index(group) + 1 :] if g[-1].words != "size"][:1]
    if following and (preposition := phrase.preposition_of(following[0])) and organ_in(following[0]):
        below = preposition.words in ("under", "underneath", "beneath", "below")
        if below if tag.get("state") == "air" else preposition.is_("of", "in"):
            return [organ_in(following[0])]
    before = phrase.before(group[0])
    if tag.get("state") == "air" or (before and before[-1].is_("a", "in", "at") and before[-1].words != "to"):
        return []
    if subject := next(filter(None, map(organ_in, (g for g in phrase.groups if g[0].start < tag.start))), ""):
        return [subject, *_listed_with(phrase, earlier)]
    if phrase.groups == [group] and not earlier and later and later[0].joint in _LISTED:
        return [organ for organ in [organ_in(later[0].tags)] if organ]
    named = (organ_in(each.groups[0]) for each in reversed(earlier) if each.groups)
    return [] if tag.is_("severity") or phrase.has(*_NAMING) else [*filter(None, named)][:1]


def _listed_with(phrase: Phrase, earlier: list[Phrase]) -> list[str]:
    """The organ before "and" in "the heart and mediastinum are enlarged"."""
    shares = phrase.joint == "and" and earlier and _is_bare(earlier[-1])
    return [organ_in(earlier[-1].tags)] if shares else []


def _unnamed(phrase: Phrase, group: list[Tag]) -> list[Head]:
    known = [tag for tag in group if tag.is_("other")]
    odd = [
        t for t in group if not t.senses or t.is_("artifact") or (t.is_("state") and not t.is_(*_QUALIFYING))
    ]
    if not (known or odd):
        return []
    tag = next((tag for tag in reversed(known) if tag.get("other") != "fault"), (odd or known)[-1])
    organ = organ_in(_home(phrase, group)) or organ_in(phrase.tags) or "lungs" * phrase.has("zones")
    return [Head(tag, group, organ=organ, weak=not known or tag.words.startswith("finding"))]


def _is_bare(phrase: Phrase) -> bool:
    """Whether it names an organ and says nothing of it, but perhaps that it has not changed."""
    return phrase.has("organ") and not (
        phrase.heads or phrase.has("normal", "deny", "verb", "state", "in", "at")
    )


def _call_normal(phrase: Phrase, earlier: list[Phrase], later: list[Phrase]) -> None:
    """Give a head to each organ that the phrase calls normal, in it or in the list that it ends or opens."""
    normal = next((tag for tag in phrase.tags if tag.is_("normal")), None)
    before = phrase.before(normal) if normal else []
    if not normal or any(tag.is_("deny") and not tag.is_("normal") for tag in before):
        return
    if any(
        head.concept and head.tag.is_("state") and head.organ == organ_in(before) for head in phrase.heads
    ):
        return
    if before and before[-1].words in ("from", "than", "above"):
        return
    findings = [head for head in phrase.heads if not head.weak and not head.blanket]
    for head in findings:
        if (
            head.concept in (Concept.INTERSTITIAL_MARKINGS, Concept.VASCULAR_CONGESTION)
            and head.tag in before
        ):
            head.blanket = True
    if any(head.tag in before and head.organ not in ORGANS for head in findings):
        return
    members = [phrase]
    for other in reversed(earlier):
        subject_only = (
            len(members) == 1 and not phrase.has("organ") and other.has("organ") and not other.heads
        )
        if members[-1].joint not in _LISTED or not (_is_bare(other) or subject_only):
            break
        members.append(other)
    for other in later if not any(tag.is_("organ") for tag in before) else ():
        if other.joint not in _LISTED or not _is_bare(other):
            break
        members.append(other)
    placed = any(tag.is_("in", "at", "state", "severity") for tag in before)
    phrase.heads = [
        head for head in phrase.heads if not (head.weak and not placed and (head.tag in before or not before))
    ]
    for member in members:
        prepositions = ((group, member.preposition_of(group)) for group in member.groups)
        subjects = [group for group, preposition in prepositions if not preposition or preposition.is_("of")]
        for group in (group for group in subjects if all(head.group is not group for head in member.heads)):
            organs = [
                t
                for t in group
                if t.is_("organ") and (t.get("organ") != "chest" or organ_in(group) == "chest")
            ]
            member.heads += [
                Head(tag, group, organ=tag.get("organ"), blanket=True, cue=normal) for tag in organs
            ]
        member.heads.sort(key=lambda head: head.tag.start)
    if (
        not earlier
        and not phrase.heads
        and all(is_filler(t) or t.is_("normal", "technique", "verb", "the", "in") for t in phrase.tags)
    ):
        phrase.heads.append(Head(normal, [normal], organ="chest", blanket=True, cue=normal))
