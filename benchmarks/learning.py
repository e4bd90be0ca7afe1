"""What `suremed learn` gains, with simulated readers.

    python -m benchmarks.learning DATA --out runs/learning

A bundle is trained on half of the reported `train` studies. The other half go through the app, and each
draft is replaced by the collection's own report and signed. `learn` then makes a new bundle, and both
draft the `test` split. A stopped run resumes.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

from tqdm import tqdm

from suremed.case import Case
from suremed.datasets.example import Example
from suremed.datasets.load import load_examples
from suremed.evaluation.draft_tables import FIXED_REPORT
from suremed.imaging.read import read_radiograph
from suremed.language.rules import RuleLabeller
from suremed.pipeline import Pipeline
from suremed.training.corpus import in_fraction
from suremed.training.learning.comparison import EDITS, DraftPair, compare
from suremed.training.recipe import Recipe
from suremed.training.run import train
from ui.settings import Settings
from ui.workflow.access import Reader
from ui.workflow.bundles import Shelf, learn
from ui.workflow.workspace import Workspace

FRACTION = 0.5
EPOCHS = 2
READER = Reader("Simulated reader")


class SharedFeatures:
    """Both bundles have the same encoder, so the second takes the first one's features."""

    def __init__(self) -> None:
        self._features: dict[str, bytes] = {}

    def get(self, digest: str, bundle: str) -> bytes | None:
        return self._features.get(digest)

    def put(self, digest: str, bundle: str, data: bytes) -> None:
        self._features[digest] = data


def case_of(example: Example) -> Case:
    return Case([read_radiograph(image.path, image.tagged) for image in example.images])


def learn_from(examples: Sequence[Example], settings: Settings) -> Path:
    """The learnt bundle's folder."""
    if len(Shelf(settings).names()) == 1:
        with Workspace(settings) as workspace:
            for e in tqdm(examples, "signing", mininterval=2):
                workspace.replay(
                    READER, case_of(e), e.findings, e.impression, patient_id=e.patient, study_key=e.id
                )
            print(f"{len(examples)} reports signed.\n\n{learn(workspace, READER, EPOCHS)[1].table()}\n")
    return settings.bundles_dir / Shelf(settings).names()[-1]


def report(examples: Sequence[Example], start: Path, learnt: Path) -> None:
    features = SharedFeatures()
    before, after = (Pipeline.load(bundle, features=features) for bundle in (start, learnt))
    outcomes = []
    for example in tqdm(examples, "drafting test", mininterval=2):
        case = case_of(example)
        drafts = before.draft(case).draft or "", after.draft(case).draft or ""
        outcomes.append(DraftPair(example.patient, example.findings, dict(example.labels), drafts))
    print("The test split, with F1 against the collection's labels:\n")
    print(compare(outcomes, RuleLabeller()).table())
    fixed = [DraftPair(o.patient, o.signed, o.labels, (FIXED_REPORT, FIXED_REPORT)) for o in outcomes]
    edits = compare(fixed, RuleLabeller()).figures[EDITS][0]
    print(f"\nThe fixed normal report's edit distance is {edits.value:.3f}, and its F1 is 0.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, default=Path("runs/learning"))
    args = parser.parse_args()
    examples = load_examples(args.data)
    recipe = Recipe.load("compact").changed({"fraction": FRACTION})
    start = train(recipe, examples, args.out / "start").folder
    reported = [e for e in examples if e.findings and any(image.frontal for image in e.images)]
    unseen = [e for e in reported if e.split == "train" and not in_fraction(e, FRACTION)]
    learnt = learn_from(unseen, Settings(data_dir=args.out / "site", bundle=start))
    report([e for e in reported if e.split == "test"], start, learnt)


if __name__ == "__main__":
    main()
