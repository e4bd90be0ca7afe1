"""How many keys and clicks a signed report takes: with a template, on this page, and with its draft.

    python benchmarks/reader.py DATA [--json] [--split test] [--bundle DIR] [--check N]

Every arm signs the abnormal sentences of a real Open-i report, in a normal template, with an Impression.
Masks and the words of `FILLER` may be left out, and every other word must be there. The reader is
simulated: they make no slips and know every macro and abbreviation. A chord is one action. Looking and
thinking are not counted.

The baseline has a macro for each of the 30 commonest abnormal sentences of `train`, and pastes its
Impression. The page's arms have no macros. Their routes are carried out by the page's own commands, and the
result is checked. A follow-up's prior is simulated: the same report with one finding milder or, if none has
a degree, missing. `--check N` also plays N routes in Chromium, compares what was signed, and times each
key.
"""

import argparse
import json
import random
import re
import statistics
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tqdm import tqdm

from suremed import Case, Pipeline, Prior, Result, read_radiograph
from suremed.composing import Replayed, replay
from suremed.composing.passages import passages
from suremed.composing.shorthand import ABBREVIATIONS, WORDS, expand
from suremed.composing.template import STARTER
from suremed.datasets.example import Example
from suremed.datasets.load import load_examples
from suremed.domain.observation import Severity
from suremed.language.editing import edit, uncompared
from suremed.language.reading import read

FILLER = frozenset("xxxx there is are a an the noted seen present identified demonstrated also".split())
SIGN, MACRO, PASTE, DELETE, CLICK = 2, 3, 4, 2, 1
"""Check and sign; a dot, a letter and a space; select, copy, click and paste; select and delete; a click."""
_SHORTEST = {long.lower(): short for short, long in sorted(ABBREVIATIONS.items(), key=lambda a: -len(a[0]))}


def meaningful(sentence: str) -> str:
    """The sentence as a hurried reader would type it."""
    words = (word for word in re.findall(r"[^\s,;]*[^\s,;.]|[,;]", sentence) if word.lower() not in FILLER)
    return re.sub(r" (?=[,;])", "", " ".join(words)).strip(",; ").lower()


def says(text: str, sentence: str) -> bool:
    """Whether the text has each meaningful word of the sentence, in order."""
    words = iter(re.findall(r"[a-z]+|\d+", text.lower()))
    return all(word in words for word in re.findall(r"[a-z]+|\d+", meaningful(sentence)))


def abnormal(example: Example) -> list[str]:
    sentences = (passage.text for passage in passages(example.findings or example.impression))
    return [
        sentence for sentence in sentences if any(m.told for m in read(sentence)) and meaningful(sentence)
    ]


def keys_for(sentence: str) -> tuple[list[str], str]:
    """The keys that put a sentence into the add box, by abbreviation or Tab, and its letters."""
    words, keys, letters = meaningful(sentence).replace(",", " ,").replace(";", " ;").split(), [], ""
    while words:
        options = [(len(words[0]) + 1.0, 1, [*words[0], " "], words[0])]
        for count in range(1, min(4, len(words)) + 1):
            if short := _SHORTEST.get(" ".join(words[:count])):
                options.append((len(short) + 1 - 4 * (count - 1), count, [*short, " "], short))
        for cut in range(1, len(words[0])):
            if (
                next((w for w in WORDS if w.startswith(words[0][:cut]) and w != words[0][:cut]), "")
                == words[0]
            ):
                options.append((cut + 1, 1, [*words[0][:cut], "Tab"], words[0]))
        _, count, pressed, typed = min(options)
        if typed in ",;" and keys[-1:] == [" "]:
            keys.pop()
        keys, letters, words = keys + pressed, f"{letters}{typed} ", words[count:]
    keys = keys[:-1] if keys[-1] == " " else keys
    if says(expand(letters), sentence):
        return [*keys, "Enter"], letters
    return [*meaningful(sentence), "ArrowDown", "Enter"], ""


