import shutil

import pytest

from tests.support import Repo
from tests.traces.pythons import environment


@pytest.fixture(scope="module")
def originals():
    return {}


@pytest.fixture
def recorded_copy(originals, tmp_path, tmp_path_factory, monkeypatch):
    """Gives a copy of a project that is recorded once. That the records hold at another path is part of the test."""

    def copy(files, version):
        monkeypatch.setenv("VIRTUAL_ENV", environment(version))
        if version not in originals:
            lasting = tmp_path_factory.mktemp("recorded")  # a test's own folder ends with it
            monkeypatch.setenv("HOME", str(shutil.copytree(tmp_path / "home", lasting / "home")))
            original = Repo.create(lasting / "original")
            original.commit(files)
            assert original.run("baseline", "--json").json["failed"] == 0
            originals[version] = original.root
        monkeypatch.setenv("HOME", str(originals[version].parent / "home"))  # doctest reads it
        return Repo(shutil.copytree(originals[version], tmp_path / "project"))

    return copy
