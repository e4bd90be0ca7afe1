"""Three readers complete a reader study, and its report is checked against sums worked out here."""

import ast
import itertools
import re
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from lxml import html
from playwright.sync_api import expect
from scipy.stats import t

from suremed.domain.case import Prior
from tests.storage.support import add_study, sign
from tests.ui.web.desk import Desk, until_prepared

pytestmark = [pytest.mark.browser, pytest.mark.reader_study]

READERS, ARMS = ["Ada", "Ben", "Cy"], ["no-draft", "suremed", "plain-none"]
OPACITY, EFFUSION, HEART = FINDINGS = ["Lung Opacity", "Pleural Effusion", "Cardiomegaly"]
SENTENCES = {
    OPACITY: "Left lung opacity.",
    EFFUSION: "Small left pleural effusion.",
    HEART: "Mild cardiomegaly.",
}
TRUTH = [{f for f, has in zip(FINDINGS, (n % 3 == 0, n != 5, n < 7), strict=True) if has} for n in range(12)]
DRAFTED = {"no-draft": {OPACITY}, "suremed": {OPACITY}, "plain-none": {OPACITY, HEART}}
"""The fake pipeline always sees an opacity, and with no filter it repeats the prior's large heart."""


def report_of(findings):
    return " ".join(SENTENCES[f] for f in sorted(findings)) or "The heart size is normal."


def test_three_readers_complete_a_three_arm_study(serve, browse):
    server = serve()
    ids = [
        add_study(server.workspace, f"CASE{n:02}", seed=n, priors=[Prior("Mild cardiomegaly.")])
        for n in range(12)
    ]
    for study, truth in zip(ids, TRUTH, strict=True):
        sign(server.workspace, study, report_of(truth))
    until_prepared(server)
    desks = {
        name: Desk(browse(server, reader=name, viewport={"width": 1280, "height": 720})) for name in READERS
    }
    organiser = desks["Ada"]
    organiser.tab("Reader studies")
    organiser.page.get_by_text("New reader study").click()
    for label, text in {
        "Name of the study": "Pilot",
        "Readers": ", ".join(READERS),
        "Studies": "case",
    }.items():
        organiser.page.locator("#new-reader-study").get_by_label(label, exact=True).fill(text)
    organiser.page.get_by_label("plain, no filter").check()
    organiser.click("Create")
    expect(organiser.page.locator(".reader-study")).to_contain_text("0 of 12")

    rng, signed = np.random.default_rng(0), {}
    for name, desk in desks.items():
        desk.tab("Reader studies")
        desk.click("Start reading")
        for done in range(12):
            expect(desk.page.locator("#read .queue")).to_contain_text(f"{done} of 12 signed")
            expect(desk.findings).to_be_editable()
            desk.drafted()
            if done == 6:
                desk.page.goto(server.url)
                desk.ready()
                desk.tab("Reader studies")
                desk.click("Go on reading")
                expect(desk.page.locator("#read .queue")).to_contain_text("6 of 12 signed")
            case = int(desk.patient.locator("strong").first.inner_text()[4:])
            blind = "has no draft" in desk.page.locator("#read .queue").inner_text()
            expect(desk.findings).to_have_value("" if blind else re.compile("patchy opacity"))
            signed[name, case] = {f for f in FINDINGS if (f in TRUTH[case]) != (rng.random() < 0.25)}
            desk.findings.fill(report_of(signed[name, case]))
            for _ in range(rng.integers(4)):
                desk.page.keyboard.press("End")
            if not blind and case < 3:
                desk.page.keyboard.press("Alt+C")
                expect(desk.page.locator("#alert-marked")).to_contain_text("Marked as clinically significant")
            desk.click("Sign…")
            if not blind and case > 8:
                first = desk.dialog.get_by_role("button", name="Clinically significant").first
                expect(first).to_have_attribute("aria-pressed", "false")
                desk.page.keyboard.press("1")
                expect(first).to_have_attribute("aria-pressed", "true")
            desk.click("Sign and open next", desk.dialog)
        expect(desk.page.locator(".reader-study label", has_text=name)).to_contain_text("12 of 12")

    organiser.tab("Worklist")
    organiser.tab("Reader studies")
    organiser.click("Results")
    expect(organiser.page.locator(".results img")).to_have_count(4)
    with organiser.page.expect_download() as download:
        organiser.page.get_by_role("link", name="Export report").click()
    page = download.value.path().read_text(encoding="utf-8")
    assert "CASE" not in html.fromstring(page).text_content()

    with closing(sqlite3.connect(server.data_dir / "suremed.sqlite")) as database:
        rows = database.execute(
            "SELECT a.reader, original_id, arm, active_seconds, actions, edits "
            "FROM assignments a JOIN reviews r ON r.study_id = a.study_id"
        ).fetchall()
    reads = [(reader, ids.index(study), *rest) for reader, study, *rest in rows]
    assert all(seconds > 0 and actions >= 1 and edits > 0 for *_, seconds, actions, edits in reads)
    expected = worked_out(reads, signed)
    cells = {cell.get("data-figure"): cell for cell in html.fromstring(page).xpath("//td[@data-figure]")}
    assert cells.keys() == expected.keys()
    for name, (value, interval) in expected.items():
        cell = cells[name]
        assert ast.literal_eval(cell.get("data-value")) == pytest.approx(value), name
        assert [float(end) for end in cell.get("data-interval").split()] == pytest.approx(
            interval, abs=1e-9
        ), name
    assert sum(bool(interval) for _, interval in expected.values()) > 25


