"""A tiny model with random weights, and a local server that offers it as the hub does."""

import hashlib
import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from safetensors.numpy import save_file

from densiscope_plugins.encoders import meaning

REVISION = "a" * 40
WORDS = ["[UNK]", "[CLS]", "[SEP]", "cat", "dog", "pet", "tax", "bill", "fee", "new", "old"]
TEXTS = ["cat dog", "dog cat", "cat dog pet", "tax bill", "bill tax", "tax bill fee"]
CSV = "\n".join(["text", *TEXTS, ""])
_WIDTH = 32


def write_tiny_model(folder, seed=0, **config):
    """A BERT of one layer. Its word vectors dominate, so texts that share words are close."""
    random = np.random.default_rng(seed)
    shapes = {
        "embeddings.position_embeddings.weight": (16, _WIDTH),
        "embeddings.token_type_embeddings.weight": (2, _WIDTH),
    }
    weights = {"embeddings.word_embeddings.weight": random.normal(size=(len(WORDS), _WIDTH))}
    layer = "encoder.layer.0"
    attention = [f"attention.self.{each}" for each in ("query", "key", "value")]
    for name in [*attention, "attention.output.dense", "intermediate.dense", "output.dense"]:
        shapes |= {f"{layer}.{name}.weight": (_WIDTH, _WIDTH), f"{layer}.{name}.bias": _WIDTH}
    for name in ["embeddings", f"{layer}.attention.output", f"{layer}.output"]:
        weights[f"{name}.LayerNorm.weight"] = np.ones(_WIDTH)
        shapes[f"{name}.LayerNorm.bias"] = _WIDTH
    weights |= {name: random.normal(0, 0.02, shape) for name, shape in shapes.items()}
    sizes = {"hidden_size": _WIDTH, "num_hidden_layers": 1, "num_attention_heads": 2}
    documents = {
        "config.json": {"model_type": "bert", "layer_norm_eps": 1e-12} | sizes | config,
        "tokenizer.json": {
            "version": "1.0",
            "pre_tokenizer": {"type": "Whitespace"},
            "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
            "model": {
                "type": "WordLevel",
                "vocab": {word: place for place, word in enumerate(WORDS)},
                "unk_token": "[UNK]",
            },
        },
        "modules.json": [{"type": "sentence_transformers.models.Transformer"}],
        "sentence_bert_config.json": {"max_seq_length": 8},
        "1_Pooling/config.json": {"pooling_mode_mean_tokens": True},
    }
    (folder / "1_Pooling").mkdir(parents=True, exist_ok=True)
    for name, document in documents.items():
        (folder / name).write_text(json.dumps(document))
    save_file({n: w.astype(np.float32) for n, w in weights.items()}, folder / "model.safetensors")
    return folder


class _Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        hub = self.server
        hub.requests.append((self.path, dict(self.headers)))
        path = hub.folder / self.path.partition(f"/resolve/{REVISION}/")[2]
        content = path.read_bytes() if path.is_file() and hub.is_up else b""
        self.send_response(200 if content else 403)
        self.send_header("X-Repo-Commit", REVISION)
        self.send_header("ETag", f'"{hashlib.sha1(content).hexdigest()}"')
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return content

    def do_GET(self):
        content = self.do_HEAD()
        if self.path.endswith(".safetensors"):
            self.server.may_finish.wait()
        with suppress(OSError):  # The download was cancelled.
            self.wfile.write(content)

    def log_message(self, *_):
        pass


@contextmanager
def serving(folder):
    """Yield a server. It lists its `requests`, and holds the weights back until `may_finish`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as hub:
        hub.folder, hub.requests, hub.is_up, hub.may_finish = folder, [], True, threading.Event()
        hub.may_finish.set()
        threading.Thread(target=hub.serve_forever, args=[0.01]).start()
        try:
            yield hub
        finally:
            hub.may_finish.set()
            hub.shutdown()


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Offers the tiny model as the English one, to a computer that has no models yet."""
    folder = write_tiny_model(tmp_path / "hub")
    size = sum(each.stat().st_size for each in folder.rglob("*") if each.is_file())
    tiny = meaning.HubModel("the English model", "tests/tiny", REVISION, size)
    monkeypatch.setitem(meaning.HUB_MODELS, "english", tiny)
    monkeypatch.delenv("DENSISCOPE_MODELS")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with serving(folder) as server:
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        yield server
