"""Decide whether each finding is stated, doubted or denied, from the cues around it.

A cue such as "no" reaches forwards over a list, and one such as "has resolved" reaches back over its
subject. No cue reaches a finding that the sentence takes as given: "no tension component to the
pneumothorax" and "consider draining the effusion" are about something else.
"""

from itertools import islice

from suremed.domain.observation import Concept, Presence
from suremed.language.phrases import CUES, PREPOSITIONS, Head, Phrase, is_filler
from suremed.language.tagging import Tag

_STATUS = {"suppose": None, "deny": Presence.ABSENT, "absent": Presence.ABSENT, "gone": Presence.ABSENT}
_STATUS |= {"doubt": Presence.POSSIBLE}
_AUXILIARIES = frozenset("is are was were has have had be been being do does did appear appears".split())
_LONGEST_LIST = 20


def judge(phrases: list[Phrase]) -> None:
    """Set the status of every head, but for what a later phrase with no head of its own adds."""
    carried: Tag | None = None
    listing = False
    general = any(phrase.has("generally") for phrase in phrases)
    for at, phrase in enumerate(phrases):
        _settle_cues(phrase, general)
        previous = phrases[at - 1] if at else phrase
        listing = listing or bool(carried and phrase.joint == "colon" and not previous.heads)
        if (
            carried
            and not listing
            and not _goes_on(carried, previous, phrase, phrases[at + 1 : at + _LONGEST_LIST])
        ):
            carried = None
        carried = _reach_forwards(phrase, carried)
        if phrase.heads and (cue := backward_cue(phrase)):
            reach_back(cue, phrases[max(0, at - _LONGEST_LIST) : at + 1], phrase)
        if phrase.joint in ("or", "versus") and not any(
            t.get("change") in ("some", "unchanged") for t in previous.tags + phrase.tags[:1]
        ):
            _doubt_alternatives(previous, phrase)


def kind_of(cue: Tag) -> str:
    return next(kind for kind in _STATUS if cue.is_(kind))


def backward_cue(phrase: Phrase) -> Tag | None:
    """The last cue that is said of what came before it: "is not seen", "has resolved", ": none"."""
    return next((t for t in reversed(phrase.tags) if t.is_(*CUES) and _looks_back(phrase, t)), None)


def reach_back(cue: Tag, phrases: list[Phrase], saying: Phrase) -> None:
    """Apply the cue to the subject of the last phrase, and to those listed with it."""
    *earlier, phrase = phrases
    bare = len(earlier) > 1 and all(len(each.tags) == len(each.heads) for each in earlier[-2:])
    everything = any(tag.words in ("all", "both", "neither") for tag in saying.tags)
    everything |= bare and (saying.joint == "colon" or any(tag.words == "are" for tag in saying.tags))
    singular = saying is phrase and any(tag.words in ("is", "has", "was") for tag in saying.tags)
    while subjects := _subjects(phrase, cue):
        for head in subjects:
            head.status, head.cue = _STATUS[kind_of(cue)], cue
        everything = everything or phrase.joint in ("and", "or")
        listed = (
            phrase.joint == "or"
            or (phrase.joint == "and" and not singular)
            or (phrase.joint == "comma" and everything)
        )
        if not (earlier and listed):
            return
        phrase = earlier.pop()
        if phrase.has("verb", "there", "seen", "yes", *CUES) or phrase.opening.is_("change"):
            return


def _subjects(phrase: Phrase, cue: Tag) -> list[Head]:
    """In "the cause of the effusion is not seen" and "the tube's tip is not seen", the finding is none."""
    heads = [head for head in phrase.heads if head.tag.start < cue.start and not head.blanket]
    named = [head for head in heads if not head.weak] or heads
    if not named or (
        _is_given(phrase, None, named[0]) if kind_of(cue) != "suppose" else _is_particular(phrase, named[0])
    ):
        return []
    between = [tag for tag in phrase.after(named[0].tag) if tag.start < cue.start]
    object_ = any(
        t.is_("the") and not last.is_(*PREPOSITIONS)
        for last, t in zip([named[0].tag, *between], between, strict=False)
    )
    if object_ or (any(tag.is_("tip") for tag in between) and not cue.is_("gone")):
        return []
    return [head for head in named if head.group is named[0].group]


def _is_particular(phrase: Phrase, head: Head) -> bool:
    """A notice on what radiographs can miss speaks of nodules, and not of "the left nodule"."""
    return any(tag.is_("the", "side") for tag in phrase.before(head.tag))


