import io
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import reltask
from reltask import load_model
from reltask.support.errors import UserError
from reltask.tables.fitting import fit_method
from reltask.tables.options import METHODS, POOL_METHODS, FitOptions
from reltask.tables.reading.dataset import read_dataset
from reltask.tables.reading.options import TableOptions

# Users keep their model files: never edit these, and add another beside them for a new version.
VERSION_1 = Path(__file__).with_name("model_version_1.json")
VERSION_2 = Path(__file__).with_name("model_version_2.json")
VERSION_3 = Path(__file__).with_name("model_version_3.json")
VERSIONS = sorted(Path(__file__).parent.glob("model_version_*.json"))
ROWS = "dose,colour,note,review,site\n3,red,Good good dog,bad,7\n,teal,,good bad,1\n"


def predict_table(model, table, **options):
    predicted = model.predict(table, **options)
    return predicted, predicted.attrs["notes"]


@pytest.fixture
def predict(tmp_path):
    def predict(content, **options):
        (tmp_path / "new.csv").write_text(content)
        return predict_table(load_model(VERSION_1), tmp_path / "new.csv", **options)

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


def test_version_2_predicts_what_the_docs_say():
    saved = json.loads(VERSION_2.read_text())
    words, kernel = saved["features"]["scores"]
    narrow, basis = (
        saved["features"]["narrow"],
        np.array([[-1 / 2, -(12**-0.5)], [1 / 2, -(12**-0.5)], [0, 3**-0.5]]),
    )

    def by_hand(task, x):
        x[task["converted"]] = x[task["converted"]] * task["factor"] + task["offset"]
        z = (x[:3].clip(narrow["low"], narrow["high"]) - narrow["center"]) / narrow["scale"]
        near = (
            np.exp(-0.25 * ((z - kernel["block"]["landmarks"]) ** 2).sum(axis=1)) - kernel["block"]["center"]
        )
        blocks = x[3:], np.r_[z, near]
        scores = [
            (np.array(one["weights"]) @ block - one["means"]).T
            for one, block in zip((words, kernel), blocks, strict=True)
        ]
        design = basis @ np.hstack([np.kron(z, np.eye(2)), *scores, np.eye(2)])
        own = [
            np.array(one["weights"]) @ block[one["positions"]]
            for one, block in zip(task["own"], blocks, strict=False)
        ]
        total = 0
        for share, weights, triangle in zip(
            task["shares"], task["weights"], task["covariances"], strict=True
        ):
            logits = design @ weights + basis @ sum(own, np.zeros(2))
            covariance, gaps = 0.8 * triangle[0] * (np.eye(11) + 1 / 4), design[:, None] - design
            flatter = np.sqrt(1 + np.pi / 8 * np.einsum("kjd,de,kje->kj", gaps, covariance, gaps))
            odds = 1 / np.exp((logits - logits[:, None]) / flatter).sum(axis=1)
            total += share * odds / odds.sum()
        return total

    note = np.array([1.5, 1.0, 2 * (1 + np.log(2)), 3.0])
    expected = [
        by_hand(saved["tasks"]["harbour"], np.r_[30, 0, 1, note / np.linalg.norm(note)]),
        by_hand(saved["tasks"]["hill"], np.r_[3000, 1, 0, 0, 1.0, 0, 0]),
        by_hand(saved["new_task"], np.r_[2.5, 0.6, 0.4, 0, 0, 0, 0]),
    ]
    rows = pd.DataFrame(
        {
            "clinic": ["harbour", "hill", "moor"],
            "dose": [30, 3000, None],
            "colour": ["red", "blue", "teal"],
            "note": ["Good good dog!", "a dog", ""],
        }
    )
    table, _ = predict_table(load_model(VERSION_2), rows)
    np.testing.assert_allclose(table.filter(like="probability_"), expected, rtol=1e-12)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"columns": [3, 4, 5, 6]', '"columns": [3, 4, 5, 7]', "do not fit"),
        ('"positions": [0, 3]', '"positions": [0, 4]', "do not fit"),
        ('"center": [0.3, 0.2]', '"center": [0.3]', "do not fit"),
        ('"sore", ', "", "do not fit"),
        ('"sore"', '"ill"', "named twice"),
        ('"pairs": [7]', '"pairs": [9]', "pairs of the words"),
        ('"target": null', '"target": "moor"', "not among its tasks"),
        ("[[0.3125,", "[[-0.3125,", "negative variance"),
        ('"kind": "dense"', '"kind": "spline"', "kind 'spline'"),
        ('"kind": "placement"', '"kind": "mixture"', "3 classes.*kind 'mixture'"),
    ],
)
def test_damaged_files_of_version_2(tmp_path, old, new, message):
    (tmp_path / "model.json").write_text(VERSION_2.read_text().replace(old, new, 1))
    with pytest.raises(UserError, match=f"damaged.*{message}"):
        load_model(tmp_path / "model.json")


