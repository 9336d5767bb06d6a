"""Learning from a trained model as well as from labels, which stands in for ImageNet where a backbone has none."""

from __future__ import annotations

from typing import Any, Callable

import model
from nets.layers import conv_bias
from nets.tf import tf
from training.checkpoints import Checkpoint

SCOPE = "teacher"
FEATURE_WEIGHT = 1.0
TEXT_EMPHASIS = 20  # a cell on text counts this much more than background, which most cells are


def distillation_loss(images: tf.Tensor, student: model.Outputs, teacher: Checkpoint, dtype: tf.DType) -> tf.Tensor:
    """How far the student's merge branch is from predicting the teacher's, through a 1x1 convolution at each stage."""

    def constant(getter: Callable, name: str, *args: Any, **kwargs: Any) -> tf.Tensor:
        return tf.constant(teacher.value(name[len(SCOPE) + 1 :], averaged=True))  # so that no checkpoint holds it

    with tf.variable_scope(SCOPE, custom_getter=constant):
        taught = model.build(images, teacher.spec, dtype=dtype)

    loss = 0
    for number, (ours, theirs) in enumerate(zip(student.stages, taught.stages)):
        side = int(taught.score.shape[1]) // int(theirs.shape[1])
        weight = 1 + TEXT_EMPHASIS * tf.nn.max_pool2d(taught.score, side, side, "VALID")
        guess = conv_bias(ours, int(theirs.shape[-1]), 1, f"{model.MERGE_SCOPE}/distillation{number}", relu=False)
        theirs, guess = tf.cast(theirs, tf.float32), tf.cast(guess, tf.float32)
        loss += tf.reduce_mean(weight * tf.square(guess - theirs)) / tf.reduce_mean(weight * tf.square(theirs))
    return FEATURE_WEIGHT * loss
