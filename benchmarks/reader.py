"""How many keys and clicks a signed report takes: a normal template, this page, and this page with the draft.

    python benchmarks/reader.py DATA [--json] [--split test] [--bundle DIR] [--check N]

The reader knows each Open-i study's codes, and ends with those findings, sides and severities, with every
normal statement that still holds, and with an Impression. A chord is one action, as a capital letter is.
Codes that are none of the concepts are left out of every arm. Scrolling and thinking are not counted.

On the page each route is carried out by the page's own commands, and must end in the right report.
`--check N` also plays the routes of N studies in Chromium, and compares what was signed.
"""

import argparse
import json
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from tqdm import tqdm

from suremed import Case, Pipeline, read_radiograph
from suremed.composing.commands import Command, Verb, carry_out
from suremed.composing.passages import passages
from suremed.composing.sheet import Row, Sheet
from suremed.composing.shorthand import ENTRIES, expand
from suremed.composing.template import STARTER, normal_of
from suremed.datasets.example import Example
from suremed.datasets.load import load_examples
from suremed.language.parser import merged
from suremed.language.wording import write
from suremed.observation import CONCEPTS, Observation, Presence, Severity, Urgency

_SIGNING = 2
"""One key for the checks, and one to sign."""


class Action(NamedTuple):
    """A key, a click on a selector, or a choice from a menu, which is two clicks."""

    kind: str
    target: str
    value: str = ""

    @property
    def cost(self) -> int:
        return 2 if self.kind == "choose" else 1


class Route:
    """A way through one study, carried out as it is laid."""

    def __init__(self, sheet: Sheet) -> None:
        self.sheet, self.page = sheet, sheet.opening
        self.actions: list[Action] = []
        self._focus = ""

    @property
    def cost(self) -> int:
        return sum(action.cost for action in self.actions)

    def row(self, goal: Observation) -> Row | None:
        rows = (
            r for r in self.sheet.rows(self.page) if r.observation and r.observation.concept is goal.concept
        )
        return next(rows, None)

    def all_normal(self) -> None:
        self._do(Command(verb=Verb.ALL_NORMAL), Action("key", "Alt+Digit0"))

    def click(self, row: Row, verb: Verb) -> None:
        self._do(Command(verb=verb, row=row.key), _click(row, f"[data-verb={verb}]"))
        self._focus = row.key

    def add(self, goal: Observation) -> None:
        letters, choice = _shortest(goal.but(side=None, zones=(), severity=None))
        keys = ["/"] * (self._focus != "add") + [*letters] + ["ArrowDown"] * choice + ["Enter"]
        self._do(Command(verb=Verb.ADD, value=letters, choice=choice), *(Action("key", key) for key in keys))
        self._focus = "add"

    def correct(self, goal: Observation) -> None:
        """A chip also takes a suggestion."""
        for field, value in _corrections(_observed(self.row(goal)), goal):
            row = self.row(goal)
            assert row
            if field == "side":
                label = "[aria-pressed=true]" if not value else f"[data-value={value}]"
                actions = [_click(row, f"[data-field=side]{label}")]
            elif field == "severity" and value:
                digit = Action("key", str(list(Severity).index(Severity(value)) + 1))
                actions = [_click(row, ".row-text > span:first-child")] * (self._focus != row.key) + [digit]
            else:
                actions = [Action("choose", _click(row, f"select[data-field={field}]").target, value)]
            self._do(
                Command.model_validate({"verb": "set", "row": row.key, "field": field, "value": value}),
                *actions,
            )
            self._focus = row.key
        if (row := self.row(goal)) and not row.passage:
            self.click(row, Verb.TAKE)

    def sign(self) -> None:
        """The dialog offers the normal statements that are still missing, on a key of their own."""
        before = self.page.findings, self.sheet.impression(self.page)
        self.page = carry_out(self.sheet, self.page, Command(verb=Verb.REST_NORMAL))[0]
        whole = before == (self.page.findings, self.sheet.impression(self.page))
        self.actions += [
            Action("key", "Control+Enter"),
            Action("sign", "Control+Enter" if whole else "Alt+Enter"),
        ]

    def _do(self, command: Command, *actions: Action) -> None:
        self.page = carry_out(self.sheet, self.page, command)[0]
        self.actions += actions


