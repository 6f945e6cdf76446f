"""Sentence embeddings from an ONNX model, which need the extra `text`."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from reltask.support.arrays import Floats
from reltask.support.errors import UserError

_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")  # the first that a model has
_MOST_TOKENS = 256


class Embedder:
    """The mean of a text's token vectors, at unit length. It remembers texts, since folds repeat them."""

    def __init__(self, name: str) -> None:
        try:
            import huggingface_hub  # noqa: F401
            import onnxruntime
            import tokenizers
        except ImportError as error:
            raise UserError(
                "A text model needs the extra `text`. In a clone of reltask: pip install '.[text]'"
            ) from error
        vocabulary, weights = _find(name, ["tokenizer.json"]), _find(name, _WEIGHTS)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # sums split among threads would depend on their number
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
        ids = np.array([self._tokenizer.encode(text).ids], dtype=np.int64)
        offered = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        output = self._session.run(None, {name: offered[name] for name in self._inputs})[0]
        vector = output.reshape(-1, output.shape[-1]).mean(axis=0)
        return vector / np.linalg.norm(vector)


@lru_cache(maxsize=1)
def embedder(name: str) -> Embedder:
    return Embedder(name)


def lasting_name(name: str) -> str:
    """A folder as an absolute path, so that a saved model finds it from anywhere."""
    return str(Path(name).resolve()) if Path(name).is_dir() else name


def _find(name: str, choices: Sequence[str]) -> Path:
    from huggingface_hub import hf_hub_download

    for choice in choices:
        try:
            path = Path(name, choice) if Path(name).is_dir() else Path(hf_hub_download(name, choice))
        except (OSError, ValueError):
            continue
        if path.is_file():
            return path
    raise UserError(
        f"Found no {' or '.join(choices)} for the text model {name!r}. Give a folder that holds it, or, "
        "with a network, the hub name of one that has ONNX weights, such as Xenova/all-MiniLM-L6-v2."
    )