def _settle_cues(phrase: Phrase, general: bool) -> None:
    """Disarm what only looks like a cue: "partly resolved", "no change in", "should be removed"."""
    heads = [head.tag for head in phrase.heads if not head.weak]
    for tag in phrase.tags:
        if tag.is_("notice") and general:
            tag.senses = {"suppose": "notice"}
        if not tag.is_("gone", "change", "absent", "deny") or tag in heads:
            continue
        before, after = phrase.before(tag), phrase.after(tag)
        near = list(islice((t for t in reversed(before) if not _is_link(t)), 1))
        denied = near and near[0].is_("deny") and not tag.is_("evidence", "deny", "absent")
        qualifies_a_name = after and after[0].is_(
            "concept", "other", "side", "organ", "description", "zones", "device"
        )
        if denied and (tag.get("change") == "some" or not qualifies_a_name):
            near[0].senses = tag.senses = {"plain": "plain"} if tag.is_("back") else {"change": "unchanged"}
        elif tag.is_("gone"):
            _settle_gone(tag, before, after, [*near, *before[-1:], *after[:2]])
        elif tag.is_("absent", "deny") and _looks_back(phrase, tag):
            past = [t for t in after if t.is_("before") and not t.is_("verb") and t.words != "from"]
            if past and not any(t.is_("now") for t in after[: after.index(past[0])]):
                tag.senses = {"change": "new"}
            elif any(t.words in ("lateral", "frontal") for t in after) and tag.words != "no":
                tag.senses = {"plain": "plain"}  # One view does not show it.


def _settle_gone(tag: Tag, before: list[Tag], after: list[Tag], neighbours: list[Tag]) -> None:
    moved = any(each.is_("size", "severity") or each.words in ("by", "to", "into") for each in after[:2])
    one_of = any(each.is_("another") for each in before[:1]) and any(each.is_("of") for each in before[1:2])
    if tag.words.startswith(("withdraw", "pulled")) and moved:
        tag.senses = {"change": "retracted", "move": "move"}
    elif tag.words == "gone" and moved:  # "has gone from small to large"
        tag.senses = {"plain": "plain"}
    elif any(
        each.is_("partly") or each.get("severity") == "minimal"
        for each in neighbours
        if each.start < tag.start or each.is_("partly")
    ):
        tag.senses = {"change": "better"}
    elif one_of or any(each.is_("advice") for each in [*before, *after[:3]]):
        tag.senses = {"move": "move"} if tag.is_("move") else {"plain": "plain"}
    elif any(each.is_("back") and each.words != "another" for each in [*before, *after]) and not any(
        each.is_("deny") for each in [*before, *after]
    ):
        tag.senses = {"plain": "plain"}


def _is_link(tag: Tag) -> bool:
    """A word that can stand between "no" and what it denies: "no real evidence of change"."""
    return is_filler(tag) or tag.words in _AUXILIARIES or tag.is_("evidence", "of")


def _looks_back(phrase: Phrase, cue: Tag) -> bool:
    """Whether the cue is said of what stands before it, and not of what follows."""
    ahead = [head for head in phrase.heads if head.tag.start > cue.start and not head.blanket]
    behind, named_ahead = len(ahead) < len(phrase.heads), any(not head.weak for head in ahead)
    if cue.is_("suppose"):
        return cue.get("suppose") == "notice" and behind and not named_ahead
    if (cue.words == "no" and not (phrase.joint or behind)) or (cue.is_("deny") and cue.is_("normal")):
        return False
    words = (
        t for t in phrase.after(cue) if not (is_filler(t) or t.words in (*_AUXILIARIES, "xxxx") or t.is_("a"))
    )
    following = next(words, None)
    if (
        phrase.next_joint in ("explains", "example")
        and not ahead[1:]
        and (not following or following.is_("evidence", "it"))
    ):
        return cue.is_("gone", "absent")  # "may represent", "no findings to suggest"
    if following is None:
        return True
    if cue.is_("absent", "gone") and not cue.is_("deny"):
        placed = following.is_("in", "at", "since", "before", "age", "seen") or (
            following.is_("side") and not ahead
        )
        return placed or (
            not phrase.heads if following.is_("of") else cue.is_("gone") and behind and not ahead
        )
    answers = following.is_("evidence") and phrase.joint in ("colon", "dash")
    placed = cue.is_("doubt") and following.is_("in", "at", "since") and not cue.words.endswith("ly")
    if (following.is_("seen") or answers or placed) and not (cue.words in ("no", "without") and ahead):
        return not named_ahead or (behind and following.is_("seen"))
    return False


def _reach_forwards(phrase: Phrase, carried: Tag | None) -> Tag | None:
    """Apply the cues to the heads after them. Returns the cue that is still in force at the end."""
    cues = [
        tag for tag in phrase.tags if tag.is_(*CUES) and not (_looks_back(phrase, tag) and phrase.after(tag))
    ]
    spent = []
    for head in (head for head in phrase.heads if not head.blanket):
        before = [*filter(None, [carried]), *(cue for cue in cues if cue.start < head.tag.start)]
        reaching = [cue for cue in before if not _is_given(phrase, cue, head)]
        spent += [cue for cue in before if cue not in reaching and not head.weak]
        if reaching:
            head.cue = min(reversed(reaching), key=lambda cue: list(_STATUS).index(kind_of(cue)))
            head.status = _STATUS[kind_of(head.cue)]
    own = [cue for cue in cues if not (phrase.heads and _looks_back(phrase, cue) and not cue.is_("doubt"))]
    if not phrase.heads and phrase.joint in ("colon", "dash") and not (carried and not own):
        own = [cue for cue in own if not _looks_back(phrase, cue)]
    left = [cue for cue in [*filter(None, [carried]), *own] if cue not in spent and cue.is_(*CUES)]
    return min(reversed(left), key=lambda cue: list(_STATUS).index(kind_of(cue)), default=None)


