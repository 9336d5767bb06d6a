"""A TensorFlow network as an ONNX graph."""

from __future__ import annotations

from typing import Any, Mapping, Sequence

import numpy as np
import onnx

import model
from east.spec import SPEC_KEY, ModelSpec
from model_io.onnx_rewrites import convolve_before_upsampling
from model_io.tensorflow_network import TensorFlowNetwork, freeze
from nets.tf import tf

OPSET = 13  # the first with per-channel int8


def to_onnx(network: TensorFlowNetwork) -> onnx.ModelProto:
    """Return a model from `images`, (1, h, w, 3) RGB bytes, to `score` and `geometry`, with channels last."""
    # The channels are moved last by hand. tf2onnx would reshape and squeeze the one-channel score instead, and about
    # one run in a hundred, its optimiser then loses the squeeze.
    with network.session.graph.as_default():
        exported = _convert_maps(network.session, network.images, [_channels_first(values) for values in network.maps])
    for output in exported.graph.output:
        (producer,) = [node for node in exported.graph.node if output.name in node.output]
        producer.output[0] = f"{output.name}/channels_first"
        transpose = onnx.helper.make_node("Transpose", producer.output, [output.name], output.name, perm=[0, 2, 3, 1])
        exported.graph.node.append(transpose)
        channels = output.type.tensor_type.shape.dim[1].dim_value
        output.CopyFrom(
            onnx.helper.make_tensor_value_info(output.name, onnx.TensorProto.FLOAT, [1, None, None, channels])
        )
    return exported


def to_onnx_for_opencv(network: TensorFlowNetwork) -> onnx.ModelProto:
    """Return a model with channels first, whose input is float RGB less the means, which OpenCV subtracts."""
    with network.session.graph.as_default(), tf.variable_scope(tf.get_variable_scope(), reuse=True):
        inputs = tf.placeholder(tf.float32, [1, 3, None, None], "inputs")
        maps = model.build(tf.transpose(inputs, [0, 2, 3, 1]), network.spec)[:2]
        outputs = [_channels_first(values) for values in maps]
    return _convert_maps(network.session, inputs, outputs)


def serialise(exported: onnx.ModelProto, spec: ModelSpec) -> bytes:
    """Return the content of an ONNX file that carries its model's settings."""
    onnx.helper.set_model_props(exported, {SPEC_KEY: spec.to_json()})
    return exported.SerializeToString()


def _channels_first(maps: tf.Tensor) -> tf.Tensor:
    return tf.transpose(maps, [0, 3, 1, 2])


def _convert_maps(session: tf.Session, images: tf.Tensor, maps: Sequence[tf.Tensor]) -> onnx.ModelProto:
    exported = convert(session, {"images": images}, dict(zip(("score", "geometry"), maps)))
    convolve_before_upsampling(exported)
    return exported


def convert(session: tf.Session, inputs: Mapping[str, tf.Tensor], outputs: Mapping[str, tf.Tensor]) -> onnx.ModelProto:
    """Return the part of a graph between some tensors, which get these names."""
    import tf2onnx  # after nets.tf has quietened TensorFlow

    exported, _ = tf2onnx.convert.from_graph_def(
        freeze(session, list(outputs.values())),
        input_names=[tensor.name for tensor in inputs.values()],
        output_names=[tensor.name for tensor in outputs.values()],
        tensors_to_rename={tensor.name: name for name, tensor in {**inputs, **outputs}.items()},
        opset=OPSET,
        custom_op_handlers={"BlockLSTM": (_lstm, []), "ResizeBilinear": (_upsample, [])},
    )
    return exported


def _upsample(graph: Any, node: Any, *unused: Any) -> None:
    """Convert an upsampling with a fixed factor. tf2onnx would compute the size, which is slower and beyond OpenCV."""
    factors = graph.make_const(f"{node.name}/factors", np.array([1, 1, 2, 2], np.float32))
    region = graph.make_const(f"{node.name}/region", np.array([], np.float32))
    before = graph.make_node("Transpose", [node.input[0]], {"perm": [0, 3, 1, 2]})
    sampling = {"mode": "linear", "coordinate_transformation_mode": "asymmetric"}
    resized = graph.make_node("Resize", [before.output[0], region.output[0], factors.output[0]], sampling)
    _replace(graph, node, graph.make_node("Transpose", resized.output, {"perm": [0, 2, 3, 1]}), output=0)


def _lstm(graph: Any, node: Any, *unused: Any) -> None:
    """Convert a BlockLSTM, which tf2onnx cannot. Its inputs 1, 4 and 8 are the sequence, the kernel and the bias."""
    kernel, bias = (node.inputs[number].get_tensor_value(as_list=False) for number in (4, 8))
    units = len(bias) // 4
    # BlockLSTM adds a constant to its forget gate's bias, and ONNX does not.
    bias = bias + node.get_attr_value("forget_bias") * np.repeat(np.array([0, 0, 1, 0], np.float32), units)
    # BlockLSTM orders its gates input, cell, forget, output. ONNX orders them input, output, forget, cell.
    order = np.arange(4 * units).reshape(4, units)[[0, 3, 2, 1]].ravel()
    values = {
        "from_inputs": kernel[:-units, order].T,
        "from_state": kernel[-units:, order].T,
        "biases": np.concatenate([bias[order], np.zeros_like(bias)]),
    }
    constants = [graph.make_const(f"{node.name}/{name}", value[None]).output[0] for name, value in values.items()]
    lstm = graph.make_node("LSTM", [node.input[1], *constants], {"hidden_size": units}, name=f"{node.name}/LSTM")
    direction = graph.make_const(f"{node.name}/direction", np.array([1], np.int64))
    _replace(graph, node, graph.make_node("Squeeze", [lstm.output[0], direction.output[0]]), output=6)


def _replace(graph: Any, old: Any, new: Any, output: int) -> None:
    graph.replace_all_inputs(old.output[output], new.output[0])
    graph.remove_node(old.name)
