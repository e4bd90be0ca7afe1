"""Which reports become priors, whose they are, and how a reader puts either right."""

import datetime
import shutil
import zipfile
from types import SimpleNamespace

import pytest

from storage.errors import StorageError
from suremed.domain.case import Header, Prior, Standing
from suremed.domain.errors import InputError
from tests.imaging.files import dicom, item, picture, write
from tests.reports.files import as_dicom, sr_item
from tests.storage.support import ADA, BEN, add_study, drafted, file_report, query, sign
from ui.workflow.values import PastedPrior

BORN, EARLIER = datetime.date(1950, 6, 7), datetime.date(2024, 1, 1)


def priors(workspace, study):
    return [prior.text for prior in workspace.reading.get(ADA, study).priors]


def unused(workspace, study):
    return workspace.reading.get(ADA, study).unused_reports


def actions(workspace):
    return {action for (action,) in query(workspace, "SELECT action FROM audit_events")}


def sr(text, **elements):
    content = [sr_item("121071", "Finding", text=text)]
    return as_dicom(
        ContentSequence=content, PatientID="P1", StudyDate="20240101", StudyInstanceUID="1.9", **elements
    )


@pytest.mark.parametrize("order", ["ab", "ba"])
@pytest.mark.parametrize(
    ("other", "final"),
    [
        ({"VerificationFlag": "UNVERIFIED"}, {}),
        ({"PreliminaryFlag": "PRELIMINARY"}, {}),
        ({"SOPInstanceUID": "1.5"}, {"PredecessorDocumentsSequence": [item(ReferencedSOPInstanceUID="1.5")]}),
    ],
)
def test_the_final_report_wins_whichever_comes_first(workspace, tmp_path, order, other, final):
    files = dict(zip(order, (sr("Pneumothorax.", **other), sr("Clear lungs.", **final)), strict=True))
    (study,) = workspace.imports.paths(ADA, [write(tmp_path / "in", files | {"c": dicom()})]).study_ids
    assert priors(workspace, study) == ["FINDINGS:\nClear lungs."]
    assert [report.text for report in unused(workspace, study)] == ["FINDINGS:\nPneumothorax."]


def test_a_preliminary_report_is_marked_until_it_becomes_final(workspace):
    study = add_study(workspace)
    for status in (Standing.PRELIMINARY, Standing.FINAL):
        file_report(workspace, Prior("Edema.", EARLIER, status=status), header=Header("P1"))
        assert workspace.reading.get(ADA, study).draft_pending
        assert [prior.status for prior in drafted(workspace, study).priors] == [status]


def test_a_knee_report_is_filed_but_is_no_prior(workspace, tmp_path):
    files = {"pa": dicom(), "sr": sr("Effusion.", StudyDescription="XR KNEE LEFT")}
    summary = workspace.imports.paths(ADA, [write(tmp_path / "in", files)])
    assert (summary.reports, priors(workspace, summary.study_ids[0])) == (1, [])
    assert "not a report on the chest" in summary.set_aside[0].reason


@pytest.mark.parametrize("header", ["Patient: Al Roe", "DOB: 1961-02-13"])
def test_a_prior_with_another_name_or_birth_date_waits_for_the_reader(workspace, header):
    text = f"MRN: P1\n{header}\nFINDINGS: Edema."
    study = add_study(workspace, patient_name="Doe^Jane", birth_date=BORN, priors=[Prior(text)])
    (held,) = unused(workspace, study)
    assert priors(workspace, study) == [] and "another patient" in held.unused
    workspace.priors.use(ADA, study, held.report)
    assert priors(workspace, study) == [text]


