"""How models run on ONNX Runtime."""

import os
import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pytest
from helpers import ROOT
from onnx import TensorProto, helper, numpy_helper

from east import Detector, InputError
from east.detection.network import GPU_PROVIDER, SHIPPED_MODELS
from east.spec import SPEC_KEY
from model import RGB_MEANS
from model_io.loading import load_network
from model_io.npz_weights import SHIPPED_WEIGHTS
from model_io.onnx_rewrites import join_heads, space_to_depth_stem
from model_io.quantisation import CALIBRATION_IMAGES, calibration_images
from settings import SETTINGS_FILE, Settings


def outputs_of(graph, feed):
    exported = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=7)
    return onnxruntime.InferenceSession(exported.SerializeToString()).run(None, feed)


@pytest.mark.parametrize("first", ["east", "model_io.quantisation"])
def test_onnx_runtime_keeps_no_identifier_and_queues_no_report(tmp_path, first):
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("ORT_", "XDG_", "CI"))}
    command = [sys.executable, "-c", f"import {first}, east, sys; east.Detector()('demo_images/shop_fronts.jpg')"]
    subprocess.run(command, cwd=ROOT, env={**environment, "HOME": str(tmp_path)}, check=True)
    assert not [path for path in tmp_path.rglob("*") if "onnx" in str(path.relative_to(tmp_path)).lower()]


@pytest.fixture
def fake_gpu(monkeypatch, tmp_path):
    """Runs on the CPU what was meant for a GPU. It lists each session's providers, and its graph as optimised."""

    def install(installed, works):
        sessions, preloads, open_session = [], [], onnxruntime.InferenceSession

        def on_the_cpu(path, options, providers):
            assert len(providers) == 1 or preloads
            options.optimized_model_filepath = str(tmp_path / "optimised.onnx")
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
            session = open_session(path, options, providers[-1:])
            sessions.append((providers, onnx.load(options.optimized_model_filepath).graph))
            session.get_providers = lambda: available if works else ["CPUExecutionProvider"]
            return session

        available = ["CPUExecutionProvider", GPU_PROVIDER] if installed else ["CPUExecutionProvider"]
        monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: available)
        monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: preloads.append(True), raising=False)
        monkeypatch.setattr(onnxruntime, "InferenceSession", on_the_cpu)
        return sessions

    return install


@pytest.mark.parametrize(
    "has_gpu, gpus, device", [(True, "0", 0), (True, "2,3", 2), (True, "", None), (False, "0", None)]
)
def test_a_gpu_is_asked_for_where_there_is_one(fake_gpu, has_gpu, gpus, device):
    sessions = fake_gpu(installed=has_gpu, works=True)
    load_network("fast", gpus)
    ((providers, _),) = sessions
    assert providers[-1] == "CPUExecutionProvider"
    expected = [] if device is None else [(GPU_PROVIDER, device)]
    assert [(name, options["device_id"]) for name, options in providers[:-1]] == expected


def test_a_gpu_gets_float_weights_and_finds_the_same_words(fake_gpu):
    photo = ROOT / "demo_images/corner_shops.jpg"
    on_cpu = Detector("fast")(photo)
    sessions = fake_gpu(installed=True, works=True)
    on_gpu = Detector("fast")(photo)
    ((_, graph),) = sessions
    assert not any(node.op_type.startswith("QLinear") for node in graph.node)
    constants = {constant.name: constant.data_type for constant in graph.initializer}
    kernels = [node.input[1] for node in graph.node if node.op_type.endswith("Conv")]
    assert kernels and all(constants.get(kernel) == TensorProto.FLOAT for kernel in kernels)
    assert len(on_gpu) == len(on_cpu) > 5
    assert np.abs(on_gpu.quads[:, None] - on_cpu.quads).max(axis=(2, 3)).min(axis=1).max() < 3


def test_a_gpu_that_fails_to_load_leaves_int8_on_the_cpu(fake_gpu):
    sessions = fake_gpu(installed=True, works=False)
    Detector("fast")
    providers, graph = sessions[-1]
    assert providers == ["CPUExecutionProvider"] and any(node.op_type == "QLinearConv" for node in graph.node)


@pytest.mark.parametrize("name", SHIPPED_MODELS)
def test_int8_weights_cannot_overflow_without_vnni(name):
    """There, two products of a byte and a weight are added in 16 bits."""
    constants = map(numpy_helper.to_array, onnx.load(str(SHIPPED_MODELS[name])).graph.initializer)
    largest = max(np.abs(values.astype(int)).max() for values in constants if values.dtype == np.int8)
    assert 0 < 2 * 255 * largest < 2**15


