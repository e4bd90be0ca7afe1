"""A process that saves without pause, for the tests to kill."""

import itertools

from tests.fakes import open_workspace
from tests.storage.support import ADA, saved


def text_of(number):
    return f"Save number {number}. " + "The lungs are clear. " * 40


def save_for_ever(folder, database_url, study, first, acknowledgements):
    workspace = open_workspace(folder, database_url=database_url)
    token = workspace.reading.get(ADA, study).editor.token
    for number in itertools.count(first):
        token = saved(workspace, ADA, study, text_of(number), str(number), token).token
        acknowledgements.send(number)
