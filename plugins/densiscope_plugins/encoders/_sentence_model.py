"""A sentence-transformers model, read from the data files in its folder."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open
from tokenizers import Tokenizer

from densiscope.api import Array, InputError, checkpoint, in_parallel
from densiscope_plugins.encoders._transformer import transformer

_ARCHITECTURES = ("bert", "roberta", "xlm-roberta", "camembert")
_POOLINGS = {"mean_tokens": "mean", "cls_token": "cls"}
_MODULES = ("Transformer", "Pooling", "Normalize")
_WORD_VECTORS = "embeddings.word_embeddings.weight"
_TOKENS_A_BATCH = 256  # The values of so many stay in a core's cache.


class SentenceModel:
    """Encodes texts. One that is too long is read in equal parts, whose vectors are averaged."""

    def __init__(self, folder: Path, is_quantised: bool) -> None:
        self._folder = folder
        with _weights_in(folder) as file:
            self._read(folder, file, is_quantised)

    def _read(self, folder: Path, file: Any, is_quantised: bool) -> None:
        config = _json_in(folder / "config.json")
        _require_supported(folder, config)
        self._pooling = _pooling_in(folder)
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
        self._opening, self._closing = self._tokenizer.encode("", padding=None).ids
        names = file.keys()
        # A model that was saved with its task's head has a prefix such as "bert." on each name.
        self._word_vectors = next(name for name in names if name.endswith(_WORD_VECTORS))
        prefix = self._word_vectors.removesuffix(_WORD_VECTORS)
        self._sample = self._sample_of(file)

        def weight(name: str) -> Array:
            return np.asarray(file.get_tensor(prefix + name), np.float32)

        first_position = 0 if config["model_type"] == "bert" else config["pad_token_id"] + 1
        self._positions = weight("embeddings.position_embeddings.weight")[first_position:]
        self._positions = self._positions + weight("embeddings.token_type_embeddings.weight")[0]
        sentence_config = _json_in(folder / "sentence_bert_config.json")
        trained_length = sentence_config.get("max_seq_length") or len(self._positions)
        self._most_tokens = min(trained_length, len(self._positions)) - 2
        self._is_lower_case = bool(sentence_config.get("do_lower_case"))
        self._transform = transformer(config, weight, is_quantised)

    def encode(self, texts: list[str]) -> Array:
        parts = [(row, part) for row, text in enumerate(texts) for part in self._parts_of(text)]
        used = np.unique(np.concatenate([part for _, part in parts]))
        word_vectors = self._vectors_of(used.tolist())
        pooled = np.empty((len(parts), word_vectors.shape[1]), np.float32)
        batches = _batches([len(part) for _, part in parts])

        def run(first: int, last: int) -> None:
            for batch in batches[first:last]:
                tokens = np.searchsorted(used, [parts[place][1] for place in batch])
                states = self._transform(word_vectors[tokens] + self._positions[: tokens.shape[1]])
                pooled[batch] = states[:, 0] if self._pooling == "cls" else states.mean(axis=1)

        in_parallel(run, len(batches), grain=1, report=False)
        vectors = np.zeros((len(texts), pooled.shape[1]))
        np.add.at(vectors, [row for row, _ in parts], pooled)
        return vectors

    def _vectors_of(self, tokens: list[int]) -> Array:
        """Read only these rows of the vocabulary's vectors: all would take hundreds of MB."""
        with _weights_in(self._folder) as file:
            if self._sample_of(file) != self._sample:
                raise _refusal(self._folder, "it has changed. Cluster the texts again")
            stored = file.get_slice(self._word_vectors)
            return np.array([stored[token] for token in tokens], np.float32)

    def _sample_of(self, file: Any) -> bytes:
        """The vector that opens every text. Training changes it, so it tells models apart."""
        return bytes(file.get_slice(self._word_vectors)[self._opening].tobytes())

    def _parts_of(self, text: str) -> list[list[int]]:
        """Return the text's tokens, in as few equal parts as the model can read."""
        checkpoint()
        tokens = self._tokenizer.encode(
            text.lower() if self._is_lower_case else text,
            add_special_tokens=False,
            padding=None,
            truncation=None,
        ).ids
        count = max(1, -(-len(tokens) // self._most_tokens))
        ends = [len(tokens) * part // count for part in range(count + 1)]
        return [
            [self._opening, *tokens[ends[part] : ends[part + 1]], self._closing]
            for part in range(count)
        ]


@contextmanager
def _weights_in(folder: Path) -> Iterator[Any]:
    """Open the weights for a moment. While they are open, Windows lets nobody replace them."""
    try:
        with safe_open(folder / "model.safetensors", "numpy") as file:
            yield file
    except (InputError, MemoryError):
        raise
    except Exception as error:  # Damage can take any form.
        raise InputError(
            f"The model in {folder} cannot be read. {type(error).__name__}: "
            f"{' '.join(str(error).split())[:200]}. If Densiscope downloaded the model, delete "
            "that folder to get it again."
        ) from error


def _batches(lengths: list[int]) -> list[list[int]]:
    """Group the places of equal lengths, so that no part is padded and none affects another."""
    batches = []
    by_length = sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True)
    for length, group in groupby(by_length, lengths.__getitem__):
        places, size = list(group), max(1, _TOKENS_A_BATCH // length)
        batches += [places[start : start + size] for start in range(0, len(places), size)]
    return batches


def _json_in(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.is_file() else {}


def _refusal(folder: Path, reason: str) -> InputError:
    return InputError(f"The model in {folder} cannot be used: {reason}.")


def _require_supported(folder: Path, config: dict[str, Any]) -> None:
    if "auto_map" in config:
        raise _refusal(folder, "it needs code of its own, which Densiscope never runs")
    if (kind := config.get("model_type")) not in _ARCHITECTURES:
        raise _refusal(folder, f"its type is {kind}, and not one of {', '.join(_ARCHITECTURES)}")
    for name, usual in (("hidden_act", "gelu"), ("position_embedding_type", "absolute")):
        if config.get(name, usual) != usual:
            raise _refusal(folder, f"its {name} is {config[name]}, and not {usual}")
    for module in _json_in(folder / "modules.json"):
        if (name := module["type"].rpartition(".")[2]) not in _MODULES:
            raise _refusal(folder, f"it has a {name} module")


def _pooling_in(folder: Path) -> str:
    """Return "mean" or "cls". A folder names its pooling, or has a flag for each kind."""
    config = _json_in(folder / "1_Pooling" / "config.json")
    flagged = [name.removeprefix("pooling_mode_") for name in config if config[name] is True]
    kinds = [_POOLINGS.get(name, name) for name in flagged if name != "include_prompt"]
    pooling = config.get("pooling_mode") or " and ".join(kinds) or "mean"
    if pooling not in _POOLINGS.values():
        raise _refusal(folder, f"its pooling is {pooling}, and not mean or cls")
    return str(pooling)
