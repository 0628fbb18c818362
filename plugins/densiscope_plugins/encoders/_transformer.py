"""A BERT encoder as a graph for ONNX Runtime, built here from its weights.

So a model's files are only numbers, and one path runs every model.
"""

import os
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from densiscope.api import Array, checkpoint
from densiscope_plugins.encoders import _onnx_format as onnx
from densiscope_plugins.encoders._onnx_format import RUNTIME_DOMAIN

_INPUT, _WIDTH_AXIS = "embedded", 2
_LARGEST_INPUT, _INPUT_ZERO = 127, np.uint8(128)
_LARGEST_WEIGHT = 63  # Larger products would overflow on a processor with AVX2 and no VNNI.


def transformer(
    config: Mapping[str, Any], weight: Callable[[str], Array], is_quantised: bool
) -> Callable[[Array], Array]:
    """Return the function from tokens' vectors to their last states, both [text, token, width].

    It keeps to the calling thread, and several threads may call it at once.
    """
    # ONNX Runtime reports its use to Microsoft unless this is set before it is imported.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # In case the user's program has imported it already.
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    # Its fusion of a sum with a normalisation is several times as slow as the two apart.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    graph = _Graph(config, weight, is_quantised).serialised()
    session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
    return lambda embedded: np.asarray(session.run(None, {_INPUT: embedded})[0])


class _Graph:
    """Each method adds nodes, and takes and returns the names of values."""

    def __init__(
        self, config: Mapping[str, Any], weight: Callable[[str], Array], is_quantised: bool
    ) -> None:
        self._config, self._weight, self._is_quantised = config, weight, is_quantised
        self._nodes: list[bytes] = []
        self._constants: list[bytes] = []

    def serialised(self) -> bytes:
        states = self._normalised("embeddings", _INPUT)
        for layer in range(self._config["num_hidden_layers"]):
            checkpoint()
            states = self._layer(f"encoder.layer.{layer}", states)
        return onnx.model(self._nodes, self._constants, _INPUT, states)

    def _layer(self, name: str, states: str) -> str:
        projections = (f"{name}.attention.self.{each}" for each in ("query", "key", "value"))
        attended = self._node(
            "MultiHeadAttention",
            *(self._node("Add", *terms) for terms in self._linear(states, *projections)),
            num_heads=self._config["num_attention_heads"],
            domain=RUNTIME_DOMAIN,
        )
        states = self._residual(f"{name}.attention.output", attended, states)
        [terms] = self._linear(states, f"{name}.intermediate.dense")
        widened = self._node("BiasGelu", *terms, domain=RUNTIME_DOMAIN)
        return self._residual(f"{name}.output", widened, states)

    def _residual(self, name: str, values: str, states: str) -> str:
        [terms] = self._linear(values, f"{name}.dense")
        return self._normalised(name, self._node("Add", self._node("Add", *terms), states))

    def _normalised(self, name: str, values: str) -> str:
        gain, bias = (self._weight(f"{name}.LayerNorm.{each}") for each in ("weight", "bias"))
        epsilon = float(self._config["layer_norm_eps"])
        return self._node("LayerNormalization", values, gain, bias, epsilon=epsilon)

    def _linear(self, values: str, *names: str) -> list[tuple[str, Array]]:
        """For each named linear layer: its weights times the values, and the bias to add."""
        weights = [self._weight(f"{name}.weight") for name in names]
        if self._is_quantised:
            products = self._quantised_products(values, weights)
        else:
            products = [self._node("MatMul", values, each.T) for each in weights]
        return list(zip(products, (self._weight(f"{name}.bias") for name in names), strict=True))

    def _quantised_products(self, values: str, weights: list[Array]) -> list[str]:
        """Multiply in 8 bits, with a scale for each token.

        The usual scale for a whole batch would make a text's vector depend on the other texts.
        """
        highest = self._node("ReduceMax", values, axes=[_WIDTH_AXIS])
        lowest = self._node("ReduceMin", values, axes=[_WIDTH_AXIS])
        size = self._node("Max", highest, self._node("Neg", lowest), np.float32(1e-20))
        step = np.float32(1 / _LARGEST_INPUT)
        whole = self._node("QuantizeLinear", self._node("Div", values, size), step, _INPUT_ZERO)
        products = []
        for matrix in weights:
            steps = np.abs(matrix).max(axis=1) / _LARGEST_WEIGHT
            rounded = np.rint(matrix.T / steps).astype(np.int8)
            product = self._node(
                "MatMulIntegerToFloat",
                whole,
                rounded,
                step,
                steps,
                _INPUT_ZERO,
                domain=RUNTIME_DOMAIN,
            )
            products.append(self._node("Mul", product, size))
        return products

    def _node(
        self,
        operator: str,
        *inputs: str | Array | np.generic,
        domain: str = "",
        **attributes: onnx.Attribute,
    ) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"value {len(self._nodes)}"
        self._nodes.append(onnx.node(operator, names, output, attributes, domain))
        return output

    def _constant(self, values: Array | np.generic) -> str:
        name = f"constant {len(self._constants)}"
        self._constants.append(onnx.constant(name, np.asarray(values)))
        return name
