"""Image in, boxes out: choose views of the image, run a network on each, and fuse what they show."""

from __future__ import annotations

import os
from contextlib import closing
from typing import Any, Iterable, Iterator

import numpy as np

from east.detection.detections import Detections
from east.detection.fusion import fuse
from east.detection.network import Network, OnnxNetwork
from east.detection.options import with_options
from east.detection.parallel import PixelBudget, ThreadPlan, ordered_map
from east.detection.sizing import choose_views
from east.errors import InputError
from east.geometry.quads import text_heights
from east.io.pages import DEFAULT_DPI
from east.io.sources import FileSource, ImageSource, as_rgb, read_pages
from east.spec import ModelSpec

MIN_BOX_SIDE = 5  # pixels


class Detector:
    """Finds words in pictures. Threads may share one, and it pickles for other processes.

    `model` is "accurate", "fast", the path of an ONNX file from export.py, or a `Network`. `options` override
    the model's own settings: `min_confidence`, `score_threshold`, `scales` and `decoder`. Each call takes them too.

    >>> words = Detector()("demo_images/shop_fronts.jpg")
    >>> words.quads.shape[1:], bool(words.scores.max() <= 1)
    ((4, 2), True)
    """

    def __init__(self, model: str | os.PathLike | Network = "accurate", **options: Any) -> None:
        if not isinstance(model, (str, os.PathLike, Network)):
            raise InputError(f"model must be 'accurate', 'fast' or the path of an ONNX file, not {model!r}")
        self.network = model if isinstance(model, Network) else OnnxNetwork(model)
        self.spec = with_options(self.network.spec, options)

    def __call__(self, image: ImageSource, *, directions: bool = True, **options: Any) -> Detections:
        """Detect in a path, bytes, an open file, a PIL image, or a grey, RGB or RGBA array of uint8.

        Without `directions`, it does not look at which way up each word is, which saves a little time.
        """
        spec = with_options(self.spec, options)
        return _detect(self.network, spec, as_rgb(image), directions)

    def map(self, images: Iterable[ImageSource], *, directions: bool = True, **options: Any) -> Iterator[Detections]:
        """Detect in several images at once, on all the cores. It takes only a few ahead, and yields in their order."""
        is_one_array = (
            isinstance(images, np.ndarray) and images.dtype == np.uint8 and images.shape[2:] in ((), (1,), (3,), (4,))
        )
        is_one_file = isinstance(images, (str, bytes)) or hasattr(images, "read")
        if is_one_array or is_one_file or not isinstance(images, Iterable):
            raise InputError(f"map takes several images, such as a list of paths, not one {type(images).__name__}")
        return self._map(images, with_options(self.spec, options), directions)

    def pages(self, file: FileSource, dpi: float = DEFAULT_DPI, **options: Any) -> Iterator[Detections]:
        """Detect in each page of a PDF, a TIFF or an animation. `east.read_pages` gives the pages themselves."""
        return self.map(read_pages(file, dpi), **options)

    def _map(self, images: Iterable[ImageSource], spec: ModelSpec, directions: bool) -> Iterator[Detections]:
        plan, budget = ThreadPlan.for_sizes(), PixelBudget()
        network = self.network.with_threads(plan.network_threads)

        def detect(image: ImageSource) -> Detections:
            pixels = as_rgb(image)
            with budget.reserve(pixels.shape[0] * pixels.shape[1]):
                return _detect(network, spec, pixels, directions)

        with closing(ordered_map(detect, map(_snapshot, images), plan.workers)) as futures:
            for future in futures:
                yield future.result()


def _snapshot(image: ImageSource) -> ImageSource:
    """Return what a worker can read later. The caller may fill the same array again, or close or move on in a file."""
    if isinstance(image, (str, bytes, os.PathLike)):
        return image
    return as_rgb(image).copy()


def _detect(network: Network, spec: ModelSpec, pixels: np.ndarray, directions: bool) -> Detections:
    views = choose_views(network, spec, pixels)
    found = views[0].detections if len(views) == 1 else fuse(views)
    found = found.select(text_heights(found.quads) >= MIN_BOX_SIDE).ranked(spec.min_confidence)
    words = Detections(found.quads, found.scores, found.curves, (pixels.shape[1], pixels.shape[0]))
    return words.with_directions(pixels) if directions else words
