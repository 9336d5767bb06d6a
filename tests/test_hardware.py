"""Choosing a TensorFlow and its devices, with a stand-in for nvidia-smi."""

import os
import re
import subprocess
import sys

import pytest
from helpers import ROOT
from tiny_runs import train

from east import InputError
from hardware import choose_tensorflow, devices, nvidia
from nets.tf import tf

V100, T4 = "Tesla V100-SXM2-16GB, 535.183.01, 7.0", "Tesla T4, 550.54.15, 7.5"
RTX_4090 = "NVIDIA GeForce RTX 4090, 570.86.15, 8.9"
# Drivers before 510 do not know the field compute_cap.
K80, RTX_3090_OLD_DRIVER = "Tesla K80, 470.256.02", "NVIDIA GeForce RTX 3090, 470.82.01"


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Gives this machine the cards, and says whether CUDA 10 is installed."""
    monkeypatch.setattr(os, "environ", os.environ.copy())
    del os.environ["CUDA_VISIBLE_DEVICES"]

    def install(*cards, has_cuda_10=True, failure=None):
        script = ["#!/bin/sh"]
        if failure:
            script.append(f"echo '{failure}'; exit 9")
        if cards and cards[0].count(",") == 1:
            script.append("case $1 in *compute_cap*) echo 'not a valid field to query'; exit 2; esac")
        script += [f"echo '{number}, {card}'" for number, card in enumerate(cards)]
        (tmp_path / "nvidia-smi").write_text("\n".join(script))
        (tmp_path / "nvidia-smi").chmod(0o755)
        monkeypatch.setattr(nvidia, "has_nvidia_card", lambda: bool(cards))
        monkeypatch.setattr(nvidia, "missing_cuda_10_libraries", lambda: [] if has_cuda_10 else ["libcudnn.so.7"])

    path = f"{tmp_path}:{os.environ['PATH']}"
    os.environ["PATH"] = path
    os.putenv("PATH", path)
    yield install
    os.putenv("PATH", path.partition(":")[2])


@pytest.fixture
def tensorflow(monkeypatch):
    """Makes TensorFlow seem to be of this version, and to find every visible GPU or none."""

    def pretend(version, finds_gpus=True):
        def list_devices(kind):
            return [name for name in os.environ["CUDA_VISIBLE_DEVICES"].split(",") if name and finds_gpus]

        monkeypatch.setattr(devices, "IS_TENSORFLOW_1", version == 1)
        monkeypatch.setattr(tf.config.experimental, "list_physical_devices", list_devices)
        monkeypatch.setattr(tf.test, "is_built_with_cuda", lambda: True)

    return pretend


@pytest.mark.parametrize(
    "cards, has_cuda_10, version, packages, reason",
    [
        ([], False, 1, "", "no NVIDIA GPU"),
        ([V100, T4], True, 1, "", "1.15 can use the Tesla T4 and Tesla V100"),
        ([V100], False, 2, "tensorflow[and-cuda]", "not 1.15 because .* libcudnn.so.7 cannot be loaded"),
        ([T4, RTX_4090], True, 2, "tensorflow[and-cuda]", "not 1.15 because the .*4090 is too new"),
        ([K80], True, 1, "", "1.15 can use the Tesla K80"),
        (["Quadro RTX 3000, 470.256.02"], True, 1, "", "1.15 can use the Quadro"),
        ([K80], False, 1, "", "CANNOT .* environment.yml"),
        ([RTX_3090_OLD_DRIVER], True, 1, "", "CANNOT .* too new .* needs NVIDIA driver 525 or later, and this is 470"),
    ],
)
def test_setup_chooses_a_tensorflow_for_the_card(machine, cards, has_cuda_10, version, packages, reason):
    machine(*cards, has_cuda_10=has_cuda_10)
    gpus = nvidia.installed_gpus()
    assert choose_tensorflow.choose_python(gpus) == (sys.executable if version == 1 else "python3")
    assert choose_tensorflow.extra_packages(gpus, version == 1) == packages
    assert re.search(reason, choose_tensorflow.explain(gpus, version == 1))


@pytest.mark.parametrize("default_version, chosen", [((3, 12, 1), "python3"), ((3, 15, 0), "python3.14")])
def test_make_sets_tensorflow_2_up_for_a_new_card(machine, tmp_path, default_version, chosen):
    machine(RTX_4090)
    python3 = tmp_path / "bin/python3"
    python3.parent.mkdir(exist_ok=True)
    python3.write_text(f'#!/bin/sh\n"{sys.executable}" -c "import sys; sys.version_info = {default_version}; $2"\n')
    python3.chmod(0o755)
    command = ["make", "--dry-run", "setup", f"VENV={tmp_path / 'venv'}", f"PYTHON37={sys.executable}"]
    environment = {"PATH": f"{python3.parent}:{os.environ['PATH']}"}  # without the variables of `make test`
    printed = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True, check=True).stdout
    assert f'"{chosen}" -m venv' in printed and "choose_tensorflow packages" in printed


@pytest.mark.parametrize(
    "allowed, gpu_list, visible, expected",
    [
        (None, "1,3", "1,3", ["/gpu:0", "/gpu:1"]),
        ("2,3", "1", "3", ["/gpu:0"]),
        ("2,3", "0,1", "2,3", ["/gpu:0", "/gpu:1"]),
        ("2,3", "2,3", "2,3", ["/gpu:0", "/gpu:1"]),
        ("GPU-8f6e,GPU-51b0", "1", "GPU-51b0", ["/gpu:0"]),
        ("", "0,1", "", ["/cpu:0", "/cpu:1"]),
        (None, "", "", ["/cpu:0"]),
    ],
)
def test_gpu_list(machine, tensorflow, allowed, gpu_list, visible, expected):
    machine(*[V100] * 4)
    tensorflow(1)
    if allowed is not None:
        os.environ["CUDA_VISIBLE_DEVICES"] = allowed
    assert devices.choose_devices(gpu_list) == expected
    assert os.environ["CUDA_VISIBLE_DEVICES"] == visible


def test_gpus_that_are_not_there_or_not_allowed_are_refused(machine, tensorflow):
    machine(V100, V100)
    tensorflow(1, finds_gpus=False)
    with pytest.raises(InputError, match="finds only 0 of the 1 GPUs"):
        devices.choose_devices("5")
    os.environ["CUDA_VISIBLE_DEVICES"] = "1"
    with pytest.raises(InputError, match="CUDA_VISIBLE_DEVICES=1 does not allow"):
        devices.choose_devices("0,1")


@pytest.mark.parametrize(
    "version, card, options, message",
    [
        (1, RTX_4090, {}, "4090 is too new for TensorFlow 1.15. .*make setup PYTHON=python3.14"),
        (1, V100, {"has_cuda_10": False}, "libcudnn.so.7 cannot be loaded. environment.yml"),
        (2, RTX_4090, {}, r"cannot load its CUDA libraries .*tensorflow\[and-cuda\]"),
        (2, K80, {}, "needs NVIDIA driver 525 .* environment.yml"),
        (2, V100, {"failure": "Driver/library version mismatch"}, "version mismatch.*Reboot"),
    ],
)
def test_a_gpu_that_cannot_be_used_stops_training_but_not_detection(
    machine, tensorflow, capsys, version, card, options, message
):
    machine(card, **options)
    tensorflow(version, finds_gpus=version == 1)
    with pytest.raises(InputError, match=f"{message}.* empty --gpu_list="):
        devices.choose_devices("0")
    devices.choose_detection_device("0")
    assert "detecting on the CPU" in capsys.readouterr().err and os.environ["CUDA_VISIBLE_DEVICES"] == ""


def test_with_no_gpu_every_tower_runs_on_the_cpu(machine, tensorflow, three_scenes, tmp_path, capsys):
    machine(failure="NVIDIA-SMI has failed because it could not communicate with the NVIDIA driver")
    tensorflow(1, finds_gpus=False)
    train(three_scenes, tmp_path / "run", gpu_list="0,1", max_steps=1)
    printed = capsys.readouterr().out
    assert "All 2 towers run on the CPU" in printed and "Batches of 4 on /cpu:0, /cpu:1" in printed
