"""A BERT encoder as a graph for ONNX Runtime, built here from its weights.

So a model's files are only numbers, and one path runs every model.
"""

import os
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from densiscope.api import Array, checkpoint

_FUSED = "com.microsoft"  # The domain of ONNX Runtime's own operators.
_INPUT = "embedded"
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
    graph = _Graph(config, weight, is_quantised).serialised()
    session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
    return lambda embedded: np.asarray(session.run(None, {_INPUT: embedded})[0])


class _Graph:
    """Each method adds nodes, and takes and returns the names of values."""

    def __init__(
        self, config: Mapping[str, Any], weight: Callable[[str], Array], is_quantised: bool
    ) -> None:
        self._config, self._weight, self._is_quantised = config, weight, is_quantised
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def serialised(self) -> bytes:
        states = self._normalised("LayerNormalization", "embeddings", _INPUT)
        for layer in range(self._config["num_hidden_layers"]):
            checkpoint()
            states = self._layer(f"encoder.layer.{layer}", states)
        shape = ["text", "token", self._config["hidden_size"]]
        inputs, outputs = (
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)]
            for name in (_INPUT, states)
        )
        graph = helper.make_graph(self._nodes, "encoder", inputs, outputs, self._constants)
        operators = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)]
        return bytes(
            helper.make_model(graph, ir_version=8, opset_imports=operators).SerializeToString()
        )

    def _layer(self, name: str, states: str) -> str:
        heads = self._config["num_attention_heads"]
        projections = (f"{name}.attention.self.{each}" for each in ("query", "key", "value"))
        attended = self._node(
            "MultiHeadAttention", *self._dense(states, *projections), num_heads=heads, domain=_FUSED
        )
        states = self._residual(f"{name}.attention.output", attended, states)
        widened = self._dense(states, f"{name}.intermediate.dense")
        return self._residual(f"{name}.output", self._node("Gelu", *widened, domain=_FUSED), states)

    def _residual(self, name: str, values: str, states: str) -> str:
        change = self._dense(values, f"{name}.dense")
        return self._normalised("SkipLayerNormalization", name, *change, states, domain=_FUSED)

    def _normalised(self, operator: str, name: str, *inputs: str, **attributes: Any) -> str:
        gain, bias = (self._weight(f"{name}.LayerNorm.{each}") for each in ("weight", "bias"))
        epsilon = self._config["layer_norm_eps"]
        return self._node(operator, *inputs, gain, bias, epsilon=epsilon, **attributes)

    def _dense(self, values: str, *names: str) -> list[str]:
        """Apply each of the named linear layers to the same values."""
        weights = [self._weight(f"{name}.weight") for name in names]
        if self._is_quantised:
            products = self._quantised_products(values, weights)
        else:
            products = [self._node("MatMul", values, each.T) for each in weights]
        return [
            self._node("Add", product, self._weight(f"{name}.bias"))
            for product, name in zip(products, names, strict=True)
        ]

    def _quantised_products(self, values: str, weights: list[Array]) -> list[str]:
        """Multiply in 8 bits, with a scale for each token.

        The usual scale for a whole batch would make a text's vector depend on the other texts.
        """
        highest = self._node("ReduceMax", values, axes=[-1])
        lowest = self._node("ReduceMin", values, axes=[-1])
        size = self._node("Max", highest, self._node("Neg", lowest), np.float32(1e-20))
        step = np.float32(1 / _LARGEST_INPUT)
        whole = self._node("QuantizeLinear", self._node("Div", values, size), step, _INPUT_ZERO)
        products = []
        for matrix in weights:
            steps = np.abs(matrix).max(axis=1) / _LARGEST_WEIGHT
            rounded = np.rint(matrix.T / steps).astype(np.int8)
            product = self._node(
                "MatMulIntegerToFloat", whole, rounded, step, steps, _INPUT_ZERO, domain=_FUSED
            )
            products.append(self._node("Mul", product, size))
        return products

    def _node(self, operator: str, *inputs: str | Array | np.generic, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"value {len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def _constant(self, values: Array | np.generic) -> str:
        name = f"constant {len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(values), name))
        return name
