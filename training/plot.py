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
from east.decoding import decode
from east.drawing import draw_quads
from east.encodings import ENCODINGS
from east.errors import InputError, run_command
from east.network import Network
from eval import load_network
from icdar import Crop, Targets, draw_targets
from training.command_line import parse_flags
from training.data import load_data


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--checkpoint_path", help="a run's folder, a checkpoint, an ONNX file or a shipped model")
    parser.add_argument("--output", type=Path, default=Path("output/sample.png"), help="default: output/sample.png")
    parser.add_argument("--crop", type=int, default=0, help="which crop: any number gives another (default: 0)")
    flags, training_flags = parser.parse_known_args(argv)
    if flags.output.suffix not in (".pdf", ".png", ".svg"):
        raise InputError(f"--output={flags.output}: the name must end in .png, .pdf or .svg")
    settings, _, _ = parse_flags(training_flags, __doc__)
    crop = BatchMaker(load_data(settings)[0], settings).crops(abs(flags.crop))[0]
    network = load_network(flags.checkpoint_path, settings.gpu_list) if flags.checkpoint_path else None
    settings = replace(settings, geometry=network.spec.geometry) if network else settings
    targets = draw_targets(crop.image.shape[:2], crop.quads, crop.ignored, settings)
    flags.output.parent.mkdir(parents=True, exist_ok=True)
    plot(crop, targets, settings.geometry, network).savefig(flags.output, dpi=110)
    print(f"Wrote {flags.output}")


def plot(crop: Crop, targets: Targets, geometry_name: str, network: Network | None) -> Figure:
    rows = {"labels": (crop.quads[~crop.ignored], targets.score[..., 0], targets.geometry)}
    if network:
        score, geometry = network(crop.image)
        rows["predicted"] = (decode(score, geometry, network.spec).quads, score, geometry)
    channels = ENCODINGS[geometry_name].channels
    lows, highs = targets.geometry.min(axis=(0, 1)), targets.geometry.max(axis=(0, 1))
    figure = Figure(figsize=(2.4 * (len(channels) + 3), 0.3 + 2.7 * len(rows)), constrained_layout=True)
    grid = figure.subplots(len(rows), len(channels) + 3, squeeze=False)
    for axes, (name, (quads, score, geometry)) in zip(grid, rows.items()):
        on_text = np.where(score[..., None] > 0.5, geometry, np.nan)  # elsewhere, geometry is never trained
        maps = [
            ("score", score, "gray", 0, 1),
            *((title, on_text[..., i], "viridis", lows[i], highs[i]) for i, title in enumerate(channels)),
            ("training mask", targets.training_mask[..., 0], "gray", 0, 1),
        ]
        axes[0].imshow(draw_quads(crop.image, quads))
        axes[0].set(title=name, xticks=[], yticks=[])
        for ax, (title, values, colours, low, high) in zip(axes[1:], maps):
            shown = ax.imshow(values, colours, vmin=low, vmax=high, interpolation="nearest")
            figure.colorbar(shown, ax=ax, location="bottom", shrink=0.85)
            ax.set(title=title, xticks=[], yticks=[])
    return figure


if __name__ == "__main__":
    run_command(main)
