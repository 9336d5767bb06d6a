"""Turn a checkpoint into one file that carries its own settings: ONNX in float or int8, or trainable weights."""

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
from training import weights
from training.checkpoints import Checkpoint
from training.inference import TensorFlowNetwork
from training.onnx_graph import for_opencv, to_onnx
from training.quantisation import calibration_images, quantise


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checkpoint_path", required=True, help="a run's folder, or one checkpoint in it")
    parser.add_argument("--output", type=Path, required=True, help="an .onnx file, or .npz for trainable weights")
    add_switch(parser, "--int8", "quantise: a quarter of the size, and faster on a CPU")
    parser.add_argument(
        "--calibration_data_path", type=Path, help="images that set int8's ranges (default: the run's training images)"
    )
    add_switch(parser, "--opencv", "write the form that cv2.dnn.TextDetectionModel_EAST loads, and that only it does")
    add_options(parser)
    flags = parser.parse_args(argv)
    if flags.output.suffix not in (".onnx", weights.SUFFIX):
        raise InputError(f"--output={flags.output}: the name must end in .onnx or {weights.SUFFIX}")
    if bool(flags.int8) + bool(flags.opencv) + (flags.output.suffix == weights.SUFFIX) > 1:
        raise InputError(f"--int8, --opencv and a {weights.SUFFIX} file are different forms: choose one")
    checkpoint = Checkpoint(flags.checkpoint_path)
    spec = with_options(checkpoint.spec, options_in(flags))
    if flags.opencv and (spec.geometry, spec.context) != ("RBOX", "none"):
        raise InputError("OpenCV's EAST decoder reads only RBOX models with no context layer")
    images = calibration_images(flags.calibration_data_path, checkpoint.prefix.parent) if flags.int8 else []

    network = TensorFlowNetwork.from_checkpoint(checkpoint.prefix)
    if flags.output.suffix == weights.SUFFIX:
        content = weights.pack(network.values(), spec)
    elif flags.opencv:
        content = for_opencv(network).SerializeToString()
    else:
        exported = quantise(to_onnx(network), images) if flags.int8 else to_onnx(network)
        onnx.helper.set_model_props(exported, {SPEC_KEY: spec.to_json()})
        content = exported.SerializeToString()
    flags.output.parent.mkdir(parents=True, exist_ok=True)
    write_whole(flags.output, content)
    print(f"Wrote {flags.output} ({len(content) / 1e6:.1f} MB)")


if __name__ == "__main__":
    run_command(main)
