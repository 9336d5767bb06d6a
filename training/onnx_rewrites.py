"""Quicker ways into and out of an int8 network, with the same result. Its weights must be constants by now."""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np
import onnx
from onnx.helper import make_attribute, make_node
from onnx.numpy_helper import from_array, to_array

from east.views import SIDE_MULTIPLE
from model import RGB_MEANS


def widen_stem(graph: onnx.GraphProto) -> None:
    """Replace everything before the first convolution.

    ONNX Runtime is slow on a tensor of three channels, both to subtract the means from and to convolve.
    """
    stem = next(node for node in graph.node if node.op_type == "Conv")
    _remove_ancestors(graph, stem.input[0])
    outputs = [graph.input[0].name]

    def then(operation: str, constant: Any = None, **attributes: Any) -> None:
        name, inputs = f"stem/{len(outputs)}_{operation}", outputs[-1:]
        if constant is not None:
            inputs.append(f"{name}/constant")
            graph.initializer.append(from_array(constant, inputs[-1]))
        graph.node.insert(len(outputs) - 1, make_node(operation, inputs, [name], name, **attributes))
        outputs.append(name)

    def reshape(*shape: int) -> None:
        then("Reshape", np.array(shape, np.int64))  # 0 keeps an axis's length

    weights, means = _constant(graph, stem.input[1]), np.array(RGB_MEANS, np.float32)
    if any(attribute.name == "strides" and attribute.ints == [2, 2] for attribute in stem.attribute):
        # Each 2x2 block of pixels becomes one cell of 12 channels: by column, then colour, then row.
        means = np.repeat(means, 2)
        reshape(0, 0, -1)
        reshape(-1, 2, 0)
        then("Transpose", perm=[0, 2, 1])  # moving single bytes has a fast path, and moving pixels has none
        reshape(0, -1, 12)
        then("Unsqueeze", np.zeros(1, np.int64))
        kernel, before, after = _on_blocks(to_array(weights))
        weights.CopyFrom(from_array(kernel, weights.name))
        del stem.attribute[:]
        stem.attribute.append(make_attribute("pads", [before, before, after, after]))
    then("Cast", to=onnx.TensorProto.FLOAT)
    reshape(0, 0, -1, 3 * SIDE_MULTIPLE)
    then("Sub", np.resize(means, 3 * SIDE_MULTIPLE))
    reshape(0, 0, -1, weights.dims[1])
    then("Transpose", perm=[0, 3, 1, 2])
    stem.input[0] = outputs[-1]
    del graph.value_info[:]  # the shapes that were worked out for the old stem


def join_heads(graph: onnx.GraphProto, heads: Sequence[onnx.NodeProto]) -> None:
    """Make one convolution of several that read the same features, as each has those dequantised and reordered."""
    first = heads[0]
    channels = np.array([_constant(graph, head.input[1]).dims[0] for head in heads], np.int64)
    for slot in (1, 2):  # kernels and biases
        joined = np.concatenate([to_array(_constant(graph, head.input[slot])) for head in heads])
        graph.initializer.append(from_array(joined, f"{first.name}/joined_{slot}"))
    graph.initializer.append(from_array(channels, f"{first.name}/channels"))
    outputs, inputs = [head.output[0] for head in heads], [name for head in heads for name in head.input[1:]]
    first.input[1:], first.output[0] = [f"{first.name}/joined_{slot}" for slot in (1, 2)], f"{first.name}/joined"
    split = make_node("Split", [first.output[0], f"{first.name}/channels"], outputs, f"{first.name}/split", axis=1)
    for head in heads[1:]:
        graph.node.remove(head)
    graph.node.insert(list(graph.node).index(first) + 1, split)
    _remove_constants(graph, set(inputs))


def _constant(graph: onnx.GraphProto, name: str) -> onnx.TensorProto:
    return next(tensor for tensor in graph.initializer if tensor.name == name)


def _remove_ancestors(graph: onnx.GraphProto, tensor: str) -> None:
    unused = {tensor}
    for node in reversed(list(graph.node)):
        if unused & set(node.output):
            unused.update(node.input)
            graph.node.remove(node)
    _remove_constants(graph, unused)


def _remove_constants(graph: onnx.GraphProto, names: set[str]) -> None:
    """Those of them that no node reads."""
    unused = names - {name for node in graph.node for name in node.input}
    for constant in [constant for constant in graph.initializer if constant.name in unused]:
        graph.initializer.remove(constant)


def _on_blocks(kernel: np.ndarray) -> tuple[np.ndarray, int, int]:
    """An evenly padded stride-2 kernel as a stride-1 kernel on 2x2 blocks, and its padding before and after."""
    reach = kernel.shape[-1] // 2
    side, margin = reach + 1, (reach % 2, 1 - reach % 2)
    padded = np.pad(kernel, [(0, 0), (0, 0), margin, margin])
    blocks = padded.reshape(len(kernel), 3, side, 2, side, 2).transpose(0, 5, 1, 3, 2, 4)
    return blocks.reshape(len(kernel), 12, side, side), side // 2, reach // 2
