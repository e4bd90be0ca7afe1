"""Tiny untrained base models, and a drawn data set whose findings are bright squares."""

import random

import numpy as np
import tokenizers
import torch
import transformers
from PIL import Image

from suremed.datasets.example import Example, ImageRef
from suremed.domain.observation import Concept, Observation
from suremed.domain.vocabulary import FINDINGS, Finding, Side, View
from suremed.language.wording import write
from suremed.training.recipe import Recipe

NORMAL = {
    Finding.CARDIOMEGALY: "The heart is normal in size.",
    Finding.PLEURAL_EFFUSION: "There is no pleural effusion.",
    Finding.PNEUMOTHORAX: "There is no pneumothorax.",
    Finding.LUNG_OPACITY: "The lungs are clear.",
}
ABNORMAL = {
    Finding.CARDIOMEGALY: "The heart is enlarged.",
    Finding.PLEURAL_EFFUSION: "There is a {side} pleural effusion.",
}


def _tokenizer(folder):
    text = [*NORMAL.values(), *(s.format(side=side) for s in ABNORMAL.values() for side in Side)]
    text += [write(Observation(concept=c)) for c in Concept]
    text += [f"left right {concept.lower()};" for concept in Concept]
    text = [f" {line}" for line in text] + ["\nFindings Prior Indication"]
    inner = tokenizers.ByteLevelBPETokenizer()
    inner.train_from_iterator(
        text, vocab_size=900, min_frequency=1, special_tokens=["<end>"], show_progress=False
    )
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizers.Tokenizer.from_str(inner.to_str()), bos_token="<end>", eos_token="<end>"
    )
    tokenizer.save_pretrained(folder)
    return {"vocab_size": len(tokenizer), "bos_token_id": 0, "eos_token_id": 0, "initializer_range": 0.1}


def write_models(folder):
    """`dinov2`, `siglip`, `gpt2` and `llama`, in the published layouts."""
    torch.manual_seed(0)
    block = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
    vision = {**block, "image_size": 32, "patch_size": 8}
    no_dropout = {"resid_pdrop": 0.0, "embd_pdrop": 0.0, "attn_pdrop": 0.0}
    models = {
        "dinov2": transformers.Dinov2Model(transformers.Dinov2Config(**vision)),
        "siglip": transformers.SiglipVisionModel(transformers.SiglipVisionConfig(**vision)),
        "gpt2": transformers.GPT2LMHeadModel(
            transformers.GPT2Config(
                n_embd=64, n_layer=2, n_head=2, **no_dropout, **_tokenizer(folder / "gpt2")
            )
        ),
        "llama": transformers.LlamaForCausalLM(
            transformers.LlamaConfig(**block, **_tokenizer(folder / "llama"))
        ),
    }
    for name, model in models.items():
        model.save_pretrained(folder / name)


def picture(lateral=False, heart=False, effusion=None, seed=0):
    """64 × 64, uint8: a ramp for a frontal, and a dark disc for a lateral."""
    ramp = np.tile(np.linspace(40, 140, 64), (64, 1))
    disc = np.where(np.hypot(ramp - 90, ramp.T - 90) < 35, 20.0, 200.0)
    pixels = (disc if lateral else ramp.T) + np.random.default_rng(seed).normal(0, 3, (64, 64))
    if heart:
        pixels[16:40, 24:40] = 255
    if effusion:
        pixels[48:, slice(48, 64) if effusion is Side.LEFT else slice(0, 16)] = 0
    pixels[0, :2] = 0, 255  # so that reading the file, which stretches the range, changes nothing
    return pixels.clip(0, 255).astype(np.uint8)


def write_examples(folder, count=200):
    rng = random.Random(0)
    examples = []
    for index in range(count):
        heart, side = rng.random() < 0.4, rng.choice([None, None, Side.LEFT, Side.RIGHT])
        present = {Finding.CARDIOMEGALY: heart, Finding.PLEURAL_EFFUSION: side is not None}
        images = []
        for view, pixels in (
            (View.PA, picture(heart=heart, effusion=side, seed=index)),
            (View.LATERAL, picture(lateral=True, seed=index)),
        ):
            Image.fromarray(pixels).save(path := folder / f"{index}-{view}.png")
            images.append(ImageRef(path, view.value, frozenset({view})))
        text = [ABNORMAL[f].format(side=side) if present.get(f) else normal for f, normal in NORMAL.items()]
        examples.append(
            Example(
                id=str(index),
                source="drawn",
                patient=str(index),
                split=("train", "train", "val", "val", "test")[index % 5],
                images=tuple(images),
                findings=" ".join(text),
                labels={finding: present.get(finding, False) for finding in FINDINGS},
                observations=(Observation(concept=Concept.PLEURAL_EFFUSION, side=side),) if side else (),
            )
        )
    return examples


def recipe(models, **changes):
    """The compact recipe in small. In `changes`, two underscores stand for a dot."""
    settings = {
        "name": "tiny",
        "clean_targets": True,
        "encoder": {"model": str(models / "dinov2"), "working_size": 32, "equalise": False},
        "resampler": {"queries": 14, "heads": 2, "hidden": 16, "dropout": 0.0},
        "decoder": {
            "model": str(models / "gpt2"),
            "lora_targets": ["c_attn", "c_proj", "c_fc"],
            "lora_dropout": 0.0,
            "disease_prompts": True,
            "key_line": True,
            "beams": 1,
            "min_tokens": 0,
        },
        "adaptation": {
            "epochs": 6,
            "batch": 16,
            "learning_rate": 0.003,
            "head_learning_rate": 0.02,
            "frozen_blocks": 0,
            "drawn": 0.0,
        },
        "findings": {"epochs": 12, "batch": 16, "learning_rate": 0.01},
        "views": {"images": 512, "epochs": 12, "batch": 64, "learning_rate": 0.003},
        "scorer_training": {"epochs": 15, "batch": 16, "learning_rate": 0.01},
        "stage1": {"epochs": 0.1, "batch": 8, "learning_rate": 0.003},
        "stage2": {"epochs": 14, "batch": 8, "learning_rate": 0.005},
    }
    return Recipe.model_validate(settings).changed({k.replace("__", "."): v for k, v in changes.items()})
