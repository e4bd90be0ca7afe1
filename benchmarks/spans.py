"""Whether reading and editing keep every word, on real sentences, and how fast long text is read.

    python benchmarks/spans.py DATA [--split train]

"Abnormal" is decided without the reader under test: a sentence counts if it has a word of one of the codes
that people gave its report, and does not open with a denial or call anything normal.
"""

import argparse
import re
import time
from collections import Counter
from pathlib import Path

from suremed.composing import replay
from suremed.datasets.load import load_examples
from suremed.domain.observation import Age, Bone, Change, Concept, Device, Presence, Severity, Zone
from suremed.domain.vocabulary import Side
from suremed.language.editing import edit
from suremed.language.mention import Mention
from suremed.language.reading import read
from suremed.language.sentences import split_sentences

_GRAMMAR = Counter(dict.fromkeys("a an the is are has have been there".split(), 99))
_PLACE = Counter(dict.fromkeys("on at sided side lobe lobes".split(), 99))
"""The rest of a side's or a zone's own phrase: "on the left", "left-sided", "upper lobe"."""
_COMPARING = re.compile(
    r"stab|unchang|chang|interval|new|persist|remain|again|prior|previou|compar|since|similar|improv|wors|increas|"
    r"decreas|develop|continu|redemonstr|exam|study|studie|radiograph|gross|relativ|essential|overall|slight|now|"
    r"smaller|larger|better|progress|recurren|placement|enlarging|reduction|"
    r"from|to$|in$|of$|and$|but$|no$|not$|without|size|appear|position|signific|xxxx|chest|before|as$|the$|same|ly$"
)
_PLAINLY_NORMAL = re.compile(
    r"(?i)^(?:there (?:is|are) )?(?:no|negative)\b|normal|clear|unremarkable|intact|resol|remov"
)
_REPEATED = (
    "effusion ",
    "no effusion or ",
    "a ",
    "x",
    "no ",
    "nodule, ",
    "zzz, ",
    "opacity likely ",
    "left, ",
    " ",
)


def words(text: str) -> Counter[str]:
    """In the singular, since a plural agrees with its side."""
    return Counter(
        re.sub(r"(?:aces|ax|ices|ex|s)$", "", word) if len(word) > 3 else word
        for word in re.findall(r"[a-z0-9]+", text.lower())
    )


def lost(before: str, after: str, own: str = "") -> list[str]:
    return list(words(before) - words(after) - words(own) - _GRAMMAR)


def values_for(mention: Mention) -> dict[str, list[object]]:
    sizes: list[object] = [14.0]
    details = {Concept.SUPPORT_DEVICES: [Device.PICC], Concept.FRACTURE: [Bone.RIB, Bone.CLAVICLE]}
    every = {"side": [*Side], "zones": [(zone,) for zone in Zone], "severity": [*Severity]}
    every["detail"] = details.get(mention.concept, sizes)
    fields = mention.concept.fields if mention.concept else ("side", "zones", "severity")
    changes = [Change.NEW, Change.UNCHANGED, Change.BETTER, Change.WORSE]
    always = {"change": changes, "status": [Presence.PRESENT, Presence.POSSIBLE], "age": [*Age]}
    return {field: every[field] for field in fields} | always


def edits(sentences: set[str]) -> dict[str, int]:
    counts: Counter[str] = Counter(edits=0, declined=0, changed_other_words=0)
    for sentence in sorted(sentences):
        for mention in (m for m in read(sentence) if m.seen and not (m.advice or m.interprets)):
            for field, values in values_for(mention).items():
                for value in (value for value in values if value != getattr(mention, field)):
                    text = edit(sentence, mention, field, value)
                    own = " ".join(span.of(sentence) for span in mention.spans.get(field, ()))
                    gone = list(Counter(lost(sentence, text, own)) - _PLACE) if text else []
                    if field == "detail" and mention.concept in (Concept.SUPPORT_DEVICES, Concept.FRACTURE):
                        gone = [word for word in gone if not words(mention.extent.of(sentence))[word]]
                    gone = [
                        w
                        for w in gone
                        if not (field == "change" and _COMPARING.search(w)) and w not in ("appear", "be")
                    ]
                    counts.update(edits=1, declined=text is None, changed_other_words=bool(gone))
                    if gone and counts["changed_other_words"] < 10:
                        print(f"{field}: {sentence} -> {text}")
    return dict(counts)


def carried(sentences: set[str]) -> dict[str, int]:
    counts: Counter[str] = Counter(abnormal=0, no_row=0, every_word=0)
    for sentence in sorted(sentences):
        done = replay(sentence, commands=[{"verb": "all unchanged"}])
        whole = done.rows and not [
            word for word in lost(sentence, done.findings) if not _COMPARING.search(word)
        ]
        counts.update(abnormal=1, no_row=not done.rows, every_word=bool(whole))
        if not whole:
            print(f"carried: {sentence} -> {done.findings}")
    return dict(counts)


def seconds_to_read(text: str) -> float:
    start = time.process_time()
    for sentence in split_sentences(text[:100_000]):
        read(sentence.text)
    return round(time.process_time() - start, 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=(__doc__ or "").splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", default="train", choices=("train", "val", "test"))
    args = parser.parse_args()
    examples = [e for e in load_examples(args.data) if (e.source, e.split) == ("openi", args.split)]
    real = " ".join(example.findings for example in examples)
    seconds = {"real reports": seconds_to_read(real)} | {w: seconds_to_read(w * 100_000) for w in _REPEATED}
    every, abnormal = set(), set()
    for example in examples:
        coded = {
            word[:6]
            for code in example.codes
            for word in re.findall(r"[a-z]{6,}", code.split("/")[0].lower())
        }
        for sentence in (
            s.text for text in (example.findings, example.impression) for s in split_sentences(text)
        ):
            every.add(sentence)
            named = any(
                stem in sentence.lower()
                for stem in coded - {"pulmon", "normal", "techni", "thorac", "medias", "cardia"}
            )
            if named and not _PLAINLY_NORMAL.search(sentence):
                abnormal.add(sentence)
    print({"carried": carried(abnormal), "edits": edits(every), "seconds_for_100,000_characters": seconds})


if __name__ == "__main__":
    main()
