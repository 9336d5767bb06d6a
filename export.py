"""Turn a checkpoint into an ONNX file that carries its own settings, in float or int8."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Sequence

import onnx

from east.errors import InputError, run_command
from east.flags import add_options, add_switch, options_in
from east.network import SPEC_KEY
from east.options import with_options
from east.output_folder import write_whole
from training.inference import TensorFlowNetwork
from training.quantisation import calibration_images, quantise
from training.run_folder import find_checkpoint

OPSET = 13  # the first with per-channel int8


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checkpoint_path", type=Path, required=True, help="a run's folder, or one checkpoint in it")
    parser.add_argument("--output", type=Path, required=True, help="the .onnx file to write")
    add_switch(parser, "--int8", "quantise: a quarter of the size, and faster on a CPU")
    parser.add_argument(
        "--calibration_data_path", type=Path, help="images that set int8's ranges (default: the run's training images)"
    )
    add_options(parser)
    flags = parser.parse_args(argv)
    if flags.output.suffix != ".onnx":
        raise InputError(f"--output={flags.output}: the name must end in .onnx")
    options = options_in(flags)
    prefix = find_checkpoint(flags.checkpoint_path)
    images = calibration_images(flags.calibration_data_path, prefix.parent) if flags.int8 else []

    network = TensorFlowNetwork.from_checkpoint(prefix)
    exported = to_onnx(network)
    if flags.int8:
        exported = quantise(exported, images)
    onnx.helper.set_model_props(exported, {SPEC_KEY: with_options(network.spec, options).to_json()})
    flags.output.parent.mkdir(parents=True, exist_ok=True)
    write_whole(flags.output, exported.SerializeToString())
    print(f"Wrote {flags.output} ({flags.output.stat().st_size / 1e6:.1f} MB)")


def to_onnx(network: TensorFlowNetwork) -> onnx.ModelProto:
    """A graph from `images`, (1, h, w, 3) RGB bytes, to `score` and `geometry`, with channels last."""
    import tf2onnx  # after nets.tf has quietened TensorFlow

    names = {tensor.name: tensor.op.name for tensor in (network.images, *network.maps)}
    exported, _ = tf2onnx.convert.from_graph_def(
        network.frozen_graph(),
        input_names=[network.images.name],
        output_names=[tensor.name for tensor in network.maps],
        tensors_to_rename=names,
        opset=OPSET,
    )
    return exported


if __name__ == "__main__":
    run_command(main)