def test_a_preference_study_takes_one_key_for_each_pair(serve, browse):
    server = serve()
    for n in range(4):
        sign(server.workspace, add_study(server.workspace, f"CASE{n}", seed=n), "Clear lungs.")
    desk = Desk(page := browse(server, reader="Ada", viewport={"width": 1280, "height": 720}))
    desk.tab("Reader studies")
    page.get_by_text("New reader study").click()
    for label, text in {"Name of the study": "Which", "Readers": "ada", "Studies": "case"}.items():
        page.locator("#new-reader-study").get_by_label(label, exact=True).fill(text)
    page.get_by_label("Readers choose the better of two").check()
    expect(page.get_by_label("The reference")).to_be_checked()
    desk.click("Create")
    desk.click("Start reading")
    expect(page.locator(".preference")).to_contain_text("0 of 4 done")
    answers, typed = desk.hold("prefer"), desk.hold("set_heading")
    page.get_by_label("Indication").press_sequentially("Fever")
    page.get_by_role("button", name="Keys").click()
    expect(desk.dialog).to_be_visible()
    for key in ("a", "Escape"):
        page.keyboard.press(key)
    desk.settle()
    assert answers == [], "typing is no answer"
    answers.append(None)
    for done in range(4):
        expect(page.locator(".preference")).to_contain_text(f"{done} of 4 done")
        expect(desk.findings).to_be_hidden()
        desk.settle()
        first = page.locator(".preference article").first.inner_text()
        page.keyboard.press("e" if done == 3 else "a" if "Clear lungs." in first else "b")
        if not done:  # A choice closes the study, so it waits until the indication is stored.
            for _ in range(3):
                desk.settle()
            desk.release(typed)
    desk.click("Results")
    expect(page.locator("[data-figure='Better/reference']")).to_contain_text("75%")
    expect(page.locator("[data-figure=Preference]")).to_have_attribute("data-value", "0.875")