def _is_given(phrase: Phrase, cue: Tag | None, head: Head) -> bool:
    """Whether the head hangs from some other word, which is what the cue is about."""
    before = [tag for tag in phrase.before(head.group[0]) if not cue or tag.start > cue.start]
    definite = False
    while before and (before[-1].is_("the", "a", "seen", "doubt") or is_filler(before[-1])):
        definite |= before.pop().is_("the")
    preposition = before.pop() if before and before[-1].is_(*PREPOSITIONS) else None
    governor = next((tag for tag in reversed(before) if not is_filler(tag)), None)
    if governor is None:
        foreign = cue not in phrase.tags and phrase.joint == "explains"
        return bool(cue and definite and (foreign or cue.is_("suppose", "advice")))
    if governor.words in _AUXILIARIES or governor.is_("doubt", "there"):
        return False
    if (preposition and not preposition.is_("of")) or (
        governor.is_("concept", "device")
        and not preposition
        and head.group[0] not in phrase.after(governor)[:1]
    ):
        return True
    return not governor.is_("evidence") and (definite or bool(preposition and governor.is_("change")))


def _goes_on(cue: Tag, previous: Phrase, phrase: Phrase, later: list[Phrase]) -> bool:
    """Tell "no pneumothorax, large effusion or edema" from "no pneumothorax, small effusion"."""
    joint, kind = phrase.joint, kind_of(cue)
    if not phrase.tags or joint in ("break", "with", "dash", "colon") or ")" in phrase.marks:
        return False
    if joint in ("or", "versus", "example", "open"):
        return True
    if joint == "explains":
        return kind == "doubt" or ("," not in phrase.marks and kind != "absent")
    if not previous.heads and previous.tags[-1].is_("age", "description", "severity", "side", "zones"):
        return True  # "No acute, displaced fracture."
    if previous.heads and any(tag.is_("verb", "seen") for tag in previous.after(previous.heads[-1].tag)):
        return False
    opening = phrase.opening
    slight = opening.get("severity") in ("minimal", "mild") and opening.words != "small"
    if (
        slight
        or (opening.is_("doubt", "there", "yes") and not opening.is_("limit"))
        or opening.get("change") in ("unchanged", "better")
    ):
        return False
    if phrase.tags[0].words in ("only", "just") or (
        phrase.heads and _has_own_predicate(phrase, previous, cue)
    ):
        return False
    if kind == "suppose" and joint == "and":
        return not phrase.has("the", "side", "verb")
    if kind == "gone":
        return (
            not (phrase.has("change", "back") or phrase.preposition_of(phrase.heads[0].group))
            if phrase.heads
            else True
        )
    if _list_ends_in_or(previous, later) and (opening.words == "large" or "/" not in later[0].marks):
        return True
    affirms = opening.is_(
        "the", "a", "side", "severity", "change", "size", "state", "normal", "description", "age"
    )
    heart = opening.is_("organ") and phrase.has("verb", "normal")
    return not ((affirms and opening.words not in ("focal", "acute", "any", "airspace")) or heart)


def _has_own_predicate(phrase: Phrase, previous: Phrase, cue: Tag) -> bool:
    rest = phrase.after(phrase.heads[0].tag)
    if any(tag.is_("change", "back", "yes", *CUES) or tag.words.startswith("in ") for tag in rest):
        return True
    verb = any(tag.is_("verb") for tag in phrase.tags)
    return (
        verb
        and (cue.is_("gone") or cue in previous.tags)
        and not any(t.words in ("seen", "identified") for t in rest)
    )


def _list_ends_in_or(previous: Phrase, later: list[Phrase]) -> bool:
    for phrase in later:
        if phrase.joint != "comma" or phrase.has(*CUES):
            return phrase.joint == "or" and ("," in phrase.marks or previous.joint != "or")
    return False


def _doubt_alternatives(one: Phrase, other: Phrase) -> None:
    pair = [*one.heads[-1:], *other.heads[:1]]
    for head in pair if len(pair) == 2 or other.joint == "versus" else ():
        if (
            head.status is Presence.PRESENT
            and not head.blanket
            and head.concept is not Concept.SUPPORT_DEVICES
        ):
            head.status = Presence.POSSIBLE
