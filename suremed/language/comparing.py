"""The splices that replace a mention's comparison words, whichever way the sentence puts them."""

from collections.abc import Iterator
from typing import NamedTuple

from suremed.domain.observation import Change
from suremed.language.mention import Mention, Span
from suremed.language.phrases import is_filler
from suremed.language.reading import read
from suremed.language.splicing import Splice, is_noun, is_plural
from suremed.language.tagging import Tag, tags_of


class _Words(NamedTuple):
    adjective: str
    predicate: str
    noun: str


_WORDS = {
    None: _Words("", "is present", ""),
    Change.NEW: _Words("new", "is new", "development of"),
    Change.UNCHANGED: _Words("unchanged", "is unchanged", "no change in"),
    Change.BETTER: _Words("improved", "has improved", "improvement in"),
    Change.WORSE: _Words("worsened", "has worsened", "worsening of"),
    Change.RESOLVED: _Words("resolved", "has resolved", "resolution of"),
    Change.ADVANCED: _Words("advanced", "has been advanced", "advancement of"),
    Change.RETRACTED: _Words("retracted", "has been retracted", "retraction of"),
}
_REMOVED = _Words("removed", "has been removed", "removal of")
_AUXILIARIES = frozenset("is are has have been was were appear appears remain remains seem seems".split())
_ASPECTS = frozenset("size position appearance extent configuration volume severity".split())


def comparison_splices(sentence: str, mention: Mention, change: Change | None) -> Iterator[list[Splice]]:
    """Ways to say `change`, the best first. Each also takes out what only the last comparison meant."""
    tags = tags_of(sentence)
    words = _REMOVED if change is Change.RESOLVED and mention.is_device else _WORDS[change]
    said, cleared = list[Splice](), list[Splice]()
    for span in mention.spans.get("change", ()):
        if not any(splice.start <= span.start < splice.end for splice in cleared):
            said.append(_reworded(tags, span, mention, words))
            cleared.append(_reworded(tags, span, mention, _WORDS[None]))
    dated = [
        splice
        for splice in _dated(tags, mention, change)
        if not any(each.start < splice.end and splice.start < each.end for each in cleared)
    ]
    if said:
        yield [said[0], *cleared[1:], *dated]
    if change is None:
        yield cleared + dated
        return
    mentions = read(sentence)
    end = max(m.extent.end for m in mentions_with(mentions, mention))
    course = {Change.WORSE: "worse", Change.RESOLVED: f"now {words.adjective}"}.get(change, words.adjective)
    end += sentence[end:].startswith(")") and "(" in mention.extent.of(sentence)
    after = Splice(end, end, f", {course}" + "," * (sentence[end:].strip(" .") != ""))
    before = Splice(mention.noun.start, mention.noun.start, f"{words.adjective} ")
    alone = end >= max(m.extent.end for m in mentions) and sum(not m.interprets for m in mentions) == 1
    fits_before = is_noun(sentence, mention) and (change is Change.NEW or not alone) and not mention.is_device
    for splice in (before, after) if fits_before else (after, before)[: 1 + is_noun(sentence, mention)]:
        yield [*cleared, *dated, splice]


def mentions_with(mentions: tuple[Mention, ...], leader: Mention) -> list[Mention]:
    """The mention and those after it that interpret it."""
    group = [leader]
    for mention in mentions[mentions.index(leader) + 1 :] if not leader.interprets else ():
        if not mention.interprets:
            break
        group.append(mention)
    return group


