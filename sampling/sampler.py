"""What every sampler takes and gives."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Sequence

import numpy as np

from east.datasets.dataset import Sample
from east.geometry.curves import Curves
from east.geometry.quads import text_heights
from sampling.image_store import ImageStore
from settings import Settings


@dataclass(frozen=True)
class Crop:
    """One training example, with its labels in its own pixels."""

    image: np.ndarray  # (input_size, input_size, 3) RGB bytes
    quads: np.ndarray
    ignored: np.ndarray  # True for each don't-care quad
    source: Path
    curves: Curves = field(default_factory=dict)


class CropAnchor(NamedTuple):
    """A point in a training image that a crop is aimed at."""

    sample: int  # the image's number in the training set
    x: float
    y: float
    text_height: float = 0  # of the word or false detection there

    @classmethod
    def at_centre_of(cls, sample: int, quad: np.ndarray) -> CropAnchor:
        x, y = quad.mean(axis=0).tolist()
        return cls(sample, x, y, float(text_heights(quad)))


class Sampler(ABC):
    """Draws random crops from a data set."""

    def __init__(
        self, samples: Sequence[Sample], images: ImageStore, settings: Settings, hard_negatives: Sequence[CropAnchor]
    ) -> None:
        self.samples = samples
        self.images = images
        self.settings = settings
        self.hard_negatives = hard_negatives

    @abstractmethod
    def __call__(self, rng: np.random.Generator) -> Crop:
        """Draw one crop, which depends on nothing but the state of `rng`."""
