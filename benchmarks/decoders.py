"""The decoder beside CTranslate2: the same merged weights, prompt, threads and number of greedy tokens.

    pip install ctranslate2
    python benchmarks/decoders.py [--bundle DIR] [--tokens 32] [--repeats 15]

The prompt holds the visual tokens of pydicom-data's RG1. CTranslate2 takes no embeddings, so for every
decoder they replace the embeddings of a few words that no report uses. It runs twice: with the whole
output layer, and with that cut to the report vocabulary as ours is.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import ctranslate2
import numpy as np
import torch
from ctranslate2.converters.transformers import GPT2Loader
from pydicom.data import get_testdata_file
from torch import Tensor, nn

from suremed.bundle.factory import Models
from suremed.bundle.folder import Bundle
from suremed.drafting.decoder import Decoder, Prompt
from suremed.drafting.engine import Engine, ReferenceEngine, common_prefix
from suremed.drafting.fast.decoding import fast_engine
from suremed.evaluation.speed import hardware
from suremed.evaluation.tables import markdown_table
from suremed.imaging.read import read_radiograph
from suremed.networks.lora import lora_weights, merge_lora
from suremed.paths import DEFAULT_BUNDLE

Generate = Callable[[], list[int]]


@torch.no_grad()
def visual_tokens(bundle: Bundle, decoder: Decoder) -> Tensor:
    models = Models(bundle)
    encoded = models.images.encode(read_radiograph(Path(get_testdata_file("RG1_UNCR.dcm", download=False))))
    return models.projection(decoder)(models.images.estimator.resampler(encoded.tokens, None))[0]


def spare_ids(bundle: Bundle, decoder: Decoder) -> list[int]:
    """GPT-2's rarest words come just before its end token."""
    return list(range(decoder.end - bundle.manifest.resampler.queries, decoder.end))


def merged_decoder(bundle: Bundle) -> Decoder:
    decoder = Decoder(bundle.manifest.decoder)
    bundle.restore("decoder", lora_weights(decoder))
    merge_lora(decoder)
    words = decoder.model.get_input_embeddings()
    words.weight = nn.Parameter(words.weight.clone(), requires_grad=False)  # untied from the output layer
    words.weight[spare_ids(bundle, decoder)] = visual_tokens(bundle, decoder)
    return decoder


def greedy(engine: Engine, decoder: Decoder, ids: list[int], prompt: list[int], count: int) -> list[int]:
    *head, last = prompt
    session, report = engine.begin(Prompt([], head), torch.empty(0, decoder.width)), [last]
    never = np.where(np.array(ids) == decoder.end, -np.inf, 0)
    for _ in range(count):
        report.append(ids[(session.logits(report) + never).argmax()])
    return report[1:]


def converted(decoder: Decoder, ids: list[int], prompt: list[int], count: int) -> Generate:
    """CTranslate2 in int8, knowing only the tokens `ids`."""
    spec = GPT2Loader()(decoder.model, decoder.tokenizer)
    for layer in (spec.decoder.embeddings, spec.decoder.projection):
        layer.weight = layer.weight[ids]
    spec.register_vocabulary(decoder.tokenizer.convert_ids_to_tokens(ids))
    spec.validate()
    spec.optimize(quantization="int8")
    with tempfile.TemporaryDirectory() as folder:
        spec.save(folder)
        generator = ctranslate2.Generator(folder, compute_type="int8", intra_threads=torch.get_num_threads())
    words = [decoder.tokenizer.convert_ids_to_tokens(prompt)]
    options = {"min_length": count, "max_length": count, "include_prompt_in_result": False}
    return lambda: [ids[i] for i in generator.generate_batch(words, **options)[0].sequences_ids[0]]


def contenders(bundle: Bundle, count: int) -> tuple[int, dict[str, Generate]]:
    """The prompt's length, and each way to continue it. The first is the plain one."""
    plain, vocabulary = merged_decoder(bundle), Models(bundle).vocabulary()
    prompt = (
        spare_ids(bundle, plain)
        + plain.prompt("Cough and fever.", ()).after
        + plain.cue_ids("no cardiomegaly")
    )
    ids = sorted({*vocabulary.ids.tolist(), *prompt})
    vocabulary = vocabulary._replace(ids=torch.tensor(ids))
    unguessed = vocabulary._replace(phrases=vocabulary.phrases[:0])
    ours = partial(greedy, decoder=plain, ids=ids, prompt=prompt, count=count)
    every_id = list(range(len(plain.tokenizer)))
    return len(prompt), {
        "transformers, float32": partial(ours, ReferenceEngine(plain, vocabulary)),
        "CTranslate2, int8": converted(plain, every_id, prompt, count),
        "CTranslate2, int8, cut output layer": converted(plain, ids, prompt, count),
        "SURE-Med without speculation": partial(ours, fast_engine(merged_decoder(bundle), unguessed)),
        "SURE-Med": partial(ours, fast_engine(merged_decoder(bundle), vocabulary)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--bundle", type=Path, default=DEFAULT_BUNDLE)
    parser.add_argument("--tokens", type=int, default=32)
    parser.add_argument("--repeats", type=int, default=15)
    args = parser.parse_args()
    length, ways = contenders(Bundle(args.bundle), args.tokens)
    written = {name: generate() for name, generate in ways.items()}  # which also warms each up
    seconds: dict[str, list[float]] = {name: [] for name in ways}
    for _ in range(args.repeats):
        for name, generate in ways.items():
            start = time.perf_counter()
            generate()
            seconds[name].append(time.perf_counter() - start)
    plain = next(iter(written.values()))
    lines = [
        [name, f"{statistics.median(seconds[name]):.3f}", f"{common_prefix(plain, tokens)} of {len(tokens)}"]
        for name, tokens in written.items()
    ]
    print(f"{hardware()}, CTranslate2 {ctranslate2.__version__}; a prompt of {length} tokens\n")
    print(markdown_table(["Decoder", "Median (s)", "Leading tokens as in float32"], lines))


if __name__ == "__main__":
    main()