@pytest.mark.parametrize(
    ("path", "damage"),
    [
        (VERSION_2, lambda task: task["own"].pop()),
        (VERSION_2, lambda task: task.update(covariances=None)),
        (VERSION_3, lambda task: task.update(kind="vote")),
        (VERSION_3, lambda task: task["candidates"].append(task["candidates"][0] | {"share": 0})),
    ],
    ids=["own weights lost", "covariances lost", "unknown kind", "no share"],
)
def test_a_damaged_task_is_refused(tmp_path, path, damage):
    saved = json.loads(path.read_text())
    damage(next(iter(saved["tasks"].values())))
    (tmp_path / "model.json").write_text(json.dumps(saved))
    with pytest.raises(UserError, match="damaged"):
        load_model(tmp_path)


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


def save_and_load(tmp_path, frame, method, all_tasks=False, **options):
    dataset = read_dataset(frame, TableOptions(**options))
    rows, names = np.arange(len(frame)), dataset.task_names
    fitted = fit_method(dataset, FitOptions(method=method, target=names[1]), rows, 1)
    result = reltask.fit_table(
        frame, method=method, target=None if all_tasks else names[1], all_tasks=all_tasks, folds=0, **options
    )
    result.save(tmp_path)
    return fitted.estimator, fitted.encode(rows), load_model(tmp_path)


def curved_table(n_rows=360):
    """Three classes in rings, with words, many levels, and one task in other units."""
    rng = np.random.default_rng(0)
    x, z = rng.standard_normal((2, n_rows)).round(9)
    task, ring = np.resize([*"abc"], n_rows), np.digitize(x**2 + z**2, [0.8, 2.2])
    return pd.DataFrame(
        {
            "task": task,
            "label": np.array(["in", "mid", "out"])[ring],
            "x": x * np.where(task == "c", 1000, 1),
            "z": z,
            "ward": [f"w{number}" for number in rng.integers(22, size=n_rows)],
            "note": [f"so {word}" for word in np.where(rng.random(n_rows) < 0.3 * ring, "far", "near")],
        }
    )


@pytest.mark.parametrize("method", METHODS)
def test_saved_model_predicts_as_the_estimator_does_and_holds_no_row(tmp_path, method):
    rng = np.random.default_rng(0)
    x = rng.standard_normal(90).round(9)
    frame = pd.DataFrame({"task": [*"abc"] * 30, "label": x > rng.logistic(size=90), "x": x, "flat": 3})
    frame = frame.assign(
        colour=rng.choice(["red", "blue"], 90), note=[f"dear Secret{row} hi" for row in range(90)]
    )
    estimator, X, model = save_and_load(tmp_path, frame, method, text=["note"])
    reloaded = predict_table(model, frame)[0]["probability"]
    np.testing.assert_allclose(reloaded, estimator.predict_proba(X)[:, 1], rtol=1e-9)
    assert not any(cell in model.to_json().lower() for cell in ["secret", "infinity", *map(str, x)])


@pytest.mark.parametrize("method", POOL_METHODS)
def test_a_model_of_all_tasks_follows_each_rows_task(tmp_path, method):
    frame = curved_table()
    estimator, X, model = save_and_load(tmp_path, frame, method, all_tasks=True, text=["note"])
    asked = frame.assign(task=np.resize(["A", "b", "c", "stranger"], len(frame)))
    table, notes = predict_table(model, asked)
    found = table[["probability_in", "probability_mid", "probability_out"]].to_numpy()
    for first, own in enumerate([*map(estimator.for_task, range(3)), estimator.adapt()]):
        np.testing.assert_allclose(found[first::4], own.predict_proba(X[first::4]), rtol=1e-9)
    assert "'stranger'" in notes[-1] and "new task" in notes[-1]
    table, notes = predict_table(model, frame.drop(columns="task"))
    np.testing.assert_allclose(table["probability_in"], estimator.adapt().predict_proba(X)[:, 0], rtol=1e-9)
    assert "no column 'task'" in notes[-1]
    assert ('"kernel"' in model.to_json()) == (method == "adaptive")
    assert not any(str(cell) in model.to_json() for cell in frame["z"])


