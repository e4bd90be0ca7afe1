"""Carry a prior's finding into the report: copy its sentence, and replace its comparison words."""

import re
from collections.abc import Collection

from suremed.domain.observation import Change, Device, Presence
from suremed.drafting.open_findings import PriorFinding
from suremed.language.editing import edit, keeping, uncompared, unheaded
from suremed.language.mention import Mention, Span
from suremed.language.phrases import JOINTS
from suremed.language.reading import read
from suremed.language.splicing import is_noun, is_plural, lowered, tags_in
from suremed.language.wording import write

_SINGULAR = {"are": "is", "have": "has", "remain": "remains", "appear": "appears"}


def copied(prior: PriorFinding, asked: Collection[Mention]) -> str:
    """The prior's sentence, with nothing that was true only of its own comparison.

    Of its other findings, only those that are still `asked` come along.
    """
    sentence = prior.sentence.text
    if own := _unlisted(sentence, prior.mention):
        return own
    stale = {m.extent.start for m in read(sentence) if m.told and m not in asked} - {
        prior.mention.extent.start
    }
    stale = set() if prior.mention.advice else stale  # "Recommend retraction" needs its tube.
    sentence = unheaded(keeping(sentence, lambda mention: mention.extent.start not in stale))
    return sentence[0].upper() + sentence[1:] + "." * (sentence[-1] not in ".!?")


def _unlisted(sentence: str, mention: Mention) -> str | None:
    """Of "ET and NG tubes are unchanged", one device's own sentence, since each is answered alone."""
    *others, last = mentions = read(sentence)
    said = tags_in(sentence, Span(last.noun.end, len(sentence)))
    midline = mention.detail in (Device.ENDOTRACHEAL_TUBE, Device.ENTERIC_TUBE, Device.TRACHEOSTOMY)
    if (
        not (others and said and said[0].words in _SINGULAR)
        or not all(m.is_device and m.seen and not m.spans.get("tip") for m in mentions)
        or any(tag.is_("verb") for m in others for tag in tags_in(sentence, m.extent))
        or (not (mention.side or midline) and any(m.side for m in others))  # it may share another's side
    ):
        return None
    name, verb = sentence[mention.extent.start : mention.noun.end], said[0].words
    shared = re.search(r" (tube|line|catheter|drain)s$", last.noun.of(sentence))
    if shared and not any(re.search(r"tube|line|catheter|drain|PICC", m.noun.of(sentence)) for m in others):
        name = name.removesuffix(shared[0]) + shared[0][:-1]
    own = f"{name} {verb if is_plural(name) else _SINGULAR[verb]}{sentence[said[0].end :].rstrip('.')}."
    return own[0].upper() + own[1:]


def counterpart(sentence: str, like: Mention) -> Mention | None:
    """The mention in a copy of its sentence."""
    alike = [m for m in read(sentence) if m.seen and not m.interprets and m.may_be(like)]
    same = ("side", "zones", "detail", "severity", "words")
    return max(
        alike, key=lambda m: sum(getattr(m, name) == getattr(like, name) for name in same), default=None
    )


def carried(sentence: str, like: Mention, change: Change | None) -> str:
    """The copy with `change` for this finding, and with none yet for any other."""
    for at in reversed(range(len(read(sentence)))):
        mention = read(sentence)[at]
        own = mention is counterpart(sentence, like) and not mention.advice
        if mention.seen and (own or mention.spans.keys() & {"change", "earlier"}):
            sentence = edit(sentence, mention, "change", change if own else None) or sentence
    return sentence


def is_dependent(sentence: str, mention: Mention) -> bool:
    """As in "low volumes, causing atelectasis", where one "unchanged" speaks for the whole sentence."""
    before = [tag for tag in tags_in(sentence, Span(0, mention.noun.start)) if not tag.is_("the", "a")]
    return bool(before) and before[-1].is_("with", "in", "at") and not mention.is_device


def gone(sentence: str, mention: Mention) -> str:
    """A sentence that says that the finding has resolved or been removed, and names it in its own words."""
    plain = uncompared(_unlisted(sentence, mention) or sentence)
    found = counterpart(plain, mention) or mention
    plain = keeping(plain, lambda each: each.concept is not found.concept or each.may_be(found))
    mention = counterpart(plain, found) or found
    rest = tags_in(plain, Span(mention.noun.end, mention.extent.end))
    stops = (tag for tag in rest if mention.is_device or tag.is_(*JOINTS, "verb", "seen", "doubt", "it"))
    end = next((tag.start for tag in stops), mention.extent.end)
    noun = mention.noun.of(plain)
    place = plain[mention.noun.end : end].rstrip() if rest and rest[0].is_("in", "at", "of") else ""
    name = lowered(noun) + place
    verb = f"{'have' if is_plural(noun) else 'has'} {'been removed' if mention.is_device else 'resolved'}"
    own = f"The {name} {verb}."
    if is_noun(plain, mention) and [
        m.may_be(mention) and m.side is mention.side for m in read(own) if m.told
    ] == [True]:
        return own
    if mention.observation:
        return write(mention.observation.but(status=Presence.ABSENT, change=Change.RESOLVED, severity=None))
    return f"{mention.extent.of(plain).capitalize()}, now resolved."