def test_priors_are_ordered_corrected_and_dropped_with_an_audit_entry(workspace):
    study = add_study(workspace, priors=[Prior("Dated.", EARLIER)])
    workspace.priors.add(ADA, study, Prior("Undated."))
    assert priors(workspace, study) == ["Undated.", "Dated."]
    workspace.priors.swap(ADA, study)
    first, second = workspace.reading.get(ADA, study).priors
    assert (first.text, second.text) == ("Dated.", "Undated.")
    workspace.priors.correct(ADA, study, second.report, Prior("Now dated.", datetime.date(2024, 5, 1)))
    assert priors(workspace, study) == ["Now dated.", "Dated."]
    with pytest.raises(InputError, match="dates decide"):
        workspace.priors.swap(ADA, study)
    with pytest.raises(InputError, match="after the study"):
        workspace.priors.add(ADA, study, Prior("Later.", datetime.date(2030, 1, 1)))
    workspace.priors.drop(ADA, study, first.report)
    workspace.priors.delete(ADA, study, second.report)
    assert (priors(workspace, study), [r.text for r in unused(workspace, study)]) == (
        ["Now dated."],
        ["Dated."],
    )
    assert actions(workspace) >= {"add prior", "order priors", "correct prior", "drop prior", "delete prior"}


def test_an_undated_file_keeps_the_place_that_it_was_given(workspace, tmp_path):
    write(tmp_path, {"pa.png": picture(), "new.txt": b"Latest."})
    slots = [PastedPrior("", file=tmp_path / "new.txt"), PastedPrior("Older.", "2024-01-05")]
    assert priors(workspace, workspace.imports.upload(ADA, [tmp_path / "pa.png"], slots)) == [
        "Latest.",
        "Older.",
    ]


@pytest.mark.parametrize(
    ("folder", "count"), [("Priority", 0), ("PRIORITY", 0), ("priors", 1), ("Prior_2024", 1)]
)
def test_only_the_word_prior_makes_a_prior(workspace, tmp_path, folder, count):
    write(tmp_path / folder, {"pa.png": picture(), "report.txt": b"Edema."})
    (study,) = workspace.imports.paths(ADA, [tmp_path / folder]).study_ids
    assert len(priors(workspace, study)) == count
    assert workspace.reading.get(ADA, study).study.patient.label == folder


def test_patients_are_merged_stay_merged_and_are_split_again(workspace):
    def arrive(when, name):
        return add_study(workspace, when=when, patient_name=name, birth_date=BORN)

    sign(workspace, first := arrive("2025-01-01", "Maiden^Jo"), "Left effusion.")
    study = arrive("2025-06-01", "Married^Jo")
    (other,) = workspace.reading.get(ADA, study).lookalikes
    workspace.amending.merge(ADA, study, other.key)
    arrive("2024-01-01", "Maiden^Jo")
    assert len(priors(workspace, study)) == 1
    assert workspace.reading.get(ADA, first).study.patient.name == "Maiden^Jo"

    workspace.amending.split(ADA, first)
    reading = workspace.reading.get(ADA, first)
    assert (reading.study.patient.name, reading.lookalikes, priors(workspace, study)) == ("Maiden^Jo", [], [])
    assert arrive("2025-01-01", "Maiden^Jo") == first


def test_a_study_loses_the_name_that_it_only_had_from_one_that_is_split_off(workspace):
    bare, named = add_study(workspace, when="2025-01-01"), add_study(workspace, patient_name="Doe^Jo")
    assert [row.id for row in workspace.worklist.page(ADA, search="doe").rows] == [named, bare]
    workspace.amending.split(ADA, named)
    assert [row.id for row in workspace.worklist.page(ADA, search="doe").rows] == [named]
    assert workspace.reading.get(ADA, bare).study.patient.name == ""


def test_two_record_numbers_are_joined_and_a_report_leaves_with_the_one_that_it_names(workspace):
    study, other = add_study(workspace), add_study(workspace, "P2", "2025-01-01", patient_name="Doe^Jo")
    (found,) = workspace.amending.find_patients(ADA, study, "doe")
    workspace.amending.merge(ADA, study, found.key)
    workspace.priors.add(ADA, study, Prior("MRN: P2\nFINDINGS: Edema.", EARLIER))
    assert len(priors(workspace, study)) == 1
    assert [event.action for event in workspace.audit.events(ADA, study_ids=[other])][-1] == "merge"
    workspace.amending.keep_apart(ADA, study, found.key)
    assert (len(priors(workspace, study)), len(priors(workspace, other))) == (0, 1)