def test_the_papers_methods_refuse_three_classes(tmp_path):
    with pytest.raises(UserError, match=r"rsm takes two classes.*adaptive"):
        save_and_load(tmp_path, curved_table(), "rsm", text=["note"])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 99', "format version 99"),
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


NEW_ROWS = pd.DataFrame({"dose": [2, 8, 8, None], "age": [30, 30, 70, 45]})


def test_version_3_predicts_what_it_did_when_it_was_saved():
    table, _ = predict_table(load_model(VERSION_3), NEW_ROWS)
    np.testing.assert_allclose(
        table["probability"], [0.2280122917, 0.7724932804, 0.270294758, 0.4698818463], atol=1e-9
    )


def test_versions_2_and_3_adapt():
    old_rows = pd.DataFrame({"dose": [30] * 12, "colour": "red", "note": "good dog"})
    for path, rows in ((VERSION_2, old_rows), (VERSION_3, NEW_ROWS.iloc[[0] * 12])):
        model = reltask.load_model(path)
        for name in model.classes:
            assert set(model.adapt(rows.assign(label=name)).predict(rows)["prediction"]) == {name}


@pytest.mark.parametrize("step", [0, 10_000, -10_000])
def test_a_tree_that_leads_nowhere_is_refused(tmp_path, step):
    saved = json.loads(VERSION_3.read_text())
    saved["features"]["scores"][-1]["block"]["children"][0][0] = step
    (tmp_path / "model.json").write_text(json.dumps(saved))
    with pytest.raises(UserError, match="damaged"):
        load_model(tmp_path)


@pytest.mark.parametrize("path", VERSIONS, ids=lambda path: path.stem)
def test_any_value_that_is_damaged_gives_a_message_or_a_model(tmp_path, path):
    def places(tree):
        for key in tree if isinstance(tree, dict) else range(min(len(tree), 1)):
            yield tree, key
            if isinstance(tree[key], dict | list):
                yield from places(tree[key])

    rows = pd.read_csv(io.StringIO(ROWS)).assign(age=30)
    saved, refused = json.loads(path.read_text()), 0
    for tree, key in list(places(saved)):
        before = tree[key]
        for tree[key] in (None, "text", [], {}, -1, 1e400, 1e308, -1e140, 1e-320):
            (tmp_path / "model.json").write_text(json.dumps(saved))
            try:
                model = load_model(tmp_path)
                assert model.predict(rows, trust="*").notna().all(axis=None) and model.to_json()
            except UserError:
                refused += 1
        tree[key] = before
    assert refused > 100


@pytest.mark.parametrize("path", VERSIONS, ids=lambda path: path.stem)
def test_any_misspelt_key_is_refused(tmp_path, path):
    text = path.read_text()
    names_of_tasks = json.loads(text).get("tasks", {})
    for key in re.finditer(r'"(\w+)":', text):
        if key[1] not in names_of_tasks:
            (tmp_path / "model.json").write_text(f"{text[: key.end(1)]}x{text[key.end(1) :]}")
            with pytest.raises(UserError, match=r"damaged|not a model\.json|format version"):
                load_model(tmp_path)


@pytest.mark.parametrize("path", VERSIONS, ids=lambda path: path.stem)
def test_an_earlier_version_predicts_the_same_once_it_is_saved_again(tmp_path, path):
    rows = pd.read_csv(io.StringIO(ROWS)).assign(clinic=["harbour", "moor"], age=30)
    (tmp_path / "model.json").write_text(load_model(path).to_json())
    pd.testing.assert_frame_equal(load_model(tmp_path).predict(rows), load_model(path).predict(rows))


