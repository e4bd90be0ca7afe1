import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from suremed.datasets.load import load_examples
from suremed.domain.case import Case, Choices
from suremed.domain.errors import InputError
from suremed.domain.vocabulary import FilterMode
from suremed.evaluation.collect import Options, collect
from suremed.evaluation.records import Prediction, RunFolder, StudyRecord
from suremed.evaluation.score import score
from suremed.evaluation.selection import make_plan
from suremed.imaging.read import read_radiograph
from tests.evaluation import oracle


@pytest.fixture(scope="module")
def examples(tiny_data):
    return load_examples(tiny_data / "openi")


@pytest.fixture(scope="module")
def whole(examples, tmp_path_factory):
    folder = RunFolder(tmp_path_factory.mktemp("whole"))
    collect(examples, oracle.load, folder.path, Options())
    return folder


def test_shared_drafts_are_what_each_mode_would_write(examples, tmp_path):
    pipeline = oracle.Oracle()
    collect(examples, lambda reference: pipeline, tmp_path, Options(retrieval=False))
    assert pipeline.calls["draft"] < 2 * len(oracle.STUDIES)
    saved = {study.id: study.drafts for study in RunFolder(tmp_path).read(Prediction)}
    for study in make_plan(examples, "test", None)[1]:
        case = Case([read_radiograph(image.path) for image in study.images], study.priors)
        assert saved[study.id] == {
            mode: pipeline.draft(case, Choices(mode=mode)).draft for mode in FilterMode
        }


def test_retrieval_sees_only_train(whole):
    assert {study.id[:5] for study in whole.read(StudyRecord)} == {"train"}


def test_a_killed_run_resumes(examples, whole, tmp_path):
    shutil.copytree(whole.path, tmp_path, dirs_exist_ok=True)
    file = tmp_path / "predictions-0.jsonl"
    file.write_bytes(file.read_bytes()[:-40])
    pipeline = oracle.Oracle()
    collect(examples, lambda reference: pipeline, tmp_path, Options())
    assert 1 <= pipeline.calls["draft"] <= 4
    assert RunFolder(tmp_path).read(Prediction) == whole.read(Prediction)


def test_another_bundle_or_other_data_is_not_mixed_in(examples, whole):
    with pytest.raises(InputError, match="another bundle"):
        collect(examples, lambda reference: oracle.Oracle("other"), whole.path, Options())
    with pytest.raises(InputError, match="another bundle, data or options"):
        collect(examples, oracle.load, whole.path, Options(limit=3))


def test_workers_give_the_same_predictions(examples, whole, tmp_path):
    collect(examples, oracle.load, tmp_path, Options(workers=2))
    assert len(list(tmp_path.glob("predictions-*.jsonl"))) == 2
    assert RunFolder(tmp_path).read(Prediction) == whole.read(Prediction)
    assert RunFolder(tmp_path).read(StudyRecord) == whole.read(StudyRecord)


LAUNCHED = """
import sys
from pathlib import Path
from suremed.datasets.load import load_examples
from suremed.evaluation.collect import Options, collect
from tests.evaluation import oracle

if collect(load_examples(Path(sys.argv[1])), oracle.load, Path(sys.argv[2]), Options()):
    print("the main process")
"""


@pytest.mark.distributed
def test_launched_processes_share_the_work(tiny_data, whole, tmp_path, monkeypatch):
    (tmp_path / "launched.py").write_text(LAUNCHED)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--local-addr=127.0.0.1"]
    launch += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0"]
    arguments = [tmp_path / "launched.py", tiny_data / "openi", tmp_path / "run"]
    finished = subprocess.run([*launch, *arguments], capture_output=True, text=True, check=False)
    assert finished.returncode == 0, finished.stderr
    assert finished.stdout.count("the main process") == 1
    assert len((tmp_path / "run" / "predictions-1.jsonl").read_text().splitlines()) == len(oracle.STUDIES) / 2
    assert RunFolder(tmp_path / "run").read(Prediction) == whole.read(Prediction)


def test_an_unreadable_study_is_named_and_counted_and_the_rest_go_on(tmp_path, capsys):
    data = oracle.write_openi(tmp_path / "data")
    (data / "images" / "test3-frontal.jpg").unlink()
    collect(load_examples(data), oracle.load, tmp_path / "run", Options(retrieval=False))
    assert "test3-frontal.jpg" in capsys.readouterr().err
    evaluation = score(tmp_path / "run", meteor=False)
    assert (evaluation.studies, evaluation.missing) == ({"openi": 23}, 1)


def test_a_study_with_no_frontal_counts_as_a_miss(tmp_path):
    data = oracle.write_openi(tmp_path / "data")
    shutil.copy(data / "images" / "test0-lateral.jpg", data / "images" / "test0-frontal.jpg")
    collect(load_examples(data), oracle.load, tmp_path / "run", Options())
    tables = score(tmp_path / "run", meteor=False).collections["openi"]
    assert tables["clinical"].rows["Micro-13 Recall"]["Model"].value == 11 / 16
    assert tables["faults"].rows["No draft written"]["Model"].value == pytest.approx(1 / 24, abs=1e-4)


def test_one_study_can_be_scored(tiny_data, tmp_path):
    collect(load_examples(tiny_data), oracle.load, tmp_path, Options(limit=1))
    evaluation = score(tmp_path, meteor=False)
    evaluation.save(tmp_path)
    assert evaluation.studies == {"nih": 1, "openi": 1}


def test_an_empty_split_is_refused(examples, tmp_path):
    with pytest.raises(InputError, match="split val: has no study"):
        collect(examples, oracle.load, tmp_path, Options(split="val"))


def test_a_damaged_line_is_named(whole, tmp_path):
    shutil.copytree(whole.path, tmp_path, dirs_exist_ok=True)
    (tmp_path / "predictions-1.jsonl").write_text("{}\n")
    with pytest.raises(InputError, match=r"predictions-1\.jsonl: line 1 is damaged"):
        score(tmp_path)
