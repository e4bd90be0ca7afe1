from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from suremed.drafting.decoder import Decoder
from suremed.drafting.prompt import DecoderText, Prompt
from suremed.drafting.specs import DecoderSpec, PromptSpec
from suremed.drafting.speculation import Phrasebook
from suremed.drafting.tuned_gpt2 import TunedGpt2
from suremed.drafting.writer import GreedyWriter, ReportVocabulary
from suremed.networks.lora import lora_weights

IDS, NO_PHRASES = torch.arange(300), torch.zeros(0, 5, dtype=torch.int32)


@pytest.fixture(scope="module")
def spec(tiny_models):
    model, targets = str(tiny_models / "gpt2"), ["c_attn", "c_proj", "c_fc"]
    return DecoderSpec(model=model, lora_targets=targets, beams=1, min_tokens=30, max_tokens=30)


@pytest.fixture(scope="module")
def runtimes(spec, tiny_models):
    """The reference and the tuned one, with a LoRA that matters."""
    decoder = Decoder(spec).requires_grad_(False)
    torch.manual_seed(0)
    for weight in lora_weights(decoder).values():
        weight.normal_(std=0.08)
    return decoder, TunedGpt2(tiny_models / "gpt2", spec, lora_weights(decoder))


def tokens(spec, runtime, phrases=NO_PHRASES, seed=0):
    visual = torch.randn(4, 64, generator=torch.Generator().manual_seed(seed))
    writer = GreedyWriter(spec, DecoderText(spec), runtime, ReportVocabulary(IDS, phrases))
    return writer._tokens(Prompt([5], [6, 7]), visual, last=-1)


@pytest.mark.parametrize("engine", [torch.backends.quantized.engine, "qnnpack"])
def test_the_tuned_scores_are_the_references_even_after_going_back(
    spec, runtimes, tiny_models, monkeypatch, engine
):
    monkeypatch.setattr(torch.backends.quantized, "engine", engine)  # the second has no 16-bit kernel
    tuned = TunedGpt2(tiny_models / "gpt2", spec, lora_weights(runtimes[0])).begin(IDS)
    text, wrong = torch.randn(2, 12, 64)
    expected = runtimes[0].begin(IDS)(text, 0, 7)
    first = tuned(torch.cat([text[:6], wrong]), 0, 13)[:1]
    torch.testing.assert_close(torch.cat([first, tuned(text[6:], 6, 6)]), expected, atol=5e-3, rtol=0)


def test_guesses_save_passes_and_change_no_token(spec, runtimes):
    class Counting:
        can_go_back, words, passes = True, runtimes[1].words, 0

        def begin(self, vocabulary):
            read = runtimes[1].begin(vocabulary)
            return lambda *args: (setattr(self, "passes", self.passes + 1), read(*args))[1]

    expected = tokens(spec, runtimes[0])
    partly_right = [*expected[:12], 299, *expected[13:]]
    phrases = torch.tensor([[*partly_right[at : at + 4], 1] for at in range(26)])
    assert tokens(spec, counting := Counting(), phrases) == expected
    assert counting.passes < 20


def test_threads_share_a_runtime_but_no_state(spec, runtimes):
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda seed: tokens(spec, runtimes[1], seed=seed), range(4)))
    assert together == [tokens(spec, runtimes[1], seed=seed) for seed in range(4)]


@pytest.mark.parametrize(("push", "listed"), [(0, ""), (1.5, "a;"), (3, "a;a;")])
def test_the_push_lengthens_the_key_line_which_is_never_shown(spec, push, listed):
    spec = spec.model_copy(update={"key_line": True, "key_push": push, "min_tokens": 0, "max_tokens": 12})
    text = DecoderText(spec)
    a, b, stop = (text.ids(letter)[0] for letter in "ab.")
    follows = {a: text.key_separator, text.key_line_end: b, b: stop, stop: b}

    class Scripted:
        """It would end the key line by a margin of 1, and then writes "b." without end."""

        can_go_back, words = False, IDS[:, None].float()

        def begin(self, vocabulary):
            def read(embeddings, position, scored):
                scores = torch.full((1, len(IDS)), -99.0)
                scores[0, [a, text.key_line_end]] = torch.tensor([0.0, 1.0])
                if (last := int(embeddings[-1])) in follows:
                    scores[0, follows[last]] = 9
                return scores

            return read

    writer, prompt = GreedyWriter(spec, text, Scripted(), ReportVocabulary(IDS, NO_PHRASES)), Prompt([], [])
    assert writer.key_line(prompt, torch.zeros(1, 1)) == listed
    assert text.text(writer(prompt, torch.zeros(1, 1))) == "b." * ((11 - len(listed)) // 2)


def test_guesses_back_off_and_stop_when_unlikely():
    rows = [[1, 2, 3, 4, 9], [1, 2, 3, 9, 1], *([2, 3, 4, token, 1] for token in range(20, 30))]
    phrasebook = Phrasebook(torch.tensor(rows))
    assert phrasebook.guess([1, 2, 3]) == phrasebook.guess([7, 7, 3]) == [4]
    assert phrasebook.guess([8]) == []


@pytest.mark.parametrize("model", ["gpt2", "llama"])
def test_the_authors_prompt_has_a_start_token_at_each_end_and_is_cut_at_100(tiny_models, model):
    prompt = PromptSpec(template="{indication}{image}Findings").as_the_authors_feed_it()
    text = DecoderText(DecoderSpec(model=str(tiny_models / model), prompt=prompt))
    before, after = text.prompt("<end>zzzzzzzzzzzz " * 30, ())
    assert (before[0], len(before), after) == (0, 101, [*text.ids("Findings"), 0])
    assert 0 not in before[1:]  # text that spells the special token is only text
