import gc
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")
os.environ["SUREMED_FILMS_DIR"] = str(Path(__file__).with_name("no-films"))  # whatever has been downloaded
gc.set_threshold(100_000)  # as the command does, since torch's millions of objects make each search slow


def pytest_collection_modifyitems(items):
    for item in items:
        if {"tiny_bundle", "serve", "probe_process"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def shared_data():
    """The Open-i and NIH folders beside the checkout."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the Open-i and NIH data in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def tiny_models(tmp_path_factory):
    from tests import tiny

    tiny.write_models(folder := tmp_path_factory.mktemp("models"))
    return folder


@pytest.fixture(scope="session")
def tiny_examples(tmp_path_factory):
    from tests import tiny

    return tiny.write_examples(tmp_path_factory.mktemp("drawn"))


@pytest.fixture(scope="session")
def tiny_bundle(tmp_path_factory, tiny_models, tiny_examples):
    """Really trained: it sees the drawn data set's two findings, and writes its sentences."""
    from suremed.training.run import train
    from tests import tiny

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("suremed.training.decoder_step._MOST_FOR_PUSH", 10)  # all 80 choose the same push
        return train(tiny.recipe(tiny_models), tiny_examples, tmp_path_factory.mktemp("trained") / "bundle")