def worked_out(reads, signed):
    """Each figure's value and interval, by its name in the report."""
    outcomes = {
        "Seconds": lambda r, said: [r[3]],
        "Keys and clicks": lambda r, said: [r[4]],
        "Edits": lambda r, said: [r[5]],
        "Significant corrections": lambda r, said: [r[1] < 3 or r[1] > 8] * (r[2] != "no-draft"),
        "Sensitivity": lambda r, said: [f in said for f in TRUTH[r[1]]],
        "Precision": lambda r, said: [f in TRUTH[r[1]] for f in said],
        "Wrong statements signed": lambda r, said: [f in said for f in DRAFTED[r[-1]] - TRUTH[r[1]]],
        "Omissions signed": lambda r, said: [f not in said for f in TRUTH[r[1]] - DRAFTED[r[-1]]],
    }
    for f in FINDINGS:
        outcomes[f"{f}/Sensitivity"] = lambda r, said, f=f: [f in said] * (f in TRUTH[r[1]])
        outcomes[f"{f}/Precision"] = lambda r, said, f=f: [f in TRUTH[r[1]]] * (f in said)
    figures = {}
    for number, (name, outcome) in enumerate(outcomes.items()):

        def rows(arm, judge, outcome=outcome):
            """Reads with no draft are judged by the draft of the arm that they are compared with."""
            own = [(*r, judge if arm == "no-draft" else arm) for r in reads if r[2] == arm]
            return [(*r[:2], y) for r in own for y in outcome(r, signed[r[:2]])]

        for arm in ARMS:
            value, interval = proportion(rows(arm, arm)) if number > 3 else contrast(rows(arm, arm))[:2]
            figures[f"{name}/{arm}"] = value, np.maximum(interval, 0).tolist()
        for one, other in itertools.combinations([*ARMS[1:], ARMS[0]], 2) if "/" not in name else ():
            value, interval = contrast(rows(one, other), rows(other, one))[:2]
            figures[f"{name}/{one}/{other}"] = (
                value,
                np.clip(interval, -1, 1).tolist() if number > 3 else interval,
            )
    for f in FINDINGS:
        figures[f"{f}/kappa"] = kappa([[f in signed[r, case] for r in READERS] for case in range(12)])
    return figures


def enough(rows):
    return len({row[0] for row in rows}) >= 3 and len({row[1] for row in rows}) >= 5


def spread(by_reader, rest, readers, cases):
    total = by_reader + rest
    return total, t.ppf(0.975, min(cases - 1, (readers - 1) * (total / max(by_reader, 1e-12)) ** 2))


def contrast(*arms):
    """The first arm's mean less the second's: its value, interval, variance and t."""
    if not all(arms):
        return None, [], 0, 0
    means = [sum(row[2] for row in arm) / len(arm) for arm in arms]
    value = means[0] - sum(means[1:])
    if not all(map(enough, arms)):
        return value, [], 0, 0
    pulls = [(r, c, (-1) ** n * (y - means[n]) / len(arm)) for n, arm in enumerate(arms) for r, c, y in arm]

    def clustered(key):
        sums = [sum(pull[2] for pull in group) for _, group in itertools.groupby(sorted(pulls, key=key), key)]
        factor = len(sums) / (len(sums) - 1) * (len(pulls) - 1) / (len(pulls) - len(arms))
        return factor * sum(each**2 for each in sums), len(sums)

    (by_reader, readers), (by_case, cases), (by_read, _) = map(
        clustered, (lambda p: p[0], lambda p: p[1], lambda p: p[:2])
    )
    variance, factor = spread(by_reader, max(0, by_case - by_read), readers, cases)
    half = factor * variance**0.5
    return (value, [value - half, value + half], variance, factor) if variance > 1e-12 else (value, [], 0, 0)


def proportion(rows):
    """Wilson's ends are the roots of (p - end)² = t² end (1 - end) / size."""
    p, _, variance, factor = contrast(rows)
    if not enough(rows):
        return p, []
    cases = len({row[1] for row in rows})
    size, factor = (
        (min(len(rows), p * (1 - p) / variance), factor) if variance else (cases, t.ppf(0.975, cases - 1))
    )
    k = factor**2 / size
    return p, sorted(np.roots([1 + k, -(2 * p + k), p**2]).real)


def kappa(ratings):
    def of(rows):
        rate = np.mean(rows)
        agreed = np.mean([a == b for row in rows for a, b in itertools.combinations(row, 2)])
        return 1 - (1 - agreed) / (2 * rate * (1 - rate))

    if min(sum(map(any, ratings)), sum(not all(row) for row in ratings)) < 5:
        return of(ratings), []
    by_reader = 2 * np.var([of([row[:r] + row[r + 1 :] for row in ratings]) for r in range(3)])
    by_case = 11 * np.var([of(ratings[:c] + ratings[c + 1 :]) for c in range(12)])
    variance, factor = spread(by_reader, by_case, 3, 12)
    return of(ratings), np.clip(of(ratings) + np.array([-1, 1]) * factor * variance**0.5, -1, 1).tolist()
