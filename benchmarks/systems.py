"""The detectors that a benchmark compares: our models, and RapidOCR."""

from __future__ import annotations

import argparse
import hashlib
import json
import subprocess
from pathlib import Path
from typing import Any, Mapping, NamedTuple, Sequence

import numpy as np
from PIL import Image

from east import Detections, Detector
from east.cli.flags import add_detector_options, detector_options

RIVAL = "RapidOCR"


class Systems(NamedTuple):
    models: Sequence[str]
    options: Mapping[str, Any]
    rivals_python: str | None
    cache: Path  # for RapidOCR's results, by each image's content

    @classmethod
    def from_flags(cls, flags: argparse.Namespace) -> Systems:
        return cls(flags.models, detector_options(flags), flags.rivals_python, flags.cache)

    @property
    def names(self) -> list[str]:
        return [*self.models, RIVAL] if self.rivals_python else list(self.models)

    def detect(self, name: str, images: Sequence[Path]) -> list[Detections]:
        if name != RIVAL:
            return list(Detector(name, **self.options).map(images))
        stems = [self._stem(image) for image in images]
        missing = [[str(image), stem] for image, stem in zip(images, stems) if not Path(f"{stem}.json").exists()]
        if missing:
            self.cache.mkdir(parents=True, exist_ok=True)
            script = Path(__file__).with_name("rapidocr_boxes.py")
            subprocess.run([str(self.rivals_python), script], input=json.dumps(missing), text=True, check=True)
        quads = [np.reshape(json.loads(Path(f"{stem}.json").read_text()), (-1, 4, 2)) for stem in stems]
        return [Detections(each, np.ones(len(each))) for each in quads]

    def lines(self, name: str, images: Sequence[Path]) -> list[Detections]:
        found = self.detect(name, images)
        return found if name == RIVAL else [words.lines() for words in found]

    def line_crops(self, name: str, image: Path) -> list[np.ndarray]:
        (lines,) = self.lines(name, [image])
        if name != RIVAL:
            return lines.crops(image)
        return [np.asarray(Image.open(f"{self._stem(image)}-{number}.png")) for number in range(len(lines))]

    def _stem(self, image: Path) -> str:
        return str(self.cache / hashlib.sha256(image.read_bytes()).hexdigest()[:20])


def add_system_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("systems")
    group.add_argument("--models", nargs="+", default=["accurate", "fast"], help="shipped models or ONNX files")
    group.add_argument("--rivals_python", help="a Python with benchmarks/requirements.txt, to run RapidOCR too")
    group.add_argument("--cache", type=Path, default=Path("runs/rapidocr"), help="where RapidOCR's results are kept")
    add_detector_options(parser)
