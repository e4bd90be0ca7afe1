"""Give each qualifier to the one finding that it is said of."""

from dataclasses import dataclass, field
from itertools import pairwise

from suremed.domain.observation import Concept, Presence
from suremed.language.heads import organ_in
from suremed.language.mention import SHADOWS
from suremed.language.phrases import CUES, PREPOSITIONS, Head, Phrase
from suremed.language.scope import backward_cue, reach_back
from suremed.language.tagging import Tag

_ADJECTIVES = ("side", "zones", "severity", "size", "description", "age", "change", "organ", "state", "plain")
_GOES_ON = (*PREPOSITIONS, "verb", "it", "tip", "seen", "since", "back", "coiled", "change", "gone", "before")
_LONGEST_LIST = 20


@dataclass(eq=False)
class Account:
    """A head with every tag that is said of it, in pieces: one for each phrase that speaks of it."""

    head: Head
    phrase: Phrase
    pieces: list[list[Tag]] = field(default_factory=list)
    statuses: dict[int, tuple[Presence | None, Tag | None]] = field(default_factory=dict)
    """By piece, where one side's differs from the head's: "none on the right, small on the left"."""
    interprets: "Account | None" = None

    @property
    def tags(self) -> list[Tag]:
        return [tag for piece in self.pieces for tag in piece]


def accounts_of(phrases: list[Phrase]) -> list[Account]:
    accounts: list[Account] = []
    waiting: list[list[Tag]] = []
    chatter = any(phrase.has("message") for phrase in phrases)
    home = 0
    for at, (phrase, following) in enumerate(pairwise([*phrases, Phrase("")])):
        last = accounts[-1] if accounts and not accounts[-1].head.blanket else None
        _drop_needless_heads(phrase, following, last, chatter)
        if following.joint == "colon" and not phrase.heads and phrase.has("device"):  # "Lines and tubes:"
            accounts, last = [each for each in accounts if each.head.tag.get("device") != "some"], None
        if not phrase.tags:
            continue
        if phrase.heads:
            own = _shared_out(phrase)
            own[0].pieces[:0] = waiting
            _link_interpretations(own, last)
            accounts += own
            waiting, home = [], at
        elif _leads_in(phrase, following, last, bool(waiting)):
            waiting = [*waiting[-_LONGEST_LIST:], phrase.tags]
        elif last and last.head.status and not _has_own_subject(phrase) and len(last.pieces) < _LONGEST_LIST:
            subject = next(each for each in accounts[-_LONGEST_LIST:] if each.phrase is last.phrase)
            subject = subject if phrase.has("verb", "tip") or phrase.joint == "colon" else last
            subject = subject.interprets or subject if phrase.has("change", "gone", "size") else subject
            _add_afterthought(subject, phrase, phrases[max(0, home - _LONGEST_LIST) : home + 1])
        elif (
            not chatter
            and following.joint != "explains"
            and (head := _unexplained([*(tag for piece in waiting for tag in piece), *phrase.tags]))
        ):
            accounts.append(Account(head, phrase, [*waiting, phrase.tags]))
            waiting, home = [], at
        advice = next((tag for tag in phrase.tags if tag.is_("advice")), None)
        told = (
            accounts
            and accounts[-1].head.status
            and (accounts[-1].phrase is phrase or accounts[-1].head.tag.is_("advice"))
        )
        if advice and not told and not any(tag.is_("deny") for tag in [*phrase.before(advice)]):
            accounts.append(Account(Head(advice, [advice]), phrase, [phrase.tags]))
    return accounts


def _drop_needless_heads(phrase: Phrase, following: Phrase, last: Account | None, chatter: bool) -> None:
    """An unknown word is a finding only where it is no part of what is said of another."""
    heads = phrase.heads
    if following.joint == "colon" and not phrase.has("verb"):  # a heading
        under = {head.concept for head in following.heads}
        heads = [head for head in heads if following.tags and not (head.concept in under or head.weak)]
    first = next((head for head in heads if not head.weak), None)
    seen = any(not head.weak and not head.blanket and head.status is not Presence.ABSENT for head in heads)
    goes_on = (
        last
        and phrase.tags
        and (phrase.opening.is_(*_GOES_ON) or phrase.has("tip") or phrase.opening.words.endswith("ing"))
    )
    subjectless = goes_on and not any(
        head.group is phrase.groups[0] and phrase.opening.is_("change") for head in heads
    )
    drop_all = (
        chatter
        or seen
        or subjectless
        or phrase.has("limited", "advice")
        or (phrase.joint == "with" and phrase.opening.is_("technique"))
    )
    kept: list[Head] = []
    for head in heads:
        placed = first and not first.blanket and head.tag.start > first.tag.start
        if not (head.weak and (drop_all or placed or any(each.weak for each in kept))):
            kept.append(head)
    phrase.heads = kept


def _shared_out(phrase: Phrase) -> list[Account]:
    """A tag goes to the head that it stands directly before, and otherwise to the last one before it."""
    heads = sorted(phrase.heads, key=lambda head: head.tag.start)
    starts = [0]
    for last, head in pairwise(heads):
        at = max(phrase.tags.index(head.group[0]), phrase.tags.index(last.tag) + 1)
        while phrase.tags[at - 1].is_("the", "a", *CUES) and phrase.tags[at - 1] is not last.tag:
            at -= 1
        starts.append(min(at, phrase.tags.index(head.tag)))
    cuts = pairwise([*starts, len(phrase.tags)])
    return [
        Account(head, phrase, [phrase.tags[a:b] or [head.tag]])
        for head, (a, b) in zip(heads, cuts, strict=True)
    ]


