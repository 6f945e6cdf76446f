"""Sentence embeddings. The last test downloads a model, and runs only if RELTASK_TEXT_MODEL names one."""

import json
import os
import sys
from types import SimpleNamespace

import numpy as np
import onnxruntime
import pandas as pd
import pytest

import reltask
from reltask.support.errors import UserError
from reltask.tables.encoding.embeddings import embedder

GOOD, BAD = [f"good{number}" for number in range(60)], [f"bad{number}" for number in range(60)]


class LookUp:
    """Stands in for a network: the weights file is a table of token vectors."""

    def __init__(self, path, options, providers):
        self.vectors = np.loadtxt(path)

    def get_inputs(self):
        return [SimpleNamespace(name="input_ids")]

    def run(self, outputs, inputs):
        return [self.vectors[inputs["input_ids"]]]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(onnxruntime, "InferenceSession", LookUp)
    (folder := tmp_path / "embedder").mkdir()
    vocabulary = {word: number for number, word in enumerate(["?", *GOOD, *BAD])}
    model = {"type": "WordLevel", "vocab": vocabulary, "unk_token": "?"}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "Whitespace"},
        "model": model,
    }
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    vectors = np.random.default_rng(0).standard_normal((121, 6))
    vectors[1:, 0] = np.repeat([2, -2], 60)
    np.savetxt(folder / "model.onnx", vectors)
    yield folder
    embedder.cache_clear()


def table(good, bad):
    labels = [1] * len(good) + [0] * len(bad)
    return pd.DataFrame({"task": np.resize([*"abc"], len(labels)), "label": labels, "text": [*good, *bad]})


def fit(frame, model):
    return reltask.fit_table(frame, target="a", text=["text"], text_model=str(model), folds=0)


def test_a_text_is_the_mean_of_its_tokens_at_unit_length(folder):
    mean = np.loadtxt(folder / "model.onnx")[[1, 61]].mean(axis=0)
    np.testing.assert_allclose(
        embedder(str(folder))(["good0 bad0", ""]), [mean / np.linalg.norm(mean), 0 * mean]
    )


def test_a_saved_model_knows_unseen_words_from_anywhere_but_not_with_another_embedder(folder, monkeypatch):
    monkeypatch.chdir(folder.parent)
    fit(table(GOOD[:45], BAD[:45]), folder.name).save(folder.parent / "fitted")
    monkeypatch.chdir(folder)
    model, new = reltask.load_model(folder.parent / "fitted"), table(GOOD[45:], BAD[45:])
    assert ((model.predict(new)["probability"] > 0.5) == new["label"]).all()

    embedder.cache_clear()
    np.savetxt(folder / "model.onnx", np.random.default_rng(1).standard_normal((121, 6)))
    with pytest.raises(UserError, match="not the one that was fitted with"):
        model.predict(new)


def test_what_is_missing_is_named(folder, monkeypatch):
    with pytest.raises(UserError, match="needs a column of text"):
        reltask.fit_table(table(range(9), range(9)), target="a", text_model=str(folder), folds=0)
    (folder / "model.onnx").write_text("cut short")
    with pytest.raises(UserError, match="cannot embed"):
        embedder(str(folder))
    (folder / "model.onnx").unlink()
    with pytest.raises(UserError, match=r"Found no .*model\.onnx"):
        embedder(str(folder))
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    with pytest.raises(UserError, match="needs the extra `text`"):
        embedder(str(folder))


@pytest.mark.skipif("RELTASK_TEXT_MODEL" not in os.environ, reason="needs a download")
def test_a_real_model_tells_animals_from_tools_that_it_was_not_shown():
    animals = "dog cat horse cow sheep goat lion tiger bear wolf fox deer rabbit otter zebra camel pig monkey"
    tools = "hammer saw drill wrench pliers chisel shovel rake axe screwdriver clamp knife trowel ladder"
    first, second = (
        [f"{start} {word}" for word in words.split() for start in ("a", "the old")]
        for words in (animals, tools)
    )
    model = fit(table(first, second), os.environ["RELTASK_TEXT_MODEL"]).model
    found = model.predict(table(["a giraffe", "the old leopard"], ["a spanner", "the old hacksaw"]))
    assert (found["probability"] > 0.5).tolist() == [True, True, False, False]
