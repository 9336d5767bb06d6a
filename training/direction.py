"""Train the classifier that tells which way up a word is: `python -m training.direction`.

It takes multigpu_train.py's data flags. Each label must start at its word's own top left, as those of ICDAR 2015,
Total-Text and render_set.py do.
"""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import NamedTuple, Sequence

import cv2
import numpy as np
from tqdm import tqdm

from east.cli.running import run_command
from east.datasets.dataset import Sample
from east.datasets.words import Words
from east.detection.direction import PATCH_HEIGHT, PATCH_WIDTH, cut_patches, first_long_edges
from east.geometry.curves import CURVE_POINTS, fit_curve, middle_third
from east.geometry.quads import starting_at, text_heights
from east.io.images import read_image
from east.io.output_folder import atomic_write
from hardware.devices import CPU, compute_type
from model_io.onnx_export import convert
from nets.layers import conv_bn, conv_linear
from nets.tf import slim, tf
from training.data import load_training_data
from training.flags import parse_flags

WORDS_PER_IMAGE = 48  # for each of an image's sizes. An image with fewer words repeats them
MAX_REPEATS = 3
SHRUNK_HEIGHTS = (9, 22)  # each image is also shrunk until its usual word is about so many pixels high
JITTER = 0.09  # of each vertex, in text heights
BATCH_SIZE = 128
VALIDATION_BATCHES = 100
LEARNING_RATE = 4e-3
LABEL_SMOOTHING = 0.002  # a few labels start at the wrong vertex


class Examples(NamedTuple):
    patches: np.ndarray
    labels: np.ndarray  # the corner of each patch, clockwise from its top left, that is its word's own top left


def classifier(patches: tf.Tensor, is_training: bool, dtype: tf.DType = tf.float32) -> tf.Tensor:
    """Return the four logits of each of (n, height, width) grey patches."""
    net = tf.cast(patches, tf.float32)[..., None]
    net -= tf.reduce_mean(net, [1, 2], keepdims=True)
    net /= tf.reduce_mean(tf.abs(net), [1, 2], keepdims=True) + 4
    with tf.variable_scope("direction", reuse=tf.AUTO_REUSE), slim.arg_scope(
        [conv_bn], is_training=is_training, decay=0.99
    ):
        net = conv_bn(tf.cast(net, dtype), 32, 5, "conv1", stride=2)
        net = conv_bn(net, 48, 3, "conv2", stride=2)
        net = conv_bn(net, 48, 3, "conv3")
        net = conv_bn(net, 96, 3, "conv4", stride=2)
        net = conv_bn(net, 96, 3, "conv5")
        # Where a stroke is, high or low, says which way up it is. So the rows become channels before the mean.
        _, rows, columns, channels = net.shape.as_list()
        net = tf.reshape(tf.transpose(net, [0, 2, 1, 3]), [-1, 1, columns, rows * channels])
        net = tf.cast(conv_bn(net, 160, 1, "conv6"), tf.float32)
        return tf.reduce_mean(conv_linear(net, 4, "logits"), [1, 2])


def cut_examples(samples: Sequence[Sample], rng: np.random.Generator) -> Examples:
    """Cut patches of words through inexact boxes, as a detector's are."""
    patches, labels = [], []
    for sample in tqdm(samples, "cutting", unit="image", leave=False, disable=None):
        quads = _own_quads(sample.words)
        if not len(quads):
            continue
        image = read_image(sample.path)
        small = min(1, rng.uniform(*SHRUNK_HEIGHTS) / np.median(text_heights(quads)))
        for scale in (1, small):
            chosen = scale * rng.permutation(np.repeat(quads, MAX_REPEATS, axis=0))[:WORDS_PER_IMAGE]
            chosen += rng.normal(0, JITTER, chosen.shape) * text_heights(chosen)[:, None, None]
            first = first_long_edges(chosen)
            resized = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            patches.append(cut_patches(resized, starting_at(chosen, first)))
            labels.append(-first % 4)
    return Examples(np.concatenate(patches), np.concatenate(labels))


def _own_quads(words: Words) -> np.ndarray:
    """Return the readable words' quads, or the middles of their curves, each from its word's own top left."""
    quads = []
    for quad, outline, is_ignored in zip(words.quads, words.outlines, words.ignored):
        if is_ignored:
            continue
        curve = fit_curve(outline) if len(outline) > 4 else None
        if curve is None:
            first = np.linalg.norm(quad - outline[0], axis=1).argmin()
        else:  # it is either the right way round already, or half a turn from that
            starts = curve[[0, CURVE_POINTS]]
            quad, first = middle_third(curve), 2 * np.linalg.norm(starts - outline[0], axis=1).argmin()
        quads.append(np.roll(quad, -first, axis=0))
    return np.reshape(quads, (-1, 4, 2))


def draw_batch(examples: Examples, rng: np.random.Generator) -> Examples:
    """Half of the patches are turned upside down, and some become their negatives."""
    chosen = rng.integers(len(examples.labels), size=BATCH_SIZE)
    patches, labels = examples.patches[chosen], examples.labels[chosen]
    patches[::2], labels[::2] = patches[::2, ::-1, ::-1], (labels[::2] + 2) % 4
    patches[: BATCH_SIZE // 4] = 255 - patches[: BATCH_SIZE // 4]
    return Examples(patches, labels)


def train(training: Examples, validation: Examples | None, steps: int, rng: np.random.Generator) -> bytes:
    """Return the content of the trained classifier's ONNX file."""
    with tf.Graph().as_default(), tf.Session() as session:
        tf.set_random_seed(0)
        patches = tf.placeholder(tf.uint8, [None, PATCH_HEIGHT, PATCH_WIDTH])
        labels, rate = tf.placeholder(tf.int32, [None]), tf.placeholder(tf.float32, [])
        logits = classifier(patches, is_training=True, dtype=compute_type([CPU], wants_bfloat16=True))
        loss = tf.losses.softmax_cross_entropy(tf.one_hot(labels, 4), logits, label_smoothing=LABEL_SMOOTHING)
        with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
            train_op = tf.train.AdamOptimizer(rate).minimize(loss)
        probabilities = tf.nn.softmax(classifier(patches, is_training=False))

        session.run(tf.global_variables_initializer())
        for step in tqdm(range(steps), "training", unit="step", leave=False, disable=None):
            batch, share_left = draw_batch(training, rng), 1 - step / steps
            session.run(train_op, {patches: batch.patches, labels: batch.labels, rate: LEARNING_RATE * share_left})
        if validation:
            is_right = []
            for _ in range(VALIDATION_BATCHES):
                batch = draw_batch(validation, rng)
                is_right.append(session.run(probabilities, {patches: batch.patches}).argmax(axis=1) == batch.labels)
            print(f"{np.mean(is_right):.1%} of validation patches are right, with no help from their neighbours.")
        return convert(session, {"patches": patches}, {"probabilities": probabilities}).SerializeToString()


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--output", type=Path, required=True, metavar="FILE", help="the ONNX file to write")
    parser.add_argument("--steps", type=int, default=30000, metavar="N", help="the steps of training (default: 30000)")
    flags, data_flags = parser.parse_known_args(argv)
    settings, _, _ = parse_flags(data_flags, __doc__)
    data, rng = load_training_data(settings), np.random.default_rng(settings.seed)
    validation = cut_examples(data.validation, rng) if data.validation else None
    flags.output.parent.mkdir(parents=True, exist_ok=True)
    atomic_write(flags.output, train(cut_examples(data.training, rng), validation, flags.steps, rng))
    print(f"Wrote {flags.output}")


if __name__ == "__main__":
    run_command(main)