def _click(row: Row, part: str) -> Action:
    return Action("click", f'#rows [data-row="{row.key}"] {part}')


def _observed(row: Row | None) -> Observation:
    assert row and row.observation
    return row.observation


def _corrections(have: Observation, goal: Observation) -> Iterator[tuple[str, str]]:
    """A zone or a kind of device need not be given, but may not go against the codes."""
    for field in ("side", "severity"):
        if getattr(have, field) != getattr(goal, field):
            yield field, getattr(goal, field) or ""
    if have.zones and goal.zones and not {*have.zones} & {*goal.zones}:
        yield "zones", ""
    if isinstance(have.detail, str) and goal.detail and have.detail != goal.detail:
        yield "detail", str(goal.detail)


@cache
def _shortest(goal: Observation) -> tuple[str, int]:
    """The fewest letters and arrow keys that add it."""
    words = {word for entry in ENTRIES if entry.concept is goal.concept for word in entry.words.split()}
    ways = [
        (word[:length], choice)
        for word in sorted(words)
        for length in range(1, len(word) + 1)
        for choice, offered in enumerate(expand(word[:length]))
        if offered.concept is goal.concept and goal.detail in (None, offered.detail)
    ]
    return min(ways, key=lambda way: len(way[0]) + way[1])


def goals_of(example: Example) -> list[Observation]:
    each = [merged(found) for concept in CONCEPTS if (found := example.of(concept))]
    return [
        o.but(status=Presence.PRESENT, detail=o.detail if isinstance(o.detail, str) else None) for o in each
    ]


def cheapest(sheet: Sheet, goals: Sequence[Observation]) -> Route:
    """With or without first clearing the draft. Adding comes before chips, so that its box is opened once."""
    routes = [Route(sheet), Route(sheet)]
    routes[1].all_normal()
    for route in routes:
        for row in sheet.rows(route.page):
            if row.passage and _observed(row).concept not in (goal.concept for goal in goals):
                route.click(row, Verb.DROP)
        for goal in goals:
            if route.row(goal) is None:
                route.add(goal)
        for goal in goals:
            route.correct(goal)
        route.sign()
        said = {(o.concept, o.side, o.severity) for p in passages(route.page.findings) for o in p.told}
        if said != {(o.concept, o.side, o.severity) for o in goals} or not sheet.impression(route.page):
            raise AssertionError(
                f"the route ends in {route.page.findings!r}, not in {list(map(write, goals))}"
            )
    return min(routes, key=lambda route: route.cost)


def template_cost(goals: Sequence[Observation], pasting: bool = False) -> int:
    """Type each finding in its plain wording, over a denial that it contradicts where there is one.

    Selecting a sentence is one drag. Incidental findings leave the normal Impression as it is, and the
    others are typed into it again or, with `pasting`, dragged over, copied and pasted.
    """
    concepts = {goal.concept for goal in goals}
    wrong = sum(not normal_of(p.text).allowed(concepts, (), ()) for p in passages(STARTER))
    findings = sum(1 + len(write(goal)) for goal in goals) + 2 * max(0, wrong - len(goals))
    concluded = [write(goal) for goal in goals if goal.concept.urgency is not Urgency.INCIDENTAL]
    impression = 4 * len(concluded) if pasting else len(" ".join(concluded)) + bool(concluded)
    return findings + impression + _SIGNING


def measure(examples: Sequence[Example], pipeline: Pipeline) -> dict[str, Any]:
    studies = []
    for example in tqdm(examples, "drafting", mininterval=5):
        images = [read_radiograph(image.path, image.tagged) for image in example.images]
        result, goals = pipeline.draft(Case(images, indication=example.indication)), goals_of(example)
        costs = {
            "template": template_cost(goals),
            "model_off": cheapest(Sheet(STARTER, None), goals).cost,
            "draft": cheapest(Sheet(STARTER, result), goals).cost,
        }
        studies.append((goals, costs))
    groups = {
        "abnormal": [study for study in studies if study[0]],
        "all": studies,
        "normal": [study for study in studies if not study[0]],
    }
    report: dict[str, Any] = {
        name: {arm: round(statistics.mean(costs[arm] for _, costs in group), 2) for arm in studies[0][1]}
        for name, group in groups.items()
        if group
    }
    report["studies"] = {name: len(group) for name, group in groups.items()}
    report["most_for_a_normal_study"] = max((costs["draft"] for _, costs in groups["normal"]), default=None)
    pasted = [template_cost(goals, pasting=True) for goals, _ in groups["abnormal"]]
    report["abnormal_template_with_pasting"] = round(statistics.mean(pasted), 2) if pasted else None
    return report


