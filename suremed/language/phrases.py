"""Cut a tagged sentence at its commas and conjunctions, and each of those phrases into noun groups."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from suremed.domain.observation import Concept, Presence
from suremed.language.tagging import Tag

JOINTS = (
    "break",
    "colon",
    "with",
    "explains",
    "example",
    "versus",
    "or",
    "and",
    "dash",
    "open",
    "close",
    "comma",
)
"""Where several stand together, as in ", and", the first of these counts."""
PREPOSITIONS = ("of", "in", "at")
CUES = ("deny", "absent", "gone", "doubt", "suppose")
_BETWEEN_GROUPS = (
    *PREPOSITIONS,
    *CUES,
    "verb",
    "the",
    "a",
    "there",
    "it",
    "seen",
    "since",
    "advice",
    "normal",
)
_LONGEST = 60
"""Tags in a phrase. No real one is longer, and the limit keeps reading linear in any text."""


@dataclass(eq=False)
class Head:
    """The tag that names a finding. A `weak` one is merely a word that the lexicon does not know."""

    tag: Tag
    group: list[Tag]
    concept: Concept | None = None
    organ: str = ""
    weak: bool = False
    blanket: bool = False
    status: Presence | None = Presence.PRESENT
    """None where the sentence only supposes it, as in "evaluate for pneumonia"."""
    cue: Tag | None = None
    """The word that gave it that status."""


@dataclass(eq=False)
class Phrase:
    joint: str
    """What stands between it and the phrase before; empty for the first."""
    marks: set[str] = field(default_factory=set)
    """Each word and mark of that joint, such as "," and "or"."""
    next_joint: str = ""
    tags: list[Tag] = field(default_factory=list)
    heads: list[Head] = field(default_factory=list)

    def has(self, *kinds: str) -> bool:
        return any(tag.is_(*kinds) for tag in self.tags)

    @property
    def opening(self) -> Tag:
        """Its first word that is more than a filler."""
        return next(
            (tag for tag in self.tags if not is_filler(tag)), self.tags[0] if self.tags else Tag("", 0, 0, {})
        )

    @cached_property
    def groups(self) -> list[list[Tag]]:
        """The runs of words that hold no verb, preposition, article or cue."""
        groups: list[list[Tag]] = [[]]
        for tag in self.tags:
            if tag.is_(*_BETWEEN_GROUPS) and not tag.is_("concept", "device"):
                groups.append([])
            else:
                groups[-1].append(tag)
        return [group for group in groups if group]

    def before(self, tag: Tag) -> list[Tag]:
        return self.tags[: self.tags.index(tag)]

    def after(self, tag: Tag) -> list[Tag]:
        return self.tags[self.tags.index(tag) + 1 :]

    def preposition_of(self, group: list[Tag]) -> Tag | None:
        last = next((tag for tag in reversed(self.before(group[0])) if not tag.is_("the", "a")), None)
        return last if last and last.is_(*PREPOSITIONS) else None


def is_filler(tag: Tag) -> bool:
    return tag.is_("filler") and tag.senses.keys() <= {
        "filler",
        "now",
        "again",
        "before",
        "limit",
        "evidence",
    }


def phrases_of(tags: list[Tag]) -> list[Phrase]:
    phrases = [Phrase("")]
    for tag in tags:
        last = phrases[-1]
        joint = next((kind for kind in JOINTS if tag.is_(kind)), None) or _unwritten_joint(last, tag)
        if joint and last.tags:
            phrases.append(Phrase(joint))
        elif joint and last.joint and JOINTS.index(joint) < JOINTS.index(last.joint):
            last.joint = joint
        if joint:
            phrases[-1].marks.add(tag.words)
        if not tag.is_(*JOINTS) or tag.is_(*CUES):
            phrases[-1].tags.append(tag)
    for phrase, following in pairwise(phrases):
        phrase.next_joint = following.joint
    return phrases


def _unwritten_joint(phrase: Phrase, tag: Tag) -> str | None:
    """Dictation leaves out the stop before "there is" and the comma before "no"."""
    if len(phrase.tags) >= _LONGEST:
        return "or"
    if (
        tag.is_("there")
        and phrase.tags
        and not phrase.has("suppose", "doubt", "it")
        and phrase.tags[-1].words not in ("is", "think")
    ):
        return "break"
    if tag.words in ("no", "without") and any(
        not each.senses or each.is_("concept", "device", "other", "normal", "state") for each in phrase.tags
    ):
        return "with"
    return None