class Route:
    """A way through one study: the page's commands, and the keys and clicks that give them."""

    def __init__(self, prior: str, result: Result | None) -> None:
        self._prior, self._result = prior, result
        self._commands: list[dict[str, Any]] = []
        self.actions: list[str | tuple[int, str]] = []
        """A key, or a click on a row's button."""

    @property
    def done(self) -> Replayed:
        return replay(self._prior, commands=self._commands, result=self._result)

    @property
    def cost(self) -> int:
        return len(self.actions) + SIGN

    def do(self, *actions: str | tuple[int, str], **command: Any) -> None:
        self.actions += actions
        self._commands.append(command)

    def finish(self, wanted: Sequence[str]) -> "Route":
        """Keep what the draft has word for word, remove the rest of it, add what is missing, and sign."""
        goals = {meaningful(sentence) for sentence in wanted}
        rows = list(enumerate(self.done.rows))
        for at, row in rows:
            if not (row.passage or row.prior) and meaningful(row.text) in goals:
                self.do((at, "Take"), verb="take", row=at)
        wrong = [
            at for at, row in rows if row.passage and not row.prior and meaningful(row.text) not in goals
        ]
        if wrong and len(wrong) == sum(bool(row.passage and not row.prior) for _, row in rows):
            self.do("Alt+Digit0", verb="all normal")
        else:
            for at in reversed(wrong):
                self.do((at, "Remove"), verb="drop", row=at)
        written = [passage.text for passage in passages(self.done.findings) if passage.text not in STARTER]
        missing = [s for s in wanted if not any(says(text, s) for text in written)]
        self.actions += ["/"] * bool(missing)
        for sentence in missing:
            keys, letters = keys_for(sentence)
            self.do(*keys, verb="add", value=letters or meaningful(sentence), literal=not letters)
        self.do(verb="rest normal")  # The second of the two keys that sign.
        if lost := [sentence for sentence in wanted if not says(self.done.findings, sentence)]:
            raise AssertionError(f"the page did not sign {lost}")
        return self


class FollowUp(NamedTuple):
    prior: list[str]
    changed: str
    """The sentence of today's report that differs."""
    milder: bool

    @property
    def text(self) -> str:
        """With a title, since a few sentences on the spine alone would not pass for a chest report."""
        return f"EXAM: Chest radiograph\nFINDINGS: {' '.join(self.prior)}"


def follow_up_of(sentences: list[str]) -> FollowUp | None:
    for at, sentence in enumerate(sentences):
        mention = next(
            (m for m in read(sentence) if m.seen and m.severity not in (None, Severity.MINIMAL)), None
        )
        if milder := mention and mention.concept and edit(sentence, mention, "severity", Severity.MINIMAL):
            return FollowUp([*sentences[:at], milder, *sentences[at + 1 :]], sentence, True)
    return FollowUp(sentences[:-1], sentences[-1], False) if len(sentences) > 1 else None


def follow_up_route(wanted: list[str], follow_up: FollowUp, result: Result | None) -> Route:
    route = Route(follow_up.text, result)
    route.do("Alt+KeyU", verb="all unchanged")
    if follow_up.milder:
        today = next(
            m for m in read(follow_up.changed) if m.seen and m.severity not in (None, Severity.MINIMAL)
        )
        rows = [at for at, row in enumerate(route.done.rows) if row.prior and row.mention.may_be(today)]
        for at in rows[:1]:
            route.do((at, "Worse"), verb="set", row=at, field="change", value="worse")
            key = str(list(Severity).index(today.severity) + 1)
            route.do(key, verb="set", row=at, field="severity", value=today.severity)
    return route.finish([uncompared(sentence) for sentence in wanted])


def typing_cost(sentence: str, macros: set[str]) -> int:
    return CLICK + (MACRO if meaningful(sentence) in macros else len(meaningful(sentence)) + len(". "))


def template_cost(wanted: Sequence[str], signed: Replayed, macros: set[str]) -> int:
    """Type each sentence, delete what it contradicts, and paste the page's Impression."""
    deleted = sum(passage.text not in signed.findings for passage in passages(STARTER))
    impression = PASTE * len(passages(signed.impression)) if wanted else 0
    return sum(typing_cost(sentence, macros) for sentence in wanted) + DELETE * deleted + impression + SIGN


def pasted_prior_cost(follow_up: FollowUp, macros: set[str]) -> int:
    """Paste the prior's Findings and its Impression, and make the change in both."""
    today = next((m for m in read(follow_up.changed) if m.severity not in (None, Severity.MINIMAL)), None)
    degree = today.spans["severity"][0].of(follow_up.changed) if today and follow_up.milder else ""
    change = CLICK + len(f"worse {degree}") if follow_up.milder else typing_cost(follow_up.changed, macros)
    return 2 * PASTE + change + PASTE + SIGN


