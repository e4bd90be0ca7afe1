"""The whole `paper` recipe, on a few studies and with small public relatives of its models.

    python benchmarks/paper_recipe.py DATA --out runs/paper

It shows that the parts fit, and says nothing of quality. SigLIP-base stands in for XraySigLIP, and SmolLM2
for Vicuna. CheXbert's heads are fitted on bert-base-uncased to the rule labeller's answers. CXR-RePaiR's
CLIP has no public relative, so its layout gets random weights.
"""

import argparse
import json
import random
import resource
import time
from collections.abc import Sequence
from pathlib import Path

import open_clip
import torch
import transformers
from sklearn.linear_model import LogisticRegression

from suremed.datasets.example import Example
from suremed.datasets.load import load_examples
from suremed.domain.vocabulary import FINDINGS, Status
from suremed.reports.labeller import label_report
from ui.cli.main import main as suremed

BERT = "google-bert/bert-base-uncased"
STUDIES = {"train": 12, "val": 6, "test": 2}
SETTINGS = {
    "encoder.model": "google/siglip-base-patch16-224",
    "decoder.model": "HuggingFaceTB/SmolLM2-360M-Instruct",
    "adaptation.batch": 4,
    "findings.batch": 4,
    "views.images": 64,
    "stage1.batch": 4,
    "stage2.batch": 4,
}
CLASSES = {None: 0, Status.POSITIVE: 1, Status.NEGATIVE: 2, Status.UNCERTAIN: 3}
LABELLER_REPORTS = 150


def write_studies(examples: Sequence[Example], folder: Path) -> None:
    """As a site's own manifest. Half of the studies have a finding."""
    lines = []
    for split, count in STUDIES.items():
        pool = [e for e in examples if e.split == split and any(image.frontal for image in e.images)]
        for abnormal in (True, False):
            for e in [e for e in pool if any(e.labels.values()) == abnormal][: count // 2]:
                images = [
                    {"path": str(i.path.absolute()), "view": "LL" if i.lateral else "PA"} for i in e.images
                ]
                report = f"FINDINGS: {e.findings}\nIMPRESSION: {e.impression}"
                lines.append(
                    {"id": e.id, "patient": e.patient, "split": split, "images": images, "report": report}
                )
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "dataset.jsonl").write_text(
        "".join(f"{json.dumps(line)}\n" for line in lines), encoding="utf-8"
    )


@torch.no_grad()
def write_chexbert(examples: Sequence[Example], file: Path) -> None:
    abnormal = [e for e in examples if e.split == "train" and any(e.labels.values())]
    reports = random.Random(0).sample(abnormal, min(len(abnormal), LABELLER_REPORTS))
    labels = {s.text: s.labels for e in reports for s in label_report(e.findings).sentences}
    texts = sorted(labels, key=lambda text: len(text))
    tokenizer, bert = (
        transformers.AutoTokenizer.from_pretrained(BERT),
        transformers.BertModel.from_pretrained(BERT),
    )
    batches = (
        tokenizer(texts[at : at + 32], padding=True, return_tensors="pt") for at in range(0, len(texts), 32)
    )
    states = torch.cat([bert(**batch).last_hidden_state[:, 0] for batch in batches])
    weights = {f"module.bert.{name}": tensor for name, tensor in bert.state_dict().items()}
    for head, size in enumerate([len(CLASSES)] * len(FINDINGS) + [2]):
        weight, bias = torch.zeros(size, states.shape[1]), torch.full((size,), -100.0)
        answers = (
            [CLASSES[labels[text].get(FINDINGS[head])] for text in texts] if head < len(FINDINGS) else [0]
        )
        for answer in set(answers):
            if len(set(answers)) > 1:
                fitted = LogisticRegression(C=10, max_iter=300).fit(states, [a == answer for a in answers])
                weight[answer], bias[answer] = torch.tensor(fitted.coef_[0]), fitted.intercept_[0]
        weights |= {f"module.linear_heads.{head}.weight": weight, f"module.linear_heads.{head}.bias": bias}
    torch.save({"model_state_dict": weights}, file)


def run(*words: object) -> None:
    start = time.perf_counter()
    if status := suremed([str(word) for word in words]):
        raise SystemExit(status)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(
        f"suremed {words[0]}: {time.perf_counter() - start:.0f} s; peak memory so far {peak:.1f} GB",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, default=Path("runs/paper"))
    args = parser.parse_args()
    out = args.out.absolute()
    examples = [example for example in load_examples(args.data) if example.findings]
    write_studies(examples, out / "data")
    if not (out / "chexbert.pth").exists():
        torch.manual_seed(0)
        torch.save(open_clip.create_model("ViT-B-32-quickgelu").state_dict(), out / "clip.pt")
        write_chexbert(examples, out / "chexbert.pth")
    settings = SETTINGS | {"labeller": f"chexbert:{out / 'chexbert.pth'}", "scorer.weights": out / "clip.pt"}
    changes = [f"--set={key}={value}" for key, value in settings.items()]
    run("train", out / "data", "--recipe", "paper", "--out", out / "bundle", *changes)
    study = next(e for e in examples if e.split == "test" and len(e.images) == 2)
    (prior := out / "prior.txt").write_text("The heart is enlarged. There is a small left pleural effusion.")
    run(
        "draft",
        *(image.path for image in study.images),
        "--prior",
        prior,
        "--filter",
        "none",
        "--bundle",
        out / "bundle",
    )
    run(
        "evaluate",
        out / "data",
        "--bundle",
        out / "bundle",
        "--out",
        out / "results",
        "--no-modes",
        "--no-retrieval",
        "--no-meteor",
    )


if __name__ == "__main__":
    main()
