import pytest
from hypothesis import given
from hypothesis import strategies as st

from suremed.composing.shorthand import ABBREVIATIONS, expand


@pytest.mark.parametrize(
    ("letters", "sentence"),
    [
        ("sm r eff", "Small right pleural effusion."),
        ("sm r retroc opac atx vs pna", "Small right retrocardiac opacity, atelectasis versus pneumonia."),
        ("? peri eff", "Possible pericardial effusion."),
        ("?l ptx", "Possible left pneumothorax."),
        ("r ptx 2cm", "Right pneumothorax, 2 cm."),
        ("3 nod rll", "3 nodules in the right lower lobe."),
        ("b eff", "Bilateral pleural effusions."),
        ("old l 5-7 rib fx", "Old left 5th-7th rib fractures."),
        ("2 rib fx", "2 rib fractures."),
        ("ett tip 4cm above carina", "Endotracheal tube tip 4 cm above the carina."),
        ("rec fu cxr in 6wks", "Recommend follow-up chest radiograph in 6 weeks."),
        ("r hilar prominence ?lymphad", "Right hilar prominence, possible lymphadenopathy."),
        ("LAD stent", "LAD stent."),
        ("Kerley B lines", "Kerley B lines."),
        ("L spine djd", "Lumbar spine degenerative changes."),
        ("type B dissection", "Type B dissection."),
        ("RA changes of the shoulders", "RA changes of the shoulders."),
        ("r picc tip ra", "Right PICC tip in the right atrium."),
        ("sm r eff unch since Dec 2020", "Small right pleural effusion, unchanged since Dec 2020."),
        ("no mass", "No mass."),
        ("hyper r zork", "Hyper right zork."),
    ],
)
def test_shorthand(letters, sentence):
    assert expand(letters) == sentence


def test_a_readers_abbreviation_wins_and_a_whole_sentence_needs_its_dot():
    macros = {"eff": "collection", "clear": "The lungs are clear."}
    assert expand("r eff, l clear", macros) == "Right collection, left clear."
    assert expand(".clear", macros) == "The lungs are clear."
    assert expand("r eff", macros, literal=True) == "R eff."


@given(
    st.lists(st.sampled_from([*"sm r rul eff vs opac no w".split(), "zork", "qux", "<b>", "é"]), min_size=1)
)
def test_no_word_is_dropped_or_moved(words):
    said = iter(expand(" ".join(words)).lower().replace(",", " ").rstrip(".").split())
    wanted = (word for typed in words for word in ABBREVIATIONS.get(typed, typed).split())
    assert all(word in said for word in wanted)
