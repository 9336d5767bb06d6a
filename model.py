"""The EAST network and its loss. Variables have argman/EAST's names, so its checkpoints load as they are."""

from __future__ import annotations

import math

from east.spec import ModelSpec
from nets import BACKBONES
from nets.layers import BATCH_NORM_DECAY, conv_bn
from nets.tf import slim, tf
from training.losses import cross_entropy_loss, dice_loss, rbox_loss

RGB_MEANS = (123.68, 116.78, 103.94)
MERGE_SCOPE = "feature_fusion"
SCORE_HEAD, DISTANCE_HEAD, ANGLE_HEAD = "Conv_7", "Conv_8", "Conv_9"
DICE_WEIGHT = 0.01
ARGMAN = ModelSpec()


def model(
    images: tf.Tensor,
    weight_decay: float = 1e-5,
    is_training: bool = True,
    *,
    spec: ModelSpec = ARGMAN,
    freeze_backbone_statistics: bool = False,
    batch_norm_decay: float = BATCH_NORM_DECAY,
    dtype: tf.DType = tf.float32,
) -> tuple[tf.Tensor, tf.Tensor]:
    """The score (n, h/4, w/4, 1) and RBOX geometry (n, h/4, w/4, 5) of RGB images, 0-255, sides a multiple of 32.

    Weight decay goes to the REGULARIZATION_LOSSES collection, and batch-norm updates to UPDATE_OPS.

        images = tf.placeholder(tf.float32, [None, None, None, 3])
        score, geometry = model(images, is_training=False)
    """
    regularizer = slim.l2_regularizer(weight_decay) if weight_decay else None
    inputs = tf.cast(tf.cast(images, tf.float32) - RGB_MEANS, dtype)
    with slim.arg_scope([conv_bn], is_training=is_training, decay=batch_norm_decay, regularizer=regularizer):
        with slim.arg_scope([conv_bn], is_training=is_training and not freeze_backbone_statistics):
            taps = BACKBONES[spec.backbone](inputs)
        with tf.variable_scope(MERGE_SCOPE):
            features = tf.cast(_merge(taps, spec.merge_width), tf.float32)  # bfloat16 is too coarse for distances
            with slim.arg_scope([slim.conv2d], activation_fn=tf.sigmoid, weights_regularizer=regularizer):
                return _heads(features, spec.text_scale)


def _merge(taps: list[tf.Tensor], width: int) -> tf.Tensor:
    """The U-Net branch: from stride 32 back to 4, taking in one finer feature map at each doubling."""
    scopes = iter(["Conv"] + [f"Conv_{number}" for number in range(1, 7)])
    net = taps[-1]
    for tap, channels in zip(reversed(taps[:-1]), (4 * width, 2 * width, width)):
        net = conv_bn(tap, channels, 1, next(scopes), coarse=net)
        net = conv_bn(net, channels, 3, next(scopes))
    return conv_bn(net, width, 3, next(scopes))


def _heads(features: tf.Tensor, text_scale: int) -> tuple[tf.Tensor, tf.Tensor]:
    score = slim.conv2d(features, 1, 1, scope=SCORE_HEAD)
    distances = slim.conv2d(features, 4, 1, scope=DISTANCE_HEAD) * text_scale
    angle = (slim.conv2d(features, 1, 1, scope=ANGLE_HEAD) - 0.5) * (math.pi / 2)
    return score, tf.concat([distances, angle], axis=-1)


def loss(
    y_true_cls: tf.Tensor, y_pred_cls: tf.Tensor, y_true_geo: tf.Tensor, y_pred_geo: tf.Tensor, training_mask: tf.Tensor
) -> tf.Tensor:
    """argman's loss: IoU and angle on text pixels, averaged over all pixels, plus a hundredth of the dice loss."""
    geometry = tf.reduce_mean(rbox_loss(y_true_geo, y_pred_geo) * y_true_cls * training_mask)
    return geometry + DICE_WEIGHT * dice_loss(y_true_cls, y_pred_cls, training_mask)


def balanced_loss(
    y_true_cls: tf.Tensor,
    y_pred_cls: tf.Tensor,
    y_true_geo: tf.Tensor,
    y_pred_geo: tf.Tensor,
    score_weight: tf.Tensor,
    geometry_weight: tf.Tensor,
) -> tf.Tensor:
    """Dice, cross-entropy and geometry, each of about the same size however much of the batch is text."""
    geometry = tf.reduce_sum(rbox_loss(y_true_geo, y_pred_geo) * geometry_weight) / (tf.reduce_sum(geometry_weight) + 1)
    return (
        dice_loss(y_true_cls, y_pred_cls, score_weight)
        + cross_entropy_loss(y_true_cls, y_pred_cls, score_weight)
        + 1.5 * geometry
    )
