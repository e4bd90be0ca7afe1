import pytest

from tests.evaluation import oracle


@pytest.fixture(scope="session")
def tiny_data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    oracle.write_openi(folder / "openi")
    oracle.write_nih(folder / "nih")
    return folder
