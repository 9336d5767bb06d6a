"""Every geometry, decoder and backbone, from targets to boxes and from training to ONNX."""

import numpy as np
import pytest
from helpers import rectangle, vertex_error
from tiny_runs import saved, train

import export
import model
from east import InputError
from east.decoding.decoders import decode
from east.detection.network import OnnxNetwork
from east.spec import SPEC_KEY, ModelSpec
from icdar import draw_targets
from model_io.checkpoints import assign
from model_io.tensorflow_network import TensorFlowNetwork
from nets import BACKBONES
from nets.layers import conv_crelu
from nets.tf import tf
from settings import Settings
from synth import signs
from training.pretrained import starting_weights


def maps_of(quad, geometry):
    targets = draw_targets((320, 320), quad[None], np.zeros(1, bool), Settings(sampling="words", geometry=geometry))
    return targets.score[..., 0], targets.geometry


@pytest.mark.parametrize(
    "geometry, decoder, skew, tolerance",
    [
        ("RBOX", "position", 0, 0.01),
        ("RBOX", "lines", 0, 0.01),
        ("RBOX", "corners", 0, 0.01),
        ("RBOX", "rotated_components", 0, 11),
        ("QUAD", "locality", 4, 0.01),
        ("QUAD", "position", 4, 0.01),
        ("ENDS", "ends", 4, 0.01),
    ],
)
def test_targets_decode_back_to_the_quad(geometry, decoder, skew, tolerance):
    rng = np.random.RandomState(0)
    for degrees in range(-180, 180, 15):
        quad = rectangle(160.3, 158.8, *rng.uniform((90, 30), (250, 50)), degrees) + rng.uniform(-skew, skew, (4, 2))
        (found,) = decode(*maps_of(quad, geometry), ModelSpec(geometry=geometry, decoder=decoder)).quads
        assert vertex_error(found, quad) < tolerance, degrees
        assert found[1, 0] - found[0, 0] > 0.55 * np.linalg.norm(found[1] - found[0])  # the first edge is the top


def test_published_components_are_upright_and_still_shrunk():
    (found,) = decode(*maps_of(rectangle(162, 162, 200, 60), "RBOX"), ModelSpec(decoder="components")).quads
    assert vertex_error(found, rectangle(162, 162, 164 + 8, 24 + 8)) <= 2


@pytest.mark.parametrize("degrees", [0, 30, 80])
@pytest.mark.parametrize("lost", [[0], [1], [0, 1]])
def test_a_region_that_lacks_an_end_still_gives_a_box(degrees, lost):
    quad = rectangle(160, 160, 260, 40, degrees)
    score, geometry = maps_of(quad, "ENDS")
    geometry[np.isin(geometry[..., 1], lost)] = 0
    (found,) = decode(score, geometry, ModelSpec(geometry="ENDS", decoder="ends")).quads
    assert vertex_error(found, quad) < 6


def test_end_pixels_and_depths_worked_by_hand():
    settings = Settings(sampling="words", geometry="ENDS")
    targets = draw_targets((64, 256), rectangle(121, 32, 200, 40)[None], np.zeros(1, bool), settings)
    row = targets.geometry[8]  # the word spans 21 to 221, its inside 29 to 213, and an end reaches 24 pixels in
    assert (4 * np.flatnonzero(row[:, 0])).tolist() == [32, 36, 40, 44, 200, 204, 208, 212]
    assert (row[8].tolist(), row[50].tolist()) == ([1, 0, -11, -20, -11, 20], [1, 1, 21, -20, 21, 20])
    assert targets.edge_distance[[8, 6, 8], [30, 30, 8], 0] == pytest.approx([0.5, 12 / 40, 11 / 40])


@pytest.mark.parametrize(
    "flags",
    [
        {"geometry": "QUAD", "loss": "paper", "context": "lstm"},
        {"geometry": "ENDS", "decoder": "ends", "loss": "advanced_east", "score_loss": "distance_weighted"},
    ],
)
def test_a_variant_trains_exports_and_loads_with_no_flags(three_scenes, tmp_path, flags):
    train(three_scenes, tmp_path, max_steps=4, **flags)
    export.main([f"--checkpoint_path={tmp_path}", f"--output={tmp_path / 'm.onnx'}"])
    exported, original = OnnxNetwork(tmp_path / "m.onnx"), TensorFlowNetwork.from_checkpoint(tmp_path)
    image = np.random.RandomState(0).randint(0, 256, (64, 96, 3), np.uint8)
    for ours, theirs in zip(exported(image), original(image)):
        np.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=1e-4)
    assert exported.spec == original.spec
    assert exported.spec.geometry == flags["geometry"]


