"""Train, resume, detect and export through the real scripts, on rendered scenes."""

import json
import re
import shutil
import zlib

import cv2
import numpy as np
import onnx
import pytest
from helpers import as_flags, succeed, vertex_error

import export
import multigpu_train
from east import InputError
from east.decoding.nms import propose
from east.detection.network import SHIPPED_MODELS, OnnxNetwork
from east.detection.views import resize_for_network
from east.io.images import read_image
from model import RGB_MEANS
from model_io.tensorflow_network import TensorFlowNetwork
from nets.tf import tf
from training.flags import parse_flags

STEPS = 60


@pytest.fixture(scope="module")
def run(scenes, tmp_path_factory):
    """New heads on the fast model's features, which learn to find the scenes' words within seconds."""
    folder = tmp_path_factory.mktemp("run")
    printed = succeed(
        "multigpu_train.py",
        recipe="cpu",
        training_data_path=scenes,
        checkpoint_path=folder,
        pretrained_model_path="fast",
        new_heads=True,
        text_scale=256,
        scales="1",
        input_size=128,
        batch_size_per_gpu=4,
        bfloat16=False,
        freeze_first_block=True,
        max_steps=STEPS,
        learning_rate=1e-2,
        backbone_rate=0.01,
        warmup_steps=2,
        mine_steps=58,
        save_summary_steps=15,
        min_confidence=0.5,
    )
    return folder, printed


@pytest.fixture(scope="module")
def trained_network(run):
    return TensorFlowNetwork.from_checkpoint(run[0])


def f_measure(printed):
    return float(re.search(r" F (\S+)", printed)[1])


def checksums(folder):
    return {path.name: zlib.crc32(path.read_bytes()) for path in folder.glob("model.ckpt*")}


def test_the_loss_falls(run):
    folder, printed = run
    losses = [float(loss) for loss in re.findall(r"step \d+: loss (\S+)", printed)]
    assert len(losses) == 4 and losses[-1] < 0.8 * losses[0], losses
    assert "4 images, with 1 held out" in printed and f"step {STEPS}: validation precision" in printed
    assert isinstance(json.loads((folder / "hard_negatives-58.json").read_text()), list)
    assert not list(folder.glob(".tiles-*"))


def test_tensorboard_has_scalars_and_maps(run):
    (events,) = run[0].glob("events.*")
    tags = {value.tag for event in tf.train.summary_iterator(str(events)) for value in event.summary.value}
    assert {"loss/total", "learning_rate", "validation/f1", "score/true/image", "score/predicted/image"} <= tags


def test_eval_scores_a_checkpoint_as_validation_did(run, scenes, tmp_path):
    folder, printed = run
    flags = {"test_data_path": scenes, "gt_path": scenes, "validation_only": True, "output_dir": tmp_path}
    scored = succeed("eval.py", checkpoint_path=folder, **flags)
    assert (tmp_path / "img_10.boxes.jpg").exists()
    assert f_measure(scored) == f_measure(printed) > 0.6


@pytest.mark.parametrize("int8, tolerance", [(False, 1e-4), (True, 0.08)])
def test_an_export_gives_the_checkpoints_maps_and_settings(run, trained_network, scenes, tmp_path, int8, tolerance):
    export.main(
        as_flags({"checkpoint_path": run[0], "output": tmp_path / "m.onnx", "int8": int8, "min_confidence": 0.25})
    )
    exported = OnnxNetwork(tmp_path / "m.onnx")
    assert (exported.spec.text_scale, exported.spec.score_threshold, exported.spec.min_confidence) == (256, 0.5, 0.25)
    assert ((tmp_path / "m.onnx").stat().st_size < 5e6) == int8
    image = resize_for_network(read_image(scenes / "img_10.jpg"))
    for ours, theirs in zip(exported(image), trained_network(image)):
        assert np.abs(ours - theirs).mean() < tolerance * np.abs(theirs).mean()
    # The angle is far smaller than the distances, so their error would hide its own.
    (score, ours), (_, theirs) = exported(image), trained_network(image)
    assert np.abs(ours - theirs)[score > 0.5, 4].mean() < 0.5 * np.abs(theirs)[score > 0.5, 4].mean()
    assert len(np.unique(ours[..., 0])) > 256
    # Each merge stage convolves before it upsamples, so only the geometry's channels are still concatenated.
    assert [node.op_type for node in onnx.load(str(tmp_path / "m.onnx")).graph.node].count("Concat") == 1


def test_trainable_weights_are_small_and_start_a_run_with_their_settings(run, trained_network, scenes, tmp_path):
    export.main([f"--checkpoint_path={run[0]}", f"--output={tmp_path / 'm.npz'}", "--decoder=locality"])
    assert (tmp_path / "m.npz").stat().st_size < 7e6
    flags = ["--recipe=finetune", f"--training_data_path={scenes}", f"--pretrained_model_path={tmp_path / 'm.npz'}"]
    settings, _, _ = parse_flags(flags, None)
    assert (settings.text_scale, settings.decoder) == (256, "locality")
    # A host other than the chief resumes with no folder of its own.
    assert parse_flags([*flags, "--restore", f"--checkpoint_path={tmp_path}"], None)[0] == settings
    image = resize_for_network(read_image(scenes / "img_10.jpg"), 0.5)
    for ours, theirs in zip(TensorFlowNetwork.from_checkpoint(tmp_path / "m.npz")(image), trained_network(image)):
        assert np.abs(ours - theirs).mean() < 0.01 * np.abs(theirs).mean()


