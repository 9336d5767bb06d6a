"""Training examples: the maps that the network should give (the paper's section 3.3), and argman's crops."""

from __future__ import annotations

import math
from typing import NamedTuple, Sequence, Tuple

import cv2
import numpy as np

from east.geometry.curves import Curves, shrink_curve, word_heights
from east.geometry.encodings import ENCODINGS, encode_curved_rbox, encode_rbox
from east.geometry.quads import STRIDE, cells_filled, cells_inside, clockwise, shrink
from east.io.images import image_size
from sampling.sampler import Crop, Sampler
from settings import Settings

ARGMAN = Settings()

# These shape the weight maps, which are not in the paper.
RIM_WEIGHT = 0.3
CUT_WORD_WEIGHT = 0.1
TYPICAL_CORE_CELLS = 40
MIN_WORD_WEIGHT, MAX_WORD_WEIGHT = 0.3, 1.6

Cells = Tuple[np.ndarray, np.ndarray]  # the rows and the columns of some cells of a map


class Targets(NamedTuple):
    """Float32 maps of shape (height, width, channels)."""

    # The paper's three maps.
    score: np.ndarray  # 1 in each word's core, which is its quad shrunk
    geometry: np.ndarray  # in the cores: the word's box, as seen from each cell
    training_mask: np.ndarray  # 0 over don't-care and tiny words

    # Weights that only some other losses use.
    score_weight: np.ndarray  # the mask, lowered on the rim between core and outline, where labels are least sure
    geometry_weight: np.ndarray  # sums to the square root of a core's area, so large words do not drown small ones
    edge_distance: np.ndarray  # in the cores: the distance to the nearest edge, over the word's short side

    @staticmethod
    def channels(geometry: str) -> tuple[int, ...]:
        """Return the number of channels of each map."""
        return (1, len(ENCODINGS[geometry].channels), 1, 1, 1, 1)


class WordCells(NamedTuple):
    """Where one word lies on the maps."""

    vertices: np.ndarray  # its quad, or its curve
    is_ignored: bool
    outline: Cells  # all the cells within those
    core: Cells  # the cells within them once they are shrunk
    core_pixels: np.ndarray  # (n, 2): the x and y in the image that each core cell stands for

    def rboxes(self) -> np.ndarray:
        encode = encode_rbox if len(self.vertices) == 4 else encode_curved_rbox
        return encode(self.vertices, self.core_pixels)


