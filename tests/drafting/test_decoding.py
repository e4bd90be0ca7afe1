import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from suremed.drafting.decoder import Decoder, Prompt, ReportVocabulary
from suremed.drafting.engine import ReferenceEngine
from suremed.drafting.fast.batching import BatchingEngine
from suremed.drafting.fast.decoding import fast_engine
from suremed.drafting.fast.speculation import Phrasebook
from suremed.drafting.specs import DecoderSpec
from suremed.networks.lora import lora_weights, merge_lora

TARGETS = {"gpt2": ["c_attn", "c_proj", "c_fc"], "llama": ["q_proj", "v_proj"]}
VOCABULARY = ReportVocabulary(
    torch.arange(10, 200),
    torch.tensor([[token, token + 1, token + 2, token + 3, 5] for token in range(10, 30)]),
)


def adapted(models, name):
    """A decoder whose LoRA matters."""
    decoder = Decoder(DecoderSpec(model=str(models / name), lora_targets=TARGETS[name]))
    torch.manual_seed(0)
    for weight in lora_weights(decoder).values():
        weight.data.normal_(std=0.08)
    return decoder


def sped_up(decoder, vocabulary=VOCABULARY):
    merge_lora(decoder)
    return fast_engine(decoder, vocabulary)


def wander(engine, decoder, seed=0):
    """Scores along three walks at once, which follow the phrases, leave them, jump ahead and go back."""
    rng = random.Random(seed)
    visual = torch.randn(4, decoder.width, generator=torch.Generator().manual_seed(seed))
    session, reports, rows = engine.begin(decoder.prompt("cough", ()), visual), [[10], [10], [15, 11]], []

    def moved(report):
        ways = (
            [*report, report[-1] + 1],
            report + rng.sample(range(10, 30), 3),
            report[: rng.randint(1, len(report))],
        )
        return rng.choices(ways, [6, 2, 1])[0]

    for _ in range(30):
        rows += list(session.logits(reports))
        reports = [moved(report) for report in reports]
    return np.array([*rows, *session.logits([[]])])


@pytest.mark.parametrize(
    ("name", "activation", "tolerance"),
    [("gpt2", None, 0.06), ("gpt2", "relu", 1e-4), ("llama", None, 1e-4)],
    ids=["8-bit graph", "unusual GPT-2 in torch", "llama in torch"],
)
def test_scores_match_the_reference_through_backtracking(tiny_models, name, activation, tolerance):
    plain, quick = adapted(tiny_models, name), adapted(tiny_models, name)
    if activation:
        quick.model.config.activation_function = activation
    expected = wander(ReferenceEngine(plain, VOCABULARY), plain)
    errors = (wander(sped_up(quick), quick) - expected).std(axis=1)
    assert errors.max() < tolerance * expected.std()


def test_guessing_does_not_change_the_scores(tiny_models):
    one, other = adapted(tiny_models, "gpt2"), adapted(tiny_models, "gpt2")
    unguessed = sped_up(other, VOCABULARY._replace(phrases=VOCABULARY.phrases[:0]))
    gaps = np.abs(wander(sped_up(one), one) - wander(unguessed, other))
    assert np.median(gaps) < 1e-4
    assert gaps.max() < 0.05  # a last-digit difference can tip one rounding to 8 bits


def test_threads_share_an_engine_but_no_state(tiny_models):
    decoder = adapted(tiny_models, "gpt2")
    engine = sped_up(decoder)
    alone = [wander(engine, decoder, seed) for seed in range(4)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda seed: wander(engine, decoder, seed), range(4)))
    np.testing.assert_array_equal(together, alone)


def counting_session(models, passes):
    def run(embeddings, visible, scored):
        passes.append(len(embeddings))
        return np.zeros((len(scored), 1), np.float32)

    decoder = adapted(models, "gpt2")
    return BatchingEngine(decoder, VOCABULARY, lambda: run).begin(
        Prompt([], []), torch.zeros(4, decoder.width)
    )


def test_right_guesses_save_passes(tiny_models):
    session = counting_session(tiny_models, passes := [])
    for end in range(13, 21):
        session.logits([range(10, end)])
    assert len(passes) == 1


def test_reports_share_a_pass_and_their_common_start(tiny_models):
    session = counting_session(tiny_models, passes := [])
    session.logits([[50, 51], [50, 52], [60]])
    session.logits([[50, 51, 70], [60, 70]])
    assert passes == [4 + 4, 2]


def test_guesses_back_off_and_stop_when_unlikely_or_unwritable():
    rows = [
        [1, 2, 3, 4, 9],
        [1, 2, 3, 9, 1],
        [6, 6, 6, 99, 9],
        *([2, 3, 4, token, 1] for token in range(20, 25)),
    ]
    phrasebook = Phrasebook(ReportVocabulary(torch.arange(30), torch.tensor(rows)))
    assert phrasebook.guess([1, 2, 3]) == phrasebook.guess([7, 7, 3]) == [4]
    assert phrasebook.guess([8]) == phrasebook.guess([6]) == []


def test_importing_the_pipeline_does_not_need_onnx_runtime():
    code = "import sys; sys.modules['onnxruntime'] = sys.modules['onnx'] = None; import suremed.pipeline"
    subprocess.run([sys.executable, "-c", code], check=True)
