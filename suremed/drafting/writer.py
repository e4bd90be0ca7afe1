"""The paper's drafter: the decoder reads the visual tokens and the prompt, and writes the Findings freely."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from suremed.drafting.drafter import SUREMED, Brief, Draft
from suremed.drafting.prompt import DecoderText, Prompt
from suremed.drafting.specs import DecoderSpec
from suremed.drafting.speculation import Phrasebook

Pass = Callable[[Tensor, int, int], Tensor]
"""Reads embeddings (tokens, width) from a position on, and scores what follows each of the last few."""


class Runtime(Protocol):
    """One way of running the decoder."""

    can_go_back: bool
    """Whether a pass may start before the end of the last one, as it must after a wrong guess."""

    @property
    def words(self) -> Tensor: ...

    def begin(self, vocabulary: Tensor) -> Pass:
        """Start a report. Only the tokens of `vocabulary` are scored."""


class ReportVocabulary(NamedTuple):
    """The tokens that greedy decoding may write."""

    ids: Tensor
    """(tokens,), sorted; the end token is among them."""
    phrases: Tensor
    """The runs of tokens that are common in the training targets, as `Phrasebook` takes them."""


class GreedyWriter:
    def __init__(
        self, spec: DecoderSpec, text: DecoderText, runtime: Runtime, vocabulary: ReportVocabulary
    ) -> None:
        self._spec, self._text, self._runtime, self._vocabulary = spec, text, runtime, vocabulary.ids
        self._ids: list[int] = vocabulary.ids.tolist()
        self._phrasebook = Phrasebook(vocabulary.phrases if runtime.can_go_back else vocabulary.phrases[:0])

    def __call__(self, prompt: Prompt, visual: Tensor) -> list[int]:
        """The report's tokens without the key line, and without a last sentence that the limit cut short."""
        ids = self._tokens(prompt, visual, self._text.end)
        if self._spec.key_line:
            ids = ids[ids.index(self._text.key_line_end) + 1 :] if self._text.key_line_end in ids else []
        while ids and ids[-1] != self._text.end and not self._text.text(ids[-1:]).endswith("."):
            ids.pop()
        return ids

    def key_line(self, prompt: Prompt, visual: Tensor) -> str:
        """Such as "cardiomegaly; left atelectasis;"."""
        return self._text.text(self._tokens(prompt, visual, self._text.key_line_end))

    def _tokens(self, prompt: Prompt, visual: Tensor, last: int) -> list[int]:
        read, words = self._runtime.begin(self._vocabulary), self._runtime.words
        unread, position, ids = prompt.embedded(words, visual), 0, list[int]()
        while True:
            guesses = self._phrasebook.guess(ids)
            rows = read(torch.cat([unread, words[guesses]]), position, len(guesses) + 1)
            position += len(unread)
            for scores, guess in zip(rows, [*guesses, None], strict=True):
                ids.append(self._choose(scores, ids))
                if ids[-1] in (last, self._text.end) or len(ids) >= self._spec.max_tokens:
                    return ids
                if ids[-1] != guess:
                    break
                position += 1
            unread = words[ids[-1:]]

    def _choose(self, scores: Tensor, ids: Sequence[int]) -> int:
        """The likeliest token. The push against ending the key line halves with each finding listed."""
        spec, text = self._spec, self._text
        if len(ids) < spec.min_tokens:
            scores[self._ids.index(text.end)] = -torch.inf
        if spec.key_line and text.key_line_end not in ids:
            scores[self._ids.index(text.key_line_end)] -= spec.key_push / 2 ** ids.count(text.key_separator)
        return self._ids[int(scores.argmax())]


class DecoderDrafter:
    name = SUREMED

    def __init__(
        self,
        text: DecoderText,
        visual: Callable[[Brief], Tensor],
        write: Callable[[Prompt, Tensor], list[int]],
    ) -> None:
        """`visual` gives Z of Eq 5, (queries, width), and `write` decodes greedily or by beams."""
        self._text, self._visual, self._write = text, visual, write

    @torch.inference_mode()
    def draft(self, brief: Brief) -> Draft:
        prompt = self._text.prompt(brief.indication, brief.evidence)
        return Draft(self._text.text(self._write(prompt, self._visual(brief))))
