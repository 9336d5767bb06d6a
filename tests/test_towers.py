import numpy as np
import pytest

from data_util import Batch, BatchMaker
from east import InputError
from east.dataset import load_samples
from icdar import Targets
from nets.tf import tf
from training.checkpoints import assign
from training.devices import choose_devices
from training.settings import Settings
from training.trainer import Trainer

WATCHED = ("resnet_v1_50/conv1/weights", "feature_fusion/Conv_3/BatchNorm/gamma", "feature_fusion/Conv_8/weights")


def test_two_towers_apply_the_mean_of_their_gradients(scenes):
    settings = Settings(input_size=64, batch_size_per_gpu=2, sampling="words", freeze_backbone_statistics=True)
    (batch,) = BatchMaker(load_samples(scenes), settings, towers=2)(0)
    halves = [Batch(batch.images[half], Targets(*(m[half] for m in batch.targets)), [], 0) for half in ([0, 1], [2, 3])]
    one, two = Trainer(settings, ["/cpu:0"]), Trainer(settings, ["/cpu:0", "/cpu:1"])
    assign(two.session, one.session.run({variable.op.name: variable for variable in one.trained}))
    convolutions = [op for op in two.session.graph.get_operations() if op.type == "Conv2DBackpropFilter"]
    assert {op.device for op in convolutions} == {"/device:CPU:0", "/device:CPU:1"}

    gradients = {v.op.name: gradient for v, gradient in zip(one.trained, one.gradients) if v.op.name in WATCHED}
    first, second = (one.session.run(gradients, one.feed(half)) for half in halves)
    two.train_on([batch])

    state = {v.op.name: v for v in two.session.graph.get_collection(tf.GraphKeys.GLOBAL_VARIABLES)}
    for name in WATCHED:
        applied = 10 * two.session.run(state[f"{name}/Adam"])  # Adam's first moment is a tenth of its first gradient
        mean = (first[name] + second[name]) / 2
        assert np.linalg.norm(first[name] - mean) > 0.05 * np.linalg.norm(mean)
        assert np.linalg.norm(applied - mean) < 1e-3 * np.linalg.norm(mean)


@pytest.mark.parametrize(
    "allowed, gpus, visible, devices",
    [
        (None, "1,3", "1,3", ["/gpu:0", "/gpu:1"]),
        ("4,6", "1", "6", ["/gpu:0"]),
        ("", "0,1", "", ["/cpu:0"]),
        (None, "", "", ["/cpu:0"]),
        ("4", "0,1", "4", None),
    ],
)
def test_gpu_list(monkeypatch, allowed, gpus, visible, devices):
    environment = {} if allowed is None else {"CUDA_VISIBLE_DEVICES": allowed}
    monkeypatch.setattr("os.environ", environment)
    monkeypatch.setattr(tf.config.experimental, "list_physical_devices", lambda _: visible.replace(",", ""))
    if devices:
        assert choose_devices(gpus) == devices
    else:
        with pytest.raises(InputError, match="finds only 1"):
            choose_devices(gpus)
    assert environment == {"CUDA_VISIBLE_DEVICES": visible}