@pytest.mark.parametrize(
    ("name", "elements"),
    [("a", {"StudyDescription": "XR KNEE LEFT"}), ("a", {"BodyPartExamined": "HAND"}), ("leg", {})],
)
def test_only_a_chest_study_is_the_comparison(workspace, tmp_path, name, elements):
    limb = dicom(StudyInstanceUID="1.8", StudyDate="20250201", **elements)
    files = {"old": dicom(StudyInstanceUID="1.7", StudyDate="20250101"), name: limb, "new": dicom()}
    study, _, old = workspace.imports.paths(ADA, [write(tmp_path / "in", files)]).study_ids
    workspace.drafting.repair_priors(ADA, study)
    assert [each.id for each in workspace.reading.get(ADA, study).prior_studies] == [old]


def test_a_preliminary_report_stays_superseded_when_the_final_one_is_corrected(workspace):
    study = add_study(workspace)
    for text, status in (("Pneumothorax.", Standing.PRELIMINARY), ("Clear lungs.", Standing.FINAL)):
        file_report(workspace, Prior(text, EARLIER, status=status), header=Header("P1"))
    (final,) = workspace.reading.get(ADA, study).priors
    workspace.priors.correct(ADA, study, final.report, Prior("Clear lungs.", datetime.date(2024, 1, 2)))
    assert priors(workspace, study) == ["Clear lungs."]


@pytest.mark.parametrize("given", [False, True])
def test_a_correction_is_used_even_if_an_earlier_version_had_its_words(workspace, given):
    first = Prior("Edema. No effusion.", EARLIER)
    study = add_study(workspace, priors=[first] * given)
    if not given:
        file_report(workspace, first, header=Header("P1"))
    for text in ("Effusion.", first.text, "Edema.\nNo effusion.", "Effusion."):
        (used,) = workspace.reading.get(ADA, study).priors
        workspace.priors.correct(ADA, study, used.report, Prior(text, EARLIER))
        assert priors(workspace, study) == [text] and len(unused(workspace, study)) == 1


def test_a_prior_of_the_studys_day_waits_for_the_reader_and_one_of_the_future_is_refused(workspace):
    study = add_study(workspace, priors=[Prior("Edema.", datetime.date(2025, 6, 1))])
    (held,) = unused(workspace, study)
    assert priors(workspace, study) == [] and held.usable and "own day" in held.unused
    workspace.priors.use(ADA, study, held.report)
    assert priors(workspace, study) == ["Edema."]
    with pytest.raises(InputError, match="future"):
        workspace.priors.add(
            ADA, add_study(workspace, "P2", None), Prior("Edema.", datetime.date(2952, 1, 1))
        )


@pytest.mark.parametrize("beside", [{}, {"other.dcm": dicom(PatientID="P2", StudyInstanceUID="1.5")}])
def test_a_report_that_gives_its_record_number_is_filed_under_that_patient(workspace, tmp_path, beside):
    study = add_study(workspace, patient_name="Doe^Jo")
    files = {"a.txt": b"MRN: P1\nDate: 2024-01-01\nFINDINGS: Edema.", "b.txt": b"FINDINGS: Nobody's."}
    summary = workspace.imports.paths(ADA, [write(tmp_path / "in", files | beside)])
    assert (summary.reports, len(summary.skipped), len(priors(workspace, study))) == (1, 1, 1)


def test_pictures_are_given_a_date_and_known_again_afterwards(workspace, tmp_path):
    folder = write(tmp_path / "in", {"pa.png": picture(), "old.txt": b"Date: 2024-01-01\nFINDINGS: Edema."})
    (study,) = workspace.imports.paths(ADA, [folder], date=datetime.date(2025, 5, 5)).study_ids
    assert len(priors(workspace, study)) == 1
    workspace.amending.set_date(ADA, study, datetime.date(2023, 5, 5))
    assert priors(workspace, study) == [] and workspace.worklist.page(ADA, search="5 May 2023").total == 1
    assert workspace.imports.paths(ADA, [folder]).study_ids == [study]
    with pytest.raises(InputError, match="own files"):
        workspace.amending.set_date(ADA, add_study(workspace), EARLIER)


