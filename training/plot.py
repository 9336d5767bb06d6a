"""Plot a training crop with its target maps, and a model's predictions for it: `python -m training.plot`.

It takes multigpu_train.py's flags, so that the crop is one that such a run would see.
"""

from __future__ import annotations

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Sequence

import numpy as np
from matplotlib.figure import Figure

from data_util import BatchMaker
from east import Detector
from east.cli.running import run_command
from east.detection.network import Network
from east.errors import InputError
from east.geometry.encodings import ENCODINGS
from east.geometry.quads import Outlines
from east.io.drawing import draw_outlines
from icdar import Targets, targets_for
from model_io.loading import load_network
from sampling.sampler import Crop
from training.data import load_training_data
from training.flags import parse_flags


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    group = parser.add_argument_group("the plot")
    group.add_argument("--checkpoint_path", metavar="MODEL", help="also show this model's predictions, as eval.py's")
    group.add_argument(
        "--output",
        type=Path,
        default=Path("output/sample.png"),
        metavar="FILE",
        help="the .png, .pdf or .svg file to write (default: output/sample.png)",
    )
    group.add_argument("--crop", type=int, default=0, metavar="N", help="each number gives another crop (default: 0)")
    flags, training_flags = parser.parse_known_args(argv)
    if flags.output.suffix not in (".pdf", ".png", ".svg"):
        raise InputError(f"--output={flags.output}: the name must end in .png, .pdf or .svg")
    settings, _, _ = parse_flags(training_flags, __doc__)
    crop = BatchMaker(load_training_data(settings).training, settings).crops(abs(flags.crop))[0]
    network = None
    if flags.checkpoint_path:
        network = load_network(flags.checkpoint_path, settings.gpu_list)
        settings = replace(settings, geometry=network.spec.geometry)
    targets = targets_for(crop, settings)
    flags.output.parent.mkdir(parents=True, exist_ok=True)
    plot(crop, targets, settings.geometry, network).savefig(flags.output, dpi=110)
    print(f"Wrote {flags.output}")


def plot(crop: Crop, targets: Targets, geometry_name: str, network: Network | None) -> Figure:
    """Draw a row for the labels and one for the prediction: the boxes, the score, the geometry and the mask."""
    outlines = [crop.curves.get(word, crop.quads[word]) for word in np.flatnonzero(~crop.ignored).tolist()]
    rows: dict[str, tuple[Outlines, np.ndarray, np.ndarray]] = {
        "labels": (outlines, targets.score[..., 0], targets.geometry)
    }
    if network:
        rows["predicted"] = (Detector(network, scales="1")(crop.image).outlines, *network(crop.image))
    channels = ENCODINGS[geometry_name].channels
    lows, highs = targets.geometry.min(axis=(0, 1)), targets.geometry.max(axis=(0, 1))
    figure = Figure(figsize=(2.4 * (len(channels) + 3), 0.3 + 2.7 * len(rows)), constrained_layout=True)
    grid = figure.subplots(len(rows), len(channels) + 3, squeeze=False)
    for axes, (name, (boxes, score, geometry)) in zip(grid, rows.items()):
        on_text = np.where(score[..., None] > 0.5, geometry, np.nan)  # elsewhere, geometry is never trained
        maps = [
            ("score", score, "gray", 0, 1),
            *((title, on_text[..., i], "viridis", lows[i], highs[i]) for i, title in enumerate(channels)),
            ("training mask", targets.training_mask[..., 0], "gray", 0, 1),
        ]
        axes[0].imshow(draw_outlines(crop.image, boxes))
        axes[0].set(title=name, xticks=[], yticks=[])
        for ax, (title, values, colours, low, high) in zip(axes[1:], maps):
            shown = ax.imshow(values, colours, vmin=low, vmax=high, interpolation="nearest")
            figure.colorbar(shown, ax=ax, location="bottom", shrink=0.85)
            ax.set(title=title, xticks=[], yticks=[])
    return figure


if __name__ == "__main__":
    run_command(main)