def test_a_model_whose_numbers_overflow_only_in_use_is_refused_there(tmp_path):
    saved = json.loads(VERSION_1.read_text())
    saved["predictive"]["scale"][0] = 1e-300
    (tmp_path / "model.json").write_text(json.dumps(saved))
    with pytest.raises(UserError, match="damaged: its numbers overflow"):
        load_model(tmp_path).predict(pd.read_csv(io.StringIO(ROWS)))


def test_version_1_still_counts_a_durations_ticks_and_cuts_words_at_their_marks():
    model, rows = load_model(VERSION_1), pd.read_csv(io.StringIO(ROWS)).assign(dose=[3, 5], note="dog")
    changed = rows.assign(dose=np.array([3, 5], dtype="m8[ms]"), note="dog\u093e")
    pd.testing.assert_frame_equal(model.predict(changed), model.predict(rows))


def test_trees_that_see_the_task_are_saved_once_and_serve_each_task(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.standard_normal((1500, 3))).add_prefix("x").assign(task=np.arange(1500) % 5)
    step = np.where(frame["task"] % 2, frame["x0"] > 0.5, frame["x1"].abs() > 1)
    frame["label"] = 2 * step - 1 + frame["x2"] > rng.logistic(size=1500)
    estimator, X, model = save_and_load(tmp_path, frame, "adaptive", all_tasks=True)
    assert model.to_json().count('"first_codes"') == 1 and model.to_json().count('"task_code"') > 1
    found = model.predict(frame)["probability"]
    for task in range(5):
        np.testing.assert_allclose(
            found[task::5], estimator.for_task(task).predict_proba(X[task::5])[:, 1], rtol=1e-9
        )


def test_version_6_predicts_numbers_as_it_did_and_as_the_docs_say():
    path = VERSION_3.with_name("model_version_6.json")
    table = load_model(path).predict(pd.DataFrame({"age": [30, 70], "colour": "red"}))
    np.testing.assert_allclose(
        table[["prediction", "low", "high"]],
        [[2.90367187, 1.34603998, 5.22231799], [11.9160214, 6.39546384, 20.10726046]],
        atol=1e-7,
    )

    saved = json.loads(path.read_text())
    narrow, scale = saved["features"]["narrow"], saved["scale"]
    design = np.append((np.array([30, 0, 1]) - narrow["center"]) / narrow["scale"], 1)
    shares, means, variances = [], [], []
    for candidate in saved["tasks"]["harbour"]["candidates"]:
        shares += [candidate["share"] * share for share in candidate["shares"]]
        means += list(np.array(candidate["weights"]) @ design)
        products = (np.outer(design, design) * (2 - np.eye(4)))[np.tril_indices(4)]
        variances += list(candidate["noises"] + (np.array(candidate["covariances"] or [[0] * 10]) @ products))
    mean = np.dot(shares, means)
    deviation = np.sqrt(np.dot(shares, variances + (means - mean) ** 2))
    g = scale["spread"] * (mean + deviation * np.array(scale["errors"])) + scale["centre"]
    assert scale["power"] == 0 and table["prediction"][0] == pytest.approx(scale["unit"] * np.expm1(g).mean())


def test_version_5_predicts_what_it_did_from_its_saved_threshold():
    model = load_model(VERSION_3.with_name("model_version_5.json"))
    table = model.predict(pd.DataFrame({"age": [30, 45, 63, 80], "colour": "red"}))
    np.testing.assert_allclose(
        table["probability"], [0.0349575364, 0.1073414642, 0.3768566924, 0.7388978345], atol=1e-9
    )
    assert model.threshold == 0.31 and table["prediction"].tolist() == ["no", "no", "yes", "yes"]


def test_version_4_predicts_what_it_did_when_it_was_saved():
    rows = NEW_ROWS.assign(clinic=["harbour", "hill", "hill", "moor"], colour="red", note="good dog")
    model = load_model(VERSION_3.with_name("model_version_4.json"))
    table = model.predict(rows, threshold=0.8)
    expected = [0.7431060721, 0.926689993, 0.8729806569, 0.5983081409]
    np.testing.assert_allclose(table["probability"], expected, atol=1e-9)
    assert table["prediction"].tolist() == ["not 3", 3, 3, "not 3"]
    assert model.adapt(rows.assign(clinic="moor", label=[0, 1, 3, 3])).labelled_rows == 4
