"""Writing an ONNX graph. The numbers are those of the fields in the standard's onnx.proto.

The `onnx` package would do this too, but importing it takes as long as encoding 500 texts.
"""

import struct
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

from densiscope.api import Array

RUNTIME_DOMAIN = "com.microsoft"  # That of ONNX Runtime's own operators.
Attribute: TypeAlias = int | float | list[int]

_ELEMENT_TYPES = {"float32": 1, "uint8": 2, "int8": 3}
_IR_VERSION, _OPERATOR_SETS = 8, {"": 17, RUNTIME_DOMAIN: 1}


def constant(name: str, values: Array) -> bytes:
    dimensions = ((1, size) for size in values.shape)
    return _message(
        *dimensions, (2, _ELEMENT_TYPES[values.dtype.name]), (8, name), (9, values.tobytes())
    )


def node(
    operator: str,
    inputs: Sequence[str],
    output: str,
    attributes: Mapping[str, Attribute],
    domain: str,
) -> bytes:
    described = ((5, _attribute(name, value)) for name, value in attributes.items())
    return _message(
        *((1, each) for each in inputs), (2, output), (4, operator), *described, (7, domain)
    )


def model(nodes: Iterable[bytes], constants: Iterable[bytes], first: str, last: str) -> bytes:
    """A whole model, whose input is the float32 value named `first` and whose output is `last`."""
    floats = _message((1, _message((1, _ELEMENT_TYPES["float32"]))))
    graph = _message(
        *((1, each) for each in nodes),
        (2, "encoder"),
        *((5, each) for each in constants),
        (11, _message((1, first), (2, floats))),
        (12, _message((1, last), (2, floats))),
    )
    sets = ((8, _message((1, name), (2, version))) for name, version in _OPERATOR_SETS.items())
    return _message((1, _IR_VERSION), (7, graph), *sets)


def _attribute(name: str, value: Attribute) -> bytes:
    """Field 20 says which of the other fields holds the value."""
    if isinstance(value, list):
        return _message((1, name), *((8, each) for each in value), (20, 7))
    if isinstance(value, float):
        return _message((1, name), (2, value), (20, 1))
    return _message((1, name), (3, value), (20, 2))


def _message(*fields: tuple[int, int | float | str | bytes]) -> bytes:
    """Numbered fields in the wire format of Protocol Buffers. Integers must not be negative."""
    parts = []
    for number, value in fields:
        if isinstance(value, int):
            parts += [_varint(number << 3), _varint(value)]
        elif isinstance(value, float):
            parts += [_varint(number << 3 | 5), struct.pack("<f", value)]
        else:
            content = value.encode() if isinstance(value, str) else value
            parts += [_varint(number << 3 | 2), _varint(len(content)), content]
    return b"".join(parts)


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)