def measure(examples: Sequence[Example], macros: set[str], pipeline: Pipeline) -> dict[str, Any]:
    groups: dict[str, list[dict[str, int]]] = {
        n: [] for n in ("abnormal", "all", "normal", "follow_up", "follow_up_of_four")
    }
    for example in tqdm(examples, "studies", disable=None):
        wanted, images = abnormal(example), [read_radiograph(image.path) for image in example.images]
        page = Route("", None).finish(wanted)
        costs = {
            "template": template_cost(wanted, page.done, macros),
            "model_off": page.cost,
            "draft": Route("", pipeline.draft(Case(images))).finish(wanted).cost,
        }
        for name in ("all", "abnormal" if wanted else "normal"):
            groups[name].append(costs)
        if follow_up := follow_up_of(wanted):
            page = follow_up_route(wanted, follow_up, None)
            result = pipeline.draft(Case(images, [Prior(follow_up.text)]))
            costs = {
                "template": pasted_prior_cost(follow_up, macros),
                "model_off": page.cost,
                "draft": follow_up_route(wanted, follow_up, result).cost,
            }
            four = follow_up.milder and sum(bool(row.prior) for row in page.done.rows) == 4
            for name in ("follow_up", *["follow_up_of_four"] * four):
                groups[name].append(costs)
    report: dict[str, Any] = {
        name: {arm: round(statistics.mean(costs[arm] for costs in group), 2) for arm in group[0]}
        for name, group in groups.items()
        if group
    }
    return report | {
        "studies": {name: len(group) for name, group in groups.items()},
        "most_for_a_normal_study": max((costs["draft"] for costs in groups["normal"]), default=None),
        "abnormal_template_with_pasting": report.get("abnormal", {}).get("template"),
    }


def check(examples: Sequence[Example], pipeline: Pipeline) -> dict[str, Any]:
    """Play the routes in Chromium, every second one as a follow-up where it can be."""
    sys.path.insert(0, str(Path(__file__).parents[1]))
    from playwright.sync_api import expect, sync_playwright

    from tests.ui.web.desk import NO_TOUR
    from tests.ui.web.servers import ThreadServer, find_chromium, wait_for
    from ui.workflow.access import Reader
    from ui.workflow.imports import unsquashed

    class Loaded:
        def load(self, _: object) -> Pipeline:
            return pipeline

    reader, agreed = Reader("Checker"), 0
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        server = ThreadServer(Path(folder, "data"), {"reader": reader.name}, Loaded())
        server.start()
        workspace, browser = server.workspace, playwright.chromium.launch(executable_path=find_chromium())
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.add_init_script(NO_TOUR)
        page.goto(server.link)
        page.wait_for_selector("body[data-study]")
        for number, example in enumerate(examples):
            wanted = abnormal(example)
            follow_up = follow_up_of(wanted) if number % 2 else None
            priors = [Prior(follow_up.text)] if follow_up else []
            case = Case([unsquashed(image) for image in example.images], priors)
            study = workspace.imports.case(reader, case, patient_id=example.id)
            *_, reading = workspace.drafting.stream(reader, study)
            route = (
                follow_up_route(wanted, follow_up, reading.result)
                if follow_up
                else Route("", reading.result).finish(wanted)
            )
            page.evaluate("(study) => suremed.run('open', {study})", study)
            for action in route.actions:
                page.wait_for_timeout(30 if isinstance(action, str) and len(action) == 1 else 400)
                if isinstance(action, str):
                    page.keyboard.press(action)
                else:
                    page.locator("#rows .row").nth(action[0]).get_by_role("button", name=action[1]).click()
            page.keyboard.press("Control+Enter")
            expect(page.locator("dialog[open]")).to_be_visible(timeout=60_000)
            page.keyboard.press(
                "Alt+Enter" if page.locator("dialog[open] .rest").count() else "Control+Enter"
            )
            wait_for(
                lambda s=study: page.wait_for_timeout(50) or workspace.reading.get(reader, s).signature,
                "the signature",
            )
            signed = workspace.reading.get(reader, study).editor
            agreed += (signed.findings, signed.impression) == route.done[:2]
            page.wait_for_timeout(800)
        times = sorted(
            page.evaluate("performance.getEntriesByName('command').map((entry) => entry.duration)")
        )
        server.stop()
    return {
        "reports": len(examples),
        "as_counted": agreed,
        "commands": len(times),
        "median_command_ms": round(statistics.median(times)),
        "p95_command_ms": round(times[int(0.95 * len(times))]),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=(__doc__ or "").splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--split", default="test", choices=("val", "test"))
    parser.add_argument("--bundle", type=Path)
    parser.add_argument("--limit", type=int, metavar="N", help="count only the first N studies")
    parser.add_argument("--check", type=int, default=0, metavar="N", help="play N studies in Chromium")
    args = parser.parse_args()
    openi = [example for example in load_examples(args.data) if example.source == "openi"]
    common = Counter(meaningful(s) for e in openi if e.split == "train" for s in abnormal(e))
    examples = [e for e in openi if e.split == args.split and (e.findings or e.impression)]
    pipeline = Pipeline.load(args.bundle)
    report = measure(examples[: args.limit], {sentence for sentence, _ in common.most_common(30)}, pipeline)
    if args.check:
        report["chromium"] = check(
            random.Random(0).sample([e for e in examples if abnormal(e)], args.check), pipeline
        )
    print(
        json.dumps(report) if args.json else "\n".join(f"{name}: {value}" for name, value in report.items())
    )
    return int(args.check and report["chromium"]["as_counted"] < report["chromium"]["reports"])


if __name__ == "__main__":
    sys.exit(main())
