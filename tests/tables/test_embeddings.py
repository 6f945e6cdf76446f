"""Sentence embeddings. The last test downloads a model, and runs only if RELTASK_TEXT_MODEL names one."""

import json
import os
import shutil
import subprocess
import sys
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from huggingface_hub import constants, errors

import reltask
from reltask.support.errors import UserError
from reltask.tables.encoding.embeddings import _on_the_hub, embedder, identify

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
    monkeypatch.setattr("onnxruntime.InferenceSession", LookUp)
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
    _on_the_hub.cache_clear()


def table(good, bad):
    labels = [1] * len(good) + [0] * len(bad)
    return pd.DataFrame({"task": np.resize([*"abc"], len(labels)), "label": labels, "text": [*good, *bad]})


def fit(frame, model):
    return reltask.fit_table(frame, target="a", text=["text"], text_model=str(model), folds=0)


@pytest.mark.parametrize(
    ("declared", "pool"),
    [
        (None, lambda tokens: tokens.mean(axis=0)),
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, lambda tokens: tokens[0]),
        ({"pooling_mode_max_tokens": True}, lambda tokens: tokens.max(axis=0)),
        ({"pooling_mode": "lasttoken"}, lambda tokens: tokens[-1]),
    ],
)
def test_a_text_is_its_tokens_pooled_as_the_model_declares_at_unit_length(folder, declared, pool):
    if declared:
        (folder / "1_Pooling").mkdir()
        (folder / "1_Pooling/config.json").write_text(json.dumps(declared))
    pooled = pool(np.loadtxt(folder / "model.onnx")[[1, 61]])
    found = embedder(*identify(str(folder)))(["good0 bad0", ""])
    np.testing.assert_allclose(found, [pooled / np.linalg.norm(pooled), 0 * pooled])


def test_telemetry_is_off_before_onnxruntime_is_imported(folder):
    program = f"""
import os, sys
sys.addaudithook(lambda event, arguments: event == "import" and arguments[0] == "onnxruntime"
    and (print(os.environ.get("ORT_DISABLE_TELEMETRY"), flush=True), os._exit(0)))
import reltask.tables.findings
from reltask.tables.encoding.embeddings import embedder
embedder({str(folder)!r}, None, "mean")
"""
    environment = os.environ | {"ORT_DISABLE_TELEMETRY": "0"}
    assert subprocess.check_output([sys.executable, "-c", program], env=environment, text=True) == "1\n"


def test_telemetry_is_switched_off_in_libraries_that_were_imported_before(folder, monkeypatch):
    monkeypatch.setattr("onnxruntime.disable_telemetry_events", switch := Mock())
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", False)
    seen = []

    def download(name, file, revision):
        seen.append(constants.HF_HUB_DISABLE_TELEMETRY)
        if not (folder / file).exists():
            raise hub_error("RemoteEntryNotFoundError", "404")
        return folder / file

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    embedder(*identify("some/model"))
    assert switch.called and set(seen) == {True}


def test_a_model_in_the_cache_works_offline(folder, monkeypatch):
    """It lacks the first choice of weights and all settings, and the cache has no record of that."""
    revision, repository = "a" * 40, folder.parent / "cache/models--some--model"
    shutil.copytree(folder, repository / "snapshots" / revision)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(revision)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(repository.parent))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert identify("some/model") == ("some/model", revision, "mean", "")
    assert embedder(*identify("some/model"))(["good0"]).shape == (1, 6)
    with pytest.raises(UserError, match="Cannot download"):
        identify("some/other-model")


def test_a_declared_prompt_goes_before_every_text(folder):
    plain = embedder(*identify(str(folder)))(["bad1 good0"])
    settings = {"prompts": {"query": "bad1 "}, "default_prompt_name": "query"}
    (folder / "config_sentence_transformers.json").write_text(json.dumps(settings))
    np.testing.assert_allclose(embedder(*identify(str(folder)))(["good0"]), plain)


def hub_error(name, status):
    """Without its constructor, which wants a real response."""
    error = (kind := getattr(errors, name)).__new__(kind)
    error.args = (status,)
    return error


def test_a_hub_models_weights_are_fetched_and_its_revision_is_kept(folder, monkeypatch):
    with (folder / "model.onnx").open("a") as graph:
        graph.write("# model.onnx_data")
    (folder / "model.onnx_data").touch()
    fetched = []

    def download(name, file, revision):
        if not (folder / file).exists():
            raise hub_error("RemoteEntryNotFoundError", "404")
        fetched.append((file, revision))
        return folder / file

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    saved = json.loads(fit(table(GOOD, BAD), "some/model").model.to_json())
    assert saved["encoders"][1]["revision"] == folder.name and ("model.onnx_data", folder.name) in fetched


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (hub_error("GatedRepoError", "403"), "is gated"),
        (hub_error("RepositoryNotFoundError", "401"), "no model of that name"),
        (RuntimeError("peer closed the connection"), "Cannot download tokenizer.json.*peer closed"),
    ],
)
def test_a_failed_download_gets_its_real_cause(monkeypatch, error, message):
    monkeypatch.setattr("huggingface_hub.hf_hub_download", Mock(side_effect=error))
    with pytest.raises(UserError, match=message):
        identify("some/other-model")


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
        embedder(*identify(str(folder)))
    (folder / "model.onnx").unlink()
    with pytest.raises(UserError, match=r"Found no .*model\.onnx"):
        embedder(*identify(str(folder)))
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    with pytest.raises(UserError, match="needs the extra `text`"):
        embedder(*identify(str(folder)))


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
