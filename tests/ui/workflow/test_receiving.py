"""Studies that come by C-STORE, from pynetdicom and from DCMTK's storescu."""

import dataclasses
import datetime
import logging
import os
import shutil
import subprocess
from contextlib import contextmanager

import numpy as np
import pytest
from pydicom import uid
from pynetdicom import AE

from storage.errors import StorageError
from suremed.domain.errors import InputError
from suremed.exchange.receiver import Receiver
from suremed.exchange.sr import to_sr
from suremed.imaging import limits
from tests.exchange.reports import HEADER, REPORT
from tests.exchange.servers import scripted
from tests.fakes import open_workspace
from tests.imaging.files import compressed, dataset, document, encode, phantom, write
from tests.reports.files import as_pdf
from ui.workflow.access import Reader
from ui.workflow.links import hospital_links
from ui.workflow.receiving import Receiving

READER = Reader("Test Reader")


def lateral(**elements):
    return dataset(phantom().T.copy(), ViewPosition="LL", **elements)


def earlier_report():
    header = dataclasses.replace(
        HEADER, patient_name="Test^Patient", study_uid="1.1", study_time=datetime.datetime(2024, 6, 1)
    )
    return to_sr(dataclasses.replace(REPORT, header=header))


class Site:
    """The receiver without its background threads, so that a test decides when images have stopped."""

    def __init__(self, workspace, senders):
        self.workspace, self.receiving = workspace, Receiving(workspace)
        self.receiver = Receiver(("127.0.0.1", 0), senders, self.receiving.store, self.receiving.turned_away)

    def send(self, *objects, calling="PACS", called="SUREMED"):
        """Each object's status; None if the sender is turned away."""
        sender = AE(calling)
        for each in objects:
            sender.add_requested_context(each.SOPClassUID, each.file_meta.TransferSyntaxUID)
        association = sender.associate("127.0.0.1", self.receiver.port, ae_title=called)
        if not association.is_established:
            return None
        statuses = [association.send_c_store(each).get("Status") for each in objects]
        association.release()
        return statuses

    def settle(self):
        while self.receiving.complete_next() or self.workspace.drafting.prepare_next():
            pass

    def receipts(self):
        self.receiving.list_receipts(at_once=True)
        return [(each.reader, each.detail) for each in self.workspace.arrivals.receipts(READER)][::-1]

    def study(self):
        return self.workspace.reading.get(READER, self.workspace.worklist.find(READER, "1.2.3"))


@contextmanager
def open_site(folder, senders=(), **settings):
    with open_workspace(folder, dicom_quiet_seconds=0, **settings) as workspace:
        site = Site(workspace, senders)
        try:
            yield site
        finally:
            site.receiver.close()


@pytest.fixture
def site(tmp_path):
    with open_site(tmp_path) as site:
        yield site


def test_a_study_is_drafted_once_its_images_have_stopped_and_again_after_a_late_one(site, caplog):
    caplog.set_level(logging.DEBUG)
    assert site.send(dataset()) == [0]
    assert not site.workspace.drafting.prepare_next()
    site.settle()
    assert len(site.study().result.views) == 1
    assert site.send(lateral()) == [0]
    site.settle()
    assert len(site.study().result.views) == 2
    assert site.receipts() == [] and "Test^Patient" not in caplog.text
    assert not any(site.workspace.settings.scratch_dir.iterdir())


def test_a_late_image_leaves_a_begun_report_alone_and_a_signed_study_refuses_it(site):
    site.send(dataset())
    site.settle()
    study, reports = site.study().study.id, site.workspace.reports
    token = site.workspace.reading.open(READER, study).editor.token
    reports.save(READER, study, "My words.", "", token)
    editor = reports.editor(READER, study)
    assert site.send(lateral()) == [0]
    assert site.receiving.complete_next() and not site.workspace.drafting.prepare_next()
    reading = site.study()
    assert (len(reading.images), reading.editor.findings) == (2, "My words.")
    reports.sign(READER, study, "My words.", "", editor.token)
    assert site.send(lateral(), dataset(np.roll(phantom(), 9))) == [0, 0xC000]
    assert site.receipts()[-1][1] == "refused: its study is signed, and takes nothing new"


@pytest.mark.parametrize("kind", ["SR", "PDF"])
def test_a_report_becomes_a_prior(site, kind):
    pdf = as_pdf([["FINDINGS: Small left pleural effusion."]])
    wrapped = document(
        uid.EncapsulatedPDFStorage, StudyInstanceUID="1.1", StudyDate="20240601", EncapsulatedDocument=pdf
    )
    assert site.send(earlier_report() if kind == "SR" else wrapped, dataset()) == [0, 0]
    (prior,) = site.study().priors
    assert "Small left pleural effusion" in prior.text