def generate_rbox(
    im_size: tuple[int, int], polys: np.ndarray, tags: Sequence[bool] | np.ndarray, min_text_size: int = 10
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return argman's full-size maps: score (h, w), geometry (h, w, 5) and training_mask (h, w).

    `polys` are the words' quads, and `tags` marks those that are don't-care.

    >>> score, geometry, mask = generate_rbox((64, 128), np.array([[[8, 8], [108, 8], [108, 48], [8, 48]]]), [False])
    >>> geometry[28, 38].tolist()
    [20.0, 70.0, 20.0, 30.0, 0.0]
    """
    quads = np.array([clockwise(quad) for quad in np.asarray(polys, float)]).reshape(-1, 4, 2)
    targets = draw_targets(im_size, quads, np.asarray(tags, bool), Settings(min_text_size=min_text_size), stride=1)
    return targets.score[..., 0].astype(np.uint8), targets.geometry, targets.training_mask[..., 0].astype(np.uint8)


def targets_for(crop: Crop, settings: Settings) -> Targets:
    return draw_targets(crop.image.shape[:2], crop.quads, crop.ignored, settings, curves=crop.curves)


def draw_targets(
    im_size: tuple[int, int],
    quads: np.ndarray,
    ignored: np.ndarray,
    settings: Settings = ARGMAN,
    stride: int = STRIDE,
    curves: Curves | None = None,
) -> Targets:
    """Draw the maps for an image of `im_size` (height, width), with one cell for every `stride` pixels."""
    shape = (math.ceil(im_size[0] / stride), math.ceil(im_size[1] / stride))
    encoding = ENCODINGS[settings.geometry]
    words = _place_words(quads, curves or {}, ignored, shape, stride, settings)

    score = np.zeros((*shape, 1), np.float32)
    geometry = np.zeros((*shape, len(encoding.channels)), np.float32)
    training_mask = np.ones((*shape, 1), np.float32)
    edge_distance = np.zeros_like(score)
    for word in words:
        rboxes = word.rboxes()
        score[word.core] = 1
        if settings.geometry == "RBOX":
            geometry[word.core] = rboxes
        else:
            geometry[word.core] = encoding.encode(word.vertices, word.core_pixels)
        short_side = (rboxes[:, :2] + rboxes[:, 2:4]).min(axis=1, keepdims=True)
        edge_distance[word.core] = rboxes[:, :4].min(axis=1, keepdims=True) / np.maximum(short_side, 1e-9)
        if word.is_ignored:
            training_mask[word.outline] = 0

    score_weight, geometry_weight = _draw_weights(words, score, im_size, settings)
    return Targets(
        score, geometry, training_mask, score_weight * training_mask, geometry_weight * training_mask, edge_distance
    )


def _place_words(
    quads: np.ndarray, curves: Curves, ignored: np.ndarray, shape: tuple[int, int], stride: int, settings: Settings
) -> list[WordCells]:
    """Shrink each word that is in view, and find its cells."""
    in_view = ((quads.max(axis=1) >= 0) & (quads.min(axis=1) < np.multiply(shape[::-1], stride))).all(axis=1)
    heights = word_heights(quads, curves)
    ignored = ignored | (heights < settings.min_text_size)
    # A core that is thinner than a cell could pass between two rows of them, so small words shrink less.
    ratio = ENCODINGS[settings.geometry].shrink_ratio
    ratios = np.where(ignored, ratio, np.clip((1 - stride / np.maximum(heights, 1e-9)) / 2, 0, ratio))
    shrunk_quads = shrink(quads, ratios[:, None, None])
    # argman's way of filling also takes the pixels that an outline touches, which makes the cores about 12% larger.
    find_cells = cells_filled if settings.sampling == "argman" else cells_inside

    words = []
    for number in np.flatnonzero(in_view).tolist():
        vertices, shrunk = quads[number], shrunk_quads[number]
        if number in curves:
            vertices, shrunk = curves[number], shrink_curve(curves[number], ratios[number])
        rows, columns = find_cells(shrunk, shape, stride)
        outline, core_pixels = find_cells(vertices, shape, stride), np.column_stack([columns, rows]) * stride
        words.append(WordCells(vertices, ignored[number], outline, (rows, columns), core_pixels))
    return words


def _draw_weights(
    words: Sequence[WordCells], score: np.ndarray, im_size: tuple[int, int], settings: Settings
) -> tuple[np.ndarray, np.ndarray]:
    """Draw the score's and the geometry's weights, before the training mask is applied."""
    score_weight, geometry_weight = np.ones_like(score), np.zeros_like(score)
    in_a_word = np.zeros(score.shape, bool)
    for word in words:
        root_area = math.sqrt(max(len(word.core_pixels), 1))
        weight = 1.0
        if settings.favour_small_words:
            weight = min(max(math.sqrt(TYPICAL_CORE_CELLS) / root_area, MIN_WORD_WEIGHT), MAX_WORD_WEIGHT)
        score_weight[word.outline] = weight
        in_a_word[word.outline] = True

        if (word.vertices < 0).any() or (word.vertices > im_size[::-1]).any():  # the network cannot see where it ends
            weight *= CUT_WORD_WEIGHT
        geometry_weight[word.core] = weight / root_area
    score_weight[in_a_word & (score == 0)] *= RIM_WEIGHT

    word_count = sum(not word.is_ignored for word in words)
    if 0 < settings.crowd_size < word_count:  # or one crop of a page would outweigh a whole batch of photos
        score_weight *= settings.crowd_size / word_count
        geometry_weight *= settings.crowd_size / word_count
    return score_weight, geometry_weight


class ArgmanSampler(Sampler):
    """Draws a window of a rescaled image that cuts no word, pads it with black to a square, and shrinks it to size."""

    SCALES = (0.5, 1, 2, 3)
    BACKGROUND_DRAWS = 3 / 8
    WINDOW_TRIES = 50

    def __call__(self, rng: np.random.Generator) -> Crop:
        # A draw that asks for background is thrown away if its window holds text. That leaves a quarter of ICDAR 2015's
        # crops as background. The loop ends, since a data set has a word, and the whole image serves as its window.
        while True:
            index = int(rng.integers(len(self.samples)))
            scale = rng.choice(self.SCALES)
            wants_text = rng.random() >= self.BACKGROUND_DRAWS
            top_left, bottom_right, inside = self._crop_area(index, wants_text, rng)
            if inside.any() == wants_text:
                return self._cut(index, top_left, bottom_right, inside, scale)

    def _crop_area(
        self, index: int, wants_text: bool, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the two corners of a window whose sides pass between the words, and which words are inside it."""
        size, quads = self.images.size(index), self.samples[index].words.quads
        word_starts, word_ends = np.clip(quads.min(axis=1), 0, size), np.clip(quads.max(axis=1), 0, size)
        x_ranges = self._clear_ranges(size[0], word_starts[:, 0], word_ends[:, 0], rng)
        y_ranges = self._clear_ranges(size[1], word_starts[:, 1], word_ends[:, 1], rng)
        min_sides = np.maximum(self.settings.min_crop_side_ratio * size, 1)
        for top_left, bottom_right in np.stack([x_ranges, y_ranges], axis=-1):
            if (bottom_right - top_left < min_sides).any():
                continue
            inside = ((top_left <= word_starts) & (word_ends <= bottom_right)).all(axis=1)
            if inside.any() or not wants_text:
                return top_left, bottom_right, inside
        return np.zeros(2, int), size, np.ones(len(quads), bool)

    def _clear_ranges(self, length: int, starts: np.ndarray, ends: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Draw pairs of positions along one side of an image, each of which lies in no word."""
        # Positions up to a tenth outside the image land on its border, so that words there are drawn as often.
        positions = np.clip(np.arange(-(length // 10), length + length // 10 + 1), 0, length)
        in_a_word = ((starts < positions[:, None]) & (positions[:, None] < ends)).any(axis=1)
        return np.sort(rng.choice(positions[~in_a_word], (self.WINDOW_TRIES, 2)))

    def _cut(
        self, index: int, top_left: np.ndarray, bottom_right: np.ndarray, inside: np.ndarray, scale: float
    ) -> Crop:
        """Scaling, padding and shrinking come to one resize, into the top left of a black square."""
        side, sample = self.settings.input_size, self.samples[index]
        scale = min(scale, side / (bottom_right - top_left).max())
        part = self.images.read(index, top_left, bottom_right, scale)
        start = np.floor(part.to_own_pixels(top_left)).clip(0).astype(int)
        end = np.ceil(part.to_own_pixels(bottom_right)).astype(int)
        window = part.pixels[start[1] : end[1], start[0] : end[0]]

        width, height = np.maximum(np.rint((bottom_right - top_left) * scale), 1).astype(int).tolist()
        image = np.zeros((side, side, 3), np.uint8)
        image[:height, :width] = cv2.resize(window, (width, height))
        quads = (part.to_own_pixels(sample.words.quads[inside]) - start) * (width, height) / image_size(window)
        return Crop(image, quads, sample.words.ignored[inside], sample.path)
