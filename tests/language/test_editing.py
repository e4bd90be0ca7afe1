import csv
import random
import re
from collections import Counter

import pytest

from suremed.domain.observation import Change, Concept, Presence, Severity, Zone
from suremed.domain.vocabulary import Side
from suremed.language.editing import edit, uncompared, without
from suremed.language.mention import FIELDS
from suremed.language.reading import read
from suremed.language.sentences import split_sentences

RIGHT, LEFT, BOTH = Side.RIGHT, Side.LEFT, Side.BILATERAL


@pytest.mark.parametrize(
    ("sentence", "field", "value", "expected"),
    [
        (
            "A loculated right effusion with atelectasis.",
            "side",
            LEFT,
            "A loculated left effusion with atelectasis.",
        ),
        ("Patchy RLL opacity.", "side", LEFT, "Patchy LLL opacity."),
        ("Small bilateral effusions.", "side", LEFT, "Small left effusion."),
        ("Bibasilar atelectasis.", "side", RIGHT, "Right basilar atelectasis."),
        ("Right basal atelectasis.", "side", BOTH, "Bilateral basal atelectasis."),
        ("There is a small right effusion.", "side", BOTH, "There is a small effusion bilaterally."),
        ("A nodule in the upper lobe.", "side", LEFT, "A nodule in the left upper lobe."),
        ("Right middle lobe opacity hides the right heart border.", "side", LEFT, None),
        ("Left lower lobe opacity.", "zones", (Zone.UPPER,), "Left upper lobe opacity."),
        ("Left lower lobe opacity.", "zones", (Zone.MIDDLE,), "Left mid zone opacity."),
        ("Small to moderate left effusion.", "severity", Severity.SEVERE, "Large left effusion."),
        ("The heart is enlarged.", "severity", Severity.MILD, "The heart is mildly enlarged."),
        ("There is an 8 mm spiculated nodule.", "detail", 14.0, "There is a 14 mm spiculated nodule."),
        ("There is a left effusion.", "status", Presence.POSSIBLE, "There may be a left effusion."),
        ("Possible left effusion.", "status", Presence.PRESENT, "Left effusion."),
        ("Decreased left effusion.", "change", Change.WORSE, "Worsened left effusion."),
        (
            "Interval increase in the left effusion.",
            "change",
            Change.UNCHANGED,
            "No change in the left effusion.",
        ),
        (
            "The effusions have grown since 3 May 2024.",
            "change",
            Change.UNCHANGED,
            "The effusions are unchanged.",
        ),
        ("A 14 mm nodule, previously 8 mm.", "change", Change.UNCHANGED, "A 14 mm nodule, unchanged."),
        (
            "The ET tube ends in the right bronchus.",
            "change",
            Change.UNCHANGED,
            "The ET tube ends in the right bronchus, unchanged.",
        ),
    ],
)
def test_an_edit_is_english_or_is_declined(sentence, field, value, expected):
    assert edit(sentence, read(sentence)[0], field, value) == expected


@pytest.mark.parametrize(
    ("sentence", "at", "expected"),
    [
        ("No edema, effusion or pneumothorax.", 2, "No edema or effusion."),
        ("No edema, effusion, or pneumothorax is seen.", 0, "No effusion or pneumothorax is seen."),
        ("The heart and mediastinum are normal.", 0, "The mediastinum is normal."),
        ("The lungs are clear without effusion.", 0, "No effusion."),
        ("Small right and large left effusions.", 1, "Small right effusion."),
        ("Basal opacity, likely atelectasis.", 0, ""),
    ],
)
def test_a_mention_is_cut_out(sentence, at, expected):
    assert without(sentence, read(sentence)[at]) == expected


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("Stable mild cardiomegaly.", "Mild cardiomegaly."),
        ("A small effusion is again seen.", "A small effusion is seen."),
        ("The left effusion is unchanged.", "The left effusion is present."),
        ("The heart remains enlarged, similar to the prior study.", "The heart is enlarged."),
        ("There is a new opacity.", "There is an opacity."),
        ("There has been interval development of a left effusion.", "There is a left effusion."),
    ],
)
def test_comparison_words_are_taken_out(sentence, expected):
    assert uncompared(sentence) == expected


VALUES = {
    "side": list(Side),
    "zones": [(zone,) for zone in Zone],
    "severity": list(Severity),
    "detail": [14.0],
    "change": [Change.NEW, Change.UNCHANGED, Change.BETTER, Change.WORSE],
}


def words(text):
    return Counter(re.findall(r"[a-z0-9]+", text.lower()))


def test_an_edit_of_a_real_sentence_has_its_value_and_keeps_every_other_word(shared_data):
    with (shared_data / "openi" / "studies.csv").open(encoding="utf-8") as file:
        texts = [row["findings"] for row in csv.DictReader(file) if row["split"] == "train"]
    sentences = sorted({sentence.text for text in texts for sentence in split_sentences(text)})
    tried = declined = 0
    for sentence in random.Random(0).sample(sentences, 400):
        for at, mention in enumerate(read(sentence)):
            if not mention.seen or mention.interprets or not mention.concept:
                continue
            sized = mention.concept not in (Concept.FRACTURE, Concept.SUPPORT_DEVICES)
            for field in (f for f in VALUES if f in mention.concept.fields and (sized or f != "detail")):
                for value in VALUES[field]:
                    tried += 1
                    if (text := edit(sentence, mention, field, value)) is None:
                        declined += 1
                        continue
                    after = read(text)[at]
                    assert getattr(after, field) == value
                    assert all(
                        getattr(after, f) == getattr(mention, f) for f in FIELDS if f not in (field, "change")
                    )
                    own = words(" ".join(span.of(sentence) for span in mention.spans.get(field, ())))
                    lost = (
                        words(sentence) - own - words(text) - words("a an the on sided side lobe lobes zone")
                    )
                    assert all(word.endswith(("s", "a")) for word in lost), (
                        sentence,
                        text,
                    )  # a plural made singular
    assert tried > 1000 and declined < 0.1 * tried