def test_the_called_title_marks_a_stat_study_or_a_prior(site):
    site.send(lateral(StudyInstanceUID="1.1", StudyDate="20240601"), called="SUREMED_PRIOR")
    site.send(dataset(), called="SUREMED_STAT")
    (row,) = site.workspace.worklist.page(READER).rows
    assert row.stat and len(site.study().prior_studies) == 1


def test_what_is_not_added_gets_its_status_and_is_listed(site):
    image, ct = dataset(), {"SOPClassUID": uid.CTImageStorage, "Modality": "CT"}
    cut = dataset(StudyInstanceUID="1.8")
    cut.PixelData = cut.PixelData[:100]
    others = (
        dataset(**ct),
        dataset(**ct),
        dataset(BodyPartExamined="KNEE"),
        document(uid.XRayRadiationDoseSRStorage),
    )
    assert site.send(image, image, *others, cut) == [0, 0, *[0x0122] * 4, 0xC000]
    assert [detail.partition(" (Explicit")[0] for _, detail in site.receipts()] == [
        "already here, and kept once",
        "refused: CT Image Storage (2 times)",
        "refused: an image of another modality or body part",
        "refused: a dose report",
        "refused: the pixel data",
    ]
    assert (site.workspace.worklist.page(READER).total, len(site.study().images)) == (1, 1)


def test_a_full_disk_is_no_success_and_is_listed_once_there_is_room(site, monkeypatch):
    def full(*_):
        raise StorageError("the disk is full")

    with monkeypatch.context() as patch:
        patch.setattr("storage.images.require_room", full)
        patch.setattr(site.workspace.audit, "record", full)
        assert site.send(dataset()) == [0xA700]
        with pytest.raises(StorageError):
            site.receipts()
    assert site.workspace.worklist.page(READER).total == 0
    assert site.send(dataset()) == [0]
    assert site.receipts() == [("PACS@127.0.0.1", "refused: the disk is full, or the database is busy")]


def test_a_file_past_the_limit_is_cut_off(site, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 2**20)
    assert site.send(dataset(phantom(1200, 1200))) == [None]
    assert site.receipts() == [("PACS@127.0.0.1", "turned away: it sent a file of over 1 MiB")]


def test_only_named_senders_are_taken(tmp_path):
    with open_site(tmp_path, ["PACS", "CR1@127.0.0.1", "CR2@192.0.2.1"]) as site:
        statuses = [site.send(dataset(), calling=name) for name in ("PACS", "CR1", "CR2", "OTHER")]
        assert statuses == [[0], [0], None, None]
        assert site.send(dataset(), called="ARCHIVE") is None
        assert [sender for sender, detail in site.receipts() if "turned away" in detail] == [
            "CR2@127.0.0.1",
            "OTHER@127.0.0.1",
            "PACS@127.0.0.1",
        ]


def test_the_port_is_off_by_default_and_is_never_open_to_any_machine(tmp_path):
    for settings in ({}, {"demo": True, "dicom_port": 0}):
        with open_workspace(tmp_path, **settings) as workspace, hospital_links(workspace) as port:
            assert port is None
    with (
        open_workspace(tmp_path, dicom_port=0, dicom_host="0.0.0.0") as workspace,
        pytest.raises(InputError, match="--dicom-sender"),
        hospital_links(workspace),
    ):
        pass


def test_the_reader_is_told_when_priors_could_not_be_fetched(tmp_path):
    with scripted(lambda _: (401, b"")) as url, open_site(tmp_path, pacs_url=url) as site:
        site.send(dataset())
        site.settle()
        assert any("Priors may be missing" in warning for warning in site.study().images[0].warnings)


def test_a_search_that_fails_unexpectedly_holds_up_no_other_study(tmp_path, monkeypatch):
    monkeypatch.setattr("suremed.exchange.retrieval.download_priors", lambda *_: {}["Test^Patient"])
    with scripted(lambda _: (200, [])) as url, open_site(tmp_path, pacs_url=url) as site:
        site.send(lateral(StudyInstanceUID="1.9", PatientID="P2"), dataset())
        site.settle()
        reading = site.study()
    assert not reading.study.arriving and "The search failed (KeyError)." in reading.images[0].warnings[-1]


@pytest.mark.parametrize(("syntax", "flag"), [(uid.JPEGLSLossless, "-xt"), (uid.RLELossless, "-xr")])
def test_storescu_sends_a_study(site, tmp_path, syntax, flag):
    if not (tool := shutil.which("storescu", path=os.defpath)):  # pynetdicom installs one of that name too
        pytest.skip("needs DCMTK's storescu")
    folder = write(tmp_path / "out", {"pa": compressed(dataset(), syntax), "ll": encode(lateral())})
    address = ["127.0.0.1", str(site.receiver.port)]
    subprocess.run([tool, flag, "-aec", "SUREMED", *address, *folder.iterdir()], check=True)
    assert {image.tagged for image in site.study().images} == {"PA", "LL"}
