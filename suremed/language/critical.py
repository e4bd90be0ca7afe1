"""The critical findings of a report."""

from suremed.language.reading import read
from suremed.language.sentences import split_sentences


def critical_findings(findings: str, impression: str = "") -> list[str]:
    """The kinds that the text affirms or suspects."""
    sentences = (sentence.text for text in (findings, impression) for sentence in split_sentences(text))
    return list(dict.fromkeys(m.critical for sentence in sentences for m in read(sentence) if m.critical))
