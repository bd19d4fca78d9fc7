import pytest


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    """A temporary folder that only this test's commands use."""
    (tmp_path / "own-tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "own-tmp"))
    return tmp_path / "own-tmp"
