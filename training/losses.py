"""The terms that model.py's losses are made of. Maps are (n, h, w, channels)."""

from __future__ import annotations

from nets.tf import tf

ANGLE_WEIGHT = 20
MIN_TEXT_SHARE = 0.01


def dice_loss(truth: tf.Tensor, predicted: tf.Tensor, weight: tf.Tensor) -> tf.Tensor:
    """One less the dice coefficient of the whole batch."""
    overlap = tf.reduce_sum(truth * predicted * weight)
    return 1 - 2 * overlap / (tf.reduce_sum(truth * weight) + tf.reduce_sum(predicted * weight) + 1e-5)


def cross_entropy_loss(truth: tf.Tensor, predicted: tf.Tensor, weight: tf.Tensor) -> tf.Tensor:
    """Cross-entropy of all pixels, over twice the number of text pixels, so that easy background cannot dilute it."""
    likelihood = truth * predicted + (1 - truth) * (1 - predicted)
    text_share = tf.maximum(tf.reduce_mean(truth * weight), MIN_TEXT_SHARE)
    return -tf.reduce_mean(weight * tf.log(likelihood + 1e-6)) / (2 * text_share)


def rbox_loss(truth: tf.Tensor, predicted: tf.Tensor) -> tf.Tensor:
    """At each pixel, -log IoU of the two boxes as if they had one angle, plus a penalty for the angle between them."""
    true_distances, true_angle = tf.split(truth, [4, 1], axis=-1)
    distances, angle = tf.split(predicted, [4, 1], axis=-1)
    overlap = _area(tf.minimum(true_distances, distances))
    union = _area(true_distances) + _area(distances) - overlap
    return -tf.log((overlap + 1) / (union + 1)) + ANGLE_WEIGHT * (1 - tf.cos(angle - true_angle))


def _area(distances: tf.Tensor) -> tf.Tensor:
    top, right, bottom, left = tf.split(distances, 4, axis=-1)
    return (top + bottom) * (left + right)
