"""Label a whole report with any sentence labeller."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from suremed.domain.errors import InputError
from suremed.domain.observation import Observation, Presence
from suremed.domain.vocabulary import FINDINGS, NO_FINDING, Finding, Status
from suremed.language.reading import observations, read
from suremed.language.sections import reporting_sections
from suremed.language.sentences import Sentence, section_sentences

_STATUS = {
    Presence.ABSENT: Status.NEGATIVE,
    Presence.POSSIBLE: Status.UNCERTAIN,
    Presence.PRESENT: Status.POSITIVE,
}
_SELF_TEST: dict[str, set[Finding]] = {
    "No sign of pneumothorax or large effusion.": set(),
    "There is a small left pleural effusion.": {Finding.PLEURAL_EFFUSION},
}


class Labeller(Protocol):
    def label(self, sentences: Sequence[str]) -> list[dict[Finding, Status]]:
        """For each sentence, the findings that it mentions."""
        ...


class RuleLabeller:
    """Labels sentences by their mentions. It has no weights and no state."""

    def label(self, sentences: Sequence[str]) -> list[dict[Finding, Status]]:
        return [
            strongest(
                (m.concept.finding, _STATUS[m.status]) for m in read(s) if m.concept and m.concept.finding
            )
            for s in sentences
        ]


def strongest(labels: Iterable[tuple[Finding, Status]]) -> dict[Finding, Status]:
    """Merge labels as CheXpert does: positive beats uncertain, which beats negative."""
    return dict(sorted(labels, key=lambda label: list(_STATUS.values()).index(label[1])))


@dataclass(frozen=True)
class LabelledSentence(Sentence):
    labels: dict[Finding, Status]


@dataclass(frozen=True)
class LabelledReport:
    sentences: list[LabelledSentence]

    @property
    def labels(self) -> dict[Finding, Status]:
        """Each mentioned finding's strongest status: positive, then uncertain, then negative."""
        return strongest(label for sentence in self.sentences for label in sentence.labels.items())

    @property
    def present(self) -> set[Finding]:
        """The findings that are positive or uncertain."""
        return {finding for finding, status in self.labels.items() if status is not Status.NEGATIVE}

    @property
    def no_finding(self) -> bool:
        """CheXpert's 14th label: there is text, and it affirms or suspects nothing but devices."""
        return bool(self.sentences) and self.present <= {Finding.SUPPORT_DEVICES}

    def summary(self) -> dict[str, Any]:
        """The JSON object of `suremed label --json`. Findings that are not mentioned are left out."""
        derived = {NO_FINDING: Status.POSITIVE.value} if self.no_finding else {}
        return {
            "labels": _by_name(self.labels) | derived,
            "sentences": [{"text": s.text, "labels": _by_name(s.labels)} for s in self.sentences],
        }


def _by_name(labels: dict[Finding, Status]) -> dict[str, str]:
    return {finding.value: labels[finding].value for finding in FINDINGS if finding in labels}


def label_report(text: str, labeller: Labeller | None = None) -> LabelledReport:
    """Label Findings and Impression, or the whole text where there are no headings."""
    sentences = [s for section in reporting_sections(text) for s in section_sentences(text, section)]
    labels = (labeller or RuleLabeller()).label([sentence.text for sentence in sentences])
    return LabelledReport(
        [LabelledSentence(s.text, s.start, s.end, found) for s, found in zip(sentences, labels, strict=True)]
    )


def report_observations(text: str) -> list[Observation]:
    """Of its Findings and Impression, or of the whole text where there are no headings."""
    return list(dict.fromkeys(o for s in label_report(text).sentences for o in observations(s.text)))


def load_labeller(spec: str) -> Labeller:
    """Build "rules", "chexbert" (the published weights) or "chexbert:PATH" (a checkpoint file).

    The labeller is tried on a few plain sentences, and a warning is given if it gets one wrong.
    """
    name, _, path = spec.partition(":")
    labeller: Labeller
    if spec == "rules":
        labeller = RuleLabeller()
    elif name == "chexbert":
        from suremed.reports.chexbert import CheXbert  # imports torch

        labeller = CheXbert.load(Path(path).expanduser() if path else None)
    else:
        raise InputError(spec, 'unknown labeller; use "rules", "chexbert" or "chexbert:PATH"')
    for sentence, expected in _SELF_TEST.items():
        if label_report(sentence, labeller).present != expected:
            warnings.warn(f"the labeller {spec!r} fails its self-test on {sentence!r}", stacklevel=2)
    return labeller
