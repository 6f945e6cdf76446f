import shutil

import pytest
from workflow_runs import Study


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """A finished run of the small config, in a folder whose name has a space. Tests leave it as it is."""
    study = Study.create(tmp_path_factory.mktemp("finished") / "my study")
    study.run()
    return study


@pytest.fixture
def study(finished, tmp_path):
    """A copy of it to edit."""
    copy = Study(shutil.copytree(finished.folder, tmp_path / "a copy"))
    copy.take_fits()
    return copy


@pytest.fixture
def fresh(tmp_path):
    return Study.create(tmp_path / "fresh")