def _reworded(tags: list[Tag], span: Span, mention: Mention, words: _Words) -> Splice:
    """The whole construction round one comparison word, in other words."""
    first = last = next(at for at, tag in enumerate(tags) if tag.start == span.start and tag.end == span.end)
    changes = {each.start for each in mention.spans["change"]}

    def word(at: int) -> str:
        return tags[at].words if 0 <= at < len(tags) else ""

    def belongs(tag: Tag) -> bool:
        graded = tag.is_("severity", "partly") and Span(tag.start, tag.end) not in mention.spans.get(
            "severity", ()
        )
        return is_filler(tag) or graded or tag.start in changes

    while first and belongs(tags[first - 1]):
        first -= 1
    while last + 1 < len(tags) and (
        tags[last + 1].start in changes
        or (
            any(tags[at].start in changes for at in range(last + 2, min(last + 4, len(tags))))
            and (belongs(tags[last + 1]) or word(last + 1) in _AUXILIARIES | {"or", "to", "and"})
        )
    ):
        last += 1
    last += span.start >= mention.name.end and word(last + 1).endswith("ly") and belongs(tags[last + 1])
    while word(last + 1) in ("in", "and", "the") and (
        word(last + 2) in _ASPECTS or (word(last + 2) == "the" and word(last + 3) in _ASPECTS)
    ):
        last += 2 if word(last + 2) in _ASPECTS else 1
    first -= word(first - 1) == "in" and word(last + 1) in _ASPECTS
    last += word(last + 1) in _ASPECTS | {"appearing"} and not (word(first - 1) == "with" and words.adjective)
    start, end = tags[first].start, tags[last].end
    if end <= mention.name.start and word(last + 1) in ("of", "in", "to"):
        end = tags[last + 1].end
        if words.noun and word(last + 2) in ("a", "an") and words is not _WORDS[Change.NEW]:
            return Splice(start, tags[last + 2].end, f"{words.noun} the")
        if words.noun:
            return Splice(start, end, words.noun)
        there = first - 3 if word(first - 1) == "been" and word(first - 3) == "there" else None
        end = tags[last + 2].end if word(last + 2) == "the" else end
        return Splice(start, end) if there is None else Splice(tags[there].start, end, "there is")
    verbs = first
    while word(verbs - 1) in _AUXILIARIES or (verbs < first and verbs and is_filler(tags[verbs - 1])):
        verbs -= 1
    if verbs < first and start >= mention.name.end:
        plural = word(verbs) in ("are", "have", "were", "appear", "remain", "seem")
        predicate = (
            words.predicate.replace("is ", "are ").replace("has ", "have ") if plural else words.predicate
        )
        if words is not _WORDS[None] or word(verbs - 1) not in ("which", "and", "but", "that", ","):
            return Splice(tags[verbs].start, end, predicate)
        first = verbs
    if not words.adjective:
        while word(first - 1) in (",", "and", "but", "which", "that") and start >= mention.name.end:
            first -= 1
        listed = end <= mention.name.start and word(last + 1) in (",", "and")
        return Splice(tags[first].start, tags[last + listed].end)
    return Splice(
        start,
        end,
        "worse" if words.adjective == "worsened" and start >= mention.name.end else words.adjective,
    )


def _dated(tags: list[Tag], mention: Mention, change: Change | None) -> Iterator[Splice]:
    """Take out "since 3 May", "previously 8 mm" and "now", which spoke of the study before the prior."""
    earlier = {span.start for span in mention.spans.get("earlier", ())}
    again = {span.start for span in mention.spans.get("again", ())}
    for at, tag in enumerate(tags):
        if tag.start in earlier:
            first = at
            while (
                first
                and not tag.is_("since")
                and (tags[first - 1].is_("before") or tags[first - 1].words == "measuring")
            ):
                first -= 1
            first -= bool(first and tags[first - 1].words == ",")
            rise = at + 1 < len(tags) and tags[at + 1].words == "to" and tags[first].words == "from"
            paired = (
                tags[first].words == ","
                and at + 2 < len(tags)
                and tags[at + 1].words == ","
                and tags[at + 2].is_("verb", "now")
            )
            yield Splice(tags[first].start, tags[at + (rise or paired)].end, "at" * rise)
        elif tag.start in again and (change in (None, Change.NEW) or tag.words == "now"):
            plain = {"remain": "is", "persist": "is present", "redemonstrated": "seen"}.get(
                tag.words.removesuffix("s"), ""
            )
            yield Splice(tag.start, tag.end, plain if is_plural(tag.words) else plain.replace("is", "are"))
