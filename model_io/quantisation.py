"""Static int8 quantisation of an exported model."""

from __future__ import annotations

import math
import tempfile
from pathlib import Path
from typing import Sequence

import numpy as np
import onnx
from onnxruntime import quantization
from onnxruntime.quantization.shape_inference import quant_pre_process

import model
from east.datasets.validation_split import held_out
from east.detection.views import resize_for_network
from east.io.images import find_images, read_image
from model_io.onnx_rewrites import join_heads, space_to_depth_stem
from settings import SETTINGS_FILE, Settings

CALIBRATION_IMAGES = 32
CALIBRATION_SIDE = 1280
DEMO_IMAGES = Path(__file__).resolve().parent.parent / "demo_images"


def calibration_images(folder: Path | None, run: Path) -> list[Path]:
    """Choose an even spread of the images in `folder`, else of those that the run trained on, else of the demo's.

    Every training folder has its share. A page's sharp black on white goes beyond the range that photos would set.
    """
    folders = [folder] if folder else []
    if not folders and (run / SETTINGS_FILE).exists():
        folders = [trained_on for trained_on, _ in Settings.of_run(run).data_sets if trained_on.exists()]
    folders = folders or [DEMO_IMAGES]
    chosen = []
    for each in folders:
        images = find_images(each)
        chosen += even_spread(sorted(set(images) - held_out(images)), math.ceil(CALIBRATION_IMAGES / len(folders)))
    print(f"Calibrating on {len(chosen)} images from {', '.join(map(str, folders))}")
    return chosen


def even_spread(images: list[Path], count: int = CALIBRATION_IMAGES) -> list[Path]:
    return images[:: max(1, len(images) // count)][:count]


class _CalibrationFeeds(quantization.CalibrationDataReader):
    def __init__(self, images: Sequence[Path]) -> None:
        pictures = (read_image(path) for path in images)
        sized = (resize_for_network(picture, min(1, CALIBRATION_SIDE / max(picture.shape))) for picture in pictures)
        self._feeds = ({"images": picture[None]} for picture in sized)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._feeds, None)


def quantise(exported: onnx.ModelProto, images: Sequence[Path]) -> onnx.ModelProto:
    with tempfile.TemporaryDirectory() as scratch:
        folded, quantised = f"{scratch}/folded.onnx", f"{scratch}/int8.onnx"
        # Only constant weights can be quantised, so batch norm's arithmetic on them is done first.
        onnx.save(exported, f"{scratch}/float.onnx")
        quant_pre_process(f"{scratch}/float.onnx", folded, skip_symbolic_shape=True)
        prepared = onnx.load(folded)
        space_to_depth_stem(prepared.graph)
        join_heads(prepared.graph, [node for node in _head_nodes(prepared.graph) if node.op_type == "Conv"])
        onnx.save(prepared, folded)

        quantization.quantize_static(
            folded,
            quantised,
            _CalibrationFeeds(images),
            op_types_to_quantize=["Conv", "Add", "Relu", "MaxPool", "Resize", "Concat"],
            nodes_to_exclude=[node.name for node in _from_the_heads_on(prepared.graph)],
            per_channel=True,
            reduce_range=True,  # 8-bit weights overflow, silently, on x86 CPUs without VNNI
            activation_type=quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QInt8,
        )
        result = onnx.load(quantised)
    # ONNX Runtime declares all of its private operator sets, at versions that its older releases refuse.
    del result.opset_import[:]
    result.opset_import.extend(opset for opset in exported.opset_import if not opset.domain)
    return result


def _head_nodes(graph: onnx.GraphProto) -> list[onnx.NodeProto]:
    heads = [f"{model.MERGE_SCOPE}/{head}/" for head in (*model.HEAD_SCOPES, "context")]
    return [node for node in graph.node if any(head in node.name for head in heads)]


def _from_the_heads_on(graph: onnx.GraphProto) -> list[onnx.NodeProto]:
    """List the nodes after the merge branch, which must all stay in float.

    256 levels are too few for a distance. And where the angle is joined to the distances, one level would span it.
    """
    heads = {node.name for node in _head_nodes(graph)}
    nodes = []
    tensors: set[str] = set()
    for node in graph.node:  # which ONNX keeps in the order of computing
        if node.name in heads or tensors.intersection(node.input):
            nodes.append(node)
            tensors.update(node.output)
    return nodes
