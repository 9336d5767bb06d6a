"""The EAST network and its loss. Variables have argman/EAST's names, so its checkpoints load as they are."""

from __future__ import annotations

from typing import Callable, NamedTuple

from east.spec import ModelSpec
from nets import BACKBONES, heads
from nets.layers import BATCH_NORM_DECAY, conv_bias, conv_bn
from nets.lstm import row_and_column_lstm
from nets.tf import slim, tf
from training import losses

RGB_MEANS = (123.68, 116.78, 103.94)
MERGE_SCOPE = "feature_fusion"
ARGMAN = ModelSpec()


class Head(NamedTuple):
    build: Callable[[tf.Tensor, int], tf.Tensor]
    loss: losses.GeometryLoss


# east.encodings has each geometry's other half, which needs no TensorFlow.
HEADS = {
    "RBOX": Head(heads.rbox, losses.rbox_loss),
    "QUAD": Head(heads.quad, losses.quad_loss),
    "ENDS": Head(heads.ends, losses.ends_loss),
}
CONTEXTS = {"none": lambda features, dropout_seed: features, "lstm": row_and_column_lstm}


class Outputs(NamedTuple):
    score: tf.Tensor
    geometry: tf.Tensor
    stages: list[tf.Tensor]  # the merge branch's features at strides 16, 8 and 4


def model(images: tf.Tensor, weight_decay: float = 1e-5, is_training: bool = True) -> tuple[tf.Tensor, tf.Tensor]:
    """argman's score (n, h/4, w/4, 1) and RBOX geometry (n, h/4, w/4, 5) of RGB images, 0-255, sides a multiple of 32.

    Weight decay goes to the REGULARIZATION_LOSSES collection, and batch-norm updates to UPDATE_OPS.

        images = tf.placeholder(tf.float32, [None, None, None, 3])
        score, geometry = model(images, is_training=False)
    """
    return build(images, ARGMAN, weight_decay, is_training)[:2]


def build(
    images: tf.Tensor,
    spec: ModelSpec,
    weight_decay: float = 0,
    is_training: bool = False,
    *,
    freeze_backbone_statistics: bool = False,
    batch_norm_decay: float = BATCH_NORM_DECAY,
    dropout_seed: tf.Tensor | None = None,
    dtype: tf.DType = tf.float32,
    is_centred: bool = False,
) -> Outputs:
    """Any member of the family: a backbone, the merge branch, maybe context, and the heads.

    `is_centred` says that the images have had RGB_MEANS taken off already.
    """
    regularizer = slim.l2_regularizer(weight_decay) if weight_decay else None
    inputs = tf.cast(images if is_centred else tf.cast(images, tf.float32) - RGB_MEANS, dtype)
    normalising = slim.arg_scope([conv_bn], is_training=is_training, decay=batch_norm_decay)
    with normalising, slim.arg_scope([conv_bn, conv_bias], regularizer=regularizer):
        with slim.arg_scope([conv_bn], is_training=is_training and not freeze_backbone_statistics):
            taps = BACKBONES[spec.backbone].build(inputs)
        with tf.variable_scope(MERGE_SCOPE):
            stages = _merge(taps, spec.merge_width)
            features = tf.cast(stages[-1], tf.float32)  # bfloat16 is too coarse for distances
            features = CONTEXTS[spec.context](features, dropout_seed)
            with slim.arg_scope([slim.conv2d], weights_regularizer=regularizer):
                return Outputs(heads.score(features), HEADS[spec.geometry].build(features, spec.text_scale), stages)


def _merge(taps: list[tf.Tensor], width: int) -> list[tf.Tensor]:
    """The U-Net branch: from stride 32 back to 4, taking in one finer feature map at each doubling."""
    scopes = iter(["Conv"] + [f"Conv_{number}" for number in range(1, 7)])
    net, stages = taps[-1], []
    for tap, channels in zip(reversed(taps[:-1]), (4 * width, 2 * width, width)):
        net = conv_bn(tap, channels, 1, next(scopes), coarse=net)
        net = conv_bn(net, channels, 3, next(scopes))
        stages.append(net)
    return [*stages[:-1], conv_bn(net, width, 3, next(scopes))]


def loss(
    y_true_cls: tf.Tensor, y_pred_cls: tf.Tensor, y_true_geo: tf.Tensor, y_pred_geo: tf.Tensor, training_mask: tf.Tensor
) -> tf.Tensor:
    """argman's loss: IoU and angle on text pixels, averaged over all pixels, plus a hundredth of the dice loss."""
    terms = losses.rbox_loss(y_true_geo, y_pred_geo, y_true_cls * training_mask)
    return losses.argman_sum(losses.dice_loss(y_true_cls, y_pred_cls, training_mask), terms, y_true_cls)
