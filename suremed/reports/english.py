"""Telling a report in another language, whose "Kein Pneumothorax" would be read as a pneumothorax."""

import re

_SAMPLE = 4000
_ENGLISH = frozenset(
    """the and with without there are was were not of or left right both small mild moderate large lung lungs
    heart chest clear size effusion effusions cardiomegaly atelectasis acute disease unchanged none seen
    opacity opacities lobe upper lower rib ribs within stable limits airspace line tube view views which
    please see report from this has have been""".split()
)
_FOREIGN = frozenset(
    """sin con del los las una que derecho derecha izquierdo izquierda derrame hay observa observan signos
    sem com direito direita esquerdo esquerda sinais pas sans avec les une dans droit droite gauche aucun
    aucune senza della nella dei destro destra sinistro sinistra nessun nessuna assenza segni
    kein keine keinen ohne nicht und der das mit ist rechts links nachweis geen niet het een van zonder
    ingen ikke inte utan uden och med brak bez nie jest nema nincs nem yok yoktur izlenmedi ile tidak tampak
    dan kiri kanan ei eika vasen oikea fara sense khong hakuna walang""".split()
)
"""Negations, sides and small words of the commoner languages that are written in Latin letters."""
_ENOUGH_WORDS = 12


def is_foreign(text: str) -> bool:
    """More words point to another language than to English, or a long text has no English word at all.

    A terse report, all Latin and abbreviations, points to neither and passes.
    """
    words = re.findall(r"[^\W\d_]{2,}", text[:_SAMPLE].replace("XXXX", ""))
    english = sum(word.lower() in _ENGLISH for word in words)
    foreign = sum(word.lower() in _FOREIGN or _has_foreign_letters(word) for word in words)
    return foreign > english or (not english and sum(len(word) > 5 for word in words) >= _ENOUGH_WORDS)


def _has_foreign_letters(word: str) -> bool:
    """Accents count only outside names, such as Müller. Another script always does."""
    letters = [letter for letter in word if not letter.isascii() and letter not in "µμﬁﬂ"]
    return bool(letters) and (not word.istitle() or len(letters) == len(word))
