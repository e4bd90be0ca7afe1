"""The decoder beside CTranslate2, on the prompts and cues of real drafts.

    pip install ctranslate2
    python benchmarks/decoders.py DATA [--bundle DIR] [--studies 20] [--repeats 3]

Each contender has the same merged weights, threads and cut output layer, and words all of a draft's
sentences. CTranslate2 takes no embeddings, so for it each study's visual tokens become words of their own.
"""

import argparse
import random
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import ctranslate2
import torch
from ctranslate2.converters.transformers import GPT2Loader
from torch import Tensor

from suremed.bundle.factory import Models
from suremed.bundle.folder import Bundle
from suremed.case import Prior
from suremed.datasets.load import load_examples
from suremed.drafting.decoder import Decoder, Prompt
from suremed.drafting.engine import Engine, ReferenceEngine
from suremed.drafting.fast.decoding import fast_engine
from suremed.drafting.plan import make_plan
from suremed.drafting.planned_writer import SENTENCE_TOKENS, next_sentences
from suremed.evaluation.speed import hardware
from suremed.evaluation.tables import markdown_table
from suremed.evidence.candidates import split_priors
from suremed.evidence.filter import apply_filter
from suremed.imaging.read import read_radiograph
from suremed.networks.lora import lora_weights, merge_lora
from suremed.paths import DEFAULT_BUNDLE
from suremed.vocabulary import FilterMode


class Task(NamedTuple):
    number: int
    prompt: Prompt
    visual: Tensor
    cues: list[list[int]]


Write = Callable[[Task], list[list[int]]]


def merged_decoder(bundle: Bundle) -> Decoder:
    decoder = Decoder(bundle.manifest.decoder)
    bundle.restore("decoder", lora_weights(decoder))
    merge_lora(decoder)
    return decoder


@torch.no_grad()
def real_tasks(models: Models, decoder: Decoder, data: Path, count: int) -> list[Task]:
    """Random test studies. Every second one has the next one's report as an unfiltered prior."""
    reported = [e for e in load_examples(data) if e.split == "test" and e.findings and e.images]
    examples, projection, tasks = random.Random(0).sample(reported, count), models.projection(decoder), []
    for number, example in enumerate(examples):
        encoded = models.images.encode(read_radiograph(example.images[0].path))
        sighting = models.images.estimator.sight({0: encoded.tokens[0]}, [], None, True)
        priors = [Prior(examples[number - 1].findings)] if number % 2 else []
        sentences = apply_filter(split_priors(priors, models.labeller), FilterMode.NONE, 0, 0, {})
        plan = make_plan(sighting.estimates, sentences, models.bundle.manifest.thresholds.with_prior, ())
        prompt = decoder.prompt(example.indication, plan.evidence)
        cues = [decoder.cue_ids(line.cue) for line in plan.lines]
        tasks.append(Task(number, prompt, projection(sighting.resampled)[0], cues))
    return tasks


def by_engine(decoder: Decoder, engine: Engine, task: Task) -> list[list[int]]:
    session = engine.begin(task.prompt, task.visual)
    return list(next_sentences(decoder, engine, session, dict(enumerate(task.cues))).values())


def by_ctranslate2(decoder: Decoder, writable: list[int], tasks: list[Task], shared: bool) -> Write:
    """In int8. With `shared`, a study's prompt is read once, and not once for each sentence."""
    fed = {token for task in tasks for ids in (*task.prompt, *task.cues) for token in ids}
    ids = [*writable, *sorted(fed.difference(writable))]
    spec, visual = GPT2Loader()(decoder.model, decoder.tokenizer), torch.cat([task.visual for task in tasks])
    words = decoder.tokenizer.convert_ids_to_tokens
    images = [[f"<{task.number}.{at}>" for at in range(len(task.visual))] for task in tasks]
    vocabulary = [*words(ids), *(word for image in images for word in image)]
    for layer in (spec.decoder.embeddings, spec.decoder.projection):
        layer.weight = torch.cat([layer.weight[ids], visual])
    spec.register_vocabulary(vocabulary)
    spec.validate()
    spec.optimize(quantization="int8")
    with tempfile.TemporaryDirectory() as folder:
        spec.save(folder)
        generator = ctranslate2.Generator(folder, compute_type="int8", intra_threads=torch.get_num_threads())
    generate = partial(
        generator.generate_batch,
        end_token=words([token for token in writable if decoder.text([token]).endswith(".")]),
        suppress_sequences=[[word] for word in vocabulary[len(writable) :]],
        return_end_token=True,
        include_prompt_in_result=False,
        cache_static_prompt=False,
        max_length=SENTENCE_TOKENS,
    )

    def write(task: Task) -> list[list[int]]:
        prompt = [*words(task.prompt.before), *images[task.number], *words(task.prompt.after)]
        starts = [([] if shared else prompt) + words(cue) for cue in task.cues]
        results = generate(starts, static_prompt=prompt if shared else None)
        return [[ids[at] for at in result.sequences_ids[0] if at < len(ids)] for result in results]

    return write


@torch.no_grad()
def contenders(models: Models, plain: Decoder, tasks: list[Task]) -> dict[str, Write]:
    """The first is the plain one."""
    vocabulary = models.vocabulary()
    unguessed = vocabulary._replace(phrases=vocabulary.phrases[:0])
    ours = partial(partial, by_engine, plain)
    theirs = partial(by_ctranslate2, plain, vocabulary.ids.tolist(), tasks)
    return {
        "transformers, float32": ours(ReferenceEngine(plain, vocabulary)),
        "CTranslate2, int8": theirs(shared=False),
        "CTranslate2, int8, shared prompt": theirs(shared=True),
        "SURE-Med without guessing": ours(fast_engine(merged_decoder(models.bundle), unguessed)),
        "SURE-Med": ours(fast_engine(merged_decoder(models.bundle), vocabulary)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--bundle", type=Path, default=DEFAULT_BUNDLE)
    parser.add_argument("--studies", type=int, default=20)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    models = Models(Bundle(args.bundle))
    plain = merged_decoder(models.bundle)
    tasks = real_tasks(models, plain, args.data, args.studies)
    ways = contenders(models, plain, tasks)
    seconds: dict[str, list[float]] = {name: [] for name in ways}
    written: dict[str, list[list[int]]] = {name: [] for name in ways}
    for task in tasks * args.repeats:
        for name, write in ways.items():
            start = time.perf_counter()
            written[name] += write(task)
            seconds[name].append(time.perf_counter() - start)
    expected = next(iter(written.values()))
    lines = [
        [name, f"{statistics.median(seconds[name]):.3f}", f"{statistics.mean(same):.0%}"]
        for name, sentences in written.items()
        for same in [[a == b for a, b in zip(sentences, expected, strict=True)]]
    ]
    print(f"{hardware()}, CTranslate2 {ctranslate2.__version__}; {len(tasks)} drafts\n")
    print(markdown_table(["Decoder", "Median for a draft (s)", "Sentences as in float32"], lines))


if __name__ == "__main__":
    main()