def test_a_study_is_removed_unless_it_is_signed_or_holds_anothers_text(workspace):
    sign(workspace, signed := add_study(workspace, when="2025-01-01"))
    study = add_study(workspace, seed=1, priors=[Prior("Given.")])
    workspace.reports.save(BEN, study, "Ben's.", "", drafted(workspace, study, BEN).editor.token)
    for which, cause in ((signed, "signed"), (study, "Ben wrote")):
        with pytest.raises(InputError, match=cause):
            workspace.amending.remove(ADA, which)
    workspace.amending.remove(BEN, study)
    assert [row.id for row in workspace.worklist.page(ADA).rows] == [signed]
    assert len(list(workspace.settings.data_dir.rglob("*.gz"))) == 1
    assert query(workspace, "SELECT text FROM outside_reports") == [] and "remove study" in actions(workspace)


@pytest.mark.parametrize(
    "search", ["1 Jun 2025", "1 Jun 2025, 10:00", "june 2025", "7 Jun 1950", "soren lukasz"]
)
def test_search_finds_what_the_list_shows(workspace, search):
    study = add_study(workspace, patient_name="Søren^Łukasz", birth_date=BORN)
    add_study(workspace, "P2", "2025-07-11 10:00")
    assert [row.id for row in workspace.worklist.page(ADA, search=search).rows] == [study]


def test_a_flipped_bit_is_noticed_everywhere_and_repaired_by_importing_again(workspace, tmp_path):
    source = write(tmp_path / "in", {"pa": dicom()})
    (study,) = workspace.imports.paths(ADA, [source]).study_ids
    file = next(workspace.settings.data_dir.rglob("*.gz"))
    data = bytearray(file.read_bytes())
    data[len(data) // 2] ^= 4
    file.write_bytes(data)
    for use in (lambda: workspace.reading.pixels(ADA, study, 0), lambda: drafted(workspace, study)):
        with pytest.raises(StorageError, match="damaged"):
            use()
    assert workspace.upkeep.back_up(ADA, tmp_path / "backup.zip").missing_images == 1
    assert zipfile.ZipFile(tmp_path / "backup.zip").namelist() == ["suremed.sqlite", "bundles/"]
    assert "Repaired: 1 image" in workspace.imports.paths(ADA, [source]).describe()
    assert drafted(workspace, study).result.draft


def test_scrubbing_removes_an_image_that_a_killed_import_left(workspace):
    add_study(workspace)
    kept = next(workspace.settings.data_dir.rglob("*.gz"))
    shutil.copy(kept, kept.with_name(f"{kept.name[:2]}{'0' * 62}.gz"))
    workspace.upkeep.scrub()
    assert list(workspace.settings.data_dir.rglob("*.gz")) == [kept]


def test_on_a_full_disk_an_import_says_what_it_added_and_reading_gets_the_reserve(
    workspace, tmp_path, monkeypatch
):
    write(tmp_path / "in", {"a/pa.png": picture(), "b/pa.dcm": dicom()})

    def fill(_):
        monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))

    assert (workspace.settings.data_dir / "reserve").exists()
    summary = workspace.imports.paths(ADA, [tmp_path / "in"], progress=fill)
    assert summary.studies == 1 and "disk is full" in summary.describe()
    workspace.reading.open(ADA, summary.study_ids[0])
    assert not (workspace.settings.data_dir / "reserve").exists()


def test_header_text_is_held_to_its_length(workspace, tmp_path):
    files = write(tmp_path / "in", {"pa": dicom(PatientName="N" * 60_000, StudyDescription="D" * 60_000)})
    study = workspace.reading.get(ADA, workspace.imports.paths(ADA, [files]).study_ids[0]).study
    assert len(study.patient.name + study.description) <= 400
