"""Detect text in a folder of images, with a checkpoint, an ONNX file or a shipped model, and score it if asked."""

from __future__ import annotations

import argparse
from functools import partial
from pathlib import Path
from typing import Sequence

from east.errors import run_command
from east.flags import gpu_list
from east.folder import add_folder_flags, detect_folder
from east.network import SHIPPED_MODELS, Network, OnnxNetwork
from training.weights import is_shipped


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--test_data_path", type=Path, required=True, help="an image, or a folder of them")
    parser.add_argument(
        "--checkpoint_path",
        default=str(SHIPPED_MODELS["accurate"]),
        help="a run's folder, one checkpoint in it, an ONNX file, or a shipped model: accurate (the default) or fast",
    )
    parser.add_argument(
        "--gpu_list", default="0", help="run on the first of these GPUs, or on the CPU where there is none"
    )
    add_folder_flags(parser)
    flags = parser.parse_args(argv)
    detect_folder([flags.test_data_path], flags, partial(load_network, flags.checkpoint_path, flags.gpu_list))


def load_network(model: str, gpus: str, threads: int = 0) -> Network:
    if is_shipped(model) or model.lower().endswith(".onnx"):
        return OnnxNetwork(model, threads, gpu=next(iter(gpu_list(gpus)), None))
    # TensorFlow takes seconds to load, so only checkpoints pay for it.
    from training.devices import choose_devices
    from training.inference import TensorFlowNetwork

    choose_devices(gpus)
    return TensorFlowNetwork.from_checkpoint(model)


if __name__ == "__main__":
    run_command(main)
