"""Hard negatives: the places in the training images where a model sees text that is not there."""

from __future__ import annotations

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Sequence

import numpy as np

from east import Detector
from east.datasets.dataset import Sample
from east.detection.network import Network, OnnxNetwork
from east.errors import InputError
from east.io.output_folder import atomic_write
from model_io.onnx_export import serialise, to_onnx
from model_io.quantisation import even_spread, quantise
from model_io.tensorflow_network import TensorFlowNetwork
from sampling.sampler import CropAnchor
from training.run_folder import Writer
from training.validation import evaluate

MAX_WORDS = 60  # a page with more is slow to search, and its ordinary crops show nearly all of it anyway
MAX_FALSE_DETECTIONS = 60  # an image with more holds text that its labels leave out


def mine(network: Network, samples: Sequence[Sample], path: Path) -> None:
    """Detect in the samples, and write the false detections to `path`."""
    detector = Detector(network, min_confidence=0)  # near misses teach too
    anchors = []
    searched = [index for index, sample in enumerate(samples) if np.sum(~sample.words.ignored) <= MAX_WORDS]
    evaluation = evaluate(detector, [samples[index] for index in searched], "mining hard negatives")
    for index, image in zip(searched, evaluation.images):
        false_quads = image.found.quads[image.matches.unmatched_boxes]
        if len(false_quads) <= MAX_FALSE_DETECTIONS:
            anchors += [CropAnchor.at_centre_of(index, quad) for quad in false_quads]
    atomic_write(path, json.dumps(anchors).encode())


def int8_copy(write_checkpoint: Writer, samples: Sequence[Sample]) -> Network:
    """Export a run's present weights as `export.py --int8` would, and open them on the CPU."""
    with TemporaryDirectory() as scratch:
        checkpoint, onnx_file = Path(scratch, "model.ckpt-0"), Path(scratch, "model.onnx")
        write_checkpoint(checkpoint)
        network = TensorFlowNetwork.from_checkpoint(checkpoint)
        with network.session:
            exported = quantise(to_onnx(network), even_spread([sample.path for sample in samples]))
        onnx_file.write_bytes(serialise(exported, network.spec))
        return OnnxNetwork(onnx_file, gpu=None)


def read(path: Path) -> list[CropAnchor]:
    try:
        # Older files leave out the text height, which is then 0.
        rows = json.loads(path.read_bytes())
        return [CropAnchor(int(sample), *(float(value) for value in position)) for sample, *position in rows]
    except (TypeError, ValueError) as error:
        raise InputError(f"{path}: not a run's hard_negatives-STEP.json ({error})") from error


def read_from_other_run(path: Path, image_count: int) -> list[CropAnchor]:
    """Read what another run's search found. It names images by their order, so they must be the same ones."""
    anchors = read(path)
    if not all(0 <= anchor.sample < image_count for anchor in anchors):
        raise InputError(f"{path}: these hard negatives are from other images than this run's {image_count}")
    return anchors
