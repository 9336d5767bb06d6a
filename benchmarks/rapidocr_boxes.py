"""Write the boxes and crops of RapidOCR's detector, with its default settings and without its recogniser.

It runs in the rivals' environment. Standard input is a JSON list of images, each with the STEM for its STEM.json and
STEM-N.png.
"""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path

import cv2


def main() -> None:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    from rapidocr import RapidOCR  # only now, as it loads ONNX Runtime
    from rapidocr.utils.process_img import get_rotate_crop_image

    engine = RapidOCR(params={"Global.use_cls": False, "Global.use_rec": False, "Global.log_level": "error"})
    for path, stem in json.load(sys.stdin):
        image = cv2.imread(path)
        boxes = engine(image).boxes
        quads = [] if boxes is None else [quad.astype("float32") for quad in boxes]
        for index, quad in enumerate(quads):
            cv2.imwrite(f"{stem}-{index}.png", get_rotate_crop_image(image, quad))
        Path(f"{stem}.json").write_text(json.dumps([quad.tolist() for quad in quads]))


if __name__ == "__main__":
    main()