def _link_interpretations(own: list[Account], last: Account | None) -> None:
    """In "opacity, likely atelectasis or pneumonia", there is one thing on the film."""
    for account in own:
        phrase, cue = account.phrase, account.head.cue
        hedged = cue and cue.is_("doubt") and cue in account.tags
        if account is own[0]:
            bare = not any(tag.is_("side", "zones", "verb", "there") for tag in account.tags)
            shadows = last and {last.head.concept, account.head.concept} <= SHADOWS
            unplaced = not any(tag.is_("side", "zones") for tag in account.tags)
            conceded = phrase.joint == "break" and shadows and unplaced  # "though pneumonia is not excluded"
            alternative = (
                phrase.joint in ("or", "versus") or conceded
            ) and account.head.status is Presence.POSSIBLE
            listed = (
                phrase.joint in ("comma", "open", "dash", "colon")
                and account.head.status is Presence.POSSIBLE
            )
            linked = (
                phrase.joint == "explains" or alternative or (listed and (bare or phrase.opening.is_("it")))
            )
        else:
            linked = bool(hedged)
        if (
            last
            and linked
            and last.head.status not in (None, Presence.ABSENT)
            and account.head.status is not Presence.ABSENT
        ):
            account.interprets = last.interprets or last
        last = account


def _leads_in(phrase: Phrase, following: Phrase, last: Account | None, waiting: bool) -> bool:
    """Whether it is "small right" in "small right and large left effusions"."""
    if following.joint not in ("and", "or", "comma", "colon") or phrase.has("seen", *PREPOSITIONS, "absent"):
        return False
    if phrase.has("verb") and not (phrase.has("there") and not phrase.tags[-1].is_("plain")):
        return False
    if not phrase.tags[-1].is_(*_ADJECTIVES) or not following.tags:
        return False
    if last is None or waiting or phrase.has("there") or phrase.joint in ("with", "explains"):
        return True
    onwards = (
        following.joint != "colon"
        and following.heads
        and following.opening.is_("side", "zones", "severity", "size")
    )
    return bool(
        onwards and (phrase.joint != "comma" or following.joint != "comma") and "," not in following.marks
    )


def _has_own_subject(phrase: Phrase) -> bool:
    """Whether it is about an organ or the examination, and not about the finding before it."""
    subject = next((group for group in phrase.groups if not phrase.preposition_of(group)), [])
    subject = (
        subject if subject and not any(tag.is_("verb", "absent") for tag in phrase.before(subject[0])) else []
    )
    speaks = phrase.has("verb", "limited", "message", "absent") or phrase.joint == ""
    return phrase.has("advice") or (
        speaks and any(t.is_("organ", "technique") for t in subject) and not phrase.has("tip")
    )


def _unexplained(tags: list[Tag]) -> Head | None:
    """A head for known words that name no finding, yet may not be harmless: "Large right upper XXXX"."""

    def has(*kinds: str) -> bool:
        return any(tag.is_(*kinds) for tag in tags)

    organ = next((tag for tag in tags if tag.is_("organ")), None)
    same = any(tag.get("change") in ("unchanged", "some") for tag in tags)
    hidden = organ and (
        has("notice")
        or (has("deny") and has("verb") and has("seen", "normal") and tags[0].is_("the", "organ", "side"))
    )
    if has("advice", "limited", "suppose") or (has("normal", "deny", "absent", "gone") and not hidden):
        return None
    says = has("size", "description", "age", "tip", "misplaced", "state") or (has("change") and not same)
    if not has("technique"):
        masked = any(tag.words == "xxxx" for tag in tags) and bool(organ) and not same
        says = (
            says
            or masked
            or has("side", "severity", "doubt")
            or (has("zones") and not same)
            or (has("there", "seen") and not same)
        )
    name = next((tag for tag in tags if tag.is_("description", "tip")), organ or tags[-1])
    return Head(name, [name], organ=organ_in(tags)) if says or hidden else None


def _add_afterthought(account: Account, phrase: Phrase, listed: list[Phrase]) -> None:
    """Of several states of one finding, the last stands: "had resolved, but has recurred"."""
    head, cue = account.head, backward_cue(phrase)
    sides = {tag.get("side") for tag in account.tags if tag.is_("side")}
    other_side = any(tag.get("side") in {"left", "right"} - sides for tag in phrase.tags) and (sides or cue)
    account.pieces.append(phrase.tags)
    if phrase.has("tip") and cue:
        return
    returns = phrase.has("now", "back", "tip", "seen", "change", "severity", "verb", "yes") and not any(
        t.words in ("not", "no") for t in phrase.tags
    )
    if other_side and head.concept is not Concept.SUPPORT_DEVICES:
        status = Presence.ABSENT if cue and not cue.is_("doubt") else Presence.PRESENT
        if cue or returns or phrase.joint in ("colon", "break"):
            account.statuses[len(account.pieces) - 1] = status, cue
    elif account.statuses and (cue or returns):
        account.statuses[max(account.statuses)] = (Presence.ABSENT if cue else Presence.PRESENT), cue
    elif cue:
        reach_back(cue, listed, phrase)
    elif returns and head.status is Presence.ABSENT and head.cue:
        placed = head.cue.is_("move") and phrase.has("tip", "size", "organ")
        if placed or (head.cue.start > head.tag.start and phrase.has("back", "tip", "seen", "change")):
            head.status, head.cue = Presence.PRESENT, None
