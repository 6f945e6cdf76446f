"""Sentence embeddings from an ONNX model, which need the extra `text`."""

import json
import os
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from reltask.support.arrays import Floats
from reltask.support.errors import UserError
from reltask.tables.reading.spelling import tidy

Pooling = Literal["mean", "cls", "max", "lasttoken"]

_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")  # the first that a model has
_POOLINGS: dict[str, Pooling] = {
    **{"mean": "mean", "mean_tokens": "mean", "mean_sqrt_len_tokens": "mean"},
    **{"cls": "cls", "cls_token": "cls", "max": "max", "max_tokens": "max", "lasttoken": "lasttoken"},
}
_MOST_TOKENS = 256


class Embedder:
    """A text's pooled token vectors, at unit length. It remembers texts, since folds repeat them."""

    def __init__(self, name: str, revision: str | None, pooling: Pooling, prompt: str = "") -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # it is read on import, and is on by default
        try:
            import onnxruntime
            import tokenizers
        except ImportError as error:
            raise _needs_extra() from error
        onnxruntime.disable_telemetry_events()  # for one that the user's program imported before
        vocabulary, _ = _required(name, revision, ["tokenizer.json"])
        weights, file = _required(name, revision, _WEIGHTS)
        graph = weights.read_bytes()
        for data in (f"{file}_data", f"{file}.data"):  # a large model names the file that holds its weights
            if Path(data).name.encode() in graph:
                _required(name, revision, [data])
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # sums split among threads would depend on their number
        self._pooling = pooling
        self._prompt = prompt
        try:
            tokenizer = tokenizers.Tokenizer.from_file(vocabulary)
            tokenizer.padding, tokenizer.truncation = None, tokenizers.Truncation(_MOST_TOKENS)
            self._tokenizer = tokenizer.compile()
            self._session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
            self._inputs = [given.name for given in self._session.get_inputs()]
            self.width = len(self._embed("a"))
        except Exception as error:  # neither library has a base class for its errors
            raise UserError(f"The text model {name!r} cannot embed a sentence: {error}") from error
        self._known: dict[str, Floats] = {"": np.zeros(self.width)}

    def __call__(self, texts: Sequence[str]) -> Floats:
        for text in texts:
            if text not in self._known:
                self._known[text] = self._embed(text)
        return np.array([self._known[text] for text in texts], dtype=float).reshape(len(texts), self.width)

    def _embed(self, text: str) -> Floats:
        """One at a time: a quantised model scales by the batch, so one text would affect another."""
        ids = np.array([self._tokenizer.encode(self._prompt + text).ids], dtype=np.int64)
        offered = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.arange(ids.size)[None],
        }
        output = self._session.run(None, {name: offered[name] for name in self._inputs})[0]
        tokens = output.reshape(-1, output.shape[-1])
        pooled = {"mean": tokens.mean(0), "cls": tokens[0], "max": tokens.max(0), "lasttoken": tokens[-1]}
        return pooled[self._pooling] / np.linalg.norm(pooled[self._pooling])


embedder = lru_cache(maxsize=1)(Embedder)


class TextModel(NamedTuple):
    """What a saved model needs to embed in the same way."""

    name: str  # on the hub, or the whole path of a folder
    revision: str | None  # on the hub
    pooling: Pooling
    prompt: str


@lru_cache(maxsize=1)
def _on_the_hub(name: str) -> TextModel:
    """The hub's cache has a folder for each commit."""
    revision = _required(name, None, ["tokenizer.json"])[0].parent.name
    return TextModel(name, revision, _declared_pooling(name, revision), _declared_prompt(name, revision))


def identify(name: str) -> TextModel:
    if not Path(name).is_dir():
        return _on_the_hub(name)
    return TextModel(
        str(Path(name).resolve()), None, _declared_pooling(name, None), _declared_prompt(name, None)
    )


def _declared(name: str, revision: str | None, file: str) -> dict[str, Any]:
    """A settings file, as sentence-transformers saves it. Empty if the model has none."""
    if (path := _fetch(name, revision, file)) is None:
        return {}
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise UserError(f"The text model {name!r} has a damaged {file}.") from error


def _declared_prompt(name: str, revision: str | None) -> str:
    config = _declared(name, revision, "config_sentence_transformers.json")
    return str((config.get("prompts") or {}).get(config.get("default_prompt_name"), ""))


def _declared_pooling(name: str, revision: str | None) -> Pooling:
    """A model that declares none gets the mean."""
    if not (config := _declared(name, revision, "1_Pooling/config.json")):
        return "mean"
    modes = [
        str(value) if key == "pooling_mode" else key.removeprefix("pooling_mode_")
        for key, value in config.items()
        if key.startswith("pooling_mode") and value
    ]
    if len(modes) != 1 or modes[0] not in _POOLINGS:
        raise UserError(
            f"The text model {name!r} pools by {modes}. reltask knows mean, cls, max and lasttoken."
        )
    return _POOLINGS[modes[0]]


def _required(name: str, revision: str | None, choices: Sequence[str]) -> tuple[Path, str]:
    for choice in choices:
        if path := _fetch(name, revision, choice):
            return path, choice
    raise UserError(
        f"Found no {' or '.join(choices)} for the text model {name!r}. Give a folder that holds it, or, "
        "with a network, the hub name of one that has ONNX weights, such as Xenova/all-MiniLM-L6-v2."
    )


def _fetch(name: str, revision: str | None, file: str) -> Path | None:
    """None if the model has no such file."""
    if Path(name).is_dir():
        return Path(name, file) if Path(name, file).is_file() else None
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    try:
        from huggingface_hub import constants, errors, hf_hub_download
    except ImportError as error:
        raise _needs_extra() from error
    constants.HF_HUB_DISABLE_TELEMETRY = True  # the variable is read on import, which may have been earlier
    try:
        return Path(hf_hub_download(name, file, revision=revision))
    except errors.RemoteEntryNotFoundError:
        return None
    except errors.GatedRepoError as error:
        raise UserError(
            f"The text model {name!r} is gated. Accept its terms on the hub, and log in with `hf auth login`."
        ) from error
    except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
        raise UserError(f"There is no folder {name!r}, and no model of that name on the hub.") from error
    except Exception as error:  # the hub's client passes on those of its transport too
        cause = error.__cause__ or error
        # A mirror answers with a bare 404.
        is_absent = isinstance(cause, errors.HfHubHTTPError) and cause.response.status_code == 404
        if is_absent or _is_lacking_in_cache(name, revision, file):
            return None
        raise UserError(f"Cannot download {file} of the text model {name!r}: {tidy(str(cause))}") from error


def _is_lacking_in_cache(name: str, revision: str | None, file: str) -> bool:
    """For a hub that is out of reach. The weights are fetched last, so a cache that has them is complete."""
    from huggingface_hub import try_to_load_from_cache

    if try_to_load_from_cache(name, file, revision=revision) is not None:  # the hub said so before
        return True
    return any(
        isinstance(try_to_load_from_cache(name, weights, revision=revision), str) for weights in _WEIGHTS
    )


def _needs_extra() -> UserError:
    return UserError("A text model needs the extra `text`. In a clone of reltask: pip install '.[text]'")
