"""Load `lexicon.toml`, and find its longest phrase at a place in a list of words."""

import itertools
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any, NamedTuple

from suremed.domain.observation import Concept, Part

Senses = Mapping[str, str]
"""What a phrase can be, by heading of the lexicon: `{"side": "left", "zones": "lower"}` for "LLL"."""

_DATA = tomllib.loads(files(__package__).joinpath("lexicon.toml").read_text(encoding="utf-8"))


class Organ(NamedTuple):
    part: Part
    denies: frozenset[Concept]
    """What cannot be there if it is normal."""
    excludes: frozenset[Concept]
    """What is something else if it lies here: a lesion of a rib is no lung lesion."""
    states: Mapping[str, Concept]
    """The finding that it makes with a word such as "enlarged"."""


def _denied_by(name: str) -> Iterator[Concept]:
    for each in _DATA["organ"][name].get("denies", ()):
        yield from _denied_by(each) if each in _DATA["organ"] else [Concept(each)]


ORGANS = {
    name: Organ(
        Part(facts["part"]),
        frozenset(_denied_by(name)),
        frozenset(map(Concept, facts.get("excludes", ()))),
        {state: Concept(concept) for state, concept in facts.get("states", {}).items()},
    )
    for name, facts in _DATA["organ"].items()
}


@dataclass
class _Node:
    senses: dict[str, str] = field(default_factory=dict)
    next: dict[str, "_Node"] = field(default_factory=dict)


def longest_phrase(words: Sequence[str], start: int) -> tuple[int, Senses]:
    """Where the phrase at `start` ends, and its senses. A word that is not known is a phrase with none."""
    end, senses, nodes = start + 1, dict[str, str](), [_tree()[0]]
    for at in range(start, len(words)):
        nodes = [node.next[key] for node in nodes for key in _keys(words[at]) if key in node.next]
        if not nodes:
            break
        if found := {kind: value for node in reversed(nodes) for kind, value in node.senses.items()}:
            end, senses = at + 1, found
    return end, senses


def is_word(word: str) -> bool:
    """Whether the lexicon spells out this very word."""
    return word in _tree()[1]


@lru_cache(maxsize=2**14)
def _keys(word: str) -> tuple[str, ...]:
    """The patterns that the word fits, the more exact first."""
    cuts = range(min(len(word), 20), 1, -1)
    keys = [word, *(key for cut in cuts for key in (f"{word[:cut]}*", f"*{word[-cut:]}"))]
    keys += [f"<{name}>" for name, members in _classes().items() if not members.isdisjoint(keys)]
    return tuple(key for key in keys if key in _tree()[1])


@cache
def _classes() -> dict[str, frozenset[str]]:
    return {name: frozenset(_choices("|".join(words.split()))) for name, words in _DATA["classes"].items()}


@cache
def _tree() -> tuple[_Node, set[str]]:
    """The phrases, word by word, and every pattern in them."""
    root, patterns = _Node(), set()
    for kind, value, listed in _entries():
        for phrase in listed.split(","):
            for words in itertools.product(*map(_choices, phrase.split())):
                node = root
                for word in filter(None, words):
                    patterns.add(word)
                    node = node.next.get(word) or node.next.setdefault(word, _Node())
                node.senses.setdefault(kind, value)
    return root, patterns


def _entries() -> Iterator[tuple[str, str, str]]:
    tables: dict[str, Any] = _DATA | {"organ": {name: o["words"] for name, o in _DATA["organ"].items()}}
    for kind, table in tables.items():
        for value, listed in table.items() if kind != "classes" else ():
            yield (value, value, listed) if kind == "grammar" else (kind, value, listed)


def _choices(slot: str) -> list[str]:
    words = slot.removesuffix("?").split("|")
    forms = (form for word in words for form in (word.replace("(s)", ""), word.replace("(s)", "s")))
    return [*dict.fromkeys(forms), *[""] * slot.endswith("?")]