@pytest.mark.parametrize("side, stride", [(7, 2), (5, 2), (3, 2), (3, 1)])
def test_the_wide_stem_gives_the_same_features(side, stride):
    rng = np.random.default_rng(side)
    constants = {"means": np.array(RGB_MEANS), "kernel": rng.normal(0, 0.01, (8, 3, side, side))}
    graph = helper.make_graph(
        [
            helper.make_node("Cast", ["images"], ["floats"], to=TensorProto.FLOAT),
            helper.make_node("Sub", ["floats", "means"], ["centred"]),
            helper.make_node("Transpose", ["centred"], ["planes"], perm=[0, 3, 1, 2]),
            helper.make_node("Conv", ["planes", "kernel"], ["features"], strides=[stride] * 2, pads=[side // 2] * 4),
        ],
        "stem",
        [helper.make_tensor_value_info("images", TensorProto.UINT8, [1, None, None, 3])],
        [helper.make_tensor_value_info("features", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(value.astype(np.float32), name) for name, value in constants.items()],
    )
    feed = {"images": rng.integers(256, size=(1, 64, 96, 3), dtype=np.uint8)}
    before = outputs_of(graph, feed)
    space_to_depth_stem(graph)
    assert graph.node[-1].input[0].startswith("stem/")
    np.testing.assert_allclose(outputs_of(graph, feed), before, atol=1e-4)


def test_joined_heads_give_the_same_maps():
    rng, widths = np.random.default_rng(0), {"score": 1, "distances": 4, "angle": 1}
    shapes = {f"{head}/kernel": (width, 8, 1, 1) for head, width in widths.items()}
    shapes.update({f"{head}/biases": (width,) for head, width in widths.items()})
    graph = helper.make_graph(
        [helper.make_node("Conv", ["features", f"{head}/kernel", f"{head}/biases"], [head], head) for head in widths],
        "heads",
        [helper.make_tensor_value_info("features", TensorProto.FLOAT, [1, 8, None, None])],
        [helper.make_tensor_value_info(head, TensorProto.FLOAT, None) for head in widths],
        [numpy_helper.from_array(rng.normal(size=shape).astype(np.float32), name) for name, shape in shapes.items()],
    )
    feed = {"features": rng.normal(size=(1, 8, 6, 10)).astype(np.float32)}
    before = outputs_of(graph, feed)
    join_heads(graph, list(graph.node))
    assert [node.op_type for node in graph.node] == ["Conv", "Split"]
    for ours, theirs in zip(outputs_of(graph, feed), before):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)


@pytest.mark.parametrize(
    "record",
    ["", "{", "[]", '{"format": 99}', '{"format": 2, "decoder": "magic"}', '{"format": 2, "scales": 3}', '{"size": 1}'],
)
def test_an_onnx_file_with_a_broken_record_is_named(tmp_path, record):
    exported = onnx.load(str(SHIPPED_MODELS["fast"]))
    helper.set_model_props(exported, {SPEC_KEY: record})
    onnx.save(exported, str(tmp_path / "odd.onnx"))
    with pytest.raises(InputError, match=r"odd\.onnx"):
        Detector(tmp_path / "odd.onnx")


def test_a_damaged_or_foreign_npz_is_named(tmp_path):
    content = SHIPPED_WEIGHTS["fast"].read_bytes()
    (tmp_path / "cut.npz").write_bytes(content[:100_000])
    (tmp_path / "scratched.npz").write_bytes(content[:50_000] + bytes(1000) + content[51_000:])
    np.savez(tmp_path / "foreign.npz", table=np.zeros(3))
    np.savez(tmp_path / "pickled.npz", table=np.array([{}]))
    np.savez(tmp_path / "bad_record.npz", **{SPEC_KEY: "{"})
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match=path.name):
            load_network(str(path), "")


def test_each_training_folder_has_an_equal_share_of_the_calibration(tmp_path):
    folders = [tmp_path / "photos", tmp_path / "pages"]
    for folder, count in zip(folders, (300, 40)):
        folder.mkdir()
        for number in range(count):
            (folder / f"{number}.jpg").write_text(f"{folder.name} {number}")
    (tmp_path / SETTINGS_FILE).write_text(Settings(training_data_path=",".join(map(str, folders))).to_toml())
    chosen = [image.parent for image in calibration_images(None, tmp_path)]
    assert [chosen.count(folder) for folder in folders] == [CALIBRATION_IMAGES / 2] * 2
    assert {image.parent for image in calibration_images(folders[1], tmp_path)} == {folders[1]}
