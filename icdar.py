"""Training examples: a crop of a labelled image, and the maps that the network should give for it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, NamedTuple, Sequence

import cv2
import numpy as np

from east.dataset import Sample
from east.encodings import ENCODINGS
from east.geometry import STRIDE, cells_inside, clockwise, edge_lengths, encode_rbox, levelling, shrink
from training.lettering import paste_sign
from training.long_lines import paste_part_of_line
from training.settings import Settings

RIM_WEIGHT = 0.3
CUT_WORD_WEIGHT = 0.1
TYPICAL_CORE_CELLS, WORD_WEIGHT_RANGE = 40, (0.3, 1.6)
ARGMAN = Settings()


class Targets(NamedTuple):
    """Float32 maps of shape (height, width, channels). The last three serve some losses only."""

    score: np.ndarray  # 1 in each word's shrunk core
    geometry: np.ndarray  # in the cores
    training_mask: np.ndarray  # 0 over don't-care and tiny words
    score_weight: np.ndarray  # the mask, lowered on the rim between core and outline, where labels are least sure
    geometry_weight: np.ndarray  # sums to the root of a word's area, so that large words do not drown small ones
    depth: np.ndarray  # in the cores: the distance to the nearest edge, over the word's short side

    @staticmethod
    def channels(geometry: str) -> tuple[int, ...]:
        return (1, len(ENCODINGS[geometry].channels), 1, 1, 1, 1)


def draw_targets(
    im_size: tuple[int, int], quads: np.ndarray, ignored: np.ndarray, settings: Settings = ARGMAN, stride: int = STRIDE
) -> Targets:
    """The maps for an image of `im_size` (height, width), with one cell for every `stride` pixels."""
    shape = (math.ceil(im_size[0] / stride), math.ceil(im_size[1] / stride))
    encoding = ENCODINGS[settings.geometry]
    maps = Targets(*(np.zeros((*shape, channels), np.float32) for channels in Targets.channels(settings.geometry)))
    maps.training_mask[:] = maps.score_weight[:] = 1
    in_word = np.zeros_like(maps.score)
    ignored = ignored | (edge_lengths(quads).min(axis=1) < settings.min_text_size)
    in_view = ((quads.max(axis=1) >= 0) & (quads.min(axis=1) < im_size[::-1])).all(axis=1)
    for quad, shrunk, ignore in zip(quads[in_view], shrink(quads[in_view], encoding.shrink_ratio), ignored[in_view]):
        whole, core = cells_inside(quad, shape, stride), cells_inside(shrunk, shape, stride)
        pixels = np.column_stack(core[::-1]) * stride
        in_word[whole] = maps.score[core] = 1
        if ignore:
            maps.training_mask[whole] = 0
        maps.geometry[core] = encoding.encode(quad, pixels)
        maps.depth[core] = _depths(quad, pixels)
        root_area = math.sqrt(max(len(pixels), 1))
        word_weight = 1.0
        if settings.favour_small_words:
            word_weight = np.clip(math.sqrt(TYPICAL_CORE_CELLS) / root_area, *WORD_WEIGHT_RANGE)
        is_cut = (quad < 0).any() or (quad > im_size[::-1]).any()
        maps.score_weight[whole] = word_weight
        maps.geometry_weight[core] = word_weight * (CUT_WORD_WEIGHT if is_cut else 1) / root_area
    maps.score_weight[in_word > maps.score] *= RIM_WEIGHT
    maps.score_weight[:] *= maps.training_mask
    maps.geometry_weight[:] *= maps.training_mask
    return maps


def _depths(quad: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    distances = encode_rbox(quad, pixels)[:, :4]
    short_side = (distances[:, :2] + distances[:, 2:]).min(axis=1, keepdims=True)
    return distances.min(axis=1, keepdims=True) / np.maximum(short_side, 1e-9)


def generate_rbox(
    im_size: tuple[int, int], polys: np.ndarray, tags: Sequence[bool] | np.ndarray, min_text_size: int = 10
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """argman's full-size maps: score (h, w), geometry (h, w, 5) and training_mask (h, w). `tags` marks don't-care.

    >>> score, geometry, mask = generate_rbox((64, 128), np.array([[[8, 8], [108, 8], [108, 48], [8, 48]]]), [False])
    >>> geometry[28, 38].tolist()
    [20.0, 70.0, 20.0, 30.0, 0.0]
    """
    quads = np.array([clockwise(quad) for quad in np.asarray(polys, float)]).reshape(-1, 4, 2)
    targets = draw_targets(im_size, quads, np.asarray(tags, bool), Settings(min_text_size=min_text_size), stride=1)
    return targets.score[..., 0].astype(np.uint8), targets.geometry, targets.training_mask[..., 0].astype(np.uint8)


@dataclass(frozen=True)
class Crop:
    image: np.ndarray  # (input_size, input_size, 3) RGB bytes
    quads: np.ndarray
    ignored: np.ndarray
    source: Path


class Spot(NamedTuple):
    """A place in a training image."""

    sample: int
    x: float
    y: float
    text_height: float = 0  # of the word or false detection there

    @classmethod
    def at(cls, sample: int, quad: np.ndarray) -> Spot:
        x, y = quad.mean(axis=0).tolist()
        return cls(sample, x, y, float(edge_lengths(quad).min()))


@dataclass
class Sampler:
    """Draws random crops from a data set."""

    samples: Sequence[Sample]
    settings: Settings
    hard_negatives: Sequence[Spot]
    load_image: Callable[[int], np.ndarray]

    def __post_init__(self) -> None:
        """For a sampler's own preparation."""

    def __call__(self, rng: np.random.Generator) -> Crop:
        raise NotImplementedError


