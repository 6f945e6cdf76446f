import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from reltask.models.predictive import Predictive, Scaling
from reltask.reading.dataset import read_dataset
from reltask.reading.options import FileOptions, TableOptions
from reltask.support.errors import UserError
from reltask.tables import model_file
from reltask.tables.encoders import encode
from reltask.tables.fitting import fit_method
from reltask.tables.methods import METHODS
from reltask.tables.model_file import SavedPredictive, load_model
from reltask.tables.prediction import predict_table
from reltask.tables.study import study_table

# Users keep their model files: never edit this one, and add another beside it for a new version.
VERSION_1 = Path(__file__).with_name("model_version_1.json")
ROWS = "dose,colour,note,review,site\n3,red,Good good dog,bad,7\n,teal,,good bad,1\n"


@pytest.fixture
def predict(tmp_path):
    def predict(content, **options):
        (tmp_path / "new.csv").write_text(content)
        return predict_table(load_model(VERSION_1), tmp_path / "new.csv", FileOptions(), **options)

    return predict


def test_version_1_predicts_what_the_docs_say(predict):
    note = np.array([1.0, 2 * (1 + np.log(2))])
    features = np.array(
        [
            [3, 0, 1, *note / np.linalg.norm(note), -0.6, 7],
            [2.5, 1, 0.25, 0, 0, (0.8 * 2 - 0.6) / np.sqrt(5), 1],
        ]
    )
    saved = json.loads(VERSION_1.read_text())["predictive"]
    z = np.c_[(features[:, :-1] - saved["center"][:-1]) / saved["scale"][:-1], [0, 0], [1, 1]]
    covariances = [0.25 * np.eye(8) + 0.125, 2 * np.eye(8)]
    expected = sum(
        share * expit(z @ weights / np.sqrt(1 + np.pi / 8 * np.diag(z @ covariance @ z.T)))
        for share, weights, covariance in zip(saved["shares"], saved["weights"], covariances, strict=True)
    )
    table, notes = predict(ROWS)
    np.testing.assert_allclose(table["probability"], expected, rtol=1e-12)
    assert table["prediction"].tolist() == ["ill", "well"]
    assert len(notes) == 1 and "'teal'" in notes[0]


def test_columns_are_matched_by_name(predict):
    shuffled = (
        "Title\nextra;SITE;review;note; Colour;dose\nx;7;bad;Good good dog;RED;3,0\ny;1;good bad;;teal;\n"
    )
    pd.testing.assert_frame_equal(predict(shuffled)[0], predict(ROWS)[0])
    assert predict(shuffled, keep=["extra"])[0]["extra"].tolist() == ["x", "y"]


def test_row_with_no_values_is_predicted_and_noted(predict):
    table, notes = predict(ROWS + "-,,,,NA\n")
    assert table["probability"].between(0, 1).sum() == 3
    assert "first on line 4" in notes[-1]


def test_missing_column_and_stray_word_are_named(predict):
    with pytest.raises(UserError, match=r"lacks .*'dose'.*does not know: 'dosage'"):
        predict(ROWS.replace("dose", "dosage"))
    with pytest.raises(UserError, match=r"'dose'.*line 2.*'high'"):
        predict(ROWS.replace("3,red", "high,red"))


@pytest.mark.parametrize("method", METHODS)
def test_saved_model_predicts_as_the_estimator_does_and_holds_no_row(tmp_path, method):
    rng = np.random.default_rng(0)
    x = rng.standard_normal(90).round(9)
    frame = pd.DataFrame({"task": [*"abc"] * 30, "label": x > rng.logistic(size=90), "x": x, "flat": 3})
    frame = frame.assign(
        colour=rng.choice(["red", "blue"], 90), note=[f"dear Secret{row} hi" for row in range(90)]
    )
    frame.to_csv(path := tmp_path / "table.csv", index=False)
    options = TableOptions(text=["note"])
    dataset, rows = read_dataset(path, options), np.arange(90)
    model = study_table(dataset, options, "b", method, folds=0, seed=0, progress=False).model
    (tmp_path / "model.json").write_text(model.to_json())

    reloaded = predict_table(load_model(tmp_path / "model.json"), path, options)[0]["probability"]
    assert reloaded.tolist() == model.predict(dataset.features, rows)["probability"].tolist()
    X = encode(model.encoders, dataset.features, rows)
    estimator = fit_method(method, X, dataset.labels, dataset.tasks, target=1, seed=0)
    np.testing.assert_allclose(reloaded, estimator.predict_proba(X)[:, 1], rtol=1e-9)
    assert not any(cell in model.to_json().lower() for cell in ["secret", "infinity", *map(str, x)])


def test_a_wide_model_keeps_its_mean_and_covariance_in_fewer_components(monkeypatch):
    def moments(mixture):
        squares = mixture.covariances + np.einsum("mi,mj->mij", mixture.weights, mixture.weights)
        return np.vstack([mixture.shares @ mixture.weights, np.tensordot(mixture.shares, squares, 1)])

    rng = np.random.default_rng(0)
    roots, scaling = rng.standard_normal((9, 4, 4)), Scaling(np.zeros(3), np.ones(3))
    whole = Predictive(scaling, rng.dirichlet(np.ones(9)), rng.standard_normal((9, 4)), roots @ roots.mT)
    monkeypatch.setattr(model_file, "_MOST_NUMBERS", 30)
    saved = SavedPredictive.of(whole).restore()
    assert len(saved.shares) == 3 and saved.shares[0] == whole.shares.max()
    np.testing.assert_allclose(moments(saved), moments(whole))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 3', "format version 3"),
        ("reltask-model", "other", "not a model.json"),
        ("[[0.375,", "[[-0.375,", "damaged.*negative variance"),
        ("[[0.375, 0.125,", "[[0.375, 9.0,", "damaged.*negative variance"),
        ("[0.75, 0.25]", "[1.75, -0.75]", "damaged.*shares"),
        ("{", "", "not a model.json"),
        ('"mean": 2.5', '"mean": NaN', "damaged.*mean"),
        ('"flags_missing": true', '"flags_missing": false', "damaged.*do not fit"),
        ('"shares": [0.7, 0.3]', '"shares": [0.7, 0.7]', "damaged.*sum to one"),
        ('"shares": [0.75, 0.25]', '"shares": [1.0]', "damaged.*each level"),
    ],
)
def test_damaged_files(tmp_path, old, new, message):
    (tmp_path / "model.json").write_text(VERSION_1.read_text().replace(old, new, 1))
    with pytest.raises(UserError, match=message):
        load_model(tmp_path / "model.json")
