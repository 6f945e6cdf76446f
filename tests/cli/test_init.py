import tomllib

from reltask.cli.init import STARTER
from reltask.cli.main import main


def test_init_copies_the_workflow_and_may_be_repeated(tmp_path, pytestconfig):
    study = tmp_path / "my study"
    assert main(["init", str(study)]) == main(["init", str(study)]) == 0
    for name in ("Snakefile", "config/config.yaml", "requirements.txt", "examples/clinics.csv"):
        assert (study / name).read_bytes() == (pytestconfig.rootpath / name).read_bytes()
    assert sorted(path.name for path in study.iterdir()) == sorted(STARTER)
    assert not list(study.rglob("__pycache__"))


def test_init_writes_nothing_if_a_file_is_in_the_way(tmp_path, capsys):
    (tmp_path / "config").mkdir()
    (tmp_path / "config/config.yaml").write_text("seed: 1")
    assert main(["init", str(tmp_path)]) == main(["init", str(tmp_path / "config/config.yaml")]) == 1
    assert "config.yaml exists" in capsys.readouterr().err
    assert [path.name for path in tmp_path.rglob("*")] == ["config", "config.yaml"]
    assert (tmp_path / "config/config.yaml").read_text() == "seed: 1"


def test_the_wheel_ships_what_init_copies(pytestconfig):
    build = tomllib.loads((pytestconfig.rootpath / "pyproject.toml").read_text())["tool"]["hatch"]["build"]
    assert build["targets"]["wheel"]["force-include"] == {name: f"reltask/starter/{name}" for name in STARTER}