def check(examples: Sequence[Example], pipeline: Pipeline) -> dict[str, Any]:
    """Play both of the page's arms in Chromium. Read first stands for the model being off."""
    sys.path.insert(0, str(Path(__file__).parents[1]))
    from playwright.sync_api import expect, sync_playwright

    from tests.ui.web.servers import ThreadServer, find_chromium
    from ui.workflow.access import Reader
    from ui.workflow.imports import unsquashed

    class Loaded:
        def load(self, _: object) -> Pipeline:
            return pipeline

    reader, agreed, times = Reader("Checker"), 0, []
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        server = ThreadServer(Path(folder, "data"), {"reader": reader.name}, Loaded())
        server.start()
        workspace = server.workspace
        page = playwright.chromium.launch(executable_path=find_chromium()).new_page(
            viewport={"width": 1440, "height": 900}
        )
        page.goto(server.link)
        for example, hidden in ((example, hidden) for example in examples for hidden in (False, True)):
            case = Case([unsquashed(image) for image in example.images], indication=example.indication)
            study = workspace.imports.case(reader, case, patient_id=f"{example.id}-{hidden}")
            *_, reading = workspace.drafting.stream(reader, study)
            route = cheapest(Sheet(STARTER, None if hidden else reading.result), goals_of(example))
            page.get_by_label("Read first").set_checked(hidden)
            page.evaluate("(study) => suremed.run('open', {study})", study)
            for action in route.actions:
                if action.kind == "sign":
                    expect(page.locator("dialog[open]")).to_be_visible(timeout=60_000)
                if action.kind == "choose":
                    page.locator(action.target).select_option(action.value)
                elif action.kind == "click":
                    page.locator(action.target).click()
                else:
                    page.keyboard.press(action.target)
            deadline = time.monotonic() + 60
            while (
                not (signed := workspace.reading.get(reader, study)).signature and time.monotonic() < deadline
            ):
                page.wait_for_timeout(50)
            expected = route.page.findings, route.sheet.impression(route.page)
            agreed += (
                bool(signed.signature) and (signed.editor.findings, signed.editor.impression) == expected
            )
            page.wait_for_timeout(500)
        times = page.evaluate("performance.getEntriesByName('command').map((entry) => entry.duration)")
        server.stop()
    median = round(statistics.median(times)) if times else None
    return {"reports": 2 * len(examples), "as_counted": agreed, "median_command_ms": median}


def main() -> int:
    parser = argparse.ArgumentParser(description=(__doc__ or "").splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--split", default="test", choices=("val", "test"))
    parser.add_argument("--bundle", type=Path)
    parser.add_argument("--limit", type=int, metavar="N", help="count only the first N studies")
    parser.add_argument("--check", type=int, default=0, metavar="N", help="play N studies in Chromium")
    args = parser.parse_args()
    examples = [
        e for e in load_examples(args.data) if (e.source, e.split) == ("openi", args.split) and e.labels
    ]
    pipeline = Pipeline.load(args.bundle)
    report = measure(examples[: args.limit], pipeline)
    if args.check:
        abnormal, normal = ([e for e in examples if bool(e.observations) is kind] for kind in (True, False))
        rng, few = random.Random(0), args.check // 4
        report["chromium"] = check(rng.sample(abnormal, args.check - few) + rng.sample(normal, few), pipeline)
    print(
        json.dumps(report) if args.json else "\n".join(f"{name}: {value}" for name, value in report.items())
    )
    return int(args.check and report["chromium"]["as_counted"] < report["chromium"]["reports"])


if __name__ == "__main__":
    sys.exit(main())
