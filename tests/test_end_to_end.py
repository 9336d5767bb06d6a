"""Train, resume, detect and export through the real scripts, on rendered scenes."""

import json
import re
import shutil
import zlib

import cv2
import numpy as np
import pytest
from helpers import run_script, succeed, vertex_error

import export
from east.decoding import propose
from east.images import read_image
from east.network import SHIPPED_MODELS, OnnxNetwork
from east.views import resize_for_network
from model import RGB_MEANS
from nets.tf import tf
from training.command_line import parse_flags
from training.inference import TensorFlowNetwork

STEPS = 60


@pytest.fixture(scope="module")
def run(scenes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    printed = succeed(
        "multigpu_train.py",
        recipe="cpu",
        training_data_path=scenes,
        checkpoint_path=folder,
        pretrained_model_path="none",
        input_size=128,
        batch_size_per_gpu=4,
        freeze_backbone_statistics=False,
        max_steps=STEPS,
        learning_rate=5e-3,
        warmup_steps=2,
        batch_norm_decay=0.5,
        mine_steps=58,
        save_summary_steps=15,
        text_scale=256,
        score_threshold=0.5,
    )
    yield folder, printed
    shutil.rmtree(folder)


def checksums(folder):
    return {path.name: zlib.crc32(path.read_bytes()) for path in folder.glob("model.ckpt*")}


def test_the_loss_falls(run):
    folder, printed = run
    losses = [float(loss) for loss in re.findall(r"step \d+: loss (\S+)", printed)]
    assert len(losses) == 4 and losses[-1] < 0.8 * losses[0], losses
    assert "4 images, with 1 held out" in printed and f"step {STEPS}: validation precision" in printed
    assert all(image < 4 for image, *_ in json.loads((folder / "hard_negatives-58.json").read_text()))


def test_tensorboard_has_scalars_and_maps(run):
    (events,) = run[0].glob("events.*")
    tags = {value.tag for event in tf.train.summary_iterator(str(events)) for value in event.summary.value}
    assert {"loss/total", "learning_rate", "validation/f1", "score/true/image", "score/predicted/image"} <= tags


def test_eval_scores_a_checkpoint_as_validation_did(run, scenes, tmp_path):
    folder, printed = run
    flags = {"test_data_path": scenes, "gt_path": scenes, "validation_only": True, "output_dir": tmp_path}
    scored = succeed("eval.py", checkpoint_path=folder, **flags)
    assert (tmp_path / "img_10.boxes.jpg").exists()
    # Training may have validated in bfloat16.
    during, after = (float(re.search(r" F (\S+)", text)[1]) for text in (printed, scored))
    assert after == pytest.approx(during, abs=0.2)


@pytest.mark.parametrize("int8, tolerance", [(False, 1e-4), (True, 0.05)])
def test_an_export_gives_the_checkpoints_maps_and_settings(run, scenes, tmp_path, int8, tolerance):
    succeed("export.py", checkpoint_path=run[0], output=tmp_path / "m.onnx", int8=int8, min_confidence=0.25)
    exported, original = OnnxNetwork(tmp_path / "m.onnx"), TensorFlowNetwork.from_checkpoint(run[0])
    assert (exported.spec.text_scale, exported.spec.score_threshold, exported.spec.min_confidence) == (256, 0.5, 0.25)
    assert ((tmp_path / "m.onnx").stat().st_size < 30e6) == int8
    image = resize_for_network(read_image(scenes / "img_10.jpg"))
    for ours, theirs in zip(exported(image), original(image)):
        assert np.abs(ours - theirs).mean() < tolerance * np.abs(theirs).mean()


def test_trainable_weights_are_small_and_start_a_run_with_their_settings(run, scenes, tmp_path):
    export.main([f"--checkpoint_path={run[0]}", f"--output={tmp_path / 'm.npz'}", "--decoder=position"])
    assert (tmp_path / "m.npz").stat().st_size < 50e6
    flags = ["--recipe=finetune", f"--training_data_path={scenes}", f"--pretrained_model_path={tmp_path / 'm.npz'}"]
    settings, _, _ = parse_flags(flags, None)
    assert (settings.text_scale, settings.decoder) == (256, "position")
    assert (
        parse_flags([*flags, "--restore", f"--checkpoint_path={tmp_path}"], None)[0] == settings
    )  # as a worker resumes
    image = resize_for_network(read_image(scenes / "img_10.jpg"), 0.5)
    packed, original = (TensorFlowNetwork.from_checkpoint(path)(image) for path in (tmp_path / "m.npz", run[0]))
    for ours, theirs in zip(packed, original):
        assert np.abs(ours - theirs).mean() < 0.01 * np.abs(theirs).mean()


@pytest.mark.parametrize("name", SHIPPED_MODELS)
def test_the_shipped_weights_fine_tune_by_name_and_are_the_shipped_models(scenes, tmp_path, name):
    flags = {"training_data_path": scenes, "checkpoint_path": tmp_path / "run", "input_size": 128, "max_steps": 2}
    printed = succeed("multigpu_train.py", pretrained_model_path=name, **flags)
    assert float(re.search(r" F (\S+)", printed)[1]) > 0.8 and "afresh" not in printed
    shutil.rmtree(tmp_path / "run")
    trainable, shipped = TensorFlowNetwork.from_checkpoint(name), OnnxNetwork(name)
    image = resize_for_network(read_image(scenes / "img_10.jpg"))
    ours, theirs = trainable(image)[0], shipped(image)[0]
    assert trainable.spec == shipped.spec and np.abs(ours - theirs).sum() < 0.15 * theirs.sum()


def test_opencvs_own_detector_finds_the_same_words(run, scenes, tmp_path):
    export.main([f"--checkpoint_path={run[0]}", f"--output={tmp_path / 'm.onnx'}", "--opencv"])
    image = resize_for_network(read_image(scenes / "img_10.jpg"))
    opencv = cv2.dnn.TextDetectionModel_EAST(str(tmp_path / "m.onnx"))
    opencv.setInputParams(1, image.shape[1::-1], RGB_MEANS, True)
    opencv.setConfidenceThreshold(0.5).setNMSThreshold(0.2)
    theirs, confidences = opencv.detect(image[..., ::-1].copy())
    # OpenCV does not merge, so each of its boxes is one cell's proposal.
    network = TensorFlowNetwork.from_checkpoint(run[0])
    proposals, _ = propose(*network(image), network.spec)
    assert len(theirs) and max(confidences) == pytest.approx(proposals[:, 8].max(), abs=1e-4)
    for quad in theirs:
        assert min(vertex_error(quad, row[:8].reshape(4, 2)) for row in proposals) < 1.5


def test_a_used_folder_is_refused_and_resuming_keeps_its_checkpoints(run, scenes, tmp_path):
    folder = shutil.copytree(run[0], tmp_path / "moved")
    before = checksums(folder)
    refused = run_script("multigpu_train.py", training_data_path=scenes, checkpoint_path=folder)
    assert refused.returncode == 1 and "--restore" in refused.stderr

    succeed("multigpu_train.py", checkpoint_path=folder, restore=True, max_steps=STEPS + 2)
    assert before.items() < checksums(folder).items()
    assert tf.train.load_variable(str(folder / f"model.ckpt-{STEPS + 2}"), "global_step") == STEPS + 2
    prefixes = [str(folder / f"model.ckpt-{step}") for step in (STEPS, STEPS + 2)]
    old, new = (tf.train.load_variable(prefix, "feature_fusion/Conv_8/weights") for prefix in prefixes)
    assert 0 < np.linalg.norm(new - old) < 0.1 * np.linalg.norm(old)
    shutil.rmtree(folder)


def test_argmans_recipe_trains_three_images_in_batches_of_14(three_scenes, tmp_path):
    flags = {"training_data_path": three_scenes, "checkpoint_path": tmp_path / "run", "input_size": 64}
    printed = succeed("multigpu_train.py", **flags, max_steps=2, pretrained_model_path="none")
    assert "Batches of 14 on /cpu:0" in printed
    statistics = tf.train.load_variable(str(tmp_path / "run"), "resnet_v1_50/conv1/BatchNorm/moving_mean")
    assert statistics.all()
    shutil.rmtree(tmp_path / "run")


def test_an_argman_run_resumes(argman_checkpoint, three_scenes, tmp_path):
    folder = shutil.copytree(argman_checkpoint, tmp_path / "run")
    flags = {"training_data_path": three_scenes, "checkpoint_path": folder, "input_size": 64, "batch_size_per_gpu": 2}
    assert "model.ckpt-49492" in succeed("multigpu_train.py", **flags, restore=True, max_steps=49492)
    shutil.rmtree(folder)