def test_a_student_learns_its_teachers_features_and_holds_none_of_its_weights(three_scenes, tmp_path, capsys):
    train(three_scenes, tmp_path / "teacher", max_steps=1, merge_width=8)
    train(three_scenes, tmp_path / "student", max_steps=1, teacher=tmp_path / "teacher")
    weights = saved(tmp_path / "student")
    assert weights["feature_fusion/distillation2/weights/Adam"].shape == (1, 1, 4, 8)
    assert weights["feature_fusion/distillation2/weights/Adam"].any() and not any("teacher" in name for name in weights)

    start = {"pretrained_model_path": tmp_path / "student", "max_steps": 1, "learning_rate": 1e-12}
    train(three_scenes, tmp_path / "quad", **start, geometry="QUAD")
    train(three_scenes, tmp_path / "wide", **start, merge_width=8)
    assert "gives the backbone and merge branch." in capsys.readouterr().out
    for run, name in (("quad", "feature_fusion/Conv_7/weights"), ("wide", "tiny/conv3/weights")):
        np.testing.assert_allclose(saved(tmp_path / run)[name], weights[f"{name}/ExponentialMovingAverage"], atol=1e-9)


def test_a_backbone_with_no_imagenet_weights_says_so(three_scenes, tmp_path):
    with pytest.raises(InputError, match="tiny has no ImageNet weights"):
        train(three_scenes, tmp_path, pretrained_model_path="imagenet")


@pytest.mark.parametrize("backbone, millions", [("pvanet", 3.2), ("pvanet2x", 11.9), ("vgg16", 15.1)])
def test_backbones_have_the_published_size(backbone, millions):
    with tf.Graph().as_default():
        outputs = model.build(tf.placeholder(tf.float32, [1, 64, 96, 3]), ModelSpec(backbone=backbone))
        assert sum(v.shape.num_elements() for v in tf.trainable_variables()) / 1e6 == pytest.approx(millions, abs=0.1)
        scopes = {variable.op.name.split("/")[1] for variable in tf.trainable_variables()}
    assert (
        outputs.geometry.shape.as_list()[-1] == 5
        and {BACKBONES[backbone].stem, BACKBONES[backbone].first_block} < scopes
    )


@pytest.mark.slow
def test_pvanet2x_starts_as_the_pvanet_that_it_doubles(tmp_path):
    rng = np.random.RandomState(0)
    images = rng.uniform(0, 255, (1, 64, 96, 3)).astype(np.float32)
    with tf.Graph().as_default(), tf.Session() as session:
        narrow = model.build(tf.constant(images), ModelSpec(backbone="pvanet"))
        vectors = {v.op.name: v.shape.as_list() for v in tf.global_variables() if len(v.shape) == 1}
        tf.Variable(ModelSpec(backbone="pvanet").to_json(), name=SPEC_KEY)
        session.run(tf.global_variables_initializer())
        assign(session, {name: rng.uniform(0.5, 1, shape) for name, shape in vectors.items()})
        expected = session.run(narrow.merged_features[-1])
        prefix = tf.train.Saver().save(session, str(tmp_path / "model.ckpt"), write_meta_graph=False)

    settings = Settings(backbone="pvanet2x", pretrained_model_path=prefix)
    with tf.Graph().as_default(), tf.Session() as session:
        wide = model.build(tf.constant(images), settings.spec)
        weights = starting_weights(settings, tf.global_variables())
        assign(session, weights)
        assert expected.std() > 0.1
        np.testing.assert_allclose(session.run(wide.merged_features[-1]), expected, atol=1e-3 * expected.max())
    reader = weights["pvanet/conv2/unit_1/reduce/weights"]
    assert not np.allclose(reader[:, :, 0], reader[:, :, 1])  # or the twins would never part


@pytest.mark.parametrize("is_training", [True, False])
def test_crelu(is_training):
    rng = np.random.RandomState(0)
    inputs = rng.normal(size=(2, 4, 4, 3)).astype(np.float32)
    with tf.Graph().as_default(), tf.Session() as session:
        outputs = conv_crelu(tf.constant(inputs), 2, 1, "layer", is_training=is_training)
        values = [rng.uniform(0.5, 2, variable.shape) for variable in tf.global_variables()]
        session.run([variable.assign(value) for variable, value in zip(tf.global_variables(), values)])
        computed = session.run(outputs)
    weights, gamma, beta, mean, variance = values
    convolved = inputs @ weights[0, 0]
    if is_training:
        mean, variance = convolved.mean(axis=(0, 1, 2)), convolved.var(axis=(0, 1, 2))
    normal = (convolved - mean) / np.sqrt(variance + 1e-5)
    np.testing.assert_allclose(computed, np.maximum(np.concatenate([normal, -normal], -1) * gamma + beta, 0), atol=1e-4)


@pytest.mark.parametrize("seed", range(10))
def test_a_rendered_sign_labels_all_its_ink_and_avoids_real_words(seed):
    rng = np.random.default_rng(seed)
    sign = signs.render([["Quay", "1907"], ["jolt"]], 40, rng)
    unlabelled = sign.ink.copy()
    for (left, top), _, (right, bottom), _ in np.rint(sign.quads).astype(int).clip(0):
        assert sign.ink[top:bottom, left:right].any()
        unlabelled[top:bottom, left:right] = 0
    assert unlabelled.sum() < 0.02 * sign.ink.sum()
    image = np.full((256, 256, 3), 90, np.uint8)
    signs.paste_sign(image, rectangle(128, 40, 256, 80)[None], 0.2, rng)
    assert (image[:74] == 90).all()