@pytest.mark.slow
@pytest.mark.parametrize("name", SHIPPED_MODELS)
def test_the_shipped_weights_fine_tune_by_name_and_are_the_shipped_models(scenes, tmp_path, capsys, name):
    flags = {"training_data_path": scenes, "checkpoint_path": tmp_path / "run", "input_size": 128, "max_steps": 2}
    multigpu_train.main(as_flags({"pretrained_model_path": name, "num_readers": 0, **flags}))
    printed = capsys.readouterr().out
    assert f_measure(printed) > 0.8 and "afresh" not in printed
    shutil.rmtree(tmp_path / "run")
    trainable, shipped = TensorFlowNetwork.from_checkpoint(name), OnnxNetwork(name)
    image = resize_for_network(read_image(scenes / "img_10.jpg"))
    # int8 lowers faint scores by a large share, so the cells that count as text are compared.
    ours, theirs = trainable(image)[0] > 0.5, shipped(image)[0] > 0.5
    assert trainable.spec == shipped.spec and (ours & theirs).sum() > 0.85 * (ours | theirs).sum()


def test_opencvs_own_detector_finds_the_same_words(run, trained_network, scenes, tmp_path):
    export.main([f"--checkpoint_path={run[0]}", f"--output={tmp_path / 'm.onnx'}", "--opencv"])
    image = resize_for_network(read_image(scenes / "img_10.jpg"))
    opencv = cv2.dnn.TextDetectionModel_EAST(str(tmp_path / "m.onnx"))
    opencv.setInputParams(1, image.shape[1::-1], RGB_MEANS, True)
    opencv.setConfidenceThreshold(0.5).setNMSThreshold(0.2)
    theirs, confidences = opencv.detect(image[..., ::-1].copy())
    # OpenCV does not merge, so each of its boxes is one cell's proposal.
    proposals, _ = propose(*trained_network(image), trained_network.spec)
    assert len(theirs) and max(confidences) == pytest.approx(proposals[:, 8].max(), abs=1e-4)
    for quad in theirs:
        assert min(vertex_error(quad, row[:8].reshape(4, 2)) for row in proposals) < 1.5


def test_a_used_folder_is_refused_and_resuming_keeps_its_checkpoints(run, scenes, tmp_path):
    folder = shutil.copytree(run[0], tmp_path / "moved")
    before = checksums(folder)
    with pytest.raises(InputError, match="--restore"):
        multigpu_train.main(as_flags({"training_data_path": scenes, "checkpoint_path": folder}))

    multigpu_train.main(as_flags({"checkpoint_path": folder, "restore": True, "max_steps": STEPS + 2}))
    assert before.items() < checksums(folder).items()
    assert tf.train.load_variable(str(folder / f"model.ckpt-{STEPS + 2}"), "global_step") == STEPS + 2
    prefixes = [str(folder / f"model.ckpt-{step}") for step in (STEPS, STEPS + 2)]
    old, new = (tf.train.load_variable(prefix, "feature_fusion/Conv_8/weights") for prefix in prefixes)
    assert 0 < np.linalg.norm(new - old) < 0.1 * np.linalg.norm(old)


@pytest.mark.slow
def test_argmans_recipe_trains_three_images_in_batches_of_14_and_exports(three_scenes, tmp_path, capsys):
    flags = {"training_data_path": three_scenes, "checkpoint_path": tmp_path / "run", "input_size": 64}
    multigpu_train.main(as_flags({**flags, "max_steps": 2, "pretrained_model_path": "none"}))
    assert "Batches of 14 on /cpu:0" in capsys.readouterr().out
    statistics = tf.train.load_variable(str(tmp_path / "run"), "resnet_v1_50/conv1/BatchNorm/moving_mean")
    assert statistics.all()

    export.main(as_flags({"checkpoint_path": tmp_path / "run", "output": tmp_path / "run/m.onnx"}))
    image = resize_for_network(read_image(three_scenes / "img_1.jpg"), 0.3)
    original = TensorFlowNetwork.from_checkpoint(tmp_path / "run")
    for ours, theirs in zip(OnnxNetwork(tmp_path / "run/m.onnx")(image), original(image)):
        assert np.abs(ours - theirs).mean() < 1e-3 * np.abs(theirs).mean()
    shutil.rmtree(tmp_path / "run")


@pytest.mark.slow
def test_an_argman_run_resumes(argman_checkpoint, three_scenes, tmp_path, capsys):
    folder = shutil.copytree(argman_checkpoint, tmp_path / "run")
    flags = {"training_data_path": three_scenes, "checkpoint_path": folder, "input_size": 64, "batch_size_per_gpu": 2}
    multigpu_train.main(as_flags({**flags, "restore": True, "max_steps": 49492, "num_readers": 0}))
    assert "model.ckpt-49492" in capsys.readouterr().out
    shutil.rmtree(folder)
