"""Read a sentence into mentions, in time that grows with its length and no faster."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise

from suremed.domain.observation import Concept, Observation, Presence
from suremed.domain.vocabulary import Side
from suremed.language.binding import Account, accounts_of
from suremed.language.fields import mention_of, sizes_in, span_of, zones_in
from suremed.language.heads import find_heads
from suremed.language.mention import FIELDS, Mention, Span
from suremed.language.phrases import phrases_of
from suremed.language.scope import judge
from suremed.language.tagging import Tag, tags_of

_BY_ORGAN = {"heart": Concept.CARDIOMEGALY, "mediastinum": Concept.ENLARGED_CARDIOMEDIASTINUM}
_BY_ORGAN["cardiomediastinum"] = Concept.ENLARGED_CARDIOMEDIASTINUM
_NOT_LUNG_DISEASE = (Concept.GRANULOMA, Concept.HIATAL_HERNIA, Concept.FRACTURE, Concept.SURGICAL_CLIPS)
_RATIO = re.compile(r"(?:cardiothoracic ratio|\bctr)\D{1,20}?(0?\.\d\d?|\d\d(?= ?%))", re.I)


@lru_cache(maxsize=8192)
def read(sentence: str) -> tuple[Mention, ...]:
    """All that the sentence states, doubts or denies, in the order of its words.

    A sentence that is not understood to be normal, resolved or about technique has a mention that is seen.
    """
    phrases = phrases_of(tags_of(sentence))
    find_heads(phrases)
    judge(phrases)
    accounts = accounts_of(phrases)
    _explain_away(accounts)
    mentions: list[Mention] = []
    leader = None
    for account in (account for account in accounts if account.head.status or account.head.blanket):
        found = list(_mentions(sentence, account))
        if account.interprets and leader:
            found = [_placed_like(mention, leader) for mention in found]
        else:
            leader = next(iter(found), None)
        mentions += found
    if ratio := _RATIO.search(sentence):
        whole, large = Span(*ratio.span()), float(ratio[1]) / (100 if float(ratio[1]) > 1 else 1) > 0.5
        mentions = [m for m in mentions if m.concept or m.blanket or m.organ != "heart"]
        if large and not any(mention.concept is Concept.CARDIOMEGALY for mention in mentions):
            return (*mentions, Mention(Concept.CARDIOMEGALY, Presence.PRESENT, whole, whole, whole))
    return tuple(mentions)


def observations(sentence: str) -> list[Observation]:
    return list(dict.fromkeys(m.observation for m in read(sentence) if m.observation))


def concepts_in(text: str) -> set[Concept]:
    """Those that a few words name, whatever they say of them."""
    return {mention.concept for mention in read(text) if mention.concept}


def is_normal(sentence: str) -> bool:
    """Whether it denies something or calls something normal, and does nothing else."""
    return bool(read(sentence)) and not any(mention.told for mention in read(sentence))


def compares(sentence: str) -> bool:
    """Whether the sentence makes sense only beside an earlier study."""
    mentions, tags = read(sentence), tags_of(sentence)
    if any(tag.words == "would" for tag in tags):
        return False
    if any(mention.change or "earlier" in mention.spans or "again" in mention.spans for mention in mentions):
        return True
    asks = any(tag.is_("advice", "suppose") or tag.words == "available" for tag in tags)
    return not asks and any(
        t.is_("since", "gone") or t.get("change") in ("unchanged", "some", "new") for t in tags
    )


def _explain_away(accounts: list[Account]) -> None:
    """A shadow that the report puts down to a skin fold or a granuloma is no disease of the lung."""
    for account, following in pairwise([*accounts, None]):
        assert account
        head = account.head
        reading = (
            following
            if following and following.interprets is account and following.phrase.joint == "explains"
            else None
        )
        said = [tag for tag in account.tags + (reading.tags if reading else []) if tag.start > head.tag.start]
        seeming = any(tag.is_("seeming") and tag.start < head.tag.start for tag in account.tags)
        renamed = any(one.words in ("is", "was") and other.is_("a", "the") for one, other in pairwise(said))
        renamed = renamed or bool(reading and reading.head.concept is not head.concept)
        doubted = any(tag.is_("doubt") for tag in said) or (reading and reading.head.cue in reading.tags)
        artifact = any(tag.is_("artifact") for tag in said) and (
            reading or any(tag.is_("verb") for tag in said)
        )
        alternative = following and following.phrase.next_joint in ("or", "versus")
        if (
            head.concept
            and (artifact or (seeming and renamed and not (reading and reading.head.concept)))
            and not doubted
        ):
            head.status, head.cue = Presence.ABSENT, None
        elif (
            re.search("densit|nodular", head.tag.words)
            and not alternative
            and (artifact or (following and following.interprets and _is_no_lung_disease(following)))
        ):
            head.concept = None


def _is_no_lung_disease(account: Account) -> bool:
    return account.head.concept in _NOT_LUNG_DISEASE or account.head.tag.words.startswith(
        ("stent", "deformit", "hernia")
    )


def _placed_like(mention: Mention, leader: Mention) -> Mention:
    return replace(
        mention, side=mention.side or leader.side, zones=mention.zones or leader.zones, interprets=True
    )


def _mentions(sentence: str, account: Account) -> Iterator[Mention]:
    head = account.head
    for mention in [_normal_organ(account)] if head.blanket else _variants(sentence, account):
        yield mention
        if head.concept and (also := head.tag.get("also")):
            yield replace(mention, concept=Concept(also), interprets=True, critical="")


def _normal_organ(account: Account) -> Mention:
    head = account.head
    sides = (Side(tag.get("side")) for tag in head.group if tag.get("side") in ("left", "right"))
    return Mention(
        head.concept or _BY_ORGAN.get(head.organ),
        Presence.ABSENT,
        name=span_of([head.tag]),
        noun=span_of(head.group),
        extent=span_of(account.tags),
        side=next(sides, None),
        zones=zones_in([tag for tag in head.group if tag.get("organ") != "hila"]),
        organ=head.organ or "lungs",
        blanket=not head.concept,
        limited=any(tag.is_("limit") and not tag.is_("severity") for tag in account.phrase.tags),
    )


def _variants(sentence: str, account: Account) -> list[Mention]:
    """One mention, or one for each side or size where the sentence tells them apart."""
    head = account.head
    runs: list[tuple[list[Tag], Presence | None, Tag | None]] = []
    for at, piece in enumerate(account.pieces):
        own = account.statuses.get(at)
        about_its_tip = head.concept is Concept.SUPPORT_DEVICES and piece[0].start > head.tag.start
        if not runs or (_is_another(runs[-1][0], piece) and not about_its_tip):
            runs.append((list(piece), *(own or (head.status, head.cue))))
        else:
            runs[-1] = (runs[-1][0] + piece, *(own or runs[-1][1:]))
    found = [mention_of(sentence, head, tags, status, cue) for tags, status, cue in runs if status]
    if len(found) > 1 and found[0].side is Side.BILATERAL:
        return found[1:] if len(found) > 2 else [replace(found[0], extent=span_of(account.tags))]
    if len(found) == 2 and {each.side for each in found} == {Side.LEFT, Side.RIGHT}:
        one, other = found
        values = (
            {getattr(one, name), getattr(other, name)} - {None, ()} for name in FIELDS if name != "side"
        )
        if all(len(each) < 2 for each in values):
            both = mention_of(sentence, head, account.tags, one.status, head.cue)
            sides = {"side": one.spans["side"] + other.spans["side"]}
            return [replace(both, side=Side.BILATERAL, spans={**both.spans, **sides})]
    return found


def _is_another(so_far: list[Tag], piece: list[Tag]) -> bool:
    known, own = ({tag.get("side") for tag in tags} - {""} for tags in (so_far, piece))
    second = any(tag.is_("another") for tag in piece[:2]) and any(tag.is_("size", "zones") for tag in piece)
    remeasured = any(tag.is_("now", "verb", "before", "change") or tag.words == "measuring" for tag in piece)
    other_size = sizes_in(so_far)[0] and sizes_in(piece)[0] and not remeasured
    return bool((known and own - known - {"bilateral"}) or second or other_size)
