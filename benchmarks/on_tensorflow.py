"""Time argman's network, or a training step, on this Python's TensorFlow. Prints JSON for benchmarks/speed.py."""

from __future__ import annotations

import json
import statistics
import sys
import timeit
from dataclasses import replace
from pathlib import Path

from data_util import BatchMaker
from east.datasets.dataset import load_samples
from east.detection.views import resize_for_network
from east.io.images import read_image
from east.spec import ModelSpec
from hardware.devices import choose_devices, compute_type
from model_io.tensorflow_network import TensorFlowNetwork, freeze
from multigpu_train import Trainer
from nets.tf import tf
from settings import Settings
from training.distributed.cluster import Cluster
from training.distributed.hosts import connect
from training.flags import with_recipe

DEMO_IMAGES = Path(__file__).resolve().parent.parent / "demo_images"


def time_network() -> tuple[str, float]:
    """Time the network at its best, with constant weights and folded batch norm. Their values do not affect speed."""
    with tf.Graph().as_default() as graph:
        network = TensorFlowNetwork(tf.Session(graph=graph), ModelSpec())
        network.session.run(tf.global_variables_initializer())
    with tf.Graph().as_default() as frozen:
        tf.import_graph_def(freeze(network.session, network.maps), name="")
    session = tf.Session(graph=frozen)
    feed = {"images:0": resize_for_network(read_image(DEMO_IMAGES / "shop_fronts.jpg"))[None]}
    times = timeit.repeat(lambda: session.run(["score:0", "geometry:0"], feed), number=1, repeat=15)
    return f"argman's network alone, TensorFlow {tf.__version__}", statistics.median(times)


def time_step() -> tuple[str, float]:
    settings = replace(with_recipe(Settings(), "cpu"), pretrained_model_path="none", learning_rate=1e-6)
    devices = choose_devices("")
    trainer = Trainer(settings, devices, connect(Cluster(), len(devices)))
    trainer.state.load_starting_weights()
    batches = BatchMaker(load_samples(DEMO_IMAGES), settings)(0)
    step = statistics.median(timeit.repeat(lambda: trainer.train_step(batches), number=1, repeat=7))
    dtype = compute_type(devices, settings.bfloat16).name
    return f"a step of the `cpu` recipe, TensorFlow {tf.__version__}, {dtype}", step


if __name__ == "__main__":
    print(json.dumps(time_network() if sys.argv[1] == "network" else time_step()))