class ArgmanSampler(Sampler):
    """A window of a rescaled image that cuts no word, padded with black to a square, then shrunk to size."""

    SCALES = (0.5, 1, 2, 3)
    BACKGROUND_SHARE = 3 / 8
    WINDOW_TRIES = 50

    def __call__(self, rng: np.random.Generator) -> Crop:
        while True:  # ends, since a set has a word, and the whole image always serves as that word's window
            index = int(rng.integers(len(self.samples)))
            image, words = self.load_image(index), self.samples[index].words
            scale = rng.choice(self.SCALES)
            wants_text = rng.random() >= self.BACKGROUND_SHARE
            low, high, inside = self._window(image, words.quads, wants_text, rng)
            if inside.any() == wants_text:
                break
        size = self.settings.input_size
        window = image[low[1] : high[1], low[0] : high[0]]
        width, height = np.maximum(np.rint((high - low) * min(scale, size / (high - low).max())), 1).astype(int)
        canvas = np.zeros((size, size, 3), np.uint8)
        canvas[:height, :width] = cv2.resize(window, (int(width), int(height)))
        quads = (words.quads[inside] - low) * (width, height) / (high - low)
        return Crop(canvas, quads, words.ignored[inside], self.samples[index].path)

    def _window(
        self, image: np.ndarray, quads: np.ndarray, wants_text: bool, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The top left and bottom right of a window whose sides pass between the words, and which words are in it."""
        extent = np.array(image.shape[1::-1])
        starts, ends = np.clip(quads.min(axis=1), 0, extent), np.clip(quads.max(axis=1), 0, extent)
        sides = []
        for axis, length in enumerate(extent):
            # Lines up to a tenth outside the image land on its border, so that words there are drawn as often.
            lines = np.clip(np.arange(-(length // 10), length + length // 10 + 1), 0, length)[:, None]
            clear = lines[~((starts[:, axis] < lines) & (lines < ends[:, axis])).any(axis=1), 0]
            sides.append(np.sort(rng.choice(clear, (self.WINDOW_TRIES, 2))))
        for low, high in np.stack(sides, axis=-1):
            inside = ((low <= starts) & (ends <= high)).all(axis=1)
            large_enough = (high - low >= np.maximum(self.settings.min_crop_side_ratio * extent, 1)).all()
            if large_enough and inside.any() == wants_text:
                return low, high, inside
        return np.zeros(2, int), extent, np.ones(len(quads), bool)


class WordSampler(Sampler):
    """A turned, stretched and relit window round a readable word, a false detection or any point.

    Little of a street scene is text, so small crops aimed like this teach more per pixel than argman's.
    """

    NEAR_ZOOM = 0.7  # further out, the text aimed at must stay LEGIBLE_HEIGHT high
    LEGIBLE_HEIGHT = 20
    ROTATION_SIGMA = math.radians(6)
    SIDEWAYS_SHARE = 0.12  # of the tilted crops
    ASPECT_SIGMA = 0.12
    WORD_SHARE = 0.85
    HARD_NEGATIVE_SHARE = 0.25  # taken from the words' share, once there are any

    def __post_init__(self) -> None:
        # A crop round one word shows its neighbours too, so even odds for each word would overuse crowded images.
        odds = np.sqrt([np.count_nonzero(~sample.words.ignored) for sample in self.samples])
        self._image_odds = odds / odds.sum()

    def __call__(self, rng: np.random.Generator) -> Crop:
        size = self.settings.input_size
        spot = self._choose_spot(rng)
        image, words = self.load_image(spot.sample), self.samples[spot.sample].words

        scale = self._choose_zoom(spot, rng)
        stretch = math.exp(rng.normal(0, self.ASPECT_SIGMA) / 2)
        scales = np.array([scale * stretch, scale / stretch])
        angle = self._choose_angle(rng)
        linear = levelling(angle) * scales

        extent = np.array(image.shape[1::-1])
        reach = size / 2 / scales
        margin = np.minimum(0.9 * reach, extent / 2)  # keeps the window mostly on the image
        centre = np.clip((spot.x, spot.y) + rng.uniform(-0.7, 0.7, 2) * reach, margin, extent - margin)
        shift = size / 2 - linear @ centre
        # warpAffine counts from the centre of a pixel, and labels from its corner.
        matrix = np.column_stack([linear, shift + linear.sum(axis=1) / 2 - 0.5])
        window = cv2.warpAffine(image, matrix, (size, size))
        quads, ignored = words.quads @ linear.T + shift, words.ignored
        if _chance(self.settings.rendered_share, rng):
            if self.settings.rendered_lines:
                rendered = paste_part_of_line(window, quads, rng)
            else:
                rendered = paste_sign(window, quads, self._choose_angle(rng), rng)
            quads, ignored = np.concatenate([quads, rendered]), np.pad(ignored, (0, len(rendered)))
        if _chance(self.settings.recoloured_share, rng):
            window = _recolour(window, rng)
        return Crop(_relight(window, rng), quads, ignored, self.samples[spot.sample].path)

    def _choose_zoom(self, spot: Spot, rng: np.random.Generator) -> float:
        least, most = self.settings.min_zoom, self.settings.max_zoom
        if spot.text_height:  # only large text is worth a distant view
            least = np.clip(self.LEGIBLE_HEIGHT / spot.text_height, least, max(least, min(self.NEAR_ZOOM, most)))
        return math.exp(rng.uniform(math.log(least), math.log(most)))

    def _choose_angle(self, rng: np.random.Generator) -> float:
        angle = rng.normal(0, self.ROTATION_SIGMA)
        if not _chance(self.settings.tilted_share, rng):
            return angle
        if rng.random() < self.SIDEWAYS_SHARE:
            return angle + rng.choice([-1, 1]) * math.pi / 2
        return math.radians(rng.uniform(-self.settings.max_tilt, self.settings.max_tilt))

    def _choose_spot(self, rng: np.random.Generator) -> Spot:
        draw = rng.random()
        if self.hard_negatives and draw < self.HARD_NEGATIVE_SHARE:
            return self.hard_negatives[int(rng.integers(len(self.hard_negatives)))]
        if draw < self.WORD_SHARE:
            index = int(rng.choice(len(self.samples), p=self._image_odds))
            words = self.samples[index].words
            return Spot.at(index, rng.choice(words.quads[~words.ignored]))
        index = int(rng.integers(len(self.samples)))
        return Spot(index, *rng.uniform(0, self.load_image(index).shape[1::-1]))


def _chance(share: float, rng: np.random.Generator) -> bool:
    return share > 0 and rng.random() < share


def _recolour(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Other hues and saturation, so that a brand's colours cannot stand in for its letters."""
    saturation = rng.uniform(0, 1.4)
    return cv2.transform(image, saturation * rng.permutation(np.eye(3)) + (1 - saturation) / 3)


def _relight(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Random contrast, brightness and colour cast."""
    levels = np.arange(256)[:, None, None]
    contrast, brightness, cast = math.exp(rng.normal(0, 0.2)), rng.normal(0, 15), np.exp(rng.normal(0, 0.05, 3))
    table = ((levels - 110) * contrast + 110 + brightness) * cast
    return cv2.LUT(image, np.clip(table, 0, 255).astype(np.uint8))


SAMPLERS = {"argman": ArgmanSampler, "words": WordSampler}
