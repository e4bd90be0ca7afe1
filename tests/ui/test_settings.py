import argparse
import stat

import pytest

from suremed.domain.errors import InputError
from suremed.files.paths import DEFAULT_BUNDLE
from tests.fakes import open_workspace
from tests.storage.support import add_study, drafted
from ui.settings import Settings


def test_flags_win_over_variables(monkeypatch):
    monkeypatch.setenv("SUREMED_PORT", "1")
    monkeypatch.setenv("SUREMED_HOST", "example")
    monkeypatch.setenv("SUREMED_DATABASE_URL", "postgresql://me:secret@db/x")
    settings = Settings.from_flags(argparse.Namespace(port=2, host=None, unrelated=3))
    assert (settings.port, settings.host) == (2, "example")
    assert "secret" not in repr(settings)


def test_a_bad_variable_is_named(monkeypatch):
    monkeypatch.setenv("SUREMED_DEMO_UPLOADS", "lots")
    with pytest.raises(InputError, match="SUREMED_DEMO_UPLOADS"):
        Settings.from_flags()


def test_a_space_is_a_demo(monkeypatch):
    monkeypatch.delenv("SPACE_ID", raising=False)
    assert not Settings().demo
    monkeypatch.setenv("SPACE_ID", "someone/suremed")
    assert Settings().demo


def test_the_bundle_is_the_setting_then_the_promoted_one_then_the_shipped_one(tmp_path):
    settings = Settings(data_dir=tmp_path)
    assert settings.active_bundle() == DEFAULT_BUNDLE
    (settings.bundles_dir / "site").mkdir(parents=True)
    (settings.bundles_dir / "current").write_text("site\r\n", encoding="utf-8-sig")
    assert settings.active_bundle() == settings.bundles_dir / "site"
    assert Settings(data_dir=tmp_path, bundle=tmp_path / "other").active_bundle() == tmp_path / "other"
    (settings.bundles_dir / "site").rmdir()
    with pytest.raises(InputError, match="site"):
        settings.active_bundle()


def test_the_data_is_private_whatever_the_folder_is_called(tmp_path):
    with open_workspace(tmp_path / "50% of ?#é") as workspace:
        drafted(workspace, add_study(workspace))
        data = workspace.settings.data_dir
        paths = [path for path in (data, *data.rglob("*")) if path.suffix != ".lock"]
        assert len(paths) > 8
        assert [path for path in paths if stat.S_IMODE(path.stat().st_mode) & 0o077] == []
