"""Imports, joins, splits, corrections, drops, removals and erasures in random order, against a model."""

import datetime
import itertools
import random
from dataclasses import dataclass

import pytest

from suremed.domain.case import Header, Prior
from suremed.domain.errors import InputError
from tests.fakes import open_workspace
from tests.storage.support import ADA, add_study, file_report, query

PEOPLE = [("P1", "Maiden^Jo"), ("P1", "Married^Jo"), ("P2", "Maiden^Jo"), ("P3", "Other^Al")]


@dataclass(eq=False)
class Folder:
    """The model's patient."""

    identity: tuple


@dataclass(eq=False)
class Study:
    folder: Folder
    date: datetime.date
    typed: str


@dataclass(eq=False)
class Report:
    folder: Folder
    date: datetime.date
    text: str
    given_with: int | None = None
    aside: bool = False


class Site:
    """Does each thing both to the workspace and to the model."""

    def __init__(self, workspace, seed):
        self.workspace, self.random = workspace, random.Random(seed)
        self.folders, self.joins, self.studies, self.reports = [], set(), {}, []
        start = datetime.date(2020, 1, 1)
        self.dates = [start + datetime.timedelta(days) for days in self.random.sample(range(1500), 400)]
        self.texts = (f"The heart measures {n} mm." for n in itertools.count(100))

    def person(self, folder):
        group = [folder]
        for member in group:
            group += [each for pair in self.joins if member in pair for each in pair if each not in group]
        return group

    def priors(self, study_id):
        study = self.studies[study_id]
        own = [r for r in self.reports if r.folder in self.person(study.folder) and r.date < study.date]
        return sorted((r for r in own if not r.aside), key=lambda r: r.date, reverse=True)[:2]

    def date_before(self, date):
        found = next((each for each in self.dates if each < date), None)
        return found and self.dates.pop(self.dates.index(found))

    def folder_of(self, identity):
        self.folders += [] if any(f.identity == identity for f in self.folders) else [Folder(identity)]
        return next(folder for folder in self.folders if folder.identity == identity)

    def key(self, study_id):
        return self.workspace.reading.get(ADA, study_id).study.patient.key

    def add_study(self, _):
        (number, name), date = (identity := self.random.choice(PEOPLE)), self.dates.pop()
        given = [Prior(next(self.texts), day) for day in [self.date_before(date)] if day]
        study_id = add_study(self.workspace, number, f"{date} 09:00", priors=given, patient_name=name)
        study = self.studies[study_id] = Study(self.folder_of(identity), date, next(self.texts))
        self.reports += [Report(study.folder, prior.date, prior.text, study_id) for prior in given]
        token = self.workspace.reading.open(ADA, study_id).editor.token
        self.workspace.reports.save(ADA, study_id, study.typed, "", token)

    def add_report(self, _):
        number, name = identity = self.random.choice(PEOPLE)
        self.reports.append(report := Report(self.folder_of(identity), self.dates.pop(), next(self.texts)))
        file_report(self.workspace, Prior(report.text, report.date), header=Header(number, "", name))

    def join(self, study_id):
        other_id = self.random.choice(list(self.studies))
        one, other = self.studies[study_id].folder, self.studies[other_id].folder
        self.workspace.amending.merge(ADA, study_id, self.key(other_id))
        self.joins |= set() if other in self.person(one) else {frozenset((one, other))}

    def undo_join(self, study_id):
        for other_id, other in self.studies.items():
            if (pair := frozenset((self.studies[study_id].folder, other.folder))) in self.joins:
                self.workspace.amending.keep_apart(ADA, study_id, self.key(other_id))
                return self.joins.remove(pair)
        return None

    def split(self, study_id):
        study = self.studies[study_id]
        rest = [s for s in self.studies.values() if s.folder is study.folder and s is not study]
        rest += [r for r in self.reports if r.folder is study.folder and r.given_with != study_id]
        if not rest and len(self.person(study.folder)) == 1:
            with pytest.raises(InputError, match="nothing else"):
                self.workspace.amending.split(ADA, study_id)
            return
        self.workspace.amending.split(ADA, study_id)
        if rest:
            self.folders.append(new := Folder(study.folder.identity))
            for each in (study, *(r for r in self.reports if r.given_with == study_id)):
                each.folder = new
        else:
            self.joins = {pair for pair in self.joins if study.folder not in pair}

    def split_and_undo(self, study_id):
        study = self.studies[study_id]
        if any(other.folder is study.folder and other is not study for other in self.studies.values()):
            before, key, old = self.shown(), self.key(study_id), study.folder
            self.split(study_id)
            self.workspace.amending.merge(ADA, study_id, key)
            self.joins.add(frozenset((old, study.folder)))
            assert self.shown() == before

    def correct(self, study_id, *, drop=False):
        shown = self.workspace.reading.get(ADA, study_id).priors
        for report, prior in list(zip(self.priors(study_id), shown, strict=True))[-1:]:
            report.aside = True
            if drop:
                return self.workspace.priors.drop(ADA, study_id, prior.report)
            date = self.date_before(self.studies[study_id].date) or report.date
            self.reports.append(new := Report(report.folder, date, next(self.texts), report.given_with))
            self.workspace.priors.correct(ADA, study_id, prior.report, Prior(new.text, new.date))
        return None

    def drop(self, study_id):
        self.correct(study_id, drop=True)

    def remove(self, study_id):
        others = {key: shown for key, shown in self.shown().items() if key != study_id}
        self.workspace.amending.remove(ADA, study_id)
        folder = self.studies.pop(study_id).folder
        assert self.shown() == others
        left = [study for study in self.studies.values() if study.folder in self.person(folder)]
        self.reports = [
            r for r in self.reports if r.given_with != study_id or any(r.date < study.date for study in left)
        ]
        if not any(each.folder is folder for each in (*self.studies.values(), *self.reports)):
            self.folders.remove(folder)
            rest = self.person(folder)[1:]
            neighbours = [each for each in rest if frozenset((each, folder)) in self.joins]
            self.joins = {pair for pair in self.joins if folder not in pair}
            self.joins |= self.bridges(neighbours)

    def bridges(self, neighbours):
        first, *rest = sorted(neighbours, key=self.folders.index) or [None]
        return {frozenset((first, other)) for other in rest}

    def erase(self, study_id):
        self.workspace.upkeep.erase(ADA, self.key(study_id))
        gone = self.person(self.studies[study_id].folder)
        self.folders = [folder for folder in self.folders if folder not in gone]
        self.studies = {key: study for key, study in self.studies.items() if study.folder not in gone}
        self.reports = [report for report in self.reports if report.folder not in gone]

    def shown(self):
        readings = {key: self.workspace.reading.get(ADA, key) for key in self.studies}
        return {
            key: (
                (each.study.patient.patient_id, each.study.patient.name),
                each.editor.findings,
                [(prior.text, prior.date) for prior in each.priors],
            )
            for key, each in readings.items()
        }

    def expected(self):
        return {
            key: (study.folder.identity, study.typed, [(r.text, r.date) for r in self.priors(key)])
            for key, study in self.studies.items()
        }


STEPS = {
    Site.add_study: 5,
    Site.add_report: 2,
    Site.join: 4,
    Site.undo_join: 2,
    Site.split: 2,
    Site.split_and_undo: 1,
    Site.correct: 3,
    Site.drop: 1,
    Site.remove: 3,
    Site.erase: 0.5,
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow
def test_no_order_of_changes_loses_a_text_renames_a_study_or_gives_a_wrong_prior(tmp_path, seed):
    with open_workspace(tmp_path) as workspace:
        site = Site(workspace, seed)
        for _ in range(45):
            (step,) = site.random.choices(list(STEPS), STEPS.values()) if site.studies else [Site.add_study]
            step(site, site.random.choice(list(site.studies) or [None]))
            assert site.shown() == site.expected(), step.__name__
            stored = sorted(text for (text,) in query(workspace, "SELECT text FROM outside_reports"))
            assert stored == sorted(report.text for report in site.reports), step.__name__
